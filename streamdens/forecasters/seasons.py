"""Finds the lengths of a series' seasons in its history, without a clock.

Peaks of the autocorrelation propose lengths. Each is judged by the harmonics of its mean cycle, in
values from which the step before has been taken out, so that a slow wander is no evidence.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.forecasters.plan import is_multiple

FEWEST_VALUES = 8

_PEAKS = 5  # from the values, and as many from their changes
_LEAST_PEAK, _PEAK_ERRORS = 0.05, 2.5  # how far the autocorrelation must stand out
_LEAST_EVIDENCE = 9.0  # in ln likelihood, beyond the cost of the harmonics
_HARMONIC_COST = 2.5
_NEARLY, _PARTLY = 0.85, 0.2  # of the best evidence: enough to be preferred, and to be added
_LOYALTY = 1.15  # a season that is already followed wins unless another beats it by this
_MOST_MEMORY = 0.98  # of the step before


def find_seasons(values: Floats, present: Sequence[float] = ()) -> tuple[float, ...]:
    """Return up to two periods, in steps. Gaps are NaN, and a period must have come round twice.

    If one is a multiple of the other, the shorter is first, and otherwise the stronger.
    """
    series = _standardised(values)
    if series is None or not (found := _candidates(series, present)):
        return ()
    first = _choose(found)
    parts = {p: e for p, e in found.items() if p < first and is_multiple(first, p)}
    if parts and max(parts.values()) >= _PARTLY * found[first]:
        return _choose(parts), first
    others = _candidates(_without(series, first), [p for p in present if p != first])
    others = {
        p: e for p, e in others.items() if abs(p / first - 1) > 0.1 and not is_multiple(first, p)
    }
    return (first, _choose(others)) if others else (first,)


def find_other_season(
    values: Floats, known: Sequence[float], longest: float, present: Sequence[float] = ()
) -> tuple[float, ...]:
    """Return a strong period besides those that are known, or none.

    One that divides the first known period counts only if it has many turns within that.
    """
    if (series := _standardised(values)) is None:
        return ()
    rest = series
    for period in known:
        rest = _without(rest, period) if 4 * period <= len(series) else rest
    found = _candidates(rest, present)
    least = 0.05 * np.count_nonzero(~np.isnan(series))
    found = {p: e for p, e in found.items() if p <= longest and e >= least and _is_other(p, known)}
    return (_choose(found),) if found else ()


def _is_other(period: float, known: Sequence[float]) -> bool:
    """Tell whether a period is neither one of those, nor one of their first few harmonics."""
    return not any(abs(period * n / other - 1) < 0.03 for other in known for n in range(1, 8))


def _standardised(values: Floats) -> Floats | None:
    """Take out the straight trend, and clip the outliers. Return None if nothing is left."""
    places = np.flatnonzero(~np.isnan(values))
    if len(places) < FEWEST_VALUES:
        return None
    known = values[places] - np.median(values[places])
    if not (largest := np.abs(known).max()):
        return None
    known, along = known / largest, places - places.mean()
    known -= known.mean() + along * (along @ known) / (along @ along)
    if (spread := known.std()) < 1e-9:
        return None
    series = np.full(len(values), np.nan)
    series[places] = np.clip(known / spread, -5, 5)
    return series


def _choose(found: dict[float, float]) -> float:
    """A multiple of a period explains all that the period does, so take the shortest good one."""
    best = max(found, key=found.__getitem__)
    good = [p for p, e in found.items() if e >= _NEARLY * found[best] and p < 0.75 * best]
    return min(good, default=best)


def _candidates(series: Floats, present: Sequence[float]) -> dict[float, float]:
    """Return the periods for which there is enough evidence, each with how much."""
    if np.nanstd(series) < 1e-3:
        return {}
    periods = {p for p in present if 2 * p <= len(series)}
    for each in series, np.diff(series):
        periods.update(_proposals(each))
    if not periods:
        return {}
    before, after = series[:-1], series[1:]
    memory = np.nansum(before * after) / max(np.nansum(before * before), 1e-12)
    news = after - np.clip(memory, 0, _MOST_MEMORY) * before
    places = np.flatnonzero(~np.isnan(news))
    if len(places) < FEWEST_VALUES - 1:
        return {}
    news = news[places] - news[places].mean()
    scores = {p: _evidence(places, news, p) * (_LOYALTY if p in present else 1) for p in periods}
    return {p: score for p, score in sorted(scores.items()) if score >= _LEAST_EVIDENCE}


def _proposals(series: Floats) -> list[float]:
    """Return the lags at which the autocorrelation stands highest above its mean before them."""
    is_known = ~np.isnan(series)
    if is_known.sum() < FEWEST_VALUES - 1:
        return []
    centred = np.where(is_known, series - series[is_known].mean(), 0)
    longest, pairs = (len(series) + 1) // 2, np.maximum(_lagged_sums(is_known * 1.0), 1)
    covariances = _lagged_sums(centred) / pairs
    if covariances[0] < 1e-12:
        return []
    correlations, lags = covariances / covariances[0], np.arange(2, longest + 1)
    heights = correlations[lags] - correlations[1:].cumsum()[lags - 1] / lags
    is_peak = (correlations[lags] > correlations[lags - 1]) & (
        correlations[lags] >= correlations[lags + 1]
    )
    heights -= np.maximum(_PEAK_ERRORS / np.sqrt(pairs[lags] + 25), _LEAST_PEAK)
    peaks = lags[is_peak & (heights > 0)]
    if not len(peaks):
        return []
    best = peaks[np.argsort(-heights[peaks - 2], kind="stable")[:_PEAKS]].tolist()
    shortest = peaks[heights[peaks - 2] >= 0.7 * heights[best[0] - 2]][0]
    # The highest peak may be at a multiple, so its fractions that are peaks too are tried.
    fractions = [p for p in peaks[:200].tolist() if best[0] % p == 0][:3]
    tried = {*best[:3], *fractions, int(shortest)}
    return [p for lag in tried for p in _refined(correlations, lag)] + [float(p) for p in best]


def _lagged_sums(values: Floats) -> Floats:
    size = 2 << (len(values) - 1).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)[: len(values)]


def _refined(correlations: Floats, lag: int) -> list[float]:
    """Return a lag, and the period near it whose multiples all correlate best, whole and not."""
    turns = np.arange(1, min(int(0.75 * len(correlations) / lag), 32) + 1)
    reach = max(0.03 * lag, 0.6)
    periods = np.maximum(np.linspace(lag - reach, lag + reach, 121), 2)
    combs = np.interp(np.outer(periods, turns), np.arange(len(correlations)), correlations)
    best = float(periods[combs.sum(axis=1).argmax()])
    drifts = abs(best - round(best)) * len(correlations) / lag > max(1, 0.02 * lag)
    return [float(lag), float(round(best)), *([round(best, 3)] if drifts else [])]


def _phases(places: Floats, period: float) -> tuple[Floats, int]:
    cells = round(period) if period.is_integer() else 4 * round(period)
    return ((places + 1e-6) % period * (cells / period)).astype(np.intp), cells


def _evidence(places: Floats, news: Floats, period: float) -> float:
    """Return the gain in ln likelihood from the best number of harmonics, less their cost."""
    phases, cells = _phases(places, period)
    n, total = len(news), news @ news
    sums, counts = np.bincount(phases, news, cells), np.bincount(phases, minlength=cells)
    powers = 2 * np.abs(np.fft.rfft(sums)[1 : int(period / 2) + 1]) ** 2 / n
    powers[-1] /= 2 if 2 * len(powers) == cells else 1
    # With gaps the harmonics overlap, and cannot explain more than the cells' means do.
    means = sums**2 @ (1 / np.maximum(counts, 1))
    explained = powers.cumsum() * min(means / (powers.sum() + 1e-300), 1) / (total + 1e-300)
    harmonics = np.arange(1, len(powers) + 1)
    free = np.maximum(n - 2 * harmonics, 1)
    gains = -free / 2 * np.log(np.maximum(1 - explained, 1e-4)) - _HARMONIC_COST * harmonics
    return float(gains.max()) - (0 if period.is_integer() else math.log(n))


def _without(series: Floats, period: float) -> Floats:
    """Take out the mean cycle."""
    phases, cells = _phases(np.arange(len(series), dtype=float), float(period))
    is_known = ~np.isnan(series)
    sums = np.bincount(phases[is_known], series[is_known], cells)
    return series - (sums / np.maximum(np.bincount(phases[is_known], minlength=cells), 1))[phases]
