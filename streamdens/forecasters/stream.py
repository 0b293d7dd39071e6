"""A forecaster's whole state: events go through the timeline and the effects to the series."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, part, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.forecasters.effects import Effects
from streamdens.forecasters.series import Series
from streamdens.forecasters.timeline import NONE_READY, Timeline

MEAN, MEDIAN, SPREAD, BAND = range(4)  # the lines of a table of answers

_FEWEST, _RECENT = 24, 256  # values and steps, by which a series is found to be intermittent
_FEW, _STEADY = 8, 4  # values above 0: in all, and in a row, as when sales have begun


class Stream(State):
    """An ordinary event is one compiled call. It says if `review` has work to do in Python."""

    timeline: Timeline = part()
    effects: Effects = part()
    series: Series = part()
    events: int = saved("stream.events", low=0, high=2**62)
    next_search: int = saved("stream.next_search", low=0, high=2**62)  # for seasons, in events
    is_due: bool = saved("stream.is_due")

    @method
    def learn(self, value: float, instant: float, wall: float) -> bool:
        """Take an event whose features are in `effects.inputs`, and tell if a review is due."""
        self.events += 1
        self.timeline.hold(value, instant, wall)
        return self.release(True)

    @method
    def release(self, has_inputs: bool) -> bool:
        """Learn the held events whose time is believed, as far as there is room for them."""
        timeline, i = self.timeline, self.timeline.ready()
        while i != NONE_READY and self.series.has_room_for(self.position(i)):
            self._learn(i, has_inputs and i == timeline.held - 1)
            timeline.drop(i)
            i = timeline.ready()
        is_unsure = timeline.doubts_step or timeline.is_set_back
        self.is_due = i != NONE_READY or is_unsure or self.events >= self.next_search
        return self.is_due

    @method
    def position(self, i: int) -> int:
        """Return the position of a held event. Without a time or a step, that is the next."""
        wall = self.timeline.held_walls[i]
        if math.isnan(wall) or not self.timeline.step:
            return self.series.following()
        return self.timeline.position(wall)

    @inner
    def _learn(self, i: int, has_inputs: bool) -> None:
        timeline, series, position = self.timeline, self.series, self.position(i)
        value, instant = timeline.held_values[i], timeline.held_instants[i]
        wall, is_next = timeline.held_walls[i], position == series.following()
        if position <= series.guesses.history.head and timeline.turns_back(instant, wall):
            series.rewind(position)
        has_effect = has_inputs and len(self.effects.sources) > 0
        effect = self.effects.effect(series, position) if has_effect else 0.0
        own = clip(value - effect, -LARGEST, LARGEST)
        if series.bounds.admits(own):
            series.guesses.is_signed |= value < 0
            if has_effect:
                self.effects.learn(series, position, value, effect)
            series.learn(position, own)
        else:
            series.skip(position)
            own = math.nan
        timeline.record(own, instant, wall, is_next)

    @method
    def next_mean(self) -> float:
        """Return the mean of the next step, without features, or NaN if that is not so simple."""
        if self.timeline.held or not self.series.guesses.levels.count or self.is_intermittent():
            return math.nan
        return self._answer(self.series.following(), 1, 0.0)[MEAN]

    @method
    def is_intermittent(self) -> bool:
        """Tell whether most values are 0, and forecasts miss by half the mean or more."""
        guesses = self.series.guesses
        history, noise = guesses.history, guesses.noise.typical
        if guesses.is_signed or guesses.levels.median > noise or len(self.effects.sources):
            return False
        count, zeros, run, total = 0, 0, 0, 0.0
        for position in range(history.head - _RECENT + 1, history.head + 1):
            value = history.at(position)
            if not math.isnan(value):
                count, zeros, total = count + 1, zeros + (value == 0), total + value
                run = run + 1 if value else 0
        if count < _FEWEST or not count / 2 < zeros < count or run >= _STEADY:
            return False
        # The first few errors of a spike are clipped, so they do not show how far forecasts miss.
        return noise >= total / count / 2 or (history.span <= _RECENT and count - zeros <= _FEW)

    @method
    def write_positions(self, positions: Ints) -> None:
        """Write those of the steps to come."""
        position = self.series.guesses.history.head
        for i in range(len(positions)):
            position = positions[i] = self.series.hours.ahead(position, 1)

    @method
    def write_answers(self, positions: Ints, inputs: Table, out: Table) -> None:
        """Forecast the steps to come, with a row of features for each, or with none at all."""
        for i in range(len(positions)):
            effect = 0.0
            if len(inputs):
                _copy(inputs[i], self.effects.inputs)
                effect = self.effects.effect(self.series, positions[i])
            answer = self._answer(positions[i], i + 1, effect)
            out[MEAN, i], out[MEDIAN, i], out[SPREAD, i], out[BAND, i] = answer

    @inner
    def _answer(self, position: int, lead: int, effect: float) -> tuple[float, float, float, float]:
        guesses = self.series.guesses
        guesses.make(max(position, guesses.history.head + 1), lead, False)
        median, spread, mean, band = self.series.bands.answer(guesses, lead)
        least = -LARGEST if guesses.is_signed else 0.0
        mean, median = clip(mean + effect, least, LARGEST), clip(median + effect, -LARGEST, LARGEST)
        return mean, median, min(spread, LARGEST), band


@compiled
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]
