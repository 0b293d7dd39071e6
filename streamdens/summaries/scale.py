"""Where each feature lies and how far it spreads, whatever its outliers do."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import clip, kth_smallest
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, saved, weight
from streamdens.compiled.jit import compiled, vectorised
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

# Values are clipped at this many typical deviations from the median: 8 σ for a normal.
_FENCE = 12.0
_MEDIAN_SAMPLE = 1024


class Scale(State):
    """Statistics of the stored points, clipped about their median, and when to take them again.

    Being taken from the points, they forget and merge as the points do. A spread is 0 for a
    feature that is constant, nominal or not yet measured.
    """

    median: Floats = saved("scale.median", "features", low=-LARGEST, high=LARGEST)
    # How far from the median values are clipped.
    fence: Floats = saved("scale.fence", "features", low=0)
    mean: Floats = saved("scale.mean", "features", low=-2 * LARGEST, high=2 * LARGEST)
    # Standard deviation.
    spread: Floats = saved("scale.spread", "features", low=0, high=4 * LARGEST)
    # Mean distance from the median.
    deviation: Floats = saved("scale.deviation", "features", low=0, high=4 * LARGEST)

    # Each count starts at a quarter of what was measured, and a refresh is due when it runs out.
    points_to_go: int = saved("scale.points_to_go")
    # Values off the median: few, if a feature is sparse.
    values_to_go: Ints = saved("scale.values_to_go", "features")
    weight_measured: float = weight("scale.weight_measured")
    weight_since: float = weight("scale.weight_since")
    # Keeps the last two rules from firing on every event.
    events_to_wait: int = saved("scale.events_to_wait")
    is_stale: bool = saved("scale.is_stale")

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

    @inner
    def put_off(self, factor: int) -> None:
        """Let so many times as many points be stored before the next refresh."""
        self.points_to_go *= factor
        for j in range(len(self.values_to_go)):
            self.values_to_go[j] *= factor

    def measure(self, points: Table, weights: Floats, nominal: Ints) -> None:
        """Take the statistics of as many points as there are weights, given as a line a feature."""
        size = len(weights)
        self.points_to_go, self.events_to_wait = size // 4, size // 16
        self.weight_measured, self.weight_since, self.is_stale = weights.sum(), 0.0, False
        if not self.weight_measured:
            return
        picks = resample(weights, min(size, _MEDIAN_SAMPLE))
        self._measure(points, weights / self.weight_measured, picks, nominal, np.empty(len(picks)))

    @method
    def _measure(
        self, points: Table, shares: Floats, picks: Ints, nominal: Ints, scratch: Floats
    ) -> None:
        for j in range(len(points)):
            line = points[j, : len(shares)]
            median = self.median[j] = _median(line, picks, scratch)
            fence = self.fence[j] = 0.0 if nominal[j] else _fence(line, median, picks, scratch)
            shift, square, deviation, count = _clipped_moments(line, shares, median, fence, 1.0)
            spread = math.sqrt(max(square - shift**2, 0.0))
            if deviation and not (deviation > 1e-100 and square < 1e200):  # squares are unsafe
                square = _clipped_moments(line, shares, median, fence, deviation)[1]
                spread = deviation * math.sqrt(max(square - (shift / deviation) ** 2, 0.0))
                spread = min(spread, fence, 2 * LARGEST)
            varies = spread > 1 / LARGEST
            self.mean[j], self.values_to_go[j] = median + shift, count // 4
            self.spread[j], self.deviation[j] = spread * varies, deviation * varies


def resample(weights: Floats, n: int) -> Ints:
    """Return n evenly spaced positions along the weights: a sample that needs no weights."""
    picks = np.empty(n, np.int64)
    _pick_evenly(weights, picks)
    return picks


@compiled
def _pick_evenly(weights: Floats, picks: Ints) -> None:
    mass = 0.0
    for i in range(len(weights)):
        mass += weights[i]
    i, passed = -1, 0.0
    for place in range(len(picks)):
        while i < 0 or (passed < (place + 0.5) / len(picks) * mass and i < len(weights) - 1):
            i += 1
            passed += weights[i]
        picks[place] = i


@compiled
def _median(line: Floats, picks: Ints, scratch: Floats) -> float:
    """Return the lower median of the picked values. If all are gaps, any other value will do."""
    n = 0
    for i in picks:
        scratch[n] = line[i]
        n += not math.isnan(line[i])
    if n:
        return kth_smallest(scratch[:n], (n + 1) // 2)
    for value in line:
        if not math.isnan(value):
            return value
    return 0.0


@compiled
def _fence(line: Floats, median: float, picks: Ints, scratch: Floats) -> float:
    """Count only the values off the median, or a sparse feature would have no typical deviation."""
    n = 0
    for i in picks:
        distance = scratch[n] = abs(line[i] - median)
        n += distance > 0
    return _FENCE * (kth_smallest(scratch[:n], (n + 1) // 2) if n else LARGEST)


@vectorised
def _clipped_moments(
    line: Floats, shares: Floats, median: float, fence: float, unit: float
) -> tuple[float, float, float, int]:
    """Return the mean offset from the median, square and size, and how many offsets are not 0.

    The square is of the offsets in multiples of `unit`.
    """
    mass, first, second, size, count = 1e-300, 0.0, 0.0, 0.0, 0
    factor = 1 / max(unit, 1 / LARGEST)
    for i in range(len(line)):
        is_gap, share = math.isnan(line[i]), shares[i]
        offset = 0.0 if is_gap else clip(line[i] - median, -fence, fence)
        mass += 0.0 if is_gap else share
        first += share * offset
        scaled = min(abs(offset) * factor, 1e150)
        second += share * (scaled * scaled)
        size += share * abs(offset)
        count += offset != 0
    return first / mass, second / mass, size / mass, count
