"""The means of a series that is mostly 0, with values at steps that cannot be foreseen.

The blends aim at the median, which is then 0 and says nothing of the mean.
"""

from __future__ import annotations

import numpy as np

from streamdens.compiled.fields import Floats, Ints
from streamdens.forecasters.series import Series

_REMEMBERED = 30  # values above 0
_FEWEST_TURNS = 3
_CHANCE = 3.0  # standard errors


def means_at(series: Series, targets: Ints) -> Floats:
    """Return the recent rate times the cycles' factors, plus what persists of the last value."""
    positions, values = series.guesses.history.known()
    unit = values.max()
    values = values / unit
    past, ahead = np.full(len(values), values.mean()), np.full(len(targets), values.mean())
    for period in sorted(series.plan.periods):
        if period % 1 == 0 and positions[-1] - positions[0] >= _FEWEST_TURNS * period:
            cells = positions % int(period)
            factors = _factors(cells, int(period), values, past)
            past, ahead = past * factors[cells], ahead * factors[targets % int(period)]
    weights = np.exp(-np.arange(len(values))[::-1] * (values > 0).mean() / _REMEMBERED)
    level = weights @ values / (weights @ past)
    errors = values - past
    persistence = _beyond_chance(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300), len(errors))
    rest = (values[-1] - level * past[-1]) * persistence ** np.arange(1, len(targets) + 1)
    return unit * np.maximum(level * ahead + rest, 0.0)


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


def _beyond_chance(correlation: float, count: int) -> float:
    return correlation if correlation > _CHANCE / np.sqrt(count) else 0.0
