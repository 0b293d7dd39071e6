"""Mild departures that add up over many values."""

from __future__ import annotations

import math

from streamdens.anomaly.watch.bands import SLOWEST
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_SPAN, _MEMORY = 24, 1000  # values
_TAMED = 4.0  # spreads
_FLOOR, _LEAST_FLOOR = 6.0, 0.45  # in standard deviations of the mean, and in spreads
_CAP = 1.2  # floors: the mean goes no further, so that it soon shows a recovery
_LONGEST_SWING, _YOUNG_SWINGS = 200, 8  # values, and how many swings a short history must hold
# A level's rate, for each multiple of the mean's variance under white noise beyond the first few.
_FOLLOWING, _EXPLAINED, _FASTEST = 0.004, 4.0, 1 / 8


class Drifts(State):
    """The mean of the latest departures, and how widely that usually swings.

    A swing enters the variance when the mean changes sides, so a slow fill cannot excuse itself.
    """

    mean: Floats = saved("drifts.mean", "features")
    variance: Floats = saved("drifts.variance", "features", low=0)
    # The swing under way.
    squares: Floats = saved("drifts.squares", "features", low=0)
    length: Ints = saved("drifts.length", "features", low=0, high=_LONGEST_SWING)

    @inlined
    def drift(self, j: int, departure: float) -> float:
        """Return the mean with one more departure."""
        return self.mean[j] + (clip(departure, -_TAMED, _TAMED) - self.mean[j]) / _SPAN

    @inlined
    def floor(self, j: int) -> float:
        return max(_FLOOR * math.sqrt(self.variance[j]), _LEAST_FLOOR)

    @inlined
    def level_rate(self, j: int) -> float:
        """A level must be followed faster, the more the mean wanders beyond what noise explains."""
        return clip(_FOLLOWING * (2 * _SPAN * self.variance[j] - _EXPLAINED), SLOWEST, _FASTEST)

    @inner
    def learn(self, j: int, drift: float, count: int, is_calm: bool) -> None:
        has_turned, most = drift * self.mean[j] <= 0, _CAP * self.floor(j)
        self.mean[j] = clip(drift, -most, most) if count > 1 else 0.0
        if is_calm:
            self.squares[j] += drift * drift
            self.length[j] = n = self.length[j] + 1
            if has_turned or n >= min(_LONGEST_SWING, count / _YOUNG_SWINGS):
                rate = min(n * max(1 / _MEMORY, 2 / (count + 1)), 1.0)
                self.variance[j] += rate * (self.squares[j] / n - self.variance[j])
                self.squares[j], self.length[j] = 0.0, 0
