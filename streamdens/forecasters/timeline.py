"""From times to positions: the numbers of the steps of a series, on the wall clock."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, part, saved
from streamdens.events.pace import CONFIRMING, Pace
from streamdens.events.times import NO_TIME
from streamdens.forecasters.plan import Sized

RECENT = 64  # events, from which the step is found
NONE_READY = -1

_HELD = CONFIRMING + 1
_CLOCK_CHANGE = 3600.0
_FOLLOWING = 0.05  # the rate at which the grid follows times that drift against it
_EARLIEST_PHASE = -0.1  # in steps
_SLACK = 0.25  # in steps: how far the phase may leave its range, so that jitter does not wrap it
_MISFITS = 48  # of the recent events, that have not come one step after the last
_CHECKED_AT = (16, RECENT)  # events


class Timeline(Sized):
    """Events wait here while their time is in doubt. The latest that have left are kept.

    Position p is at the wall time `phase` + p · `step`, so a position tells the time of day.
    """

    pace: Pace = part()
    step: float = saved("timeline.step", low=0)  # seconds, or 0 while it is unknown
    phase: float = saved("timeline.phase", low=-1e13, high=1e13)
    wall: float = saved("timeline.wall", fill=NO_TIME, low=-1e13, high=1e13)  # the newest believed
    offset: float = saved("timeline.offset", low=-1e6, high=1e6)  # of that from UTC
    is_naive: bool = saved("timeline.is_naive")  # whether the first time named no offset

    held: int = saved("timeline.held", low=0, high=_HELD)
    held_instants: Floats = saved("timeline.held_instants", "held", fill=NO_TIME)
    held_walls: Floats = saved("timeline.held_walls", "held", fill=NO_TIME, low=-1e13, high=1e13)
    held_values: Floats = saved("timeline.held_values", "held")

    count: int = saved("timeline.count", low=0, high=2**62)  # events with a time
    walls: Floats = saved("timeline.walls", "recent", low=-1e13, high=1e13)
    values: Floats = saved("timeline.values", "recent", fill=math.nan)
    misfits: int = saved("timeline.misfits", low=0, high=RECENT)
    doubts_step: bool = saved("timeline.doubts_step")
    is_set_back: bool = saved("timeline.is_set_back")  # the newest times have proved wrong

    def __init__(self) -> None:
        super().__init__({"held": _HELD, "recent": RECENT}, pace=Pace())

    @inner
    def hold(self, value: float, instant: float, wall: float) -> None:
        """Take an event, and drop any that was held for a leap which this one refutes."""
        self.pace.advance(instant)
        self.is_set_back |= self.pace.set_back > 0
        for i in range(self.held - 1, -1, -1):
            is_refuted = not self.pace.ahead and self.held_instants[i] > self.pace.now
            if is_refuted or (i == 0 and self.held == _HELD):
                self.drop(i)
        i, self.held = self.held, self.held + 1
        self.held_values[i], self.held_instants[i], self.held_walls[i] = value, instant, wall

    @inner
    def ready(self) -> int:
        """Return the first held event whose time is believed, or that has none."""
        for i in range(self.held):
            if not self.held_instants[i] > self.pace.now:
                return i
        return NONE_READY

    @inner
    def drop(self, first: int) -> None:
        self.held -= 1
        for i in range(first, self.held):
            self.held_values[i] = self.held_values[i + 1]
            self.held_instants[i] = self.held_instants[i + 1]
            self.held_walls[i] = self.held_walls[i + 1]

    @inner
    def position(self, wall: float) -> int:
        return math.floor((wall - self.phase) / self.step + 0.5)

    @inner
    def turns_back(self, instant: float, wall: float) -> bool:
        """Tell whether a time is the newest, and the clocks have been put back since the last."""
        return instant >= self.pace.now and (self.is_set_back or wall - instant < self.offset - 1)

    @inner
    def record(self, value: float, instant: float, wall: float, is_next: bool) -> None:
        """Keep an event that has left, given whether it came at the step after the last."""
        if math.isnan(wall):
            return
        is_new = self.count > 0 and wall != self.walls[(self.count - 1) % RECENT]
        self.walls[self.count % RECENT], self.values[self.count % RECENT] = wall, value
        self.count += 1
        self.misfits = (self.misfits if self.count % RECENT != 1 else 0) + (not is_next)
        if not self.step or self.count <= RECENT:
            is_odd = not self.step or not is_next or self.count in _CHECKED_AT
            self.doubts_step |= is_new and is_odd
        elif self.count % RECENT == 0:
            self.doubts_step |= self.misfits >= _MISFITS
        if instant >= self.pace.now:
            self.wall, self.offset = wall, float(round(wall - instant))
            if self.step:
                self._follow(wall)

    @inner
    def _follow(self, wall: float) -> None:
        self.phase += _FOLLOWING * (wall - self.position(wall) * self.step - self.phase)
        beyond = self.phase / self.step - _EARLIEST_PHASE
        if not -_SLACK < beyond < 1 + _SLACK:
            self.phase -= math.copysign(self.step, beyond)

    def recent(self) -> tuple[Floats, Floats]:
        """Return the recent events' wall times and values in time order, up to the newest time."""
        walls, values = self.walls[: self.count], self.values[: self.count]
        order = np.argsort(walls, kind="stable")
        order = order[walls[order] <= self.wall + _CLOCK_CHANGE]
        return walls[order], values[order]

    def take_step(self, step: float, walls: Floats) -> None:
        """Lay a grid with this step through some times."""
        turns = (walls - walls[-1]) / step
        lag = np.angle(np.exp(2j * np.pi * (turns - np.rint(turns))).sum()) / (2 * np.pi)
        phase = (walls[-1] + lag * step) % step
        self.step, self.phase = step, phase - step * (phase > (1 + _EARLIEST_PHASE) * step)

    def positions(self, walls: Floats) -> Ints:
        return np.floor((walls - self.phase) / self.step + 0.5).astype(np.int64)
