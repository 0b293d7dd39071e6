"""A wait in time, which one wrong date neither ends nor makes endless."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Mapping

from streamdens.events.pace import Pace
from streamdens.wrappers.pending import Pending

Events = Mapping[Hashable, Pending]


class Timer:
    """Finds the events that have waited for more than `seconds`, by the stream's believed time."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.pace = seconds, Pace()
        self._starts: list[tuple[float, int, Hashable]] = []  # a heap, with some that have gone
        self._doubted: list[Pending] = []  # their waits begin at times that are not yet believed

    def start(self, event: Pending, events: Events) -> None:
        """Begin the wait of an event that is about to join `events`."""
        pace = self.pace
        pace.advance(event.time)
        now = pace.now
        if pace.set_back or len(self._starts) > 2 * len(events) + 64:
            self.index(events)
        if self._doubted and not pace.ahead:  # the leap is confirmed, or has proved wrong
            for each in self._doubted:
                if each.since > now:
                    self._begin(each, now)
            self._doubted = []
        # An event that is dated before its whole wait has had no chance of a label yet.
        self._begin(event, now if now - event.time > self.seconds else event.time)
        if event.time > now:
            self._doubted.append(event)

    def overdue(self, events: Events) -> Pending | None:
        starts, now = self._starts, self.pace.now
        while starts and now - starts[0][0] > self.seconds:
            _, number, id = starts[0]
            if id in events and events[id].number == number:
                return events[id]
            heapq.heappop(starts)
        return None

    def index(self, events: Events) -> None:
        now = self.pace.now
        self._starts = sorted((event.since, event.number, event.id) for event in events.values())
        self._doubted = [event for event in events.values() if event.since > now]

    def _begin(self, event: Pending, time: float) -> None:
        heapq.heappush(self._starts, (time, event.number, event.id))
        event.since = time
