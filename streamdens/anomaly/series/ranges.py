"""Where each view of each measurement has been: a few ranges, with a mean and a spread."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.series.views import VALUE, spans_within
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, fixed, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.times import NO_TIME

MOST_RANGES = 16
OLDER, _YOUNGER = 0, 1
_EACH = ("features", "generations", "views")


class Ranges(State):
    """Covers all values with ranges in order. When there are too many, the narrowest gap is closed.

    Two generations learn, and the older one answers. When the younger has had a whole `memory`, it
    takes over and a new one starts. So all is remembered for one memory, and nothing for two.
    """

    constants: ClassVar = {"ranges.most": MOST_RANGES}

    memory: int = fixed()  # in events
    memory_seconds: float = fixed()  # which must have passed too, if there is a clock
    age: Ints = saved("ranges.age", "features", low=0, high=2**62)
    born: Floats = saved("ranges.born", "features", fill=NO_TIME)
    has_younger: Ints = saved("ranges.has_younger", "features", low=0, high=1)
    least: Table = saved("ranges.least", "features", "generations")  # of the tamed values
    greatest: Table = saved("ranges.greatest", "features", "generations")
    count: Ints = saved("ranges.count", *_EACH, low=0, high=2**62)
    mean: Table = saved("ranges.mean", *_EACH)
    spread: Table = saved("ranges.spread", *_EACH, low=0)
    size: Ints = saved("ranges.size", *_EACH, low=0, high=MOST_RANGES)
    lows: Table = saved("ranges.lows", *_EACH, "ranges")
    highs: Table = saved("ranges.highs", *_EACH, "ranges")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        generations = 2 if layout.room >= self.memory else 1
        views = len(spans_within(layout))
        return {"generations": generations, "views": views, "ranges": MOST_RANGES + 1}

    @inner
    def distance(self, j: int, v: int, value: float) -> float:
        """Return how far a value lies from the nearest range."""
        lows, highs, nearest = self.lows[j, OLDER, v], self.highs[j, OLDER, v], math.inf
        for k in range(self.size[j, OLDER, v]):
            nearest = min(nearest, max(lows[k] - value, value - highs[k]))
        return max(nearest, 0.0)

    @inner
    def add(self, j: int, v: int, value: float, tamed: float) -> None:
        """Cover `value`. The extremes, the mean and the spread take `tamed`."""
        for g in range(1 + self.has_younger[j]):
            if v == VALUE:
                self.widen(j, g, tamed, tamed)
            self.count[j, g, v] += 1
            share, offset = 1 / self.count[j, g, v], tamed - self.mean[j, g, v]
            self.mean[j, g, v] += share * offset
            unit = max(self.spread[j, g, v], abs(offset))  # keeps the squares within range
            if unit:
                variance = (self.spread[j, g, v] / unit) ** 2 + share * (offset / unit) ** 2
                self.spread[j, g, v] = unit * math.sqrt((1 - share) * variance)
            self.cover(j, g, v, value, value)

    @inner
    def widen(self, j: int, g: int, least: float, greatest: float) -> None:
        if self.count[j, g, VALUE]:
            least, greatest = min(least, self.least[j, g]), max(greatest, self.greatest[j, g])
        self.least[j, g], self.greatest[j, g] = least, greatest

    @method
    def cover(self, j: int, g: int, v: int, low: float, high: float) -> None:
        lows, highs, size, k = self.lows[j, g, v], self.highs[j, g, v], self.size[j, g, v], 0
        while k < size and highs[k] < low:
            k += 1
        if k < size and lows[k] <= low and high <= highs[k]:
            return
        for i in range(size, k, -1):
            lows[i], highs[i] = lows[i - 1], highs[i - 1]
        lows[k], highs[k] = low, high
        self.size[j, g, v] = _close_gaps(lows, highs, size + 1)

    @inner
    def clear(self, j: int, v: int) -> None:
        for g in range(1 + self.has_younger[j]):
            self.count[j, g, v] = self.size[j, g, v] = 0
            self.mean[j, g, v] = self.spread[j, g, v] = 0.0

    @inner
    def grow_older(self, j: int, time: float) -> None:
        if self.age[j] == 0:
            self.born[j] = time
        self.age[j] += 1
        is_early = abs(time - self.born[j]) < self.memory_seconds  # never, without times
        if self.age[j] >= self.memory and not is_early:
            if self.has_younger[j]:
                _shift(self.least[j, :])
                _shift(self.greatest[j, :])
                for v in range(self.size.shape[2]):
                    self._take_over(j, v)
            self.age[j], self.has_younger[j] = 0, 1

    @inner
    def _take_over(self, j: int, v: int) -> None:
        _shift(self.count[j, :, v])
        _shift(self.size[j, :, v])
        _shift(self.mean[j, :, v])
        _shift(self.spread[j, :, v])
        for k in range(MOST_RANGES + 1):
            _shift(self.lows[j, :, v, k])
            _shift(self.highs[j, :, v, k])

    def absorb(self, other: Ranges) -> None:
        """Take in what the other remembers. It counts as new, so it lasts one more memory."""
        for j, v in np.argwhere(other.size[:, OLDER]).tolist():
            for g in range(1 + self.has_younger[j]):
                if v == VALUE:
                    self.widen(j, g, other.least[j, OLDER], other.greatest[j, OLDER])
                self._pool(other, (j, g, v), (j, OLDER, v))
                for k in range(other.size[j, OLDER, v]):
                    self.cover(j, g, v, other.lows[j, OLDER, v, k], other.highs[j, OLDER, v, k])

    def _pool(self, other: Ranges, mine: tuple[int, ...], theirs: tuple[int, ...]) -> None:
        self.count[mine] += other.count[theirs]
        share, offset = other.count[theirs] / self.count[mine], other.mean[theirs] - self.mean[mine]
        self.mean[mine] += share * offset
        parts = self.spread[mine], other.spread[theirs], offset
        self.spread[mine] = math.hypot(*np.sqrt([1 - share, share, share * (1 - share)]) * parts)

    def is_consistent(self) -> bool:
        return bool(np.all(self.has_younger < self.size.shape[1]))


@compiled
def _close_gaps(lows: Floats, highs: Floats, size: int) -> int:
    """Join the ranges that overlap, and the two nearest if there is one too many."""
    while size > 1:
        k = 0
        for i in range(1, size - 1):
            if lows[i + 1] - highs[i] < lows[k + 1] - highs[k]:
                k = i
        if size <= MOST_RANGES and lows[k + 1] > highs[k]:
            break
        lows[k], highs[k] = min(lows[k], lows[k + 1]), max(highs[k], highs[k + 1])
        size -= 1
        for i in range(k + 1, size):
            lows[i], highs[i] = lows[i + 1], highs[i + 1]
    return size


@compiled
def _shift(generations: Floats | Ints) -> None:
    generations[OLDER], generations[_YOUNGER] = generations[_YOUNGER], 0
