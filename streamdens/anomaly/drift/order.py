"""What the order of a feature's values shows: that they follow one another, cycle or count up."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from streamdens.anomaly.drift.stretches import BLOCK
from streamdens.compiled.fields import Floats, Table
from streamdens.forecasters.seasons import find_seasons

FIRST_TURNS = 9  # of a cycle: so a daily one has had a weekend

_FEWEST_TURNS, _LEAST_GAIN = 4, 0.2
_FEWEST = 10  # values
SURE, _HINT = 3.3, 1.0  # standard errors
_NEAR, _SURE_OF_NEAR = 8, 4.0  # lags, and standard errors of their sum, which is skewed
_FEWEST_RISES = 6
_MOST_FALLS = 0.1  # as a share of the rises: events come a little out of order
_SLIGHT = 5e-4  # a rise by this share of the level is that of a date or a year


def lines(latest: Floats, means: Table) -> list[tuple[Floats, int]]:
    """Return the values and then each scale's means, the latest first, with the events in each."""
    return [(latest[::-1], 1), *((line, BLOCK << scale) for scale, line in enumerate(means))]


def shortest_cycle(latest: Floats, means: Table, events: int) -> float:
    """Return the events in the shortest cycle that any scale shows, or 0.

    Bursts can look like a few turns of a cycle. So few count only if the stream has had no more.
    """
    shortest = math.inf
    for line, block in lines(latest, means):
        known = np.flatnonzero(~np.isnan(line))
        if len(known) and shortest > _FEWEST_TURNS * block:
            ranks = _ranks(line[known[-1] :: -1])
            for season in find_seasons(ranks):
                is_young = events < FIRST_TURNS * season * block
                if (is_young or _FEWEST_TURNS * season <= len(ranks)) and _recurs(ranks, season):
                    shortest = min(shortest, season * block)
    return 0.0 if math.isinf(shortest) else shortest


def _recurs(ranks: Floats, season: float) -> bool:
    """Tell whether values are clearly more alike a season apart than half a season apart."""
    ranks, whole, half = np.nan_to_num(ranks), max(round(season), 2), max(round(season / 2), 1)
    gain = ranks[whole:] @ ranks[:-whole] - ranks[half:] @ ranks[:-half]
    return bool(gain > _LEAST_GAIN * (ranks @ ranks))


def _ranks(line: Floats) -> Floats:
    """Return ranks that are centred on 0, with NaN for a gap."""
    ordered = np.sort(line[~np.isnan(line)])
    ranks = ordered.searchsorted(line) + ordered.searchsorted(line, "right") - len(ordered)
    return np.where(np.isnan(line), math.nan, ranks)


def is_serial(lines: Sequence[Floats]) -> bool:
    """Tell whether the ranks of neighbours are closer than in any likely random order."""
    return _serial_correlation(lines, 1) > SURE or _serial_correlation(lines, _NEAR) > _SURE_OF_NEAR


def is_shuffled(line: Floats) -> bool:
    """Tell whether values vary, with no hint that they follow one another."""
    return _serial_correlation([line], 1) < _HINT


def _serial_correlation(lines: Sequence[Floats], lags: int) -> float:
    """Return that of the ranks up to some lags apart, in standard errors, or NaN if none shows."""
    total = pairs = 0.0
    for line in lines:
        known = line[~np.isnan(line)]
        if len(known) >= _FEWEST + _NEAR * (lags > 1) * 4 and (ranks := _ranks(known)).any():
            sums = np.convolve(ranks, np.ones(lags))[: len(ranks) - 1]
            total += len(ranks) * float(ranks[1:] @ sums) / float(ranks @ ranks)
            pairs += len(ranks) * lags
    return total / math.sqrt(pairs) if pairs else math.nan


def counts_up(means: Table) -> bool:
    """Tell a time or a serial number by its blocks' means: a line a scale, the latest first."""
    steps = -np.diff(means, axis=1)
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    if not rises.any() or (falls > _MOST_FALLS * rises).any():
        return False
    is_slight = np.nanmax(steps) < _SLIGHT * np.nanmax(means)
    return bool(rises.max() >= _FEWEST_RISES or is_slight)
