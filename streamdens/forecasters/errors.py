"""How far off the forecasts of each band of leads are: a spread, and errors in that unit."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import clip, dot, total
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.jit import compiled
from streamdens.forecasters.guesses import SIGNS
from streamdens.forecasters.plan import Sized

_TAIL = (0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.45)
LEVELS = np.array([*_TAIL, 0.5, *(1 - level for level in reversed(_TAIL))])

# The bins of an error z, in spreads, are even in asinh(z / _LINEAR). The middle one is for 0.
_SIDE, _LINEAR, _WIDTH, _ZERO = 24, 0.3, 0.25, 0.005
_EDGES = _LINEAR * np.sinh(_WIDTH * np.r_[np.arange(-_SIDE, 1), np.arange(_SIDE + 1)])
_MEMORY, INHERITED = 1500, 24  # errors: those remembered, and those that a new band starts with
_SIZE_RATE = 0.005
_LEAST_SHARE, _MOST_SHARE, _FIRST_SHARE = 1e-4, 1000.0, 0.17
_RATE = 0.02
_SLOW_SIGN, _FLOOR = 1, 0.05  # the sign that is the typical error, and its least share
_LARGE, _SPIKE = 1.5, 100.0  # in spreads plus typical errors
_OUTSIDE, _MISSES = 0.05, 0.092  # of the errors: in each tail, and the aim for both together
_STRETCHING, _LEAST_STRETCH, _MOST_STRETCH = 0.01, 0.7, 3.0


class Errors(Sized):
    """A spread is a weighted sum of signs, such as the latest errors and the guesses' disagreement.

    The weights follow the gradient of Laplace's likelihood, so it aims at the mean |error|. The
    histogram's quantiles are stretched a little with each miss, and shrunk with each hit.
    """

    constants: ClassVar = {"errors.bins": [_SIDE, _LINEAR, _WIDTH]}

    counts: Ints = saved("errors.counts", "bands", low=0, high=2**62)
    sizes: Floats = saved("errors.sizes", "bands", low=0)  # the mean |error|
    shares: Table = saved("errors.shares", "bands", "signs", fill=_FIRST_SHARE, low=0)
    histograms: Table = saved("errors.histograms", "bands", "bins", low=0, high=2)
    middles: Floats = saved("errors.middles", "bands")  # the median of each histogram
    stretches: Floats = saved("errors.stretches", "bands", fill=1, low=0.1, high=10)
    # In units of the spread plus the typical error, so that no stretch of time outweighs the rest.
    mean_errors: Floats = saved("errors.mean_errors", "bands")
    mean_spreads: Floats = saved("errors.mean_spreads", "bands", low=0)
    were_large: Ints = saved("errors.were_large", "bands", low=0, high=1)

    def __init__(self, bands: int) -> None:
        super().__init__({"bands": bands, "signs": SIGNS, "bins": 2 * _SIDE + 1})

    def add_band(self, widening: float) -> None:
        """The new band takes the last one's errors, made wider, as a few of its own."""
        self.set_lengths(self.lengths | {"bands": len(self.counts) + 1})
        for name in self.fields:
            getattr(self, name)[-1] = getattr(self, name)[-2]
        self.counts[-1] = min(self.counts[-1], INHERITED)
        self.shares[-1] *= widening
        self.sizes[-1] *= widening

    @inner
    def spread(self, band: int, signs: Floats) -> float:
        return dot(self.shares[band], signs) + _FLOOR * signs[_SLOW_SIGN]

    @inner
    def bias(self, band: int) -> float:
        """Return how many spreads the mean lies above the median, unless that may be chance."""
        n = min(self.counts[band], _MEMORY)
        if n <= INHERITED:
            return 0.0
        bias = self.mean_errors[band] / max(self.mean_spreads[band], 0.01) - self.middles[band]
        chance = 4 * min(1 << band, 10) / n  # twice the standard error, squared, as trials overlap
        return bias * max(1 - chance / (bias * bias + 1e-12), 0.0)

    @inner
    def growth(self, top: int) -> float:
        """Return the power of the lead by which errors grow, over the bands up to this one."""
        low, sizes = max(top - 2, 0), self.sizes
        if top == low or not sizes[low] or not sizes[top]:
            return 0.5  # as for a random walk
        return min(max((np.log2(sizes[top]) - np.log2(sizes[low])) / (top - low), 0.0), 1.0)

    @inner
    def learn(self, band: int, signs: Floats, error: float, spread: float) -> None:
        """Learn the error of a forecast that was made with these signs and this spread."""
        self.counts[band] += 1
        n, shares, present = self.counts[band], self.shares[band], self.spread(band, signs)
        self.sizes[band] += max(_SIZE_RATE, 3 / (n + 2)) * (abs(error) - self.sizes[band])
        if present:
            slope = abs(error) / present - 1
            slope *= max(_RATE, 0.7 / math.sqrt(n + 4))
            for i in range(len(shares)):
                change = min(slope * shares[i] * (signs[i] / present), 1.0)
                shares[i] = clip(shares[i] * (1 + change), _LEAST_SHARE, _MOST_SHARE)
        rate = max(1 / _MEMORY, 2.5 / (n + 1.5))
        if signs[_SLOW_SIGN]:  # or else it had seen no error, and the spread was no estimate
            unit = spread + signs[_SLOW_SIGN]
            self._learn_mean(band, error / unit, spread / unit, rate)
        self._learn_shape(band, clip(error / spread, -1e6, 1e6), rate)

    @inlined
    def _learn_mean(self, band: int, error: float, spread: float, rate: float) -> None:
        """A lone spike is part of the mean. Large errors in a row are a jump, which is not."""
        most = _LARGE if self.were_large[band] else _SPIKE
        self.were_large[band] = abs(error) > _LARGE
        self.mean_errors[band] += rate * (clip(error, -most, most) - self.mean_errors[band])
        self.mean_spreads[band] += rate * (spread - self.mean_spreads[band])

    @inlined
    def _learn_shape(self, band: int, error: float, rate: float) -> None:
        histogram, middle = self.histograms[band], self.middles[band]
        shrunk = middle + error / self.stretches[band]
        low, high = _quantile(histogram, _OUTSIDE), _quantile(histogram, 1 - _OUTSIDE)
        change = 1 + _STRETCHING * ((not low <= shrunk <= high) - _MISSES)
        self.stretches[band] = clip(self.stretches[band] * change, _LEAST_STRETCH, _MOST_STRETCH)
        for i in range(len(histogram)):
            histogram[i] *= 1 - rate
        away = min(1 + int(math.asinh(abs(error) / _LINEAR) / _WIDTH), _SIDE)
        histogram[_SIDE + (away if error > _ZERO else -away if error < -_ZERO else 0)] += rate
        self.middles[band] = _quantile(histogram, 0.5)

    def quantiles(self) -> Table:
        """Return each band's errors at `LEVELS`, in spreads from their median."""
        below = np.c_[np.zeros(len(self.counts)), self.histograms.cumsum(axis=1)]
        tables = np.array([np.interp(LEVELS * line[-1], line, _EDGES) for line in below])
        return (tables - tables[:, [len(_TAIL)]]) * self.stretches[:, None]


@compiled
def _quantile(histogram: Floats, level: float) -> float:
    left = level * total(histogram)
    for i in range(len(histogram)):
        if left < histogram[i]:
            return _EDGES[i] + left / histogram[i] * (_EDGES[i + 1] - _EDGES[i])
        left -= histogram[i]
    return 0.0
