"""What the features that are known ahead, such as a holiday, add to a series."""

from __future__ import annotations

import math
from typing import ClassVar

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, part, saved
from streamdens.compiled.jit import compiled
from streamdens.events.values import category
from streamdens.forecasters.plan import Sized
from streamdens.forecasters.rates import Rate
from streamdens.forecasters.ridge import Ridge
from streamdens.forecasters.series import Series

NUMERIC = math.nan  # in place of a category's code

_TERMS = 3  # a constant; for a flag also the usual value, and the way to the quietest day's
_DAYS = 7
_MEMORY, _NOISE_MEMORY = 8192, 200  # events
_PENALTY, _CHANCE = 1.0, 6.0  # in squared errors
_MARGIN = 2.0  # in ranges: a feature is clipped to this far outside its own
_RUNNING = 0.9
_USUAL = 0.75  # of the events
_WIDEST = 1e4
_NARROWEST = 0.7
_SOLVE_EVERY, _YOUNG = 16, 64


class Effects(Sized):
    """A column is a numeric feature, or one category of a nominal one.

    The series learns its values less their effects. Its residuals teach the effects, with the share
    that persists from the step before taken out. So is what the series' own level would absorb,
    or the effect of a slow feature would confirm itself. A running number has no effect.
    """

    constants: ClassVar = {"effects.code_of_abc": category("", "abc")}

    ridge: Ridge = part("effects.")
    scatter: Rate = part("effects.scatter.")  # of the errors' sizes
    sources: Ints = saved("effects.sources", "columns", low=0, high="inputs")
    codes: Floats = saved("effects.codes", "columns", fill=NUMERIC)
    counts: Ints = saved("effects.counts", "columns", low=0, high=_MEMORY)
    means: Floats = saved("effects.means", "columns")
    lows: Floats = saved("effects.lows", "columns")
    highs: Floats = saved("effects.highs", "columns")
    is_graded: Ints = saved("effects.is_graded", "columns", low=0, high=1)  # if it is no flag
    is_given_unset: Ints = saved("effects.is_given_unset", "columns", low=0, high=1)  # ever
    # The share of values that were beyond all before them, as those of a serial number always are.
    records: Floats = saved("effects.records", "columns", low=0, high=1)
    count: int = saved("effects.count", low=0, high=2**62)
    centre: float = saved("effects.centre")  # the mean of the values
    reach: float = saved("effects.reach", low=0)  # the farthest that one has been from it
    quietest: int = saved("effects.quietest", low=0, high=_DAYS - 1)
    noise: float = saved("effects.noise", low=0)
    mean_row: Floats = saved("effects.mean_row", "terms")
    mean_effect: float = saved("effects.mean_effect")
    last_row: Floats = saved("effects.last_row", "terms")
    last_residual: float = saved("effects.last_residual")
    # Mean |e + last e| and |e − last e|, which tell how much of an error e persists.
    sums: float = saved("effects.sums", low=0)
    differences: float = saved("effects.differences", low=0)

    inputs: Floats = cached("inputs", fill=math.nan)  # the features of the event at hand
    sizes: Floats = cached("columns")  # the same as columns, less their means, in their ranges
    row: Floats = cached("terms")

    def __init__(self, inputs: int = 0, columns: int = 0) -> None:
        ridge = Ridge(1, _TERMS * columns)
        super().__init__(_lengths(inputs, columns), ridge=ridge, scatter=Rate(columns))

    def add_columns(self, row: list[float], new: list[tuple[int, float]]) -> None:
        """Take an event's row, and new columns as a feature's number and a category's code."""
        first = len(self.sources)
        self.set_lengths(_lengths(len(row), first + len(new)))
        self.inputs[:] = row
        self.ridge.grow(1, len(self.row))
        self.scatter.grow(len(self.sources))
        for j, (source, code) in enumerate(new, first):
            self.sources[j], self.codes[j] = source, code
            # So far, no event has been of this category, or has had this flag.
            if not math.isnan(code) or (self.count and row[source] == 1):
                self.counts[j], self.highs[j] = min(self.count, _MEMORY), 1.0

    @inner
    def _value(self, j: int) -> float:
        value = self.inputs[self.sources[j]]
        if math.isnan(value):
            return self._left_out(j)
        if not math.isnan(self.codes[j]):
            return 1.0 if value == self.codes[j] else 0.0
        reach = _MARGIN * (self.highs[j] - self.lows[j])
        return clip(value, self.lows[j] - reach, self.highs[j] + reach) if reach else value

    @inner
    def _left_out(self, j: int) -> float:
        """A flag is unset, unless it is given either way and is mostly set, as "open" would be."""
        if self.highs[j] != 1 or self.lows[j] not in (0.0, 1.0) or self.is_graded[j]:
            return math.nan
        if self.means[j] < 0.5 or not self.is_given_unset[j]:
            return 0.0
        return 1.0 if self.means[j] > _USUAL else math.nan

    @inner
    def effect(self, series: Series, position: int) -> float:
        """Return what `inputs` add at a position. A missing number counts as its mean."""
        self._write_row(series, position)
        return self.ridge.predict(0, self.row)

    @inner
    def widening(self) -> float:
        """After `effect`, return how many times the usual size errors have with such features."""
        return max(self.scatter.lift(self.sizes), _NARROWEST)

    @inner
    def _write_row(self, series: Series, position: int) -> None:
        usual, day = series.routine(position), _day_of(series)
        quiet = usual
        if day:
            quiet = series.routine(position + (self.quietest - position // day) % _DAYS * day)
        own = usual - self.centre if series.guesses.is_signed else usual
        for j in range(len(self.sources)):
            value, extent = self._value(j), self.highs[j] - self.lows[j]
            size = (value - self.means[j]) / extent if extent and not math.isnan(value) else 0.0
            self.sizes[j] = size = 0.0 if self.records[j] > _RUNNING else size
            self.row[_TERMS * j] = size * self.reach
            self.row[_TERMS * j + 1] = 0.0 if self.is_graded[j] else size * own
            self.row[_TERMS * j + 2] = 0.0 if self.is_graded[j] else size * (quiet - usual)

    @inner
    def learn(self, series: Series, position: int, value: float, effect: float) -> None:
        """Learn from a value that was taken to hold this effect, before the series does."""
        self.count += 1
        is_rescaled = self._measure(value)
        self._write_row(series, position)
        absorbed = series.guesses.cycles.level_rate()
        self.mean_effect += absorbed * (effect - self.mean_effect)
        for i in range(len(self.row)):
            self.mean_row[i] += absorbed * (self.row[i] - self.mean_row[i])
            self.row[i] -= self.mean_row[i]
        residual = value - series.usual(position) - self.mean_effect
        residual = residual if series.guesses.levels.count else 0.0
        error = residual - self.ridge.predict(0, self.row)
        last_error = self.last_residual - self.ridge.predict(0, self.last_row)
        rate = 1 / min(self.count, _NOISE_MEMORY)
        self.sums += rate * (abs(error + last_error) - self.sums)
        self.differences += rate * (abs(error - last_error) - self.differences)
        ratio = min(self.differences / self.sums, 1.0) if self.sums else 1.0
        persistence = (1 - ratio * ratio) / (1 + ratio * ratio)
        for i in range(len(self.row)):
            term = self.row[i]
            self.row[i], self.last_row[i] = term - persistence * self.last_row[i], term
        target, self.last_residual = residual - persistence * self.last_residual, residual
        is_surprise = self._regress(target, rate)
        if is_rescaled or is_surprise or self.count < _YOUNG or self.count % _SOLVE_EVERY == 0:
            self.ridge.solve(0, _PENALTY)
            self.ridge.discount_chance(0, _TERMS, _CHANCE)
            self.scatter.solve()
            self._find_quietest(series)

    @inner
    def _regress(self, target: float, rate: float) -> bool:
        """Add the row, with less weight if its error is large. Tell whether it was."""
        error = abs(target - self.ridge.predict(0, self.row))
        self.noise += rate * (error - self.noise)
        self.scatter.learn(error, 1.0, self.sizes, 1 - 1 / _NOISE_MEMORY)
        unit = math.sqrt(self.noise) * math.sqrt(max(self.noise, error / 2))
        for i in range(len(self.row)):
            unit = max(unit, abs(self.row[i]) / _WIDEST)
        if unit:
            self.ridge.add(0, self.row, target, unit, 1 - max(1 / _MEMORY, 1 / (self.count + 10)))
        return error > 4 * self.noise

    @inner
    def _measure(self, value: float) -> bool:
        """Follow the means and the ranges. Tell whether a range has grown."""
        self.centre += (value - self.centre) / min(self.count, _MEMORY)
        reach, self.reach = self.reach, max(self.reach, abs(value - self.centre))
        has_grown = False
        for j in range(len(self.sources)):
            own, extent = self._value(j), self.highs[j] - self.lows[j]
            if not math.isnan(own):
                is_first = not self.counts[j] and math.isnan(self.codes[j])
                self.is_graded[j] |= extent > 0 and own != self.lows[j] and own != self.highs[j]
                self.is_given_unset[j] |= own == 0 and not math.isnan(self.inputs[self.sources[j]])
                is_record = is_first or not self.lows[j] <= own <= self.highs[j]
                self.records[j] += (is_record - self.records[j]) / min(self.counts[j] + 1, _YOUNG)
                self.lows[j] = own if is_first else min(self.lows[j], own)
                self.highs[j] = own if is_first else max(self.highs[j], own)
                self.counts[j] = min(self.counts[j] + 1, _MEMORY)
                self.means[j] += (own - self.means[j]) / self.counts[j]
            for i in range(_TERMS if extent else 0):
                factor = extent / (self.highs[j] - self.lows[j])
                factor *= self.reach / reach if i == 0 and reach else 1.0
                if factor != 1:
                    self._rescale(_TERMS * j + i, min(factor, _WIDEST))
                    has_grown = True
        return has_grown

    @inner
    def _rescale(self, term: int, factor: float) -> None:
        self.ridge.rescale(0, term, factor)
        self.ridge.weights[0, term] /= max(factor, 1 / _WIDEST)
        self.last_row[term] *= factor
        self.mean_row[term] *= factor

    @inner
    def _find_quietest(self, series: Series) -> None:
        day, least = _day_of(series), math.inf
        for weekday in range(_DAYS if day else 0):
            total = 0.0
            for position in range(weekday * day, (weekday + 1) * day, 1 + day // 24):
                total += series.routine(position)
            if total < least:
                self.quietest, least = weekday, total


def _lengths(inputs: int, columns: int) -> dict[str, int]:
    return {"inputs": inputs, "columns": columns, "terms": _TERMS * columns}


@compiled
def _day_of(series: Series) -> int:
    """Return the steps of a day, if one of the cycles can be a week, or else 0."""
    for period in series.guesses.cycles.periods:
        if period % _DAYS == 0:
            return int(period) // _DAYS
    return 0
