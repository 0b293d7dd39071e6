"""One Kafka topic: its partitions' backlogs, and whether it still holds the next events."""

import time

from streamdens.io.brokers.address import Outage
from streamdens.io.brokers.backlog import Backlog
from streamdens.io.brokers.kafka_cluster import Description, OffsetRanges
from streamdens.io.positions import TopicPosition

# About what Python needs to hold a message, beside its value.
MESSAGE_BYTES = 250
# A partition that has events and gives none for this long is reported, and no longer waited for.
STALL_SECONDS = 5.0


class Partition(Backlog):
    """A record is the offset after a message, its value unless it is no event, and its size."""

    def __init__(self, topic: "Topic", number: int) -> None:
        super().__init__()
        self.topic = topic
        self.number = number
        self.name = topic.name_of(number)
        self.trouble: str | None = None
        # The topic's position is behind this, by what is held here.
        self.next_offset = topic.offsets[number]
        self.held_bytes = 0
        self.is_assigned = False
        self._outage = topic.outage_of(number)
        self._awaited_since: float | None = None

    def add(self, moment: float, after: int, value: bytes | None) -> None:
        if after > self.next_offset:
            size = MESSAGE_BYTES + len(value or b"")
            self.fetched.append((moment, (after, value, size)))
            self.next_offset = after
            self.held_bytes += size

    def note_progress(self) -> None:
        self._awaited_since = self.trouble = None
        self._outage.end()

    def note_end(self, end: int) -> None:
        if self.next_offset >= end:
            self.note_progress()
        self.has_more = self.next_offset < end and not self._outage.is_on

    def check_progress(self, is_counted: bool) -> None:
        """Time the wait for this partition, while the wait has no other cause."""
        if not (self.is_awaited and is_counted):
            self._awaited_since = None
        elif self._awaited_since is None:
            self._awaited_since = time.monotonic()
        elif time.monotonic() - self._awaited_since > STALL_SECONDS:
            words = f"it has events from offset {self.next_offset} on, and does not give them"
            self._outage.begin(f"{words}: {self.trouble}" if self.trouble else words)
            self.has_more = False


class Topic:
    def __init__(self, name: str, url: str) -> None:
        self.name = name
        self.key = f"kafka:{name}"
        self.offsets: dict[int, int] = {}
        self.topic_id: str | None = None
        self.partitions: dict[int, Partition] = {}
        self._url = url
        self._absence = Outage(url)
        self._outages: dict[int, Outage] = {}

    @property
    def position(self) -> TopicPosition:
        return TopicPosition(dict(self.offsets), self.topic_id)

    def resume(self, position: TopicPosition) -> None:
        self.offsets, self.topic_id = dict(position.offsets), position.topic_id

    def name_of(self, number: int) -> str:
        return f"partition {number} of {self._url}"

    def outage_of(self, number: int) -> Outage:
        return self._outages.setdefault(number, Outage(self.name_of(number)))

    @property
    def is_amiss(self) -> bool:
        return self._absence.is_on or len(self.partitions) < len(self._outages)

    def note_absence(self, reason: str) -> None:
        self._absence.begin(reason)
        for partition in self.partitions.values():
            partition.has_more = False

    def is_replaced_by(self, found_id: str | None) -> bool:
        return bool(self.topic_id and found_id and found_id != self.topic_id)

    def loss(self, found: Description, ranges: OffsetRanges) -> str | None:
        """Say what is gone, if anything."""
        if self.is_replaced_by(found.topic_id):
            number = min(self.offsets, default=0)
            return (
                f"{self._url} no longer has offset {self.offsets.get(number, 0)} of partition "
                f"{number}: the topic was deleted and made again, or this is another cluster. "
                "Any events that were still unread in the old topic are lost"
            )
        gaps = self._gaps(ranges)
        if not gaps:
            return None
        number = min(gaps)
        words = f"{self._url} no longer has offset {gaps[number][0]} of partition {number}"
        if len(gaps) > 1:
            words += f", nor the next offset of {len(gaps) - 1:,} more"
        if lost := sum(max(held.start - offset, 0) for offset, held in gaps.values()):
            words += f": up to {lost:,} events were deleted before they were read, and are lost"
        if excess := sum(max(offset - held.stop, 0) for offset, held in gaps.values()):
            words += f": its log ends {excess:,} offsets earlier, so it was cut or made again"
        return words

    def _gaps(self, ranges: OffsetRanges) -> dict[int, tuple[int, range]]:
        """Give the next offset and the range held, of each partition where they do not meet."""
        gaps = {}
        for number, held in ranges.items():
            # A partition that is being fetched may have events on their way that the broker has
            # since deleted. If it has a gap, the consumer says so.
            if number in self.partitions or isinstance(held, str):
                continue
            # A position with an ID has all partitions of its day, so any other began at 0 since.
            is_added = self.topic_id and self.offsets and number > max(self.offsets)
            offset = self.offsets.get(number, 0 if is_added else held.start)
            if not held.start <= offset <= held.stop:
                gaps[number] = offset, held
        return gaps

    def adopt(self, found: Description, ranges: OffsetRanges, skips_to_end: bool) -> None:
        """Take on the partitions that are new, and move any that has a gap past it."""
        self._absence.end()
        moved = set(self._gaps(ranges))
        if self.is_replaced_by(found.topic_id):
            self.offsets.clear()
            self._outages.clear()
            moved = set(ranges)
        self.topic_id = found.topic_id or self.topic_id
        for number, held in ranges.items():
            if isinstance(held, str):
                self.outage_of(number).begin(held)
                if number in self.partitions:
                    self.partitions[number].has_more = False
                continue
            if number in moved:
                self.offsets[number] = held.stop if skips_to_end else held.start
            if number not in self.partitions:
                self.offsets.setdefault(number, held.start)
                self.partitions[number] = Partition(self, number)
                self.partitions[number].note_progress()
            self.partitions[number].note_end(held.stop)
