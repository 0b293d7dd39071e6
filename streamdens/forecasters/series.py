"""The model of a series whose steps are numbered. It knows nothing of times or features."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, fixed, part, saved
from streamdens.compiled.state import State
from streamdens.forecasters.bands import Bands
from streamdens.forecasters.bounds import Bounds
from streamdens.forecasters.guesses import Guesses
from streamdens.forecasters.hours import Hours
from streamdens.forecasters.plan import Plan

_REFUTING = 2  # late values


class Series(State):
    """Learns values at positions, which may skip steps, repeat or come late."""

    can_grow: bool = fixed()
    guesses: Guesses = part()
    bands: Bands = part()
    hours: Hours = part()
    bounds: Bounds = part()
    repeats: int = saved("series.repeats", low=0, high=2**62)  # values of the present step
    late: int = saved("series.late", low=0, high=2**62)  # values in a row

    def __init__(self, plan: Plan, seed: int = 0) -> None:
        self.plan, self.seed, guesses = plan, seed, Guesses(plan)
        super().__init__(
            can_grow=plan.room < plan.most_room,
            guesses=guesses,
            bands=Bands(plan.bands, guesses, seed),
            hours=Hours(plan.week),
            bounds=Bounds(),
        )

    def grow(self, plan: Plan) -> None:
        """Take a plan that differs only in having more room."""
        self.plan, self.can_grow = plan, plan.room < plan.most_room
        self.guesses.history.grow(plan.room)
        self.guesses.analogs.grow(plan.room)
        self.bands.grow(plan.bands)

    @inner
    def following(self) -> int:
        """Return the position of the next step."""
        return self.hours.ahead(self.guesses.history.head, 1)

    @inner
    def has_room_for(self, position: int) -> bool:
        """Tell whether learning a position loses no history that more room would keep."""
        history = self.guesses.history
        span = history.span + position - history.head if history.span else 1
        return span <= len(history.values) or not self.can_grow

    @inner
    def usual(self, position: int) -> float:
        """Return what the cycles expect at a position, whatever the last few steps have done."""
        return self.guesses.cycles.usual(position, self.guesses.levels.steady)

    @inner
    def routine(self, position: int) -> float:
        """Return the same without the year, whose few visits to a cell are mostly accidents."""
        return self.guesses.cycles.routine(position, self.guesses.levels.steady)

    @inner
    def skip(self, position: int) -> None:
        """Let a step pass whose value is not believed."""
        if position > self.guesses.history.head:
            self._move_to(position)

    @inner
    def rewind(self, position: int) -> None:
        """Make an earlier position the next one, as when the clocks go back."""
        self.guesses.history.move_to(position - 1)
        self.bands.abandon()

    @inner
    def learn(self, position: int, value: float) -> None:
        history = self.guesses.history
        self.bounds.include(value, history.span > 0)
        self.late = self.late + 1 if position < history.head else 0
        if self.late >= _REFUTING and self._is_head_alone(position):
            self.rewind(position)
        if position > history.head or not history.span:
            self._move_to(position)
        if position < history.head:
            self._learn_late(position, value)
        elif math.isnan(history.at(position)):
            self.repeats = 1
            cycle = self.guesses.learn(value, self.bands.settle(self.guesses, value))
            if cycle >= 0:
                self.bands.meet(self.guesses, cycle)
            self.bands.issue(self.guesses, self.hours)
        else:  # a step's values are averaged
            self.repeats += 1
            difference = (value - history.at(position)) / self.repeats
            history.put(position, history.at(position) + difference)
            self.guesses.levels.revise(difference)

    @inner
    def _is_head_alone(self, position: int) -> bool:
        """Tell whether late values go on in order, far below a head that had a wrong time."""
        history = self.guesses.history
        for between in range(position, min(history.head, position + len(history.values))):
            if not math.isnan(history.at(between)):
                return False
        return position + 1 < history.head and not math.isnan(history.at(position - 1))

    @inner
    def _move_to(self, position: int) -> None:
        history = self.guesses.history
        self.hours.visit(history.head if history.span else position, position)
        history.move_to(position)

    @inner
    def _learn_late(self, position: int, value: float) -> None:
        """Fill a gap. The levels and the blends have moved on."""
        guesses, noise = self.guesses, self.guesses.noise.typical
        if guesses.history.holds(position) and math.isnan(guesses.history.at(position)):
            guesses.history.put(position, value)
            guesses.history.span = max(guesses.history.span, guesses.history.head - position + 1)
            guesses.cycles.look(position, guesses.levels.steady, noise)
            guesses.cycles.learn(position, value, noise, True)
            self.hours.visit(position, position)

    @method
    def replay(self, positions: Ints, values: Floats, head: int) -> None:
        """Learn values that are already believed, and go on to a position that may have none."""
        for i in range(len(values)):
            self.learn(positions[i], values[i])
        if len(values):
            self.skip(head)
