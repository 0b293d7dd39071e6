"""Keeps the backlogs of some topics' partitions filled, up to the first gap in one of them."""

import math
import time
from collections.abc import Callable
from typing import Any

from streamdens.io.brokers.kafka_cluster import Cluster, Description
from streamdens.io.brokers.kafka_topic import Partition, Topic
from streamdens.io.errors import log
from streamdens.io.source import POLL_SECONDS

BATCH = 2000
# Each batch costs a request for the topics' IDs, so a trickle is gathered for this long.
GATHER_SECONDS = 0.02
# How often to look at the partitions, their leaders and their ends; and while something is amiss.
SURVEY_SECONDS, RETRY_SECONDS = 5.0, 0.5
# A partition that is ahead in time is not fetched while it holds more than its share of this.
HELD_BYTES, LEAST_SHARE = 2**25, 2**18


class Fetcher:
    def __init__(
        self,
        cluster: Cluster,
        topics: list[Topic],
        settle: Callable[[dict[Topic, str]], None],
        skips_to_end: bool,
    ) -> None:
        self._cluster = cluster
        self._topics = {topic.name: topic for topic in topics}
        self._settle = settle
        self._skips_to_end = skips_to_end
        self._unconfirmed: list[Any] = []
        self._surveyed_at = -math.inf
        self.partitions: list[Partition] = []
        self.has_met_gap = False

    def fetch(self) -> None:
        """Take what has arrived. Wait a moment for it, unless there are records to hand on."""
        cluster = self._cluster
        if not self._unconfirmed:
            self._regulate()
            self._unconfirmed = self._consume()
        cluster.check_reports()
        is_flowing = len(self._unconfirmed) == BATCH
        names = list(self._topics)
        if self._unconfirmed and (ids := cluster.topic_ids(names)) is not None:
            self._confirm(ids)
        if not self.has_met_gap and self._is_survey_due() and (found := cluster.describe(names)):
            self._survey(found)
        for partition in self.partitions:
            partition.check_progress(not (is_flowing or cluster.outage.is_on))

    def _regulate(self) -> None:
        share = max(HELD_BYTES // max(len(self.partitions), 1), LEAST_SHARE)
        full = [each for each in self.partitions if each.is_assigned and each.held_bytes > share]
        low = [p for p in self.partitions if not p.is_assigned and p.held_bytes <= share // 2]
        if full:
            self._cluster.consumer.incremental_unassign(list(map(self._for_client, full)))
        if low:
            self._cluster.consumer.incremental_assign(list(map(self._for_client, low)))
        for partition in full + low:
            partition.is_assigned = not partition.is_assigned

    def _for_client(self, partition: Partition) -> Any:
        return self._cluster.client.TopicPartition(
            partition.topic.name, partition.number, partition.next_offset
        )

    def _consume(self) -> list[Any]:
        consume, partitions = self._cluster.consumer.consume, self.partitions
        if any(each.fetched for each in partitions) and not any(p.is_awaited for p in partitions):
            return consume(BATCH, 0)
        # `consume` holds back what it has until the batch is full or the time is up.
        return consume(BATCH, GATHER_SECONDS) or consume(1, POLL_SECONDS)

    def _is_survey_due(self) -> bool:
        is_amiss = self._cluster.trouble or any(each.is_amiss for each in self._topics.values())
        interval = RETRY_SECONDS if is_amiss else SURVEY_SECONDS
        return time.monotonic() - self._surveyed_at >= interval

    def _confirm(self, ids: dict[str, str]) -> None:
        """Take the messages, now that their topics' IDs are known.

        The consumer follows a topic that is made again, at the old offsets and without a word.
        """
        messages, self._unconfirmed = self._unconfirmed, []
        replaced = {
            name
            for name, topic in self._topics.items()
            if topic.partitions and topic.is_replaced_by(ids.get(name))
        }
        self.has_met_gap = bool(replaced)
        now = time.time() * 1000
        unfinished: set[Partition] = set()
        for message in messages:
            if message.topic() in replaced:
                continue
            if message.error():
                unfinished.discard(self._take_error(message))
                continue
            partition = self._topics[message.topic()].partitions[message.partition()]
            # A date in the future would hold back all that follows it in its partition.
            partition.add(min(message.timestamp()[1], now), message.offset() + 1, message.value())
            unfinished.add(partition)
        for partition in unfinished:
            asked = self._for_client(partition)
            partition.note_progress()
            partition.note_end(self._cluster.consumer.get_watermark_offsets(asked, cached=True)[1])

    def _take_error(self, message: Any) -> Partition | None:
        """Deal with a report, and give its partition if it says that that has no more."""
        error, topic = message.error(), self._topics.get(message.topic())
        self._cluster.check(error)
        partition = topic.partitions.get(message.partition()) if topic else None
        if partition is None:
            return None
        if error.name() == "_PARTITION_EOF":
            # The markers of transactions, and what they abort, take up offsets too.
            partition.add(-1, message.offset(), None)
            partition.note_end(partition.next_offset)
            return partition
        if error.name() in ("_AUTO_OFFSET_RESET", "_LOG_TRUNCATION"):
            log.warning(f"{partition.name}: {error.str()}")
            self.has_met_gap = True
        partition.trouble = error.str()
        return None

    def _survey(self, found: dict[str, Description | str]) -> None:
        """Take on new partitions, and notice those that have lost events or are out of reach."""
        described = {}
        for name, topic in self._topics.items():
            if isinstance(description := found[name], str):
                topic.note_absence(description)
            else:
                described[topic] = description
        ranges = self._cluster.ranges({topic.name: described[topic] for topic in described})
        losses = {
            topic: loss
            for topic, description in described.items()
            if (loss := topic.loss(description, ranges[topic.name]))
        }
        if losses and self.partitions:
            self.has_met_gap = True
            return
        if losses:
            self._settle(losses)
        for topic, description in described.items():
            topic.adopt(description, ranges[topic.name], self._skips_to_end)
        self.partitions = [
            topic.partitions[number]
            for topic in self._topics.values()
            for number in sorted(topic.partitions)
        ]
        self._surveyed_at = time.monotonic()
