"""Matches labels to events by ID, in bounded memory. It knows nothing of models."""

from __future__ import annotations

import datetime as dt
import heapq
import sys
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from streamdens.wrappers.pending import Pending, from_columns, to_columns

_BYTES_AN_ENTRY = 300  # the record, its ID and number, and its place in an ordered dict


class EarlyLabel(NamedTuple):
    """A label that has outrun its event."""

    y: Any
    w: float
    after: int  # how many events had been answered


class Join:
    """Events that wait for labels, labels that wait for events, and the pairs that are due.

    Each change is committed by one step, and any that follow can be done again. So an interrupt
    leaves an event either here or learnt, and never both or neither.
    """

    def __init__(self, capacity: int, wait: int | dt.timedelta | None) -> None:
        self.capacity = capacity
        self.patience = wait if isinstance(wait, int) else None
        self.seconds = wait.total_seconds() if isinstance(wait, dt.timedelta) else None
        self.events: OrderedDict[Hashable, Pending] = OrderedDict()  # those that are due too
        self.due: list[Pending] = []
        self.early: OrderedDict[Hashable, EarlyLabel] = OrderedDict()
        self.by_time: list[tuple[float, int, Hashable]] = []  # a heap, with some that have gone
        self.answered = self.expired = self.dropped_labels = 0

    def counts(self) -> dict[str, int]:
        due = self.due_in_order()
        waiting, expired = len(self.events) - len(due), sum(event.is_expired for event in due)
        return {
            "waiting": waiting,
            "learnt": self.answered - waiting - self.expired - expired,
            "expired": self.expired + expired,
            "unmatched": self.dropped_labels + len(self.early),
        }

    def is_waiting(self, id: Hashable) -> bool:
        return (event := self.events.get(id)) is not None and event.y is None

    def note_time(self, event: Pending) -> None:
        """Take the time of the event that is about to be held."""
        if len(self.by_time) > 2 * len(self.events) + 64:
            self._index_times()
        heapq.heappush(self.by_time, (event.time, event.number, event.id))

    def hold_labelled(self, event: Pending) -> None:
        """Take an event whose label has come before it."""
        self.due.append(event)
        event.y, event.w, _ = self.early[event.id]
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
        if event is not None or id in self.early:
            self.dropped_labels += 1
        else:
            self.early[id] = EarlyLabel(y, w, self.answered)
            if self.is_overfull() and self._is_flooded():
                self._drop_oldest_label()
        return None

    def is_overfull(self) -> bool:
        return len(self.events) + len(self.early) > self.capacity

    def _is_flooded(self) -> bool:
        """A flood of labels for unknown IDs must not push out more than half of the events."""
        return len(self.early) > self.capacity // 2

    def next_to_expire(self, time: float) -> Pending | None:
        """Return an event that must go, now that one of this time is held. None may be due."""
        events = self.events
        while self.by_time and time - self.by_time[0][0] > (self.seconds or 0.0):
            _, number, id = self.by_time[0]
            if id in events and events[id].number == number:
                return events[id]
            heapq.heappop(self.by_time)
        oldest = next(iter(events.values()), None)
        if oldest and self.patience is not None and self.answered - oldest.number > self.patience:
            return oldest
        return self.next_surplus()

    def next_surplus(self) -> Pending | None:
        """Make room: drop the early labels that must go first, and return the event that must."""
        while self.is_overfull():
            oldest, label = next(iter(self.events.values()), None), next(iter(self.early), None)
            is_label_older = oldest and self.early and self.early[label].after < oldest.number
            if oldest and not (self._is_flooded() or is_label_older):
                return oldest
            self._drop_oldest_label()
        return None

    def oldest_if_due(self) -> Pending | None:
        """No label that is yet to come could be learnt before this one."""
        oldest = next(iter(self.events.values()), None)
        return oldest if oldest and oldest.y is not None else None

    def due_in_order(self) -> list[Pending]:
        due = {e.number: e for e in self.due if e.y is not None and self.events.get(e.id) is e}
        return [due[number] for number in sorted(due)]

    def release(self, event: Pending) -> None:
        """Let an event go, learnt or not."""
        if self.events.get(event.id) is event:
            del self.events[event.id]
            self.expired += event.is_expired

    def _index_times(self) -> None:
        if self.seconds is not None:
            self.by_time = sorted((e.time, e.number, e.id) for e in self.events.values())

    def _drop_oldest_label(self) -> None:
        del self.early[next(iter(self.early))]
        self.dropped_labels += 1

    def export(self) -> dict[str, Any]:
        return {
            "events": to_columns(list(self.events.values())),
            "labels": [[id, *label] for id, label in self.early.items()],
            "counts": [self.answered, self.expired, self.dropped_labels],
        }

    def restore(self, values: dict[str, Any]) -> None:
        """Take what `export` gave. This must be a new join."""
        self.answered, self.expired, self.dropped_labels = map(int, values["counts"])
        self.events.update((event.id, event) for event in from_columns(values["events"]))
        for id, y, w, after in values["labels"]:
            self.early[id] = EarlyLabel(y, float(w), int(after))
        self.due = [event for event in self.events.values() if event.y is not None]
        self._index_times()

    def absorb(self, other: Join) -> None:
        """Wait for the events and labels of both, as if the two streams had run side by side."""
        events, labels = _interleaved(self, other), [*self.early.items(), *other.early.items()]
        latest = {event.id: event for event in events}  # of two with one ID, the earlier expires
        self.events = OrderedDict((e.id, e) for e in events if latest[e.id] is e)
        self.answered += other.answered
        self.expired += other.expired + len(events) - len(latest)
        self.dropped_labels += other.dropped_labels
        self.early = OrderedDict()
        for id, label in labels:
            self.label(id, label.y, label.w)
        self._index_times()

    @property
    def nbytes(self) -> int:
        """An estimate, from the newest event."""
        each = _BYTES_AN_ENTRY
        if newest := next(reversed(self.events.values()), None):
            parts = newest.ticket, dict.fromkeys(newest.x), *newest.x.values()
            each += sum(map(sys.getsizeof, parts))
        return each * len(self.events) + _BYTES_AN_ENTRY * len(self.early)


def _interleaved(*joins: Join) -> list[Pending]:
    """Number the waiting events of several streams as those of one, and return them in order."""
    sides = [join for join in joins if join.answered]
    total = sum(side.answered for side in sides)
    places = [(e.number * total // s.answered, e) for s in sides for e in s.events.values()]
    events, last = [], total + 1
    for place, event in sorted(places, key=lambda pair: -pair[0]):
        event.number = last = min(place, last - 1)
        if len(sides) > 1:  # the merged model has numbered its events anew
            event.ticket = b""
        events.append(event)
    return events[::-1]
