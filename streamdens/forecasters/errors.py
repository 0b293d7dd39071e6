"""How far off the forecasts of each band of leads are: a spread, and errors in that unit."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import clip, dot
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.forecasters.guesses import SIGNS
from streamdens.forecasters.plan import Sized

_TAIL = (0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.45)
LEVELS = np.array([*_TAIL, 0.5, *(1 - level for level in reversed(_TAIL))])

# The bins of an error z, in spreads, are even in asinh(z / _LINEAR). The middle one is for 0.
_SIDE, _LINEAR, _WIDTH, _ZERO = 24, 0.3, 0.25, 0.005
_EDGES = _LINEAR * np.sinh(_WIDTH * np.r_[np.arange(-_SIDE, 1), np.arange(_SIDE + 1)])
_MEMORY = 1500  # errors
_LEAST_SHARE, _MOST_SHARE, _FIRST_SHARE = 0.005, 1000.0, 0.17
_RATE, _STEEPEST = 0.02, 25.0
_TRUSTED = 200  # errors, from which their mean and their median count in full
_INHERITED = 24  # errors
_LARGE, _SPIKE = 1.5, 100.0
_SLOW_SIGN, _FLOOR = 1, 0.05  # the sign that is the typical error, and its least share


class Errors(Sized):
    """A spread is a weighted sum of signs, such as the latest errors and the guesses' disagreement.

    The weights follow the gradient of Laplace's likelihood, so it aims at the mean |error|.
    """

    constants: ClassVar = {"errors.bins": [_SIDE, _LINEAR, _WIDTH]}

    counts: Ints = saved("errors.counts", "bands", low=0, high=2**62)
    shares: Table = saved("errors.shares", "bands", "signs", fill=_FIRST_SHARE, low=0)
    histograms: Table = saved("errors.histograms", "bands", "bins", low=0, high=2)
    # In units of the spread plus the typical error, so that no stretch outweighs the others.
    mean_errors: Floats = saved("errors.mean_errors", "bands")
    mean_spreads: Floats = saved("errors.mean_spreads", "bands", low=0)
    were_large: Ints = saved("errors.were_large", "bands", low=0, high=1)

    def __init__(self, bands: int) -> None:
        super().__init__({"bands": bands, "signs": SIGNS, "bins": 2 * _SIDE + 1})

    def start_from(self, band: int, other: int, widening: float) -> None:
        """Take another band's errors, made wider, as if they were a few of its own."""
        self.counts[band] = min(self.counts[other], _INHERITED)
        self.shares[band] = self.shares[other] * widening
        for own in self.histograms, self.mean_errors, self.mean_spreads:
            own[band] = own[other]

    @inner
    def spread(self, band: int, signs: Floats) -> float:
        return dot(self.shares[band], signs) + _FLOOR * signs[_SLOW_SIGN]

    @inner
    def bias(self, band: int) -> float:
        """Return the mean error in spreads, which takes a median to a mean."""
        trust = min(self.counts[band] / _TRUSTED, 1.0)
        return trust * self.mean_errors[band] / max(self.mean_spreads[band], 0.01)

    @inner
    def learn(self, band: int, signs: Floats, error: float, spread: float, noise: float) -> None:
        """Learn the error of a forecast that was made with these signs and this spread."""
        self.counts[band] += 1
        n, shares, present = self.counts[band], self.shares[band], self.spread(band, signs)
        if present:
            slope = min(abs(error) / present, _STEEPEST) - 1
            slope *= max(_RATE, 0.7 / math.sqrt(n + 4))
            for i in range(len(shares)):
                change = min(slope * shares[i] * (signs[i] / present), 1.0)
                shares[i] = clip(shares[i] * (1 + change), _LEAST_SHARE, _MOST_SHARE)
        rate, histogram = max(1 / _MEMORY, 2.5 / (n + 1.5)), self.histograms[band]
        self._learn_mean(band, error / (spread + noise), spread / (spread + noise), rate)
        for i in range(len(histogram)):
            histogram[i] *= 1 - rate
        size = min(abs(error) / spread, 1e6)
        away = min(1 + int(math.asinh(size / _LINEAR) / _WIDTH), _SIDE) if size > _ZERO else 0
        histogram[_SIDE + (away if error > 0 else -away)] += rate

    @inner
    def _learn_mean(self, band: int, error: float, spread: float, rate: float) -> None:
        """A lone spike is part of the mean. Large errors in a row are a jump, which is not."""
        most = _LARGE if self.were_large[band] else _SPIKE
        self.were_large[band] = abs(error) > _LARGE
        self.mean_errors[band] += rate * (clip(error, -most, most) - self.mean_errors[band])
        self.mean_spreads[band] += rate * (spread - self.mean_spreads[band])

    def quantiles(self) -> Table:
        """Return each band's errors at `LEVELS`, in spreads."""
        below = np.c_[np.zeros(len(self.counts)), self.histograms.cumsum(axis=1)]
        tables = [np.interp(LEVELS * line[-1], line, _EDGES) * (line[-1] > 0) for line in below]
        middles = np.array(tables)[:, len(LEVELS) // 2]
        return np.array(tables) - (middles * (1 - self.counts / _TRUSTED).clip(min=0))[:, None]
