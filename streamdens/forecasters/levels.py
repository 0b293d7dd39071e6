"""Where a series has lately been, and where its cycles had expected it."""

from __future__ import annotations

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, saved
from streamdens.forecasters.cycles import Profile
from streamdens.forecasters.plan import Sized

_QUICK, _STEADY, _DRIFT = 0.25, 0.05, 0.003  # rates
_MEDIAN_STRIDE = 0.03  # in mean errors
_MOST_CHANGE = 4.0  # in mean changes, so that a jump is not taken for a trend
_COUNTED = 1000


class Levels(Sized):
    """Exponential means of the values, and at the same rates of what each cycle expected."""

    count: int = saved("levels.count", low=0, high=_COUNTED)
    last: float = saved("levels.last")
    quick: float = saved("levels.quick")
    steady: float = saved("levels.steady")
    median: float = saved("levels.median")
    drift: float = saved("levels.drift")  # for each step
    change: float = saved("levels.change", low=0)  # the mean size of what `drift` averages
    changes: int = saved("levels.changes", low=0, high=_COUNTED)
    last_fast: Floats = saved("levels.last_fast", "cycles")
    quick_fast: Floats = saved("levels.quick_fast", "cycles")
    quick_smooth: Floats = saved("levels.quick_smooth", "cycles")
    steady_slow: Floats = saved("levels.steady_slow", "cycles")

    def __init__(self, cycles: int) -> None:
        super().__init__({"cycles": cycles})

    @inner
    def learn(self, value: float, profiles: Table, noise: float) -> None:
        self.count = n = min(self.count + 1, _COUNTED)
        quick, steady = max(_QUICK, 1 / n), max(_STEADY, 1 / n)
        self.last = value
        self.quick += quick * (value - self.quick)
        self.steady += steady * (value - self.steady)
        stride = noise * max(_MEDIAN_STRIDE, 2 / n)
        self.median = self.median + clip(value - self.median, -stride, stride) if n > 2 else value
        for k in range(len(profiles)):
            self.last_fast[k] = profiles[k, Profile.FAST]
            self.quick_fast[k] += quick * (profiles[k, Profile.FAST] - self.quick_fast[k])
            self.quick_smooth[k] += quick * (profiles[k, Profile.SMOOTH] - self.quick_smooth[k])
            self.steady_slow[k] += steady * (profiles[k, Profile.SLOW] - self.steady_slow[k])

    @inner
    def learn_change(self, change: float) -> None:
        """Learn by how much the series has risen in a step, apart from its cycles."""
        self.changes = n = min(self.changes + 1, _COUNTED)
        most = _MOST_CHANGE * self.change if self.change and n * _STEADY > 1 else abs(change)
        self.drift += max(_DRIFT, 1 / n) * clip(change - self.drift, -2 * most, 2 * most)
        self.change += max(_STEADY, 1 / n) * (min(abs(change), most) - self.change)

    @inner
    def revise(self, difference: float) -> None:
        """Take it that the last value was so much higher."""
        self.last += difference
        self.quick += max(_QUICK, 1 / self.count) * difference
        self.steady += max(_STEADY, 1 / self.count) * difference
