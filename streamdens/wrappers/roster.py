"""Which keys have a place, and which of them is idle. It knows nothing of models."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from streamdens.events.pace import Pace
from streamdens.events.times import NO_TIME

IDLE = 5  # a key is idle once it has been silent for so many times its longest silence
_LONGEST_PAUSE = 400 * 86_400.0  # a longer one is a clock being set, as from 1970
_WATCHED = 16  # dropped keys

# The number of a key's latest event, and its longest silence in events. Then the same in seconds.
# It is made for every event, and a NamedTuple would take five times as long.
Activity = tuple[int, int, float, float]


class Roster:
    """Counts the events of all keys, and knows how long each key's silences have been.

    A new key has shown no silence yet. So each key is allowed one of `limit` events, which is what
    so many keys in turn would have, or a longer one if most dropped keys come back after it.
    """

    def __init__(self, limit: int) -> None:
        self.limit, self.events, self.skipped = limit, 0, 0
        self.activity: dict[Hashable, Activity] = {}
        self._pace = Pace()
        self._now = NO_TIME  # that of the pace, which is slow to read
        self._allowed_gap = limit
        # Some dropped keys with their last events, and how many others of them have come back.
        self._watched: dict[Hashable, int] = {}
        self._returned = self._watch_until = 0
        self._deadlines: list[tuple[int, int, Hashable]] = []  # a heap, of which some are too early

    def count(self, key: Hashable, time: float) -> None:
        """Count an event of a key that has a place, or takes a free one."""
        self.events = events = self.events + 1
        now = self._advance(time) if time == time else time
        if (before := self.activity.get(key)) is None:
            self.activity[key] = events, 0, now, 0.0
            if self._deadlines:
                heapq.heappush(self._deadlines, self._deadline(key))
        else:
            last, gap, then, pause = before
            gap = events - last if events - last > gap else gap
            pause = now - then if pause < now - then < _LONGEST_PAUSE else pause
            self.activity[key] = events, gap, now, pause

    def skip(self, time: float) -> None:
        """Count an event of a key that has found no place."""
        if time == time:
            self._advance(time)
        self.events, self.skipped = self.events + 1, self.skipped + 1

    def had_last_event(self, key: Hashable) -> bool:
        return key in self.activity and self.activity[key][0] == self.events

    def is_full_for(self, key: Hashable) -> bool:
        return len(self.activity) >= self.limit and key not in self.activity

    def idle_key(self, newcomer: Hashable) -> Hashable | None:
        """Return the key that should give its place to a newcomer, or None if all are active."""
        self._check_return(newcomer)
        if len(self._deadlines) != len(self.activity):
            self._deadlines = sorted(map(self._deadline, self.activity))
        while (first := self._deadlines[0])[0] < self.events:
            if first == self._deadline(key := first[2]):
                last, gap, then, pause = self.activity[key]
                if not (pause and self._now - then <= IDLE * pause):
                    return key
                # Others have only been busy. Look again when the silence is a quarter longer.
                gap = (self.events - last) * 5 // (4 * IDLE) + 1
                self.activity[key] = last, gap, then, pause
            heapq.heapreplace(self._deadlines, self._deadline(key))
        return None

    def drop(self, key: Hashable) -> None:
        if self.events > self._watch_until:  # ever longer watches catch a cycle of any length
            if self._returned <= len(self._watched):
                self._allow(self.limit)
            self._watched, self._returned, self._watch_until = {}, 0, 4 * self.events
        if len(self._watched) + self._returned < _WATCHED:
            self._watched[key] = self.activity[key][0]
        if self._deadlines and self._deadlines[0][2] == key:
            heapq.heappop(self._deadlines)
        else:
            self._deadlines = []
        del self.activity[key]

    def _check_return(self, key: Hashable) -> None:
        if (last := self._watched.pop(key, None)) is not None:
            self._returned += 1
            if self._returned > len(self._watched):
                self._allow(max(self._allowed_gap, self.events - last))

    def _allow(self, gap: int) -> None:
        if gap != self._allowed_gap:
            self._allowed_gap, self._deadlines = gap, []

    def _deadline(self, key: Hashable) -> tuple[int, int, Hashable]:
        """No two keys have the same last event, so the keys themselves are never compared."""
        last, gap, _, _ = self.activity[key]
        return last + IDLE * max(gap, self._allowed_gap), last, key

    def _advance(self, time: float) -> float:
        believed = self._pace.advance(time)
        if not believed < self._now:
            self._now = believed
        elif self._pace.set_back:
            self._now = self._pace.now
            for key, (last, gap, then, _) in self.activity.items():
                if then > self._now:
                    self.activity[key] = last, gap, self._now, 0.0
        return self._now

    def export(self, keys: Collection[Hashable]) -> dict[str, Any]:
        return {
            "keys": list(keys),
            "activity": np.array([self.activity[key] for key in keys], "<f8").tobytes(),
            "counts": [self.events, self.skipped, self._allowed_gap],
            "watched": [dict(self._watched), self._returned, self._watch_until],
            "pace": self._pace.values() if self._pace.support else None,
        }

    def restore(self, values: dict[str, Any]) -> Roster:
        """Take what `export` gave. This must be a new roster."""
        table = np.frombuffer(values["activity"], "<f8").reshape(-1, 4)
        if not np.isfinite(table[:, :2]).all() or len(set(table[:, 0])) != len(table):
            raise ValueError("the keys' latest events have wrong numbers")
        for key, (last, gap, then, pause) in zip(values["keys"], table.tolist(), strict=True):
            self.activity[key] = int(last), int(gap), then, pause
        self.events, self.skipped, self._allowed_gap = map(int, values["counts"])
        watched, *counts = values["watched"]
        self._watched = {key: int(last) for key, last in watched.items()}
        self._returned, self._watch_until = map(int, counts)
        if values["pace"] is not None:
            self._pace.set_values(values["pace"])
            self._now = self._pace.now
        return self

    def copy(self) -> Roster:
        twin = Roster(self.limit).restore(self.export(()))
        twin.activity = dict(self.activity)
        return twin

    def merged(self, other: Roster) -> Roster:
        """Return the roster of two streams that end now. The longest silent key comes first."""
        both = Roster(self.limit)
        both.events, both.skipped = self.events + other.events, self.skipped + other.skipped
        stretched = []
        for side in self, other:
            both._pace.absorb(side._pace)
            factor = both.events / max(side.events, 1)
            for key, (last, gap, then, pause) in side.activity.items():
                stretched.append((key, round(last * factor), round(gap * factor), then, pause))
        latest_first: dict[Hashable, Activity] = {}
        number = both.events + 1
        for key, last, gap, then, pause in sorted(stretched, key=lambda each: each[1])[::-1]:
            if key not in latest_first:
                number = min(last, number - 1)
                latest_first[key] = number, gap, then, pause
        both.activity, both._now = dict(reversed(latest_first.items())), both._pace.now
        return both
