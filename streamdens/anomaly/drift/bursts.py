"""Runs of equal values that are too long for chance, as when one user sends many events."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from streamdens.compiled.fields import Floats, Ints

_CHANCE = 1e-5  # of a run in random order, below which it is a burst


def runs_in(line: Floats) -> tuple[Floats, Ints]:
    """Return the value and the length of each run of equal values."""
    starts = np.flatnonzero(np.r_[True, line[1:] != line[:-1]][: len(line)])
    return line[starts], np.diff(np.r_[starts, len(line)])


def are_bursts(line: Floats) -> NDArray[np.bool_]:
    """Tell of each run whether it is too long for its value's share of the rest of the line."""
    values, lengths = runs_in(line)
    places = np.unique(values).searchsorted(values)
    others = np.bincount(places, lengths)[places] - lengths
    return ((others + 1) / (len(line) - lengths + 2)) ** (lengths - 1) < _CHANCE


def without_rare_bursts(line: Floats) -> Floats:
    """Return the values with NaN for those in bursts, if at least half are distinct."""
    if 2 * len(np.unique(line)) < len(line):
        return line
    in_burst = are_bursts(line).repeat(runs_in(line)[1])
    return np.where(in_burst, np.nan, line)


def thinned(line: Floats) -> Floats:
    """Return the values with each burst as one."""
    values, lengths = runs_in(line)
    return values.repeat(np.where(are_bursts(line), 1, lengths))
