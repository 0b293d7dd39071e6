"""The Kafka clients: what a cluster says of its topics, and which of its errors end a run."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from streamdens.io.brokers.address import Outage
from streamdens.io.errors import InputError, import_extra

TIMEOUT = 2.0
# What Kafka says for a leader epoch or an offset that it does not know.
UNKNOWN = -1

_DEFAULTS = {
    "group.id": "streamdens",  # The client insists on one, though no group is joined.
    "queued.max.messages.kbytes": "8192",
    "fetch.queue.backoff.ms": "10",
    # A partition with a backlog waits this long behind a fetch from quiet ones.
    "fetch.wait.max.ms": "100",
}
_REFUSED = {"_AUTHENTICATION", "TOPIC_AUTHORIZATION_FAILED", "TOPIC_EXCEPTION"}
# To go on after one of these would be to skip events.
_UNREADABLE = {"_BAD_COMPRESSION", "_BAD_MSG", "_NOT_IMPLEMENTED", "MSG_SIZE_TOO_LARGE"}
# The client files whatever happens during a login under authentication. Only its words differ.
_CUT_OFF = re.compile(r"Local: (Broker transport failure|Timed out|Broker handle|SSL)|Disconnected")


class Extent(NamedTuple):
    """The offsets that a partition holds."""

    start: int
    stop: int
    epoch: int
    """That of its present leader."""


# Each partition's extent, or the reason why it is unknown.
Extents = dict[int, Extent | str]


class Description(NamedTuple):
    topic_id: str | None
    """None before Kafka 2.8."""
    leaders: dict[int, int]
    """Each partition's broker, or -1."""


class Cluster:
    """Holds two clients, as only the one for administration can ask for a topic's ID."""

    def __init__(self, name: str, hosts: str, settings: dict[str, str]) -> None:
        self.client = import_extra("confluent_kafka", "confluent-kafka")
        self._requests = import_extra("confluent_kafka.admin", "confluent-kafka")
        self._name = name
        self._reported: list[Any] = []
        self._has_controller = False
        self.outage = Outage(name)
        self.trouble: str | None = None
        """The latest report that explains why the cluster might not answer."""
        # The client logs every attempt to reconnect. Its errors reach us through `error_cb`.
        log = logging.Logger("kafka")
        log.addHandler(logging.NullHandler())
        fixed = {
            "bootstrap.servers": hosts,
            "allow.auto.create.topics": False,
            "auto.offset.reset": "error",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "error_cb": self._reported.append,
            "logger": log,
        }
        self._settings = _DEFAULTS | settings | fixed
        self._isolation = settings.get("isolation.level", "read_committed").upper()
        try:
            self.consumer = self.client.Consumer(self._settings)
            self._admin = self._requests.AdminClient(self._settings)
        except self.client.KafkaException as error:
            raise InputError(f"the Kafka client refuses its settings: {_reason(error)}") from None

    def replace_consumer(self) -> None:
        """Forget all that was fetched, and all that the consumer knew of the topics."""
        self.consumer.close()
        self.consumer = self.client.Consumer(self._settings)

    def describe(self, topics: Sequence[str]) -> dict[str, Description | str] | None:
        """Give each topic's description or the reason why it has none; None in an outage."""
        try:
            listings = [self._admin.list_topics(name, TIMEOUT) for name in topics]
        except self.client.KafkaException as error:
            self._note_outage(error)
            return None
        self._has_controller = listings[-1].controller_id in listings[-1].brokers
        ids = self.topic_ids(topics)
        if ids is None:
            return None
        self.trouble = None
        self.outage.end()
        answers: dict[str, Description | str] = {}
        for name, listing in zip(topics, listings, strict=True):
            topic = listing.topics[name]
            if topic.error:
                self.check(topic.error, f"topic {name}: ")
                answers[name] = topic.error.str()
            else:
                leaders = {number: each.leader for number, each in topic.partitions.items()}
                answers[name] = Description(ids.get(name), leaders)
        return answers

    def topic_ids(self, topics: Sequence[str]) -> dict[str, str] | None:
        """Give the IDs of those topics that exist and have one; None in an outage."""
        if not self._has_controller:  # The client would wait for one to ask.
            return {}
        asked, ids = self.client.TopicCollection(list(topics)), {}
        for name, future in self._admin.describe_topics(asked, request_timeout=TIMEOUT).items():
            if not (error := future.exception()):
                topic_id = future.result().topic_id
                if topic_id and topic_id.get_most_significant_bits():
                    ids[name] = str(topic_id)
            elif error.args[0].code() < 0:  # The client's own codes are negative.
                self._note_outage(error)
                return None
        return ids

    def _note_outage(self, error: BaseException) -> None:
        self.check_reports()
        self.trouble = self.trouble or _reason(error)
        self.outage.begin(self.trouble)

    def extents(self, leaders: Mapping[str, Mapping[int, int]]) -> dict[str, Extents]:
        answers: dict[str, Extents] = {name: {} for name in leaders}
        # Each broker gets its own requests, so that one that is away does not fail the others.
        by_broker = defaultdict(list)
        for name in leaders:
            for number, broker in leaders[name].items():
                if broker < 0:
                    answers[name][number] = "it has no leader"
                else:
                    by_broker[broker].append(self.client.TopicPartition(name, number))
        spec = self._requests.OffsetSpec
        asked = [
            (self._ask(partitions, spec.earliest()), self._ask(partitions, spec.latest()))
            for partitions in by_broker.values()
        ]
        for starts, ends in asked:
            for (name, number), start in starts.items():
                answers[name][number] = _extent(start, ends[name, number])
        return answers

    def _ask(self, partitions: list[Any], spec: Any) -> dict[tuple[str, int], Any]:
        futures = self._admin.list_offsets(
            dict.fromkeys(partitions, spec),
            isolation_level=self.client.IsolationLevel[self._isolation],
            request_timeout=TIMEOUT,
        )
        return {(each.topic, each.partition): future for each, future in futures.items()}

    def check_reports(self) -> None:
        self._admin.poll(0)
        while self._reported:
            error = self._reported.pop(0)
            self.check(error)
            if error.name() != "_ALL_BROKERS_DOWN" or not self.trouble:
                self.trouble = error.str()

    def check(self, error: Any, where: str = "") -> None:
        """Stop for an error that waiting cannot cure."""
        if error.name() == "_AUTHENTICATION" and _CUT_OFF.search(error.str()):
            return
        if error.fatal() or error.name() in _REFUSED | _UNREADABLE:
            raise InputError(f"{self._name}: {where}{error.str()}")

    def close(self) -> None:
        self.consumer.close()
        del self._admin  # It has no other way to close.


def _extent(start: Future[Any], end: Future[Any]) -> Extent | str:
    if error := start.exception() or end.exception():
        return _reason(error)
    first, last = start.result(), end.result()
    # A request that timed out can end with a negative offset and no error.
    if min(first.offset, last.offset) < 0:
        return "its leader does not answer"
    epoch = UNKNOWN if last.leader_epoch is None else last.leader_epoch
    return Extent(first.offset, last.offset, epoch)


def _reason(exception: BaseException) -> str:
    return exception.args[0].str()
