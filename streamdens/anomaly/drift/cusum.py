"""Page's CUSUM tests, several for each feature, as products of likelihood ratios.

Each ratio has a mean of at most 1 while the stream is steady. So a product takes at least h events
on average to reach h, whatever the feature's distribution.
"""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

Coefficients = tuple[tuple[float, float], ...]

_HIGHEST = 1e200
_LONGEST = 2**62
# A report waits for this many events after the change, so as to describe it and to find its like.
SHORTEST_RUN = 50
# Once there is a report, a lower threshold lists the others: about 1 in 500 has a steady feature.
_LISTING_INTERVAL = 2000


class Cusum(State):
    """Each test's highest product of ratios that ends now, and how many ratios are in it."""

    tests: int = fixed()
    threshold_per_feature: float = fixed()
    shortest_run: int = fixed()
    products: Table = saved("cusum.products", "features", "tests", fill=1, low=1, high=_HIGHEST)
    runs: Ints = saved("cusum.runs", "features", "tests", low=0, high=_LONGEST)

    def __init__(
        self, tests: int, threshold_per_feature: float, shortest_run: int = SHORTEST_RUN
    ) -> None:
        super().__init__(
            tests=tests, threshold_per_feature=threshold_per_feature, shortest_run=shortest_run
        )

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"tests": self.tests}

    @inner
    def threshold(self) -> float:
        return self.threshold_per_feature * len(self.products)

    @inlined
    def add(self, j: int, test: int, ratio: float) -> None:
        product = min(self.products[j, test] * ratio, _HIGHEST)
        is_running = product > 1 + 1e-9  # a ratio that differs from 1 by rounding starts no run
        self.products[j, test] = product if is_running else 1.0
        self.runs[j, test] = (self.runs[j, test] + 1) * is_running

    @inlined
    def has_found(self, j: int) -> bool:
        """Tell whether a feature's strongest test has passed the threshold, and run long enough."""
        if self.highest(j) < self.threshold():
            return False
        best = 0
        for test in range(self.tests):
            best = test if self.products[j, test] > self.products[j, best] else best
        return bool(self.runs[j, best] >= self.shortest_run)

    @inlined
    def highest(self, j: int) -> float:
        highest = 1.0
        for test in range(self.tests):
            highest = max(highest, self.products[j, test])
        return highest

    def features_found(self) -> set[int]:
        return set(
            filter(self.has_found, (self.products >= self.threshold()).nonzero()[0].tolist())
        )

    def restart(self, j: int | slice) -> None:
        self.products[j], self.runs[j] = 1.0, 0


class Tilts(State):
    """Tests for a distribution that is tilted by f(v) = exp(a · v + b · v²), one for each (a, b).

    The ratio is f over its mean so far. With this value counted in that mean, the ratio's own mean
    is exactly 1 for values in random order, however few there have been.
    """

    cusum: Cusum = part()
    counts: Floats = saved("tilts.counts", "features", low=0)
    sums: Table = saved("tilts.sums", "features", "tests", low=0)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"tests": self.cusum.tests}

    @inner
    def add(self, j: int, v: float, tilts: Coefficients, margin: float, is_tested: bool) -> bool:
        """Count a value, and tell whether a test has found a change beyond `margin` in the mean."""
        self.counts[j] += 1
        for test in range(len(tilts)):
            a, b = tilts[test]
            f = math.exp((a + b * v) * v)
            self.sums[j, test] += f
            ratio = f * self.counts[j] / self.sums[j, test] / (1 + abs(a) * margin)
            self.cusum.add(j, test, is_tested * ratio)
        return self.cusum.has_found(j)

    def recount(self, j: int, values: Floats, counts: Floats, tilts: Coefficients) -> None:
        """Take it that these values have come so often each."""
        self.counts[j] = counts.sum()
        self.sums[j] = [np.exp((a + b * values) * values) @ counts for a, b in tilts]

    def restart(self, j: int | slice) -> None:
        self.counts[j], self.sums[j] = 0.0, 0.0
        self.cusum.restart(j)


def runs_of_changed(*cusums: Cusum) -> dict[int, int]:
    """Return the features with evidence enough to be listed, and their runs, the surest first."""
    products = np.hstack([cusum.products for cusum in cusums])
    runs = np.hstack([cusum.runs for cusum in cusums])
    least = min(cusums[0].threshold_per_feature, _LISTING_INTERVAL) * len(products)
    order = np.argsort(-products.max(axis=1), kind="stable").tolist()
    return {j: int(runs[j, products[j].argmax()]) for j in order if products[j].max() >= least}
