"""One Redis stream: what has been fetched from it, and what was deleted before that.

Redis counts the entries ever added to a stream, and so those that are gone. Any that are gone and
were not read are lost. How many were read is known at two moments: when all that was read is gone,
and when all that is left has been read. A rollback, as to a snapshot, lowers the count of entries
ever added.
"""

import math
import time
from typing import Any

from streamdens.io.brokers.backlog import Backlog
from streamdens.io.errors import log
from streamdens.io.positions import StreamPosition

START = "0-0"
# A run that is too slow for a capped stream loses entries at every read.
REPORT_SECONDS = 5.0

Entry = tuple[bytes, dict[bytes, bytes]]


class Stream(Backlog):
    def __init__(self, key: str, name: str, position: StreamPosition | None) -> None:
        super().__init__()
        self.key = key
        self.name = name
        self.position = position or StreamPosition(START)
        self._lost = 0
        self._reported_at = -math.inf
        self._is_in_doubt = self._was_absent = False
        self._added = 0
        self._undone = 0  # Entries in the position's count that a rollback took out of Redis's.
        self._said: set[str] = set()

    def take(self, entries: list[Entry], info: dict[str, Any] | None) -> None:
        """Take the entries after `position`, and what XINFO STREAM said just after them."""
        ids = [_order(entry_id.decode()) for entry_id, _ in entries]
        if info:
            self.position = self.position._replace(entries=self._account(ids, info))
        if not (entries or (info and info["length"]) or self.position.entry_id != START):
            self.say_once("has no entries yet; waiting for some")
        count = self.position.entries
        for n, (order, (entry_id, fields)) in enumerate(zip(ids, entries, strict=True), start=1):
            after = StreamPosition(entry_id.decode(), None if count is None else count + n)
            self.fetched.append((order[0], (after, fields)))
        self.has_more = bool(entries)
        if time.monotonic() - self._reported_at >= REPORT_SECONDS:
            self.report_loss()

    def note_absence(self) -> None:
        if self.position.entry_id != START:
            self._was_absent = True
            self.say_once("no longer exists; waiting for it to be made again")
        elif self.position.entries is None:
            self.position = StreamPosition(START, 0)

    def _account(self, ids: list[tuple[int, int]], info: dict[str, Any]) -> int | None:
        """Notice any loss, and give the number of entries that were read or gone before these."""
        entry_id, before = self.position
        at, newest = _order(entry_id), _order(info["last-generated-id"].decode())
        added = info.get("entries-added")
        if added is not None and before is not None:
            self._note_added(added, before)
        if newest < at:
            # The position stays: a replica that catches up gives the same entries again.
            if added is not None and before is not None and before - added > self._undone:
                self._report_rollback(before - added - self._undone)
                self._undone = before - added
            self.say_once(f"ends before entry {entry_id}; only later entries will be read")
            return before
        first, last = (
            _order(info[end][0].decode()) if info["length"] else None
            for end in ("first-entry", "last-entry")
        )
        is_trimmed = first is None or first > at
        count = None
        if added is not None and (last is None or last <= max(ids, default=at)):
            count = added - len(ids)
        elif added is not None and first is not None and is_trimmed:
            count = added - info["length"] - sum(each < first for each in ids)

        if before is not None and count is not None:
            self._compare(count, before, is_trimmed)
        elif is_trimmed and entry_id != START and newest > at and not self._is_in_doubt:
            log.warning(f"{self.name} was trimmed past entry {entry_id}; events may have been lost")
            self._is_in_doubt = True
        return before if count is None else count

    def _note_added(self, added: int, read: int) -> None:
        """Notice a rollback of entries that Redis had counted, and the run had not reached."""
        if (unread := self._added - max(added, read)) > 0:
            log.warning(
                f"{self.name} went back from {self._added:,} entries to {added:,}: at least "
                f"{_entries(unread)} went unread"
            )
        self._added = added

    def _compare(self, count: int, before: int, is_trimmed: bool) -> None:
        """Explain the difference between Redis's count up to the position, and the run's own."""
        entry_id, change = self.position.entry_id, count - before + self._undone
        if is_trimmed and count < before and (self._was_absent or count == 0):
            log.warning(
                f"{self.name} was deleted and made again; any events that the old stream had "
                f"after entry {entry_id} are lost"
            )
            self._lost += count
        elif change < 0 and is_trimmed:
            log.warning(
                f"{self.name} has {_entries(-change)} fewer than were read, and none as old as "
                f"{entry_id}: it was rolled back or replaced, and any entries that it has "
                "trimmed since went unread"
            )
        elif change < 0:
            self._report_rollback(-change)
        else:
            if refilled := 0 if is_trimmed else min(change, self._undone):
                log.warning(
                    f"{self.name} got back {_entries(refilled)} with IDs up to {entry_id}, "
                    "which are not read again"
                )
            self._lost += change - refilled
        self._undone, self._was_absent = 0, False

    def _report_rollback(self, count: int) -> None:
        log.warning(
            f"{self.name} was rolled back by {_entries(count)} that had been read, as by a restart "
            "from a snapshot or a failover; any unread ones that followed them are gone too"
        )

    def report_loss(self) -> None:
        if self._lost:
            entries = _entries(self._lost)
            log.warning(f"{self.name} lost {entries}, trimmed or deleted before being read")
            self._lost, self._reported_at = 0, time.monotonic()

    def say_once(self, words: str) -> None:
        if words not in self._said:
            log.warning(f"{self.name} {words}")
        self._said.add(words)


def _entries(count: int) -> str:
    return "1 entry" if count == 1 else f"{count:,} entries"


def _order(entry_id: str) -> tuple[int, int]:
    milliseconds, sequence = entry_id.split("-")
    return int(milliseconds), int(sequence)
