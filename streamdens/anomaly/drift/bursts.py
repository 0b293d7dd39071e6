"""Events that come close together with one value, as when one user sends many."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdens.anomaly.drift.samples import LATEST
from streamdens.compiled.fields import Floats, Ints

Mask = NDArray[np.bool_]

_CHANCE = 1e-5  # of a run in random order, below which it is a burst
_FEWEST_IDS = 24  # distinct values
_QUARTER = LATEST // 4


class Bursts(NamedTuple):
    """Those of one feature's IDs."""

    marks: Mask  # of their events
    goes_on: bool  # whether one is still under way
    longest: int  # of those that have ended, in events


def runs_in(line: Floats) -> tuple[Floats, Ints]:
    """Return the value and the length of each run of equal values."""
    starts = np.flatnonzero(np.r_[True, line[1:] != line[:-1]][: len(line)])
    return line[starts], np.diff(np.r_[starts, len(line)])


def in_long_runs(line: Floats) -> Mask:
    """Mark the values that go on with a run too long for its value's share of the rest."""
    values, lengths = runs_in(line)
    places = np.unique(values).searchsorted(values)
    others = np.bincount(places, lengths)[places] - lengths
    is_long = ((others + 1) / (len(line) - lengths + 2)) ** (lengths - 1) < _CHANCE
    return np.asarray(is_long.repeat(lengths) & (line == np.r_[np.nan, line[:-1]]))


def thinned(line: Floats) -> Floats:
    """Return the values with each long run as one."""
    return line[~in_long_runs(line)]


def are_ids(usual: Floats, is_nominal: bool) -> bool:
    """Tell whether values are many categories, or whole numbers that seldom recur."""
    least = _FEWEST_IDS if is_nominal else max(_FEWEST_IDS, len(usual) // 2)
    return bool((usual % 1 == 0).all()) and len(np.unique(usual)) >= least


def in_bursts(line: Floats, usual: Floats, run: int, may_stay: bool) -> Bursts:
    """Mark the events of IDs that are far commoner than usual in the latest `run` of a line.

    Other events may come between them. If it `may_stay`, an ID that is as common at both ends of
    the line is no burst.
    """
    values, counts = np.unique(line[-run:], return_counts=True, equal_nan=False)
    values, counts = values[counts > 2], counts[counts > 2]
    expected = min(run, len(line)) * ((usual == values[:, None]).sum(axis=1) + 1) / (len(usual) + 2)
    is_its = line == values[counts > expected + 2.5 * np.sqrt(expected) + 3, None]
    enough = is_its.mean(axis=1) * _QUARTER / 2
    goes_on = is_its[:, -_QUARTER:].sum(axis=1) >= enough
    stays = goes_on & (is_its[:, :_QUARTER].sum(axis=1) >= enough) & may_stay
    # A heavy user also comes outside the burst, so its length is twice that of its middle half.
    places = [np.flatnonzero(each) for each in is_its[~goes_on]]
    longest = max(
        (2 * (each[-len(each) // 4] - each[len(each) // 4]) for each in places), default=0
    )
    return Bursts(is_its[~stays].any(axis=0), bool((goes_on & ~stays).any()), int(longest))
