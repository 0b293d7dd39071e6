"""How much larger than their spread the errors are at each point of a series' cycles.

A table has the logarithm of a factor for each part of each cycle.
"""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip, total
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled

PARTS, _LATER_PARTS = 24, 7  # of the first cycle and of the others: hours, and days of the week
_RATE, _SHRINKING, _STEEPEST = 0.01, 0.05, 3.0
MOST, _CHANCE = 1.5, 0.25  # of a logarithm. Chance moves it by the latter, which does not count


@compiled
def _part(periods: Floats, k: int, position: int) -> int:
    turns, parts = (position + 0.5) / periods[k], _LATER_PARTS if k else PARTS
    return min(int((turns - math.floor(turns)) * parts), parts - 1)


@compiled
def loudness_at(table: Table, periods: Floats, position: int) -> float:
    summed = 0.0
    for k in range(len(table)):
        logarithm = table[k, _part(periods, k, position)]
        summed += logarithm - clip(logarithm, -_CHANCE, _CHANCE)
    return math.exp(summed)


@compiled
def learn_loudness(table: Table, periods: Floats, position: int, size: float) -> None:
    """Learn the size of an error, in spreads times the loudness, by Laplace's likelihood."""
    for k in range(len(table)):
        part, steps = _part(periods, k, position), periods[k] / (_LATER_PARTS if k else PARTS)
        slope = min(size - 1, _STEEPEST) - _SHRINKING * table[k, part]
        table[k, part] += _RATE / math.sqrt(max(steps, 1.0)) * slope
        _centre(table[k])


@compiled
def _centre(logarithms: Floats) -> None:
    """What all parts have in common is for the spread to learn. One that is never met stays 0."""
    met = 0
    for logarithm in logarithms:
        met += logarithm != 0
    mean = total(logarithms) / met if met > 1 else 0.0
    for i in range(len(logarithms)):
        logarithms[i] = clip(logarithms[i] - mean, -MOST, MOST) if logarithms[i] else 0.0
