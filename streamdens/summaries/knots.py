"""A distribution function as knots: sorted values, each with the weight at it and just below it.

The weight exactly at a knot is its *atom*. That between it and the knot before is its *gap*, and is
taken to be spread evenly.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamdens.compiled.arithmetic import bisect, clip
from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled

_ROUNDING = 1e-13  # so that 0.07 of 100 events is 7 of them, though the product is a little more
# A gap with much weight has a cost even if its events are spread evenly, as later ones may not be.
_SIZE_COST = 0.3


class Knots(NamedTuple):
    """The first gap is always empty."""

    values: Floats
    atoms: Floats
    gaps: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Knots:
        """Return the exact distribution of weighted values, without those that are missing."""
        counts = (weights > 0) & ~np.isnan(values)
        distinct, places = np.unique(values[counts], return_inverse=True)
        atoms = np.bincount(places, weights[counts]).astype(np.float64)
        return cls(distinct, atoms, np.zeros_like(atoms))

    def look_up(self, given: Floats, is_inverse: bool) -> Floats:
        answers = np.array(given, np.float64)
        look_up(*self, np.empty_like(self.values), answers, is_inverse)
        return answers

    def plus(self, other: Knots) -> Knots:
        """Return the sum of two distribution functions, with the knots of both."""
        values = np.union1d(self.values, other.values)
        atoms, gaps = np.zeros((2, len(values)))
        for side in self, other:
            atoms[np.searchsorted(values, side.values)] += side.atoms
            above = np.searchsorted(side.values, values)
            (inside,) = np.nonzero((above > 0) & (above < len(side.values)))
            above = above[inside]
            shares = np.diff(values)[inside - 1] / np.diff(side.values)[above - 1]
            gaps[inside] += shares * side.gaps[above]
        return Knots(values, atoms, gaps)


@compiled
def look_up(
    values: Floats, atoms: Floats, gaps: Floats, up_to: Floats, given: Floats, is_inverse: bool
) -> None:
    """Replace values by their levels, or levels by their values. `up_to` is working space."""
    running = 0.0
    for i in range(len(values)):
        running += gaps[i] + atoms[i]
        up_to[i] = running
    for i, x in enumerate(given):
        given[i] = (
            _value_at(x, values, gaps, up_to) if is_inverse else _level_of(x, values, gaps, up_to)
        )


@compiled
def fraction(x: float, low: float, high: float) -> float:
    return (x - low) / (high - low)


@compiled
def _level_of(x: float, values: Floats, gaps: Floats, up_to: Floats) -> float:
    """Return the share of the weight that is at or below x."""
    if math.isnan(x):
        return x
    i = bisect(values, x)
    if i == 0 or i == len(values):
        return 1.0 if i else 0.0
    return (up_to[i - 1] + gaps[i] * fraction(x, values[i - 1], values[i])) / up_to[-1]


@compiled
def _value_at(level: float, values: Floats, gaps: Floats, up_to: Floats) -> float:
    """Return the least value that has this share of the weight at or below it."""
    if level == 0 or level == 1:
        return values[-1] if level else values[0]
    wanted = level * up_to[-1]
    i = min(bisect(up_to, wanted * (1 - _ROUNDING)), len(values) - 1)
    if i == 0 or wanted - up_to[i - 1] >= gaps[i]:
        return values[i]
    low, high = values[i - 1], values[i]
    return clip(low + (high - low) * ((wanted - up_to[i - 1]) / gaps[i]), low, high)


@compiled
def taper(beyond: float) -> float:
    """Return the factor on what is tolerated, where this share of the weight lies farther out."""
    return min(0.02 + 30 * max(beyond, 0.0), 1.0)


@compiled
def drop_knots(
    values: Floats, atoms: Floats, gaps: Floats, mass: float, tolerance: float, spared: Floats
) -> int:
    """Drop each inner knot that the line between its neighbours stands in for. Count the rest."""
    kept, below, carried, error = 1, atoms[0], 0.0, 0.0
    for i in range(1, len(values)):
        gap = carried + gaps[i]
        if i + 1 < len(values):
            joined = gap + atoms[i] + gaps[i + 1]
            line = joined * fraction(values[i], values[kept - 1], values[i + 1])
            error += max(line - gap, gap + atoms[i] - line)
            cost = (_SIZE_COST * joined + (1 - _SIZE_COST) * min(error, joined)) / mass
            is_needed = cost > tolerance * taper(min(below, mass - below - joined) / mass)
            if not is_needed and not _contains(spared, values[i]):
                carried = gap + atoms[i]
                continue
        values[kept], atoms[kept], gaps[kept] = values[i], atoms[i], gap
        kept, below, carried, error = kept + 1, below + gap + atoms[kept], 0.0, 0.0
    return kept


@compiled
def _contains(values: Floats, value: float) -> bool:
    found = 0
    for i in range(len(values)):
        found += values[i] == value
    return found > 0


@compiled
def push_front(values: Floats, first: float) -> None:
    """Move the values one place up, over the last, and write a new first one."""
    for i in range(len(values) - 1, 0, -1):
        values[i] = values[i - 1]
    values[0] = first
