"""Forgetting. New events count for more, so that nothing old has to be touched."""

from __future__ import annotations

import datetime as dt

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import cached, fixed, part, saved
from streamdens.compiled.state import State
from streamdens.events import arguments
from streamdens.events.pace import Pace

# The landmark moves before a weight has doubled more often than this, far short of overflow.
_DOUBLINGS = 256


class Clock(State):
    """Counts events, and gives one at time t the weight 2^((t − landmark) / half_life).

    Time is Unix seconds if the clock is `timed`, and otherwise the event's number.
    """

    half_life: float = fixed()  # 0 never forgets
    timed: bool = fixed()
    follows_time: bool = fixed()  # whether `pace` is told the events' times
    pace: Pace = part()
    events: int = saved("clock.events", low=0, high=2**62)
    passed: float = saved("clock.passed", low=0, high=2.0**63)  # also those answered and not learnt
    newest: float = saved("clock.newest")
    landmark: float = saved("clock.landmark")
    room: int = cached()  # the count of events at which the arrays must grow

    def __init__(
        self, half_life: float | dt.timedelta | None = None, tolerance: float | None = None
    ) -> None:
        """A clock that is not timed follows the time only if it is given its pace's `tolerance`."""
        timed = isinstance(half_life, dt.timedelta)
        length = half_life.total_seconds() if isinstance(half_life, dt.timedelta) else half_life
        length = 0.0 if length is None else arguments.positive("half_life", length)
        tolerance = length if timed else tolerance  # a wrong step of one half-life does little harm
        pace, follows_time = Pace(tolerance=tolerance or 0.0), tolerance is not None
        super().__init__(half_life=length, timed=timed, follows_time=follows_time, pace=pace)

    @inner
    def time_of(self, t: float, number: float) -> float:
        """Return the time of an event. Its number is 0 unless it was answered earlier."""
        if not self.timed:
            return number if number else self.passed + 1
        if number:  # its time was followed when it was answered
            return self.pace.now if self.pace.is_leap(t) else t
        return self.pace.believed(t)

    @inner
    def follow(self, t: float) -> None:
        """Tell the pace of an event's time. If that goes back, all ages stay as they are."""
        if self.follows_time:
            self.pace.advance(t)
            now = self.pace.now
            if self.timed and self.pace.set_back > 0 and self.newest > now:
                self.landmark, self.newest = now - (self.newest - self.landmark), now
                if self.is_behind(now):  # the subtraction may have rounded it past the limit
                    self.landmark = now

    @inner
    def is_behind(self, time: float) -> bool:
        """Tell whether the landmark must move before an event at `time` is weighed."""
        is_running = self.half_life > 0 and self.events > 0
        return is_running and time - self.landmark > _DOUBLINGS * self.half_life

    @inner
    def tick(self, time: float) -> float:
        """Count an event, and return its weight."""
        if self.events == 0:
            self.newest = self.landmark = time
        self.newest = max(self.newest, time)
        self.events += 1
        self.passed = max(self.passed, 0.0 if self.timed else time, float(self.events))
        return self.weight_at(time)

    @inner
    def tick_many(self, n: int) -> None:
        """Count n events on a clock that never forgets."""
        self.tick(self.passed + 1)
        self.events += n - 1
        self.newest = self.passed = self.passed + n - 1

    @inner
    def weight_at(self, time: float) -> float:
        return 2.0 ** ((time - self.landmark) / self.half_life) if self.half_life else 1.0

    @inner
    def unit(self) -> float:
        """Return the weight of an event now. Counts shown to users are in this unit."""
        return self.weight_at(self.newest)

    def move_landmark(self, time: float) -> float:
        """Move the landmark forward, and return the factor that all weights must be faded by."""
        elapsed, self.landmark = time - self.landmark, time
        return 2.0 ** (-elapsed / self.half_life) if self.half_life else 1.0

    def rebuild(self) -> None:
        self.room = max(self.layout.room, 1)

    def is_consistent(self) -> bool:
        is_in_step = self.events <= self.passed and (self.timed or 0 <= self.newest <= self.passed)
        return is_in_step and self.landmark <= self.newest and not self.is_behind(self.newest)
