"""Kafka topics."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from streamdens.io.brokers.address import Address
from streamdens.io.brokers.backlog import in_time_order
from streamdens.io.brokers.kafka_cluster import Cluster
from streamdens.io.brokers.kafka_fetcher import BATCH, Fetcher
from streamdens.io.brokers.kafka_losses import Policy
from streamdens.io.brokers.kafka_partition import Partition
from streamdens.io.brokers.kafka_topic import Topic
from streamdens.io.brokers.messages import message_record
from streamdens.io.errors import InputError
from streamdens.io.source import Record, Records, Source

CHOICE = "partitions"
_NUMBERS = re.compile(r"\s*([0-9]{1,9})(?:-([0-9]{1,9}))?\s*")

# The offset after a message, and the message's leader epoch.
Mark = tuple[Partition, int, int | None]


class KafkaSource(Source):
    """Reads the partitions of some topics, or those that were chosen, each from its next offset.

    Offsets are not committed to Kafka: only the state file can hold them and the model at once.
    """

    key = "kafka"

    def __init__(self, address: Address) -> None:
        names = address.url.path.strip("/").split(",")
        if not all(names) or "/" in "".join(names) or "@" in address.url.netloc:
            raise InputError(
                "a Kafka source is written kafka://HOST:PORT/TOPIC or .../TOPIC,TOPIC; "
                "put a login in a file for --broker-settings"
            )
        self.name = address.public
        settings = address.settings
        self._policy = policy = Policy(settings)
        settings.pop(CHOICE, None)
        choice = _parse_choice(address.values_of(CHOICE))
        self._topics = {
            name: Topic(name, f"kafka://{address.hosts}/{name}", choice, policy.skips_to_end)
            for name in names
        }
        self._cluster = Cluster(self.name, address.hosts, settings)

    def resume(self, positions: Mapping[str, Any]) -> None:
        for topic in self._topics.values():
            if topic.key in positions:
                topic.resume(positions[topic.key])

    def positions(self) -> dict[str, Any]:
        return {topic.key: topic.position for topic in self._topics.values() if topic.offsets}

    def records(self) -> Records:
        while True:
            fetcher = Fetcher(self._cluster, self._topics, self._policy)
            while not fetcher.has_met_gap:
                yield None
                fetcher.fetch()
                yield from self._hand_on(fetcher.partitions, BATCH)
            # What was fetched before a gap may be gone from the broker, so it goes first.
            for partition in fetcher.partitions:
                partition.has_more = False
            yield from self._hand_on(fetcher.partitions, None)
            for topic in self._topics.values():
                topic.partitions.clear()
            self._cluster.replace_consumer()

    def _hand_on(self, partitions: list[Partition], limit: int | None) -> Iterator[Record]:
        for partition, (after, epoch, value, size) in islice(in_time_order(partitions), limit):
            partition.held_bytes -= size
            if value is None:
                self.advance((partition, after, epoch))
            else:
                yield message_record((partition, after, epoch), value)

    def advance(self, mark: Mark) -> None:
        partition, after, epoch = mark
        topic = self._topics[partition.topic]
        topic.offsets[partition.number] = after
        if epoch is not None:
            topic.anchors[partition.number] = after, epoch

    def place(self, mark: Mark) -> str:
        partition, after, _ = mark
        place = f"partition {partition.number}, offset {after - 1}"
        return place if len(self._topics) == 1 else f"topic {partition.topic}, {place}"

    def close(self) -> None:
        self._cluster.close()


def _parse_choice(texts: list[str]) -> list[range] | None:
    """Read the numbers of partitions, or give None for all.

    >>> _parse_choice(["0-3,8", "9"])
    [range(0, 4), range(8, 9), range(9, 10)]
    """
    choice = []
    for part in ",".join(texts).split(",") if texts else ():
        match = _NUMBERS.fullmatch(part)
        if not (match and (numbers := range(int(match[1]), int(match[2] or match[1]) + 1))):
            raise InputError(f"{CHOICE} takes numbers and ranges, as in {CHOICE}=0-3,8")
        choice.append(numbers)
    return choice or None
