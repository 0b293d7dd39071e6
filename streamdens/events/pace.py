"""Whether to believe a time, so that one wrong date does no lasting harm."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

import numpy as np

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, cached, fixed, saved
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
    was_doubted: bool = cached()  # of the time that the last `advance` took
    set_back: float = cached()  # the seconds by which the last `advance` has set `now` back

    @method
    def advance(self, t: float) -> float:
        """Take an event's time, and return the time to use for it: its own, or `now` for a leap."""
        time, self.was_doubted, self.set_back = self.believed(t), self.doubts(t), 0.0
        if math.isnan(self.now):
            self.now = t
        if t < self.now:
            self._count_late(t)
        elif self.is_leap(t):
            self._count_leap(t, time)
        elif not math.isnan(t):
            self._step_to(t)
        return time

    @inner
    def believed(self, t: float) -> float:
        """Return what `advance` would. The last of three leaps may itself leap past the others."""
        if not self.is_leap(t):
            return t
        if self.ahead < CONFIRMING - 1:
            return self.now
        is_near = t - self.earliest <= _LONGEST_STEPS * self._as_step(self.earliest)
        return t if is_near else self.earliest

    @inner
    def doubts(self, t: float) -> bool:
        """Tell whether a time is far ahead or far behind, and the events before it were not."""
        if t < self.now:
            return self.now - t > self.reach() and self.behind < CONFIRMING - 1
        return self.believed(t) < t

    @method
    def is_leap(self, t: float) -> bool:
        """Tell whether a time is too far ahead to be believed alone. Nothing changes."""
        return t - self.now > self.reach()

    @method
    def reach(self) -> float:
        """Return the longest step that is believed at once."""
        usual = max(_MEAN_STEPS * self.mean_step, _LONGEST_STEPS * self.longest_step)
        if not self.steps:
            return max(_FIRST_REACH, self.tolerance)
        # The first few steps say little about the rest.
        allowance = 1 + (_REMEMBERED - self.steps) / (self.steps * self.steps)
        return max(min(usual * allowance, max(usual, _FIRST_REACH)), self.tolerance)

    @inner
    def _as_step(self, t: float) -> float:
        """A silence of many years counts for less, or it would make a wrong date believable."""
        return min(t - self.now, max(self.reach(), _FIRST_REACH))

    @inner
    def _step_to(self, t: float) -> None:
        if t > self.now:
            step = self._as_step(t)
            self.steps = min(self.steps + 1, _REMEMBERED)
            self.mean_step += (step - self.mean_step) / self.steps
            self.longest_step = max(step, self.longest_step * (1 - 1 / _REMEMBERED))
        self.now, self.ahead, self.behind = t, 0, 0
        self.support = min(self.support + 1, _ESTABLISHED)

    @inner
    def _count_leap(self, t: float, time: float) -> None:
        """The clock moves to the earliest of the leaps, which is the time that all have reached."""
        self.earliest = min(self.earliest, t) if self.ahead else t
        self.ahead, self.behind = self.ahead + 1, 0
        if self.ahead == CONFIRMING:
            self._step_to(self.earliest)
            self.support = CONFIRMING - 1
            if time < t:
                self.earliest, self.ahead = t, 1
            else:
                self._step_to(t)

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

    def clocks_before(self, times: Floats) -> Floats:
        """Return what `now` would be just before each of these times. Nothing changes."""
        twin, clocks = Pace(tolerance=self.tolerance), np.empty(len(times))
        twin.set_values(self.values())
        twin.advance_through(times, clocks)
        return clocks

    @method
    def advance_through(self, times: Floats, clocks: Floats) -> None:
        for i in range(len(times)):
            clocks[i] = self.now
            self.advance(times[i])

    def start_at(self, now: float) -> None:
        """Take a time as reached, with no pace known."""
        self.now, self.support = now, 1

    def absorb(self, other: Pace) -> None:
        """Go on from the stream that has got further."""
        if other.now > self.now or math.isnan(self.now):
            self.set_values(other.values())

    def values(self) -> list[float]:
        """Return all that it has learnt as plain data, for an owner that is no `State`."""
        return list(_SAVED.unpack_from(self.buffer, _SAVED_AT))

    def set_values(self, values: Sequence[float]) -> None:
        """Take what `values` gave, or raise a ValueError and stay as it is."""
        pairs = zip(self._by_role["saved"], values, strict=True)
        self.restore({field.key: np.asarray(value) for field, value in pairs}, Layout(), 0)


# The saved fields lie side by side, and reading them one at a time takes ten times as long.
_FIELDS = Pace._by_role["saved"]
_SAVED = struct.Struct("".join(field.scalar.format for field in _FIELDS if field.scalar))
_SAVED_AT = 8 * _FIELDS[0].position
