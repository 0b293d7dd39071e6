"""The recent course of each measurement: its signals over the last events."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from streamdens.anomaly.series.forecast import NO_TIME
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

_GAP = 8  # times the usual wait between events


class Course(State):
    """A ring of each feature's signals. The views show one more event, which `add` keeps."""

    constants: ClassVar = {"course.spans": list(SPANS), "course.signals": list(SIGNALS)}

    count: Ints = saved("course.count", "features", low=0, high=2**62)
    ring: Table = saved("course.ring", "features", "signals", "lags")
    last_time: Floats = saved("course.last_time", "features")
    wait: Floats = saved("course.wait", "features", low=0)  # the usual seconds between events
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
        is_known = time != NO_TIME and self.last_time[j] != NO_TIME
        return abs(time - self.last_time[j]) if is_known else self.wait[j]

    def absorb(self, other: Course) -> Ints:
        """Go on from the course that ends later, or else is longer. List the features taken."""
        is_tied = (other.last_time == self.last_time) | (np.minimum(self.count, other.count) == 0)
        is_later = np.where(is_tied, other.count > self.count, other.last_time > self.last_time)
        for name in "count", "ring", "last_time", "wait":
            getattr(self, name)[is_later] = getattr(other, name)[is_later]
        return np.flatnonzero(is_later)

    def is_consistent(self) -> bool:
        return bool(np.all(np.minimum(self.count, LONGEST) <= self.ring.shape[2]))
