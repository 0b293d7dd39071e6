"""Kafka topics."""

import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from streamdens.io.brokers.address import Address
from streamdens.io.brokers.backlog import in_time_order
from streamdens.io.brokers.kafka_cluster import Cluster
from streamdens.io.brokers.kafka_fetcher import BATCH, Fetcher
from streamdens.io.brokers.kafka_topic import Partition, Topic
from streamdens.io.brokers.messages import message_record
from streamdens.io.errors import InputError, log
from streamdens.io.source import Record, Records, Source

ACCEPT = "accept-loss"
_EARLIEST = ("earliest", "smallest", "beginning")
_LATEST = ("latest", "largest", "end")

# The offset is the one after the message.
Mark = tuple[Partition, int]


class KafkaSource(Source):
    """Reads all partitions of some topics, each from its next offset.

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
        self._accepted = settings.pop(ACCEPT, None)
        self._reset = settings.pop("auto.offset.reset", "error").lower()
        if self._reset not in ("error", *_EARLIEST, *_LATEST):
            raise InputError("auto.offset.reset must be error, earliest or latest")
        self._topics = [
            Topic(name, f"kafka://{address.hosts}/{name}") for name in dict.fromkeys(names)
        ]
        self._cluster = Cluster(self.name, address.hosts, settings)

    def resume(self, positions: Mapping[str, Any]) -> None:
        for topic in self._topics:
            if topic.key in positions:
                topic.resume(positions[topic.key])

    def positions(self) -> dict[str, Any]:
        return {topic.key: topic.position for topic in self._topics if topic.offsets}

    def records(self) -> Records:
        while True:
            fetcher = Fetcher(self._cluster, self._topics, self._settle, self._reset in _LATEST)
            while not fetcher.has_met_gap:
                yield None
                fetcher.fetch()
                yield from self._hand_on(fetcher.partitions, BATCH)
            # What was fetched before a gap may be gone from the broker, so it goes first.
            for partition in fetcher.partitions:
                partition.has_more = False
            yield from self._hand_on(fetcher.partitions, None)
            for topic in self._topics:
                topic.partitions.clear()
            self._cluster.replace_consumer()

    def _hand_on(self, partitions: list[Partition], limit: int | None) -> Iterator[Record]:
        for partition, (after, value, size) in islice(in_time_order(partitions), limit):
            partition.held_bytes -= size
            if value is None:
                self.advance((partition, after))
            else:
                yield message_record((partition, after), value)

    def _settle(self, losses: dict[Topic, str]) -> None:
        """Stop for a loss that the user has not accepted."""
        words = "; ".join(losses.values())
        # The code stands for where the topics were, so it fits no later loss.
        places = [(topic.name, topic.topic_id, sorted(topic.offsets.items())) for topic in losses]
        code = f"{zlib.crc32(repr(places).encode()):08x}"
        if self._reset == "error" and self._accepted != code:
            raise InputError(
                f"{words}. To accept this loss and no other, and go on from the oldest event "
                f"that is left, add the client setting {ACCEPT}={code}"
            )
        whence = "the end" if self._reset in _LATEST else "the oldest event that is left"
        log.warning(f"{words}. Going on from {whence}")

    def advance(self, mark: Mark) -> None:
        partition, after = mark
        partition.topic.offsets[partition.number] = after

    def place(self, mark: Mark) -> str:
        partition, after = mark
        place = f"partition {partition.number}, offset {after - 1}"
        return place if len(self._topics) == 1 else f"topic {partition.topic.name}, {place}"

    def close(self) -> None:
        self._cluster.close()
