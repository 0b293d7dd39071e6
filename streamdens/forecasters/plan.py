"""What the model of a series is built for. When that changes, a new one learns the history."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.times import DAY, WEEK

YEAR = 365.2425 * DAY
LEAST_ROOM, MOST_ROOM = 32, 4096  # steps of history
MOST_CYCLES = 3

_HOUR = 3600.0
_BANDS, _FINE_BANDS = 8, 10
_STEPS_A_LEAD = 8  # of history, for each step of the longest lead that is learnt
_LONG = 12  # turns of the cycle before
_CELLS, _FEWEST_CELLS = 384, 16  # of all cycles together, and of one
_FINE_CELLS = 2016  # of each cycle: a week in five minutes


class Plan(NamedTuple):
    """A series' step in seconds, or 0 if it has no times, and all else in steps.

    A cycle learns what the one before it has left over, unless it is a multiple of that one.
    """

    step: float = 0.0
    room: int = 0
    periods: tuple[float, ...] = ()

    @property
    def is_fine(self) -> bool:
        """Whether a day has so many steps that the series gets more cells and longer leads."""
        return 0 < self.step < _HOUR / 2

    @property
    def most_room(self) -> int:
        return MOST_ROOM // 2 if _HOUR <= self.step < DAY else MOST_ROOM

    @property
    def bands(self) -> int:
        """How many of the leads 1, 2, 4, 8... are learnt."""
        most = _FINE_BANDS if self.is_fine else _BANDS
        return min((self.room // _STEPS_A_LEAD).bit_length(), most)

    @property
    def cells(self) -> list[int]:
        """How many cells each cycle has. Where that is too few, a cell holds several steps."""
        sizes: list[int] = []
        for period in self.periods:
            left = max(_CELLS - sum(sizes), _FEWEST_CELLS)
            sizes.append(min(int(period), _FINE_CELLS if self.is_fine else left))
        return sizes

    @property
    def calendar(self) -> tuple[float, ...]:
        """The calendar's periods that the history can hold, or all once it has stopped growing."""
        if not self.step:
            return ()
        spans = (DAY, WEEK) if self.step < DAY else (WEEK, YEAR)
        periods = [round(span / self.step, 6) for span in spans]
        is_grown = self.room == self.most_room
        return tuple(p for p in periods if p >= 2 and (p <= self.room or is_grown))

    @property
    def main(self) -> int:
        """The last cycle, or the one before if that is as much shorter as a week is than a year.

        The first turns of such a long cycle cannot be told from a trend or from accidents.
        """
        *_, before, last = math.inf, math.inf, *self.periods
        return len(self.periods) - 1 - (last > _LONG * before and not is_multiple(last, before))

    @property
    def week(self) -> int:
        """The steps of a week, if the series follows one and they are a whole number, or 0."""
        steps = round(WEEK / self.step, 6) if self.step else 0.0
        return int(steps) if steps.is_integer() and steps in self.periods else 0

    def with_room_for(self, span: int) -> Plan:
        room = max(1 << (span - 1).bit_length(), LEAST_ROOM, self.room)
        return self._replace(room=min(room, self.most_room))

    def is_possible(self) -> bool:
        is_room = self.room == 0 or self.room == self._replace(room=0).with_room_for(self.room).room
        are_periods = len(self.periods) <= MOST_CYCLES and all(2 <= p < 1e15 for p in self.periods)
        return 0 <= self.step < 1e12 and is_room and are_periods


class Sized(State):
    """A state whose dimensions are given when it is made, and not by features and classes."""

    def __init__(self, lengths: dict[str, int], **values: Any) -> None:
        super().__init__(**values)
        self.set_lengths(lengths)

    def set_lengths(self, lengths: dict[str, int]) -> None:
        """Take other lengths, and keep what fits them. The parts stay as they are."""
        fields = self._by_role["saved"] if self.buffer.plan.nbytes else []
        self.lengths = lengths
        self._allocate(Layout(), {f.name: self.buffer.view(f.name) for f in fields if f.dims})
        self.rebuild()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return self.lengths


def is_multiple(period: float, of: float) -> bool:
    return abs(period - of * round(period / of)) < 1e-3
