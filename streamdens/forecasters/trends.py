"""The slope of a series, which may grow with its level."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.forecasters.history import FARTHEST

_RATE, _ERROR_RATE = 0.003, 0.05
_MOST_ERROR = 4.0  # in mean errors, so that a jump is not taken for a trend
_DOUBT, _FEWEST = 4.0, 3  # mean errors, and changes: a drift within either is no trend
_BEND_DOUBT = 1.2
_MOST_BEND, _MOST_EXPONENT = 0.2, 10.0
_COUNTED = 1000


class Trend(State):
    """Fits change = drift + bend · height, where a change is the rise for each step.

    So the bend is 0 for a straight line, and 0.01 for growth of 1% a step.
    """

    count: int = saved("trend.count", low=0, high=_COUNTED)
    lag: int = saved("trend.lag", low=0, high=2**20)  # the steps that each change spans
    drift: float = saved("trend.drift")  # the mean change
    position: int = saved("trend.position", low=-FARTHEST, high=FARTHEST)  # of the last change
    # The level less its mean. It adds up the believed changes, and so leaves out jumps.
    height: float = saved("trend.height")
    # The means of |height|, and of change − drift times the sign of that.
    distance: float = saved("trend.distance", low=0)
    excess: float = saved("trend.excess")
    error: float = saved("trend.error", low=0)  # the fit's recent mean |error|
    usual_error: float = saved("trend.usual_error", low=0)  # the same over all of its memory
    # As much of the bend and of the present slope as chance does not explain.
    bend: float = saved("trend.bend", low=-_MOST_BEND, high=_MOST_BEND)
    slope: float = saved("trend.slope")

    @inner
    def learn(self, position: int, change: float, lag: int) -> None:
        """Learn the change over the last `lag` steps, which are whole cycles."""
        self.count = n = min(self.count + 1, _COUNTED) if lag == self.lag else 1
        self.lag, rate = lag, max(_RATE, 1 / n)
        steps, self.position = min(max(position - self.position, 1), _COUNTED), position
        height = self.height + self.drift * steps if n > 1 else 0.0
        bent = self._as_bend(self.excess) * height
        most = _MOST_ERROR * self.error if self.error and n * _ERROR_RATE > 1 else math.inf
        excess = clip(change - self.drift, min(bent, 0.0) - most, max(bent, 0.0) + most)
        self.drift += rate * excess
        excess, error = (excess, min(abs(excess - bent), most)) if n > 1 else (0.0, 0.0)
        self.error += max(_ERROR_RATE, 1 / n) * (error - self.error)
        self.usual_error += rate * (error - self.usual_error)
        self.height = (1 - rate) * (height + excess * steps)
        self.distance += rate * (abs(height) - self.distance)
        self.excess += rate * ((excess if height > 0 else -excess) - self.excess)
        if n > _FEWEST:
            # Changes that overlap are alike, so each lag of them counts as one.
            chance = self.usual_error / math.sqrt(min(n, 2 / _RATE) / lag)
            drift = _beyond(self.drift, _DOUBT * chance)
            excess = _beyond(self.excess, _BEND_DOUBT * chance) if drift else 0.0
            self.bend = self._as_bend(excess)
            slope = (self.drift + self.bend * self.height) / self.drift if drift else 0.0
            self.slope = drift * clip(slope, 0.0, _COUNTED)

    @inner
    def _as_bend(self, excess: float) -> float:
        return clip(excess / (self.distance + 1e-300), -_MOST_BEND, _MOST_BEND)

    @inner
    def rise(self, lead: float) -> float:
        """Return the rise over so many steps. It bends for no longer than it has been seen to."""
        if abs(self.bend) < 1e-9:
            return clip(self.slope * lead, -LARGEST, LARGEST)
        curved = min(lead, self.count, _MOST_EXPONENT / abs(self.bend))
        growth = math.expm1(self.bend * curved)
        slope = self.slope * math.exp(clip(self.bend * self.lag / 2, -1.0, 1.0))
        steps = growth / self.bend + (1 + growth) * (lead - curved)
        return clip(slope * steps, -LARGEST, LARGEST)


@compiled
def _beyond(value: float, chance: float) -> float:
    """Shrink a value by as much as chance explains, after James and Stein."""
    doubt = min(chance / abs(value), 1.0) if value else 1.0
    return value * (1 - doubt * doubt)
