"""A series that is mostly 0, with values at steps that cannot be foreseen.

The blends aim at the median, which is then 0 and says nothing of the mean. So the mean is the
chance of a value above 0 times the size of one, as in Croston's method.
"""

from __future__ import annotations

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, part, saved
from streamdens.events.arguments import LARGEST
from streamdens.forecasters.plan import MOST_ROOM, Sized
from streamdens.forecasters.rates import Rate
from streamdens.forecasters.series import Series

_RECENT, _FEWEST = 128, 8  # values, by which a series is found to be intermittent
_ZEROS = 0.4  # their least share
_FEW, _STEADY = 8, 4  # values above 0: in all, and in a row, as when sales have begun
_EXPLAINED = 1.5  # a lift that accounts for values in a row
_REMEMBERED, _KEPT = 30, 32  # values above 0: by the levels, and as a distribution
_LEEWAY = 0.5
_FEWEST_TURNS = 3
_CHANCE = 3.0  # standard errors
_FITTING, _RAREST = 8, 512  # the cycles are fitted after every eighth more values, or so many


class Intermittent(Sized):
    """The cycles multiply the chance, and the features both the chance and the size."""

    chance: Rate = part("intermittent.chance.")
    size: Rate = part("intermittent.size.")
    count: int = saved("intermittent.count", low=0, high=2**62)
    zeros: float = saved("intermittent.zeros", low=0, high=1)  # their recent share
    mean: float = saved("intermittent.mean", low=0)  # of the recent values
    run: int = saved("intermittent.run", low=0, high=_STEADY)
    # The latest values above 0, each over its expected size.
    sales: int = saved("intermittent.sales", low=0, high=2**62)
    ratios: Floats = saved("intermittent.ratios", "kept", low=0)
    # The last error in units of the size, and the means of its square and of its lagged product.
    error: float = saved("intermittent.error")
    square: float = saved("intermittent.square", low=0)
    product: float = saved("intermittent.product")
    periods: Ints = saved("intermittent.periods", "cycles", fill=1, low=1, high=MOST_ROOM)
    factors: Floats = saved("intermittent.factors", "cells", low=0)  # one cycle after another
    next_fit: int = saved("intermittent.next_fit", low=0, high=2**62)  # as a `count`

    def __init__(self, columns: int = 0, cycles: int = 0, cells: int = 0) -> None:
        lengths = {"kept": _KEPT, "cycles": cycles, "cells": cells}
        super().__init__(lengths, chance=Rate(columns), size=Rate(columns))

    def grow(self, columns: int) -> None:
        self.chance.grow(columns)
        self.size.grow(columns)

    def is_consistent(self) -> bool:
        return bool(self.periods.sum() == len(self.factors))

    @inner
    def applies_to(self, series: Series) -> bool:
        """Tell whether many values are 0, and the blends miss by half the mean or more."""
        if self.zeros < _ZEROS or self.count < _FEWEST or series.guesses.is_signed:
            return False
        # The first few errors of a spike are clipped, so they do not show how far forecasts miss.
        is_unforeseen = self.sales <= _FEW or series.guesses.noise.typical >= self.mean / 2
        return is_unforeseen and self.sales > 0 and self.run < _STEADY

    @inner
    def _exposure(self, position: int) -> float:
        factor, start = 1.0, 0
        for period in self.periods:
            factor *= self.factors[start + position % period]
            start += period
        return factor

    @inner
    def expect(self, position: int, lead: int, features: Floats) -> tuple[float, float]:
        """Return the mean, and the chance of a value above 0."""
        chance = self.chance.level * self._exposure(position) * self.chance.lift(features)
        size = min(self.size.level * self.size.lift(features), LARGEST)
        persistence = min(self.product / self.square, 1.0) if self.square else 0.0
        if persistence > _CHANCE / np.sqrt(min(self.count, MOST_ROOM)):
            chance = max(chance + self.error * np.exp(lead * np.log(persistence)), 0.0)
        return min(chance * size, LARGEST), min(chance, 1.0)

    @inner
    def learn(self, position: int, value: float, features: Floats) -> None:
        chance, size, exposure = self.chance, self.size, self._exposure(position)
        self.count += 1
        self.zeros += ((value == 0) - self.zeros) / min(self.count, _RECENT)
        self.mean += (value - self.mean) / min(self.count, _RECENT)
        lift = chance.lift(features)
        self.run = min(self.run + (lift < _EXPLAINED), _STEADY) if value else 0
        keep = 1 - max(chance.mean, 1 - self.zeros) / _REMEMBERED
        chance.learn(1.0 if value else 0.0, exposure, features, keep)
        ratio = 0.0
        if value:
            size.learn(value, 1.0, features, 1 - 1 / _REMEMBERED)
            ratio = clip(value / (size.level * size.lift(features) + 1e-300), 1e-3, 1e3)
            self.ratios[self.sales % _KEPT], self.sales = ratio, self.sales + 1
        error, rate = ratio - chance.level * exposure * lift, 1 / min(self.count, MOST_ROOM)
        self.square += rate * (error * error - self.square)
        self.product += rate * (error * self.error - self.product)
        self.error = error
        if len(features) and self.zeros > _ZEROS / 2:
            chance.solve()
            size.solve()

    @method
    def replay(self, positions: Ints, values: Floats, features: Floats) -> None:
        for i in range(len(values)):
            self.learn(positions[i], max(values[i], 0.0), features)

    def fit_cycles(self, series: Series) -> None:
        """Find a factor for each step of the whole cycles that have come round a few times."""
        positions, values = series.guesses.history.known()
        values, periods, tables = values.clip(0), [], [np.empty(0)]
        if values.any():
            values, span = values / values.max(), positions[-1] - positions[0]
            whole = sorted(int(period) for period in series.plan.periods if period % 1 == 0)
            periods = [period for period in whole if _FEWEST_TURNS * period <= span]
            expected = np.full(len(values), values.mean())
            for period in periods:
                tables.append(_factors(positions % period, period, values, expected))
                expected = expected * tables[-1][positions % period]
        self.set_lengths(self.lengths | {"cycles": len(periods), "cells": sum(periods)})
        self.periods[:], self.factors[:] = periods, np.concatenate(tables)
        self.next_fit = self.count + min(max(self.count // _FITTING, _FEWEST), _RAREST)

    def quantiles(self, means: Floats, chances: Floats, levels: Floats) -> Table:
        """Return a line for each step: 0, or else one of the latest sizes, scaled to the mean."""
        ratios, chances = np.sort(self.ratios[: self.sales]), chances[:, None].clip(1e-6)
        # No value falls below an interval that starts at 0, so more are let fall above it.
        leeway = 1 + _LEEWAY * (2 * levels - 1).clip(0) * (1 - chances)
        within = 1 - (1 - levels) * leeway / chances
        places = np.arange(1, len(ratios) + 1) / (len(ratios) + 1)
        sizes = np.interp(within, places, ratios / ratios.mean()) * (means[:, None] / chances)
        return np.where(within > 0, sizes, 0.0)


def _factors(cells: Ints, count: int, values: Floats, expected: Floats) -> Floats:
    """Return each cell's sum over its expected sum, shrunk towards 1 by empirical Bayes."""
    sums, due = np.bincount(cells, values, count), np.bincount(cells, expected, count)
    ratios, met = sums / (due + 1e-300), int(np.count_nonzero(due))
    within = np.square(values - expected * ratios[cells]).sum() / due.sum()
    within *= len(values) / max(len(values) - met, 1)
    between = due @ np.square(ratios - 1) - within * (met + _CHANCE * np.sqrt(2 * met))
    if between <= 0:
        return np.ones(count)
    prior = within * due.sum() / between + 1e-300
    return (sums + prior) / (due + prior)
