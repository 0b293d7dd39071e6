"""Where a series has lately been, and where its cycles had expected it."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, saved
from streamdens.forecasters.cycles import STEADY, Profile
from streamdens.forecasters.plan import Sized

_QUICK, _DRIFT = 0.25, 0.003  # rates
_MEDIAN_STRIDE = 0.03  # in mean errors
_MOST_CHANGE = 4.0  # in mean changes, so that a jump is not taken for a trend
_DOUBT, _FEWEST = 4.0, 3  # mean errors, and changes: a drift within either is no trend
_COUNTED = 1000


class Levels(Sized):
    """Exponential means of the values, and at the same rates of what each cycle expected."""

    count: int = saved("levels.count", low=0, high=_COUNTED)
    last: float = saved("levels.last")
    quick: float = saved("levels.quick")
    steady: float = saved("levels.steady")
    median: float = saved("levels.median")
    drift: float = saved("levels.drift")  # for each step
    change: float = saved("levels.change", low=0)  # the mean |change − drift|
    changes: int = saved("levels.changes", low=0, high=_COUNTED)
    lag: int = saved("levels.lag", low=0, high=2**20)  # the steps that each change spans
    trend: float = saved("levels.trend")  # as much of the drift as chance does not explain
    age: float = saved("levels.age", low=0)  # of the values in `quick`, in steps
    last_fast: Floats = saved("levels.last_fast", "cycles")
    quick_fast: Floats = saved("levels.quick_fast", "cycles")
    quick_slow: Floats = saved("levels.quick_slow", "cycles")
    quick_smooth: Floats = saved("levels.quick_smooth", "cycles")
    steady_slow: Floats = saved("levels.steady_slow", "cycles")

    def __init__(self, cycles: int) -> None:
        super().__init__({"cycles": cycles})

    @inner
    def learn(self, value: float, profiles: Table, noise: float) -> None:
        self.count = n = min(self.count + 1, _COUNTED)
        quick, steady = max(_QUICK, 1 / n), max(STEADY, 1 / n)
        self.last, self.age = value, (1 - quick) * (self.age + 1)
        self.quick += quick * (value - self.quick)
        self.steady += steady * (value - self.steady)
        stride = noise * max(_MEDIAN_STRIDE, 2 / n)
        self.median = self.median + clip(value - self.median, -stride, stride) if n > 2 else value
        for k in range(len(profiles)):
            self.last_fast[k] = profiles[k, Profile.FAST]
            self.quick_fast[k] += quick * (profiles[k, Profile.FAST] - self.quick_fast[k])
            self.quick_slow[k] += quick * (profiles[k, Profile.SLOW] - self.quick_slow[k])
            self.quick_smooth[k] += quick * (profiles[k, Profile.SMOOTH] - self.quick_smooth[k])
            self.steady_slow[k] += steady * (profiles[k, Profile.SLOW] - self.steady_slow[k])

    @inner
    def restart(self, first: int, profiles: Table) -> None:
        """Judge cycles by the last value alone, as what they expected before was a stand-in."""
        for k in range(first, len(profiles)):
            self.quick_fast[k] = self.quick + (profiles[k, Profile.FAST] - self.last)
            self.quick_slow[k] = self.quick + (profiles[k, Profile.SLOW] - self.last)
            self.quick_smooth[k] = self.quick + (profiles[k, Profile.SMOOTH] - self.last)
            self.steady_slow[k] = self.steady + (profiles[k, Profile.SLOW] - self.last)

    @inner
    def learn_change(self, change: float, lag: int) -> None:
        """Learn the mean rise for each step over the last `lag` steps, which are whole cycles."""
        self.changes = n = min(self.changes + 1, _COUNTED) if lag == self.lag else 1
        self.lag, surprise = lag, change - self.drift
        most = _MOST_CHANGE * self.change if self.change and n * STEADY > 1 else abs(surprise)
        self.drift += max(_DRIFT, 1 / n) * clip(surprise, -most, most)
        self.change += max(STEADY, 1 / n) * (min(abs(surprise), most) * (n > 1) - self.change)
        # Changes that overlap are alike, so each lag of them counts as one.
        error = _DOUBT * self.change / math.sqrt(min(n, 2 / _DRIFT) / lag)
        doubt = min(error / abs(self.drift), 1.0) if self.drift else 1.0
        self.trend = self.drift * (1 - doubt * doubt) if n > _FEWEST else self.trend

    @inner
    def revise(self, difference: float) -> None:
        """Take it that the last value was so much higher."""
        self.last += difference
        self.quick += max(_QUICK, 1 / self.count) * difference
        self.steady += max(STEADY, 1 / self.count) * difference
