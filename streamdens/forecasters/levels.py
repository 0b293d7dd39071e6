"""Where a series has lately been, and where its cycles had expected it."""

from __future__ import annotations

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, saved
from streamdens.forecasters.cycles import STEADY, Profile
from streamdens.forecasters.plan import Sized

_QUICK = 0.25  # a rate
_MEDIAN_STRIDE = 0.03  # in mean errors
_COUNTED = 1000


class Levels(Sized):
    """Exponential means of the values, and at the same rates of what each cycle expected."""

    count: int = saved("levels.count", low=0, high=_COUNTED)
    last: float = saved("levels.last")
    quick: float = saved("levels.quick")
    steady: float = saved("levels.steady")
    median: float = saved("levels.median")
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
    def revise(self, difference: float) -> None:
        """Take it that the last value was so much higher."""
        self.last += difference
        self.quick += max(_QUICK, 1 / self.count) * difference
        self.steady += max(STEADY, 1 / self.count) * difference
