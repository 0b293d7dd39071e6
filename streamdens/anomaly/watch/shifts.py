"""Departures that have lasted, which later values are judged against until they end."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

HELD, _SETTLED = 3, 24  # strange values, after which learning stops, and a new level is taken
DEEPEST = 2  # such as an outage on top of a deploy
_RETURNED = 8  # values in a row at an earlier level
_QUICK_RATE, _RATE = 1 / 4, 1 / 32
_DECISIVE, _MOST_MISS = 50.0, 10.0  # in spreads
_MOST_GAIN, _CLEAR = 100.0, 3.0  # a ratio needs a level so many scatters above 0
_EACH = ("features", "shifts")


class Shifts(State):
    """A shift moves what was expected before it to `new` + gain · (that − `old`).

    A change may multiply a pattern or add to it. Both gains stand until the pattern tells which.
    """

    depth: Ints = saved("shifts.depth", "features", low=0, high=DEEPEST)
    back: Ints = saved("shifts.back", "features", low=0, high=_RETURNED - 1)
    old: Table = saved("shifts.old", *_EACH)
    new: Table = saved("shifts.new", *_EACH)
    gains: Table = saved("shifts.gains", *_EACH, "gains", low=0, high=_MOST_GAIN)
    leads: Table = saved("shifts.leads", *_EACH)  # of the second gain, in spreads
    spreads: Table = saved("shifts.spreads", *_EACH, low=0)  # the mean absolute error
    # The latest strange values: how many, what was expected, what came, and how that scattered.
    run: Ints = saved("shifts.run", "features", low=0, high=_SETTLED - 1)
    due: Table = saved("shifts.due", *_EACH)
    seen: Floats = saved("shifts.seen", "features")
    scatter: Floats = saved("shifts.scatter", "features", low=0)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"shifts": DEEPEST * bool(layout.room), "gains": 2 * bool(layout.room)}

    @inlined
    def moved(self, j: int, k: int, gain: int, expected: float) -> float:
        return self.new[j, k] + self.gains[j, k, gain] * (expected - self.old[j, k])

    @inlined
    def widening(self, j: int, k: int) -> float:
        return math.sqrt(max(self.gains[j, k, 0], 1.0))

    @inner
    def follow(self, j: int, value: float, before: Floats, is_strange: bool) -> bool:
        """Count a value, and tell whether that has set a new level."""
        if not is_strange:
            self.run[j] = max(self.run[j] - 2, 0)
            return False
        self.run[j] += 1
        rate, miss = max(_QUICK_RATE, 1 / self.run[j]), value - self.seen[j]
        for k in range(DEEPEST):
            self.due[j, k] += rate * (before[min(k, self.depth[j])] - self.due[j, k])
        self.seen[j] = value - (1 - rate) * miss
        self.scatter[j] += rate * (abs(miss) * (self.run[j] > 1) - self.scatter[j])
        if self.run[j] < _SETTLED:
            return False
        self.settle(j)
        return True

    @inner
    def settle(self, j: int) -> None:
        """Take the level of the latest strange values. At the deepest, it replaces the newest."""
        k = min(self.depth[j], DEEPEST - 1)
        old, new = self.due[j, k], self.seen[j]
        self.old[j, k], self.new[j, k], self.spreads[j, k] = old, new, self.scatter[j]
        is_ratio = 0 <= new < _MOST_GAIN * old and old > _CLEAR * self.scatter[j]
        self.gains[j, k, 0], self.gains[j, k, 1] = new / old if is_ratio else 1.0, 1.0
        self.depth[j], self.run[j], self.back[j], self.leads[j, k] = k + 1, 0, 0, 0.0

    @inner
    def learn(self, j: int, depth: int, value: float, before: Floats, spread: float) -> None:
        """Take a value that fits so many of the shifts. The others end if that goes on."""
        self.back[j] = self.back[j] + 1 if depth < self.depth[j] else 0
        if self.back[j] == _RETURNED:
            self.depth[j], self.back[j] = depth, 0
        if not depth or self.run[j] >= HELD:
            return
        k = depth - 1
        first, second = (
            value - self.moved(j, k, 0, before[k]),
            value - self.moved(j, k, 1, before[k]),
        )
        miss = clip(first if abs(first) < abs(second) else second, -3 * spread, 3 * spread)
        self.new[j, k] += _RATE * miss
        self.spreads[j, k] += _RATE * (abs(miss) - self.spreads[j, k])
        self.leads[j, k] += clip((abs(first) - abs(second)) / spread, -_MOST_MISS, _MOST_MISS)
        if abs(self.leads[j, k]) > _DECISIVE:
            gain = self.gains[j, k, int(self.leads[j, k] > 0)]
            self.gains[j, k, 0], self.gains[j, k, 1], self.leads[j, k] = gain, gain, 0.0

    def drop_oldest(self, j: int) -> None:
        for array in self.old, self.new, self.gains, self.leads, self.spreads, self.due:
            array[j, :-1] = array[j, 1:]
        self.depth[j] -= 1
