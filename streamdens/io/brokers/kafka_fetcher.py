"""Keeps the backlogs of some topics' partitions filled, up to the first gap in one of them."""

import math
import re
import time
from typing import Any

from streamdens.io.brokers.kafka_cluster import UNKNOWN, Cluster, Description
from streamdens.io.brokers.kafka_losses import Policy
from streamdens.io.brokers.kafka_partition import STALL_SECONDS, Partition
from streamdens.io.brokers.kafka_topic import Topic
from streamdens.io.errors import log
from streamdens.io.source import POLL_SECONDS

BATCH = 2000
# Each batch costs a request for the topics' IDs, so a trickle is gathered for this long.
GATHER_SECONDS = 0.02
# How often to look at the partitions, their leaders and their ends; and while something is amiss.
SURVEY_SECONDS, RETRY_SECONDS = 5.0, 0.5
# A partition that is ahead in time is not fetched while it holds more than its share of this.
HELD_BYTES, LEAST_SHARE = 2**25, 2**18
# The client tells only in its words where a log was cut.
_CUT = re.compile(r"broker end offset is (-?\d+)")


class Fetcher:
    def __init__(self, cluster: Cluster, topics: dict[str, Topic], policy: Policy) -> None:
        self._cluster = cluster
        self._topics = topics
        self._policy = policy
        self._refused: set[Partition] = set()
        self._refused_at = math.inf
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
        # A crash cuts many partitions. To hear from all makes that one loss, with one code.
        if self._refused and (
            all(each.has_answered or each in self._refused for each in self.partitions)
            or time.monotonic() - self._refused_at > STALL_SECONDS
        ):
            self.has_met_gap = True

    def _regulate(self) -> None:
        share = max(HELD_BYTES // max(len(self.partitions), 1), LEAST_SHARE)
        full = [each for each in self.partitions if each.is_assigned and each.held_bytes > share]
        low = [p for p in self.partitions if not p.is_assigned and p.held_bytes <= share // 2]
        consumer = self._cluster.consumer
        if low:
            consumer.incremental_assign(list(map(self._for_client, low)))
        for partition in low:
            try:
                # Only a seek makes the client check the leader epoch against the broker's log.
                consumer.seek(self._for_client(partition))
            except self._cluster.client.KafkaException:
                full.append(partition)  # The client is still stopping another, so try again later.
            partition.is_assigned, partition.next_offset = True, partition.anchor[0]
        if full:
            consumer.incremental_unassign(list(map(self._for_client, full)))
        for partition in full:
            partition.is_assigned = False

    def _for_client(self, partition: Partition) -> Any:
        offset, epoch = partition.anchor
        return self._cluster.client.TopicPartition(
            partition.topic, partition.number, offset, leader_epoch=epoch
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
            moment, epoch = min(message.timestamp()[1], now), message.leader_epoch()
            epoch = UNKNOWN if epoch is None else epoch
            partition.add(moment, message.offset() + 1, epoch, message.value())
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
            partition.add(-1, message.offset(), None, None)
            partition.note_end(partition.next_offset)
            return partition
        if error.name() in ("_AUTO_OFFSET_RESET", "_LOG_TRUNCATION"):
            self._take_refusal(partition, error.str())
        partition.trouble = error.str()
        return None

    def _take_refusal(self, partition: Partition, words: str) -> None:
        topic, cut = self._topics[partition.topic], _CUT.search(words)
        if not cut:
            log.warning(f"{topic.name_of(partition.number)}: {words}")
        if partition.has_answered:
            self.has_met_gap = True  # The next consumer checks the positions of all partitions.
        else:
            topic.refusals[partition.number] = int(cut[1]) if cut else None
            self._refused.add(partition)
            self._refused_at = min(self._refused_at, time.monotonic())

    def _survey(self, found: dict[str, Description | str]) -> None:
        """Take on new partitions, and notice those that have lost events or are out of reach."""
        described = {}
        for name, topic in self._topics.items():
            if isinstance(description := found[name], str):
                topic.note_absence(description)
            else:
                described[topic] = description
        leaders = {topic.name: topic.chosen_leaders(described[topic]) for topic in described}
        extents = self._cluster.extents(leaders)
        losses = [
            loss
            for topic, description in described.items()
            for loss in topic.losses(description, extents[topic.name])
        ]
        if losses and self.partitions:
            self.has_met_gap = True
            return
        if losses:
            self._policy.settle(losses)
        for topic, description in described.items():
            topic.adopt(description, extents[topic.name])
        self.partitions = [
            topic.partitions[number]
            for topic in self._topics.values()
            for number in sorted(topic.partitions)
        ]
        self._surveyed_at = time.monotonic()
