"""Whether to believe a time, so that one wrong date does no lasting harm."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import cached, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.times import DAY, NO_TIME

CONFIRMING = 3  # events in a row
_MEAN_STEPS, _LONGEST_STEPS = 16.0, 4.0  # a step longer than so many of both kinds is a leap
_FIRST_REACH = 400 * DAY  # while no pace is known, so that a yearly stream is believed
_REMEMBERED = 64  # steps
_ESTABLISHED = 100  # events, after which the clock is never set back
_STEPS_BEHIND = 64.0  # shuffled times are hardly ever so many of their own steps behind the newest


class Pace(State):
    """Keeps the time that a stream is believed to have reached, and the size of its steps.

    A leap, which is a step far longer than usual, moves `now` only when three events in a row make
    it. If it proves that the first events, or the first after a leap, were ahead of the rest, `now`
    is set back. Any other event from the past is merely late.
    """

    tolerance: float = fixed()  # seconds: a step or a lag no longer than this is always believed
    now: float = saved("pace.now", fill=NO_TIME)
    steps: int = saved("pace.steps", low=0, high=_REMEMBERED)
    mean_step: float = saved("pace.mean_step", low=0)
    longest_step: float = saved("pace.longest_step", low=0)  # it fades as further steps come
    support: int = saved("pace.support", low=0, high=_ESTABLISHED)  # events since the last leap
    # The latest events in a row that were all leaps, or all late: their counts and their range.
    ahead: int = saved("pace.ahead", low=0, high=CONFIRMING - 1)
    behind: int = saved("pace.behind", low=0, high=2**62)
    earliest: float = saved("pace.earliest")
    latest: float = saved("pace.latest")
    set_back: float = cached()  # the seconds by which the last `advance` has set `now` back

    @method
    def advance(self, t: float) -> float:
        """Take an event's time, and return the time to use for it: its own, or `now` for a leap."""
        self.set_back = 0.0
        if math.isnan(t):
            return t
        if math.isnan(self.now):
            self.now = t
        if self.is_leap(t):
            self._count_leap(t)
        if t < self.now:
            self._count_late(t)
        elif not self.is_leap(t):
            self._step_to(t)
        return min(t, self.now)

    @method
    def is_leap(self, t: float) -> bool:
        """Tell whether a time is too far ahead to be believed alone. Nothing changes."""
        return t - self.now > self.reach()

    @method
    def reach(self) -> float:
        """Return the longest step that is believed at once."""
        usual = max(_MEAN_STEPS * self.mean_step, _LONGEST_STEPS * self.longest_step)
        return max(usual if self.steps else _FIRST_REACH, self.tolerance)

    @inner
    def _step_to(self, t: float) -> None:
        if t > self.now:
            # A silence of many years must not make the next wrong date believable.
            step = min(t - self.now, max(self.reach(), _FIRST_REACH))
            self.steps = min(self.steps + 1, _REMEMBERED)
            self.mean_step += (step - self.mean_step) / self.steps
            self.longest_step = max(step, self.longest_step * (1 - 1 / _REMEMBERED))
        self.now, self.ahead, self.behind = t, 0, 0
        self.support = min(self.support + 1, _ESTABLISHED)

    @inner
    def _count_leap(self, t: float) -> None:
        """The clock moves to the earliest of the leaps, which is the time that all have reached."""
        self.earliest = min(self.earliest, t) if self.ahead else t
        self.ahead, self.behind = self.ahead + 1, 0
        if self.ahead == CONFIRMING:
            self._step_to(self.earliest)
            self.support = CONFIRMING - 1
            if self.is_leap(t):
                self.earliest, self.ahead = t, 1

    @inner
    def _count_late(self, t: float) -> None:
        """Late events set the clock back if they outnumber its support, and are far behind it."""
        self.earliest = min(self.earliest, t) if self.behind else t
        self.latest = max(self.latest, t) if self.behind else t
        self.ahead, self.behind = 0, self.behind + 1
        if self.support < _ESTABLISHED and self.behind >= max(self.support + 1, CONFIRMING):
            step = (self.latest - self.earliest) / (self.behind - 1)
            lag = self.now - self.latest
            if lag > max(_STEPS_BEHIND * step if step else _FIRST_REACH, self.tolerance):
                self.now, self.set_back = self.latest, lag
                self.steps, self.mean_step, self.longest_step = int(step > 0), step, step
                self.support, self.behind = min(self.behind, _ESTABLISHED), 0

    def start_at(self, now: float) -> None:
        """Take a time as reached, with no pace known."""
        self.now, self.support = now, 1

    def absorb(self, other: Pace) -> None:
        """Go on from the stream that has got further."""
        if other.now > self.now or math.isnan(self.now):
            self.set_values(other.values())

    def values(self) -> list[float]:
        """Return all that it has learnt as plain data, for an owner that is no `State`."""
        return [getattr(self, field.name) for field in self._by_role["saved"]]

    def set_values(self, values: Sequence[float]) -> None:
        """Take what `values` gave, or raise a ValueError and stay as it is."""
        pairs = zip(self._by_role["saved"], values, strict=True)
        self.restore({field.key: np.asarray(value) for field, value in pairs}, Layout(), 0)
