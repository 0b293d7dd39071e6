"""The moving means of each measurement's signals, over the last events."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.series.views import (
    LEVEL,
    LONG_LEVEL,
    LONGEST,
    RESIDUAL,
    SIGNALS,
    SPANS,
    STEP,
)
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.times import NO_TIME

_GAP = 8  # times the usual wait between events


class MovingMeans(State):
    """A ring of each feature's signals. The views show one more event, which `add` keeps."""

    constants: ClassVar = {"moving.spans": list(SPANS), "moving.signals": list(SIGNALS)}

    count: Ints = saved("moving.count", "features", low=0, high=2**62)
    ring: Table = saved("moving.ring", "features", "signals", "lags")
    last_time: Floats = saved("moving.last_time", "features", fill=NO_TIME)
    wait: Floats = saved("moving.wait", "features", low=0)  # the usual seconds between events
    signals: Floats = cached("signals")
    views: Floats = cached("views")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"signals": 3, "lags": layout.up_to(LONGEST), "views": len(SPANS)}

    @inner
    def step_to(self, j: int, level: float, time: float) -> float:
        """Return the distance from the last value. Across a gap in time that says nothing."""
        if not self.count[j]:
            return 0.0
        last = (self.count[j] - 1) % LONGEST
        if self._wait_until(j, time) > _GAP * self.wait[j] > 0:
            return self.ring[j, STEP, last]
        return abs(level - self.ring[j, LEVEL, last])

    @inner
    def fill_views(self, j: int, level: float, step: float, residual: float) -> None:
        """Fill `views`, as far as there are events for them, with these signals as the newest."""
        self.signals[LEVEL], self.signals[STEP], self.signals[RESIDUAL] = level, step, residual
        ring, count, lag = self.ring[j], self.count[j], 1
        for v in range(len(SPANS)):
            while lag < min(SPANS[v], count + 1):
                slot = (count - lag) & (LONGEST - 1)
                level += ring[LEVEL, slot]
                step += ring[STEP, slot]
                residual += ring[RESIDUAL, slot]
                lag += 1
            self.views[v] = (level, step, residual)[SIGNALS[v]] / SPANS[v]

    @inner
    def add(self, j: int, time: float) -> None:
        for signal in range(3):
            self.ring[j, signal, self.count[j] % LONGEST] = self.signals[signal]
        if self.count[j]:
            self.wait[j] += (self._wait_until(j, time) - self.wait[j]) / min(self.count[j], LONGEST)
        self.count[j] += 1
        self.last_time[j] = time

    @inner
    def mean_level(self, j: int) -> float:
        """Return the mean of the levels in the ring, just after `add`."""
        return self.views[LONG_LEVEL] * (LONGEST / min(self.count[j], LONGEST))

    @inner
    def _wait_until(self, j: int, time: float) -> float:
        wait = abs(time - self.last_time[j])
        return self.wait[j] if math.isnan(wait) else wait

    def absorb(self, other: MovingMeans) -> Ints:
        """Go on from the series that ends later, or else is longer. List the features taken."""
        mine, theirs = (np.nan_to_num(each.last_time, nan=-math.inf) for each in (self, other))
        is_tied = (theirs == mine) | (np.minimum(self.count, other.count) == 0)
        is_later = np.where(is_tied, other.count > self.count, theirs > mine)
        for name in "count", "ring", "last_time", "wait":
            getattr(self, name)[is_later] = getattr(other, name)[is_later]
        return np.flatnonzero(is_later)

    def is_consistent(self) -> bool:
        return bool(np.all(np.minimum(self.count, LONGEST) <= self.ring.shape[2]))
