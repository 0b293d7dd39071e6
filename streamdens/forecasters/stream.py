"""A forecaster's whole state: events go through the timeline and the effects to the series."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, part, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.forecasters.effects import Effects
from streamdens.forecasters.intermittent import Intermittent
from streamdens.forecasters.jumps import FEWEST_AFTER
from streamdens.forecasters.series import Series
from streamdens.forecasters.timeline import NONE_READY, Timeline

ANSWERS = 5
MEAN, MEDIAN, SPREAD, BAND, CHANCE = range(ANSWERS)  # the lines of a table of answers

Answer = tuple[float, float, float, float, float]


class Stream(State):
    """An ordinary event is one compiled call. It says if `review` has work to do in Python."""

    timeline: Timeline = part()
    effects: Effects = part()
    series: Series = part()
    intermittent: Intermittent = part()
    events: int = saved("stream.events", low=0, high=2**62)
    next_search: int = saved("stream.next_search", low=0, high=2**62)  # as a count of `events`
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
        self.is_due |= self.is_fit_due()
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
        effects, effect = self.effects, 0.0
        has_effect = has_inputs and len(effects.sources) > 0
        fill(effects.sizes, 0.0)
        if has_effect and not self.is_intermittent():  # whose zeros must stay zeros
            effect = effects.effect(series, position)
        own = clip(value - effect, -LARGEST, LARGEST)
        was_doubting = series.bounds.doubts > 0
        if series.bounds.admits(own):
            if was_doubting:  # the next few values will show whether it was a jump
                self.next_search = min(self.next_search, self.events + FEWEST_AFTER - 1)
            series.guesses.is_signed |= value < 0
            if has_effect:
                effects.learn(series, position, value, effect)
            self.intermittent.learn(position, max(value, 0.0), effects.sizes)
            series.learn(position, own)
        else:
            series.skip(position)
            own = math.nan
        timeline.record(own, instant, wall, is_next)

    @method
    def next_mean(self) -> float:
        """Return the mean of the next step, without features, or NaN if that is not so simple."""
        if self.timeline.held or not self.series.guesses.levels.count:
            return math.nan
        fill(self.effects.inputs, math.nan)
        return self._answer(self.series.following(), 1)[MEAN]

    @method
    def is_intermittent(self) -> bool:
        return self.intermittent.applies_to(self.series)

    @method
    def is_fit_due(self) -> bool:
        return self.intermittent.count >= self.intermittent.next_fit and self.is_intermittent()

    @method
    def write_positions(self, positions: Ints) -> None:
        """Write those of the steps to come."""
        position = self.series.guesses.history.head
        for i in range(len(positions)):
            position = positions[i] = self.series.hours.ahead(position, 1)

    @method
    def write_answers(self, positions: Ints, inputs: Table, out: Table) -> None:
        """Forecast the steps to come, with a row of features for each if it knows any."""
        for i in range(len(positions)):
            if len(inputs):
                _copy(inputs[i], self.effects.inputs)
            answer = self._answer(positions[i], i + 1)
            for line in range(ANSWERS):
                out[line, i] = answer[line]

    @inner
    def _answer(self, position: int, lead: int) -> Answer:
        """An intermittent series has only a mean, and the chance of a value above 0."""
        effects, guesses = self.effects, self.series.guesses
        effect = effects.effect(self.series, position) if len(effects.sources) else 0.0
        if self.is_intermittent():
            mean, chance = self.intermittent.expect(position, lead, effects.sizes)
            return mean, 0.0, 0.0, 0.0, chance
        target = max(position, guesses.history.head + 1)
        guesses.make(target, lead, False)
        median, spread, mean, band = self.series.bands.answer(guesses, target, lead)
        least = -LARGEST if guesses.is_signed else 0.0
        mean, median = clip(mean + effect, least, LARGEST), clip(median + effect, -LARGEST, LARGEST)
        return mean, median, min(spread * effects.widening(), LARGEST), band, 0.0


@compiled
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]
