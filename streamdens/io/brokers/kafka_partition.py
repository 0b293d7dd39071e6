"""What has been fetched from one partition of a Kafka topic."""

import time

from streamdens.io.brokers.address import Outage
from streamdens.io.brokers.backlog import Backlog
from streamdens.io.positions import Anchor

# About what Python needs to hold a message, beside its value.
MESSAGE_BYTES = 250
# A partition that has events and gives none for this long is reported, and no longer waited for.
STALL_SECONDS = 5.0


class Partition(Backlog):
    """A record is the offset after a message, its leader epoch, its value and its size.

    A tombstone has no value. Offsets that hold no message have neither an epoch nor a value.
    """

    def __init__(self, topic: str, number: int, anchor: Anchor, outage: Outage) -> None:
        super().__init__()
        self.topic = topic
        self.number = number
        self.trouble: str | None = None
        # The topic's position is behind these, by what is held here.
        self.anchor = anchor
        self.next_offset = anchor[0]
        self.held_bytes = 0
        self.is_assigned = False
        self.has_answered = False
        """Whether the broker has given a message or the end, and so has accepted the position."""
        self._outage = outage
        self._awaited_since: float | None = None

    def add(self, moment: float, after: int, epoch: int | None, value: bytes | None) -> None:
        self.has_answered = True
        if after > self.next_offset:
            size = MESSAGE_BYTES + len(value or b"")
            self.fetched.append((moment, (after, epoch, value, size)))
            self.next_offset = after
            self.held_bytes += size
            if epoch is not None:
                self.anchor = after, epoch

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
