"""The binned Parzen estimate: count every event, and smooth a snapshot of the counts when asked."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import FAR, exp
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, fixed, part, saved, weight
from streamdens.compiled.jit import compiled, vectorised
from streamdens.compiled.layout import Layout
from streamdens.events.arguments import LARGEST
from streamdens.events.values import show
from streamdens.neighbors.distances import square
from streamdens.smoothing.kernels import KERNELS
from streamdens.smoothing.local_widths import choose_widths
from streamdens.smoothing.mixture import KernelMixture
from streamdens.summaries.centroids import Centroids
from streamdens.summaries.sketch import QuantileSketch
from streamdens.summaries.summary import Summary

_GROWTH = 0.1  # a snapshot is due when this share of the weight is newer than it
_STALENESS = 0.005  # or when its distribution function is this far out, beyond chance
_MARKS = 7


class Binned(Summary):
    """A Gaussian on each cell of the latest snapshot, mirrored at the bounds."""

    constants: ClassVar = {"curve.marks": _MARKS}
    is_refresh_repeatable: ClassVar = True

    cells: Centroids = part()
    sketch: QuantileSketch = part()
    low: float = fixed()
    high: float = fixed()
    mass: float = weight("curve.mass")
    # Σw² / Σw, so that mass over it is the number of events.
    typical_weight: float = weight("curve.typical_weight")

    size: int = saved("curve.size", low=0)
    centres: Floats = saved("curve.centres", "bins", low=-LARGEST, high=LARGEST)
    shares: Floats = saved("curve.shares", "bins", low=0, high=1)
    events: float = saved("curve.events", fill=1, low=1, high=1e30)
    # The snapshot's octiles, its share below each, and the same for the events since.
    marks: Floats = saved("curve.marks", "marks")
    expected: Floats = saved("curve.expected", "marks", low=0, high=2)
    below: Floats = weight("curve.below", "marks")
    fresh: float = weight("curve.fresh")

    scales: Floats = cached("bins")  # 1 / width
    is_snapshot_due: bool = cached()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"bins": layout.up_to(self.cells.bins), "marks": _MARKS}

    def check_layout(self, layout: Layout) -> None:
        if len(layout.names) > 1:
            raise ValueError(
                f"BinnedParzenDensity takes one feature, but got {show(list(layout.names))}: "
                "use ParzenDensity for several"
            )
        if any(layout.nominal):
            raise ValueError(f"feature {show(layout.names[0])} must be numeric, but got text")

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        value = min(max(self.row[0], self.low), self.high)
        self.sketch.add(value, weight)
        is_full = self.cells.add(value, weight)
        self.is_snapshot_due = self._compare(value, weight)
        return is_full or self.is_snapshot_due

    @inner
    def _compare(self, value: float, weight: float) -> bool:
        """Hold an event against the snapshot, and tell whether that is now out of date."""
        self.mass += weight
        self.fresh += weight
        if weight == 0:
            return False
        self.typical_weight += weight / self.mass * (weight - self.typical_weight)
        drift = 0.0
        for m in range(_MARKS):
            self.below[m] += weight * (value <= self.marks[m])
            drift = max(drift, abs(self.below[m] - self.expected[m] * self.fresh))
        chance = 0.5 * math.sqrt(self.typical_weight / self.mass)
        return self.fresh >= _GROWTH * self.mass or drift > max(_STALENESS, chance) * self.mass

    def refresh(self) -> None:
        self.cells.flush()
        if self.is_snapshot_due:
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        cells = self.cells
        shares = cells.weights[: cells.size] / cells.weights[: cells.size].sum()
        (kept,) = np.nonzero(shares > 1e-15)
        n = self.size = len(kept)
        self.centres[:n], self.shares[:n] = cells.centres[kept], shares[kept]
        self.events = min(max(self.mass / max(self.typical_weight, 1e-300), 1.0), 1e30)
        cumulative = np.cumsum(self.shares[:n])
        octiles = np.searchsorted(cumulative[:-1], np.arange(1, _MARKS + 1) / (_MARKS + 1))
        self.marks[:], self.expected[:] = self.centres[octiles], cumulative[octiles]
        self.below[:], self.fresh = 0.0, 0.0
        self.rebuild()

    def rebuild(self) -> None:
        self._is_smoothed = False

    def catch_up(self) -> None:
        if not self._is_smoothed and (n := self.size):
            centres, shares, bounds = self.centres[:n], self.shares[:n], (self.low, self.high)
            self.scales[:n] = 1 / choose_widths(centres, shares, self.events, bounds)
            self._is_smoothed = True

    def absorb(self, other: Binned) -> None:  # type: ignore[override]
        self.cells.absorb(other.cells)
        self.sketch.absorb(other.sketch)
        self.mass += other.mass
        self.typical_weight += other.mass / self.mass * (other.typical_weight - self.typical_weight)
        self._take_snapshot()

    def extent(self, j: int) -> tuple[float, float]:
        low, high = self.mixture().quantile(np.array([0.002, 0.998]))
        return low, high

    def mixture(self) -> KernelMixture:
        self.catch_up()
        n, bounds = self.size, (self.low, self.high)
        return KernelMixture(
            KERNELS["gaussian"], self.centres[:n], self.shares[:n], 1 / self.scales[:n], bounds
        )

    @inner
    def log_density(self, label: int) -> float:
        x, n = self.row[0], self.size
        if math.isnan(x):
            return 0.0
        if not self.low <= x <= self.high:
            return -math.inf
        centres, shares, scales = self.centres[:n], self.shares[:n], self.scales[:n]
        # A mirror image is never nearer than its original, so one shift serves all three sums.
        shift = _least_exponent(x, centres, scales)
        result = _sum_windows(x, centres, shares, scales, shift)
        for bound in self.low, self.high:
            if math.isfinite(bound):
                result += _sum_windows(2 * bound - x, centres, shares, scales, shift)
        return math.log(result) - shift - math.log(2 * math.pi) / 2

    def is_consistent(self) -> bool:
        n = self.size
        centres, shares = self.centres[:n], self.shares[:n]
        in_order = (np.diff(centres) > 0).all() and (
            (centres >= self.low) & (centres <= self.high)
        ).all()
        is_whole = math.isclose(shares.sum(), 1.0) if self.clock.events else n == 0
        return bool(n <= len(self.centres) and in_order and is_whole and shares.all())


@compiled
def _least_exponent(x: float, centres: Floats, scales: Floats) -> float:
    lowest = np.float64(FAR).view(np.int64)  # non-negative floats sort as their bits do
    for i in range(len(centres)):
        lowest = min(lowest, np.float64(square(x - centres[i], scales[i]) / 2).view(np.int64))
    return np.int64(lowest).view(np.float64)


@vectorised
def _sum_windows(x: float, centres: Floats, shares: Floats, scales: Floats, shift: float) -> float:
    result = 0.0
    for i in range(len(centres)):
        result += shares[i] * scales[i] * exp(shift - square(x - centres[i], scales[i]) / 2)
    return result
