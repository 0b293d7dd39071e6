"""Kafka topics."""

import logging
import time
from collections.abc import Iterator
from typing import Any

from streamdens.cli.errors import UserError, import_extra
from streamdens.cli.sources.base import POLL_SECONDS, Pause, Record, Source
from streamdens.cli.sources.brokers import Address, Outage
from streamdens.cli.sources.objects import message_record

BATCH = 500
METADATA_TIMEOUT = 2.0
# How often to look for partitions that were added, in seconds.
METADATA_INTERVAL = 10.0

_DEFAULTS = {
    "group.id": "streamdens",  # The client insists on one, though no group is joined.
    "auto.offset.reset": "error",
    "queued.max.messages.kbytes": "8192",
    "fetch.queue.backoff.ms": "10",
}
_REFUSED = {"_AUTHENTICATION", "TOPIC_AUTHORIZATION_FAILED", "TOPIC_EXCEPTION"}
# To go on after one of these would be to skip events.
_UNREADABLE = {"_BAD_COMPRESSION", "_BAD_MSG", "_NOT_IMPLEMENTED", "MSG_SIZE_TOO_LARGE"}


class KafkaSource(Source):
    """Reads all partitions of a topic. Its position is each partition's next offset.

    Offsets are not committed to Kafka: only the state file can hold them and the model at once.
    """

    def __init__(self, address: Address) -> None:
        self._kafka = import_extra("confluent_kafka", "confluent-kafka")
        self._topic = address.url.path.strip("/")
        if not self._topic or "/" in self._topic or "@" in address.url.netloc:
            raise UserError(
                "a Kafka source is written kafka://HOST:PORT/TOPIC; "
                "put a login in a file for --broker-settings"
            )
        self.name = address.public
        self.key = f"kafka:{self._topic}"
        self._outage = Outage(self.name)
        self._assigned: set[int] = set()
        self._reported: list[Any] = []
        self._trouble: str | None = None
        # The client logs every attempt to reconnect. Its errors reach us through `error_cb`.
        log = logging.Logger("kafka")
        log.addHandler(logging.NullHandler())
        fixed = {
            "bootstrap.servers": address.hosts,
            "enable.auto.commit": False,
            "enable.partition.eof": False,
            "error_cb": self._reported.append,
            "logger": log,
        }
        try:
            self._consumer = self._kafka.Consumer(_DEFAULTS | address.settings | fixed)
        except self._kafka.KafkaException as error:
            raise UserError(f"the Kafka client refuses its settings: {_reason(error)}") from None

    def records(self, pause: Pause) -> Iterator[Record]:
        self.position = dict(self.position or {})
        look_at, is_quiet = 0.0, True
        while True:
            pause()
            is_due = time.monotonic() >= look_at
            if is_due or (is_quiet and (self._trouble or self._outage.is_on)):
                self._assign_partitions()
                look_at = time.monotonic() + METADATA_INTERVAL
            messages = self._read()
            is_quiet = not messages
            for message in messages:
                if message.error():
                    self._check_error(message.error(), message.partition())
                elif message.value() is not None:  # A tombstone is no event.
                    yield message_record((message.partition(), message.offset()), message.value())

    def _read(self) -> list[Any]:
        # With a timeout, `consume` would hold back what it has until the batch is full.
        messages = self._consumer.consume(BATCH, 0) or self._consumer.consume(1, POLL_SECONDS)
        while self._reported:
            self._check_error(self._reported.pop(0))
        return messages

    def _assign_partitions(self) -> None:
        """Take on any new partitions. If the cluster cannot list them, that is an outage."""
        trouble, self._trouble = self._trouble, None
        try:
            topic = self._consumer.list_topics(self._topic, METADATA_TIMEOUT).topics[self._topic]
        except self._kafka.KafkaException as error:
            if trouble:
                self._outage.begin(trouble)
            else:  # The next read brings the client's own reports, which say more.
                self._trouble = _reason(error)
            return
        if topic.error:
            self._check_error(topic.error)
            self._outage.begin(topic.error.str())
            return
        self._outage.end()
        added = [
            self._kafka.TopicPartition(
                self._topic, number, self.position.get(number, self._kafka.OFFSET_BEGINNING)
            )
            for number in topic.partitions.keys() - self._assigned
        ]
        if added:
            self._consumer.incremental_assign(added)
            self._assigned.update(topic.partitions)

    def _check_error(self, error: Any, partition: int | None = None) -> None:
        """Stop for an error that waiting cannot cure."""
        codes = self._kafka.KafkaError
        if error.code() == codes._AUTO_OFFSET_RESET:
            raise UserError(
                f"{self.name} no longer has offset {self.position.get(partition)} of partition "
                f"{partition}; to go on from the oldest event that it has, add the client "
                "setting auto.offset.reset=earliest"
            )
        if error.fatal() or error.name() in _REFUSED | _UNREADABLE:
            raise UserError(f"{self.name}: {error.str()}")
        if error.code() != codes._ALL_BROKERS_DOWN or not self._trouble:
            self._trouble = error.str()

    def advance(self, mark: tuple[int, int]) -> None:
        partition, offset = mark
        self.position[partition] = offset + 1

    def place(self, mark: tuple[int, int]) -> str:
        return f"partition {mark[0]}, offset {mark[1]}"

    def close(self) -> None:
        self._consumer.close()


def _reason(exception: Exception) -> str:
    return exception.args[0].str()
