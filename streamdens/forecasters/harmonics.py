"""Proposes periods for a series, and weighs the evidence for each.

Peaks of the autocorrelation propose. The evidence is in the harmonics of the mean cycle, against
the noise at frequencies nearby, so that a slow wander is none. In a series, a gap is NaN.
"""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.fields import Floats, Ints

_PEAKS = 2
_PEAK_ERRORS = 2.5  # standard errors, by which the autocorrelation must stand out
_HARMONIC_COST = 2.5  # in ln likelihood
_MOST_MEMORY = 0.98  # of the step before
_FAINT = 0.02  # of the power: noise that is fainter tells nothing by its colour
_NEARBY = 6  # frequencies to each side, at least


def proposals(series: Floats, least: float) -> set[float]:
    """Return periods at which the autocorrelation stands highest above its mean before them.

    It must do so by `least`, and by more than chance.
    """
    is_known = ~np.isnan(series)
    if is_known.sum() < 6:
        return set()
    pairs = np.maximum(_lagged_sums(is_known * 1.0), 1)
    covariances = _lagged_sums(np.where(is_known, series - series[is_known].mean(), 0)) / pairs
    if covariances[0] < 1e-12:
        return set()
    correlations, lags = covariances / covariances[0], np.arange(2, (len(series) + 3) // 2)
    here, before, after = correlations[lags], correlations[lags - 1], correlations[lags + 1]
    heights = here - correlations[1:].cumsum()[lags - 1] / lags
    heights -= np.maximum(_PEAK_ERRORS / np.sqrt(pairs[lags] + 25), least)
    is_peak = (here > before) & (here >= after) & (heights > 0)
    peaks, heights = lags[is_peak], heights[is_peak]
    if not len(peaks):
        return set()
    # The highest peaks may be at multiples, so shorter ones are tried too.
    best = peaks[np.argsort(-heights, kind="stable")[:_PEAKS]]
    first_high = peaks[heights >= 0.7 * heights.max()][0]
    tried = {*best.tolist(), int(first_high), *peaks[best[0] % peaks == 0][:_PEAKS].tolist()}
    refined = {lag: _refined(correlations, lag) for lag in tried}
    periods = {period for each in refined.values() for period in each}
    # A high peak many turns away tells a fractional period exactly.
    rough = refined[int(first_high)][-1]
    exact = {round(lag / round(lag / rough), 4) for lag in best.tolist() if lag > 4 * rough}
    return periods | {period for period in exact if period >= 2 and not rough.is_integer()}


def _lagged_sums(values: Floats) -> Floats:
    size = 2 << (len(values) - 1).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)[: len(values)]


def _refined(correlations: Floats, lag: int) -> list[float]:
    """Return the period near a lag whose multiples correlate best: whole, and perhaps not."""
    turns = np.arange(1, min(int(0.75 * len(correlations) / lag), 24) + 1)
    reach = max(0.04 * lag, 0.6)
    periods = np.maximum(np.linspace(lag - reach, lag + reach, 81), 2)
    combs = np.interp(np.outer(periods, turns), np.arange(len(correlations)), correlations)
    best = float(periods[combs.sum(axis=1).argmax()])
    drifts = abs(best - round(best)) * len(correlations) / lag > max(1, 0.02 * lag)
    return [float(round(best)), *([round(best, 3)] if drifts else [])]


def news_of(series: Floats) -> Floats:
    """Take out of each value what the one before explains."""
    before, after = series[:-1], series[1:]
    memory = float(np.nansum(before * after)) / (float(np.nansum(before * before)) + 1e-12)
    news = after - np.clip(memory, 0, _MOST_MEMORY) * before
    return news - np.nansum(news) / max(np.count_nonzero(~np.isnan(news)), 1)


def evidence(news: Floats, period: float) -> float:
    """Return the gain in ln likelihood from the best number of harmonics, less their cost."""
    phases, sums, counts = _folded(news, period)
    n, means = counts.sum(), sums / np.maximum(counts, 1)
    rest = np.where(np.isnan(news), 0, news - means[phases])
    powers = np.abs(np.fft.rfft(sums)[1 : int(period / 2) + 1]) ** 2
    powers[-1] /= 2 if 2 * len(powers) == len(sums) else 1
    # With gaps the harmonics overlap, and cannot explain more than the cells' means do.
    powers *= min(2 / max(n, 1), sums @ means / (powers.sum() + 1e-300))
    total = rest @ rest + sums @ means + 1e-300
    unexplained = np.maximum(1 - powers.cumsum() / total, 1e-4)
    harmonics = np.arange(1, len(powers) + 1)
    gains = -np.maximum(n - 2 * harmonics, 1) / 2 * np.log(unexplained)
    gains[1:] -= gains[:-1].copy()
    gains = (gains / _noise_at(rest, period, harmonics, _FAINT * total)).cumsum()
    cost = _HARMONIC_COST * harmonics + (0 if period.is_integer() else math.log(n + 1))
    return float((gains - cost).max())


def _noise_at(rest: Floats, period: float, harmonics: Ints, least: float) -> Floats:
    """Return the power of the noise near each harmonic over its mean, or 1 if that is more."""
    size = 1 << (len(rest) - 1).bit_length()
    below = (np.abs(np.fft.rfft(rest, size)) ** 2).cumsum()
    mean = max(below[-1] / len(below), least)
    turns = size / period
    centres, reach = np.rint(harmonics * turns).astype(int), int(min(max(turns, _NEARBY), 32))
    low, high = (
        np.maximum(centres - reach, 1) - 1,
        np.minimum(centres + reach, len(below) - 1),
    )
    return np.maximum((below[high] - below[low]) / (high - low) / mean, 1)


def without(series: Floats, period: float) -> Floats:
    """Take out the mean cycle."""
    phases, sums, counts = _folded(series, period)
    return series - (sums / np.maximum(counts, 1))[phases]


def _folded(series: Floats, period: float) -> tuple[Ints, Floats, Ints]:
    """Return each step's cell, and each cell's sum and count. A short fraction gets finer cells."""
    cells = round(period) * (1 if period.is_integer() or period > 64 else 4)
    phases = ((np.arange(len(series)) + 1e-6) % period * (cells / period)).astype(np.int64)
    known = np.flatnonzero(~np.isnan(series))
    sums = np.bincount(phases[known], series[known], cells).astype(float)
    return phases, sums, np.bincount(phases[known], minlength=cells)
