"""Matches labels to events by ID, in bounded memory. It knows nothing of models."""

from __future__ import annotations

import datetime as dt
import math
import sys
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from streamdens.wrappers import sampling
from streamdens.wrappers.pending import Pending
from streamdens.wrappers.recent_ids import RecentIds
from streamdens.wrappers.timer import Timer

_BYTES_AN_ENTRY = 300  # the record, its ID and number, and its place in an ordered dict


class EarlyLabel(NamedTuple):
    """A label that has outrun its event."""

    y: Any
    w: float
    after: int  # how many events had been answered
    gone: int  # how many had gone


class Join:
    """Events that wait for labels, labels that wait for events, and the pairs that are due.

    Each change is committed by one step, and any that follow can be done again. So an interrupt
    leaves an event either here or learnt, and never both or neither.
    """

    def __init__(
        self, capacity: int, wait: int | dt.timedelta | None, has_default: bool, gone: RecentIds
    ) -> None:
        self.capacity, self.has_default, self.gone = capacity, has_default, gone
        self.patience = wait if isinstance(wait, int) else None
        self.timer = Timer(wait.total_seconds()) if isinstance(wait, dt.timedelta) else None
        self.is_queue = has_default and wait is None  # only the capacity can end a wait
        self.events: OrderedDict[Hashable, Pending] = OrderedDict()  # those that are due too
        self.due: list[Pending] = []
        self.early: OrderedDict[Hashable, EarlyLabel] = OrderedDict()
        self.answered = self.expired = self.skipped = self.dropped_labels = 0
        # How many labels would have met their events had all been held, and their total delay.
        self.matched = self.total_delay = 0.0
        self.has_overflowed = False

    def counts(self) -> dict[str, int]:
        due = self.due_in_order()
        waiting, expired = len(self.events) - len(due), sum(event.is_expired for event in due)
        counts = {
            "waiting": waiting,
            "learnt": self.answered - waiting - self.expired - expired - self.skipped,
            "expired": self.expired + expired,
            "unmatched": self.dropped_labels + len(self.early),
        }
        return counts | {"skipped": self.skipped} if self.skipped else counts

    def is_waiting(self, id: Hashable) -> bool:
        return (event := self.events.get(id)) is not None and event.y is None

    def early_label(self, id: Hashable) -> EarlyLabel | None:
        """Return the label that has outrun this ID's event, if there is one."""
        if (label := self.early.get(id)) and self._is_stale(label):
            self._drop_label(id)
            return None
        return label

    def take_labels(self) -> list[tuple[Hashable, EarlyLabel]]:
        """Remove and return all labels that have outrun their events."""
        labels = [(id, label) for id in list(self.early) if (label := self.early_label(id))]
        self.early.clear()
        return labels

    def hold_labelled(self, event: Pending, label: EarlyLabel) -> None:
        """Take an event whose label has come before it."""
        self.due.append(event)
        event.y, event.w = label.y, label.w
        self.events[event.id], self.answered = event, event.number
        del self.early[event.id]

    def label(self, id: Hashable, y: Any, w: float) -> Pending | None:
        """Take a label, and return its event if that was waiting.

        It never makes an event expire, or the order of labels would matter.
        """
        event = self.events.get(id)
        if event is not None and event.y is None:
            self.due.append(event)
            event.w, event.y = w, y
            return event
        if event is not None or self.early_label(id) or id in self.gone:
            self.dropped_labels += 1
        else:
            self.early[id] = EarlyLabel(y, w, self.answered, self.gone.total)
            if self.is_overfull() and self._is_flooded():
                self._drop_label(next(iter(self.early)))
        return None

    def is_overfull(self) -> bool:
        return len(self.events) + len(self.early) > self.capacity

    def next_to_expire(self) -> Pending | None:
        """Return an event whose wait is over, or else make room. None may be due."""
        if self.timer and (event := self.timer.overdue(self.events)):
            return event
        oldest = next(iter(self.events.values()), None)
        if oldest and self.patience is not None and self.answered - oldest.number > self.patience:
            return oldest
        return self.next_surplus()

    def next_surplus(self) -> Pending | None:
        """Make room by dropping labels and thinning events. A queue returns its oldest instead."""
        while self.is_overfull():
            oldest, label = next(iter(self.events.values()), None), next(iter(self.early), None)
            is_label_older = oldest and self.early and self.early[label].after < oldest.number
            if not oldest or is_label_older or self._is_flooded():
                self._drop_label(label)
                continue
            self.has_overflowed = True
            if self.is_queue:
                return oldest
            self._thin()
        return None

    def oldest_if_due(self) -> Pending | None:
        """No label that is yet to come could be learnt before this one."""
        oldest = next(iter(self.events.values()), None)
        return oldest if oldest and oldest.y is not None else None

    def due_in_order(self) -> list[Pending]:
        due = {e.number: e for e in self.due if e.y is not None and self.events.get(e.id) is e}
        return [due[number] for number in sorted(due)]

    def is_scored(self, event: Pending) -> bool:
        """Scores take no weights, so a quick label must not count more often than a default."""
        if not (self.skipped and self.has_default and self.events):
            return True
        return event.is_expired or sampling.would_stay(
            event, next(iter(self.events.values())).chance
        )

    def release(self, event: Pending) -> None:
        """Let an event go that has been learnt, or has expired."""
        if self.events.get(id := event.id) is event:
            self.gone.add(id)
            del self.events[id]
            if event.is_expired:
                self.expired += 1
            else:
                self.matched += 1 / event.chance
                self.total_delay += (self.answered - event.number) / event.chance

    def skip(self, event: Pending) -> None:
        """Let an event go that there is no room for."""
        self.gone.add(event.id)
        del self.events[event.id]
        self.skipped += 1

    def _thin(self) -> None:
        """Without a default, events that are far older than labels take are hardly worth a place.

        A pass reads every event, so in a large join it frees a sixteenth of the places.
        """
        is_even = self.has_default or not self.matched
        horizon = math.inf if is_even else self.total_delay / self.matched + 1
        room = self.capacity - len(self.early)
        keep = room - room // 16 if room > 64 else room
        for event in sampling.thin(list(self.events.values()), keep, self.answered, horizon):
            self.skip(event)

    def _is_flooded(self) -> bool:
        """Labels for unknown IDs get half of the capacity, or less if many are for skipped ones."""
        return len(self.early) > self.capacity // (16 if self.skipped else 2)

    def _is_stale(self, label: EarlyLabel) -> bool:
        """A label that may be for a forgotten ID waits only as long as IDs are remembered."""
        return self.gone.size < label.gone < self.gone.total - self.gone.size

    def _drop_label(self, id: Hashable) -> None:
        self.has_overflowed |= not self._is_stale(self.early[id])
        del self.early[id]
        self.dropped_labels += 1

    @property
    def nbytes(self) -> int:
        """An estimate, from the newest event."""
        each = _BYTES_AN_ENTRY
        if newest := next(reversed(self.events.values()), None):
            parts = newest.ticket, dict.fromkeys(newest.x), *newest.x.values()
            each += sum(map(sys.getsizeof, parts))
        return each * len(self.events) + _BYTES_AN_ENTRY * len(self.early)
