"""Where each feature lies and how far it spreads, whatever its outliers do."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved, weight
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

# Values are clipped at this many typical deviations from the median: 5.4 σ for a normal.
_FENCE = 8.0
_MEDIAN_SAMPLE = 1024


class Scale(State):
    """Statistics of the stored points, clipped about their median, and when to take them again.

    Being taken from the points, they forget and merge as the points do. A spread is 0 for a
    feature that is constant, nominal or not yet measured.
    """

    median: Floats = saved("features", low=-LARGEST, high=LARGEST)
    fence: Floats = saved("features", low=0)  # how far from the median values are clipped
    mean: Floats = saved("features", low=-2 * LARGEST, high=2 * LARGEST)
    spread: Floats = saved("features", low=0, high=4 * LARGEST)  # standard deviation
    deviation: Floats = saved("features", low=0, high=4 * LARGEST)  # mean distance from the median

    # Each count starts at a quarter of what was measured, and a refresh is due when it runs out.
    points_to_go: int = saved()
    values_to_go: Ints = saved("features")  # values off the median: few, if a feature is sparse
    weight_measured: float = weight()
    weight_since: float = weight()
    events_to_wait: int = saved()  # keeps the last two rules from firing on every event
    is_stale: bool = saved()

    @inner
    def observe(self, row: Floats, nominal: Ints) -> None:
        """Note that a row has been stored."""
        self.points_to_go -= 1
        for j in range(len(row)):
            if not nominal[j] and not math.isnan(row[j]) and row[j] != self.median[j]:
                self.values_to_go[j] -= 1
                self.is_stale |= self.values_to_go[j] < 0

    @inner
    def is_due(self, weight: float) -> bool:
        """Note that an event has passed, stored or not, and tell whether to refresh."""
        self.weight_since += weight
        self.events_to_wait -= 1
        is_stale = self.is_stale or self.weight_since > self.weight_measured
        return self.points_to_go < 0 or (is_stale and self.events_to_wait <= 0)

    def measure(self, points: Table, weights: Floats, nominal: Ints) -> None:
        """Take the statistics of weighted points, given as one line a feature."""
        size = len(weights)
        self.points_to_go, self.events_to_wait = size // 4, size // 16
        self.weight_measured, self.weight_since, self.is_stale = weights.sum(), 0.0, False
        if not self.weight_measured:
            return
        sample = points[:, resample(weights, min(size, _MEDIAN_SAMPLE))]
        median = _median(sample, fallback=np.nan_to_num(np.fmax.reduce(points, axis=1)))
        distances = np.abs(sample - median[:, None])
        distances[distances == 0] = np.nan  # or a sparse feature would have no typical deviation
        fence = _FENCE * _median(distances, fallback=LARGEST) * (nominal == 0)

        offsets = np.clip(points - median[:, None], -fence[:, None], fence[:, None])
        present = ~np.isnan(offsets)
        offsets[~present] = 0.0
        shares = weights / weights.sum()
        mass = np.maximum(_mean(present, shares), 1e-300)
        shift = _mean(offsets, shares) / mass
        spread = np.sqrt(np.maximum(_mean(offsets**2, shares) / mass - shift**2, 0.0))
        deviation = _mean(np.abs(offsets), shares) / mass

        varies = spread > 1 / LARGEST
        self.median[:], self.fence[:], self.mean[:] = median, fence, median + shift
        self.spread[:], self.deviation[:] = spread * varies, deviation * varies
        self.values_to_go[:] = np.count_nonzero(offsets, axis=1) // 4


def resample(weights: Floats, n: int) -> Ints:
    """Return n evenly spaced positions along the weights: a sample that needs no weights."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative[:-1], (np.arange(n) + 0.5) / n * cumulative[-1])


def _mean(lines: Table, shares: Floats) -> Floats:
    # Not a matrix product, whose rounding would depend on the number of BLAS threads.
    return np.einsum("ji,i->j", lines, shares)


def _median(lines: Table, fallback: Floats | float) -> Floats:
    """Return each line's lower median, leaving out NaN."""
    counts = lines.shape[1] - np.isnan(lines).sum(axis=1)
    middle = np.sort(lines, axis=1)[np.arange(len(lines)), np.maximum(counts - 1, 0) // 2]
    return np.where(counts > 0, middle, fallback)
