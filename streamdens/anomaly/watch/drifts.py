"""Evidence that adds up over many values: a mild departure, and a value that never changes."""

from __future__ import annotations

import math

from streamdens.anomaly.watch.bands import STRANGE, WARM_UP
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, saved
from streamdens.compiled.state import State

_RATE, _SLOW_RATE = 1 / 24, 1 / 1000
_TAMED = 4.0  # spreads
_CAP = 1.2  # limits: the mean goes no further, so that it soon shows a recovery
_LIMIT, _LEAST_LIMIT = 6.0, 0.4  # in standard deviations of the mean, and in spreads
_SLOWEST, _FOLLOWING, _FASTEST = 1 / 500, 1 / 200, 1 / 16  # rates for a level
_LONGER, _LEAST_REPEATS, _CHANGES = 4.0, 12.0, 32
_LEAST_SECONDS = 60.0  # a collector may repeat a sample while it waits for the next
_KNOWN = 500  # values


class Drifts(State):
    """Both are measured in limits, which follow from what the measurement has done before."""

    step: float = cached()  # the seconds between events, or 0
    mean: Floats = saved("drifts.mean", "features")  # of the latest departures, tamed
    variance: Floats = saved("drifts.variance", "features", low=0)  # of that mean
    noise: Floats = saved("drifts.noise", "features", low=0)  # the variance of one departure
    last: Floats = saved("drifts.last", "features")
    quantum: Floats = saved("drifts.quantum", "features", low=0)  # the least change, if any
    changes: Ints = saved("drifts.changes", "features", low=0, high=_CHANGES)
    repeats: Ints = saved("drifts.repeats", "features", low=0, high=2**62)
    longest: Floats = saved("drifts.longest", "features", low=0)  # of the repeats

    @inner
    def resolution(self, j: int) -> float:
        """Return the least spread. One more of a rare count is no news, however rare it is."""
        last = self.last[j]
        quantum = self.quantum[j] if self.quantum[j] or last else 1.0
        return max(quantum / 2, 1e-7 * abs(last), 1e-100)

    @inner
    def drift(self, j: int, departure: float) -> float:
        """Return the mean with one more departure."""
        mean = self.mean[j] + _RATE * (clip(departure, -_TAMED, _TAMED) - self.mean[j])
        return clip(mean / self._limit(j), -_CAP, _CAP)

    @inner
    def _limit(self, j: int) -> float:
        return max(_LIMIT * math.sqrt(self.variance[j]), _LEAST_LIMIT)

    @inner
    def stillness(self, j: int, value: float) -> float:
        if value != self.last[j] or self.changes[j] < _CHANGES:
            return 0.0
        least = max(_LEAST_REPEATS, _LEAST_SECONDS / self.step if self.step else 0.0)
        return (self.repeats[j] + 1) / max(_LONGER * self.longest[j], least)

    @inner
    def is_held_over(self, j: int, value: float) -> bool:
        """Tell whether a value repeats in a series that hardly does, and so is no new evidence."""
        return value == self.last[j] and self.changes[j] == _CHANGES and self.longest[j] <= 1

    @inner
    def level_rate(self, j: int) -> float:
        """A level must be followed faster, the more the mean wanders beyond what noise explains."""
        excess = self.variance[j] / (self.noise[j] * _RATE / 2 + 1e-9) - 1
        return clip(_FOLLOWING * excess, _SLOWEST, _FASTEST)

    @inner
    def learn(self, j: int, value: float, departure: float, count: int, is_calm: bool) -> None:
        if count == 1:
            self.mean[j] = self.quantum[j] = self.changes[j] = self.repeats[j] = 0
        self.mean[j] = self.drift(j, departure) * self._limit(j)
        if is_calm:
            rate = max(_SLOW_RATE, 2 / (count + 1))
            # Once it is known, a slow fault must not widen its own limit.
            most = self._limit(j) / 2 if count > _KNOWN else math.inf
            self.variance[j] += rate * (min(abs(self.mean[j]), most) ** 2 - self.variance[j])
            self.noise[j] += rate * (min(departure * departure, STRANGE**2) - self.noise[j])
        change = abs(value - self.last[j]) if count > 1 else 0.0
        if change:
            longest = self.longest[j] * (1 - _SLOW_RATE / 10)
            is_stuck = self.stillness(j, self.last[j]) > 1
            self.longest[j] = 1.5 * longest + 1 if is_stuck else max(longest, self.repeats[j])
            self.repeats[j], self.changes[j] = 0, min(self.changes[j] + 1, _CHANGES)
            if self.quantum[j] or count <= WARM_UP or change <= 1:
                self.quantum[j] = min(self.quantum[j] or change, change)
        else:
            self.repeats[j] += 1
        self.last[j] = value
