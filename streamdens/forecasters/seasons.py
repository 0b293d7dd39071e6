"""Finds the lengths of a series' seasons in its history. Gaps are NaN, and periods are in steps."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from streamdens.compiled.fields import Floats, Ints
from streamdens.forecasters.harmonics import evidence, news_of, proposals, without
from streamdens.forecasters.plan import is_multiple

FEWEST_VALUES = 8

_LEAST_PEAK, _OTHER_PEAK = 0.05, 0.25  # of the autocorrelation: without times, and with them
_LEAST_EVIDENCE = 9.0  # in ln likelihood
_NEARLY, _PARTLY = 0.85, 0.15  # of the best evidence: enough to be preferred, and to be added
_LOYALTY = 1.25  # the evidence for a season that is already followed counts so many times
_TURNS = 5  # of one season in another, for the two to be worth following apart
_WEEK = 7  # turns of the first season: a multiple that is always tried
_OTHER_TURNS = 4
_FLAT, _FEWEST_TURNS = 24, 2.5  # steps and turns, from which a period is polished
# A season besides the calendar's must explain this share of the variance, or have this evidence.
_OTHER_SHARE, _OTHER_EVIDENCE = 0.2, 0.2  # for each value


def find_seasons(values: Floats, present: Sequence[float] = ()) -> tuple[float, ...]:
    """Return up to two periods, each of which has come round twice.

    If one is a multiple of the other, the shorter is first, and otherwise the stronger.
    """
    series = _standardised(values)
    if series is None or not (found := _candidates(series, present)):
        return ()
    first = _polished(series, rough := _choose(found))
    found[first] = found[rough]
    while True:
        parts = {
            p: e for p, e in found.items() if _TURNS < p <= first / _TURNS and is_multiple(first, p)
        }
        if parts and max(parts.values()) >= _PARTLY * found[first]:
            return _choose(parts), first
        others = _candidates(
            _rest(series, first), [p for p in present if p != first], _WEEK * first
        )
        wholes = {p: e for p, e in others.items() if _is_few_turns(p, first)}
        if wholes:  # the first was only a harmonic of this one
            found[_choose(wholes)], first = found[first], _choose(wholes)
            continue
        others = {p: e for p, e in others.items() if _is_apart(p, first)}
        if not others:
            return (first,)
        best = max(others.values())
        multiples = {p: e for p, e in others.items() if is_multiple(p, first) and 2 * e > best}
        return first, _choose(multiples or others)


def find_other_season(
    values: Floats, known: Sequence[float], present: Sequence[float] = ()
) -> tuple[float, ...]:
    """Return a strong period besides those that are known, which has come round four times."""
    if (series := _standardised(values)) is None:
        return ()
    rest, n = series, np.count_nonzero(~np.isnan(series))
    for period in known:
        rest = _rest(rest, float(period)) if _OTHER_TURNS * period <= len(series) else rest

    def is_strong(period: float, score: float) -> bool:
        explained = np.nanvar(rest) - np.nanvar(without(rest, period)) * n / max(n - period, 1)
        strength = max(explained / np.nanvar(series) / _OTHER_SHARE, score / n / _OTHER_EVIDENCE)
        return bool(strength >= (0.5 if period in present else 1))

    found = {
        period: score
        for period, score in _candidates(rest, present, least=_OTHER_PEAK).items()
        if _OTHER_TURNS * period <= len(series)
        and all(_is_apart(period, other) for other in known)
        and is_strong(period, score)
    }
    return (_polished(rest, _choose(found)),) if found else ()


def _is_few_turns(period: float, of: float) -> bool:
    turns = round(period / of)
    is_near = abs(period / of - turns) < (1e-6 if of.is_integer() else 0.02)
    return 1 < turns < _TURNS and is_near and period.is_integer()


def _is_apart(period: float, other: float) -> bool:
    """Tell whether a period is unlike another, its first harmonics, and its inexact multiples."""
    ratio = max(period / other, other / period)
    if ratio < 1.25:
        return False
    is_near = ratio < 7.5 and abs(ratio / round(ratio) - 1) < 0.03
    return not is_near or (period > other and is_multiple(period, other))


def _standardised(values: Floats) -> Floats | None:
    """Take out the straight trend, and clip the outliers. Return None if nothing is left."""
    places = np.flatnonzero(~np.isnan(values))
    if len(places) < FEWEST_VALUES:
        return None
    known = values[places] - values[places[0]]
    if not (largest := np.abs(known).max()):
        return None
    known = _detrended(known / largest, places)
    if (spread := known.std()) < 1e-9:
        return None
    series = np.full(len(values), np.nan)
    series[places] = np.clip(known / spread, -5, 5)
    return series


def _detrended(values: Floats, places: Ints) -> Floats:
    along = places - places.mean()
    return values - values.mean() - along * (along @ values) / (along @ along)


def _rest(series: Floats, period: float) -> Floats:
    """Take out a cycle, and the false trend that its uneven ends had given the series."""
    rest, places = without(series, period), np.flatnonzero(~np.isnan(series))
    rest[places] = _detrended(rest[places], places)
    return without(rest, period)


def _choose(found: dict[float, float]) -> float:
    """A multiple of a period explains all that the period does, so take the shortest good one."""
    best = max(found, key=found.__getitem__)
    good = [p for p, e in found.items() if e >= _NEARLY * found[best] and p < 0.75 * best]
    near = [p for p in good if p < 1.25 * min(good)]
    return max(near, key=found.__getitem__, default=best)


def _polished(series: Floats, period: float) -> float:
    """Move a whole period, a step at a time, to the one that leaves the least unexplained.

    The peak of a smooth cycle's autocorrelation is flat, and a step off adds up with each turn.
    """

    @functools.cache
    def misfit(period: float) -> float:
        return float(np.nanvar(news_of(_rest(series, period)))) / (len(series) - period)

    while period.is_integer() and _FLAT < period <= len(series) / _FEWEST_TURNS:
        if (best := min(period, period - 1, period + 1, key=misfit)) == period:
            break
        period = best
    return period


def _candidates(
    series: Floats, present: Sequence[float], likely: float = 0, least: float = _LEAST_PEAK
) -> dict[float, float]:
    """Return the periods for which there is enough evidence, each with how much."""
    if np.nansum(series**2) < 1e-5 * len(series):
        return {}
    periods, changes = proposals(series, least), np.diff(series)
    if np.nansum(changes**2) < np.nansum(series**2):  # a wander may hide a season in the values
        periods |= proposals(changes, least)
    periods |= {p for p in (*present, likely) if 0 < 2 * p <= len(series)}
    if not periods:
        return {}
    news = news_of(series)
    scores = {p: evidence(news, p) * (_LOYALTY if p in present else 1) for p in sorted(periods)}
    best = max(scores, key=scores.__getitem__)
    for part in {float(round(best / turns)) for turns in range(2, 8)} - scores.keys():
        if part >= 2 and abs(best / part / round(best / part) - 1) < 0.01:
            scores[part] = evidence(news, part)
    return {p: score for p, score in scores.items() if score >= _LEAST_EVIDENCE}
