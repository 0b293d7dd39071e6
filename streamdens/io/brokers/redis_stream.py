"""One Redis stream: what has been fetched from it, and what was deleted before that.

Redis counts the entries ever added to a stream, and so those that are gone. Any that are gone and
were not read are lost. How many were read is known at two moments: when all that was read is gone,
and when all that is left has been read.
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
        self._is_in_doubt = False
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
            self.say_once("no longer exists; waiting for it to be made again")
        elif self.position.entries is None:
            self.position = StreamPosition(START, 0)

    def _account(self, ids: list[tuple[int, int]], info: dict[str, Any]) -> int | None:
        """Notice any loss, and give the number of entries that were read or gone before these."""
        entry_id, before = self.position
        at, newest = _order(entry_id), _order(info["last-generated-id"].decode())
        if newest < at:
            self.say_once(f"ends before entry {entry_id}; only later entries will be read")
            return None
        first, last = (
            _order(info[end][0].decode()) if info["length"] else None
            for end in ("first-entry", "last-entry")
        )
        is_trimmed = first is None or first > at
        added, count = info.get("entries-added"), before
        if added is not None and (last is None or last <= max(ids, default=at)):
            count = added - len(ids)
        elif added is not None and first is not None and is_trimmed:
            count = added - info["length"] - sum(each < first for each in ids)

        if before is None or count is None:
            if is_trimmed and entry_id != START and newest > at and not self._is_in_doubt:
                log.warning(
                    f"{self.name} was trimmed past entry {entry_id}; events may have been lost"
                )
                self._is_in_doubt = True
        elif count < before:
            log.warning(
                f"{self.name} was deleted and made again; any events that the old stream had "
                f"after entry {entry_id} are lost"
            )
            self._lost += count
        else:
            self._lost += count - before
        return count

    def report_loss(self) -> None:
        if self._lost:
            entries = "1 entry" if self._lost == 1 else f"{self._lost:,} entries"
            log.warning(f"{self.name} lost {entries}, trimmed or deleted before being read")
            self._lost, self._reported_at = 0, time.monotonic()

    def say_once(self, words: str) -> None:
        if words not in self._said:
            log.warning(f"{self.name} {words}")
        self._said.add(words)


def _order(entry_id: str) -> tuple[int, int]:
    milliseconds, sequence = entry_id.split("-")
    return int(milliseconds), int(sequence)
