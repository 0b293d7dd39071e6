"""The binned Parzen density."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.options import Forgetting
from streamdens.compiled.fields import Floats, Table
from streamdens.densities.distribution import Distribution
from streamdens.events import arguments
from streamdens.events.features import Features
from streamdens.smoothing.binned import Binned
from streamdens.summaries.centroids import Centroids
from streamdens.summaries.sketch import QuantileSketch


@with_arguments
class BinnedParzenDensity(Forgetting, Distribution):
    """The density of one quantity, such as a latency, a price or a sensor's reading.

    It counts every event, needs no range, and finds a width for each region: narrow at a sharp
    peak, wide in a tail. It holds less than 64 KiB and is as accurate as a batch estimate.

    `cdf` and `quantile` describe the events themselves, up to the latest, to within 0.005 in rank.
    `pdf` and `sample` come from a snapshot of the counts. A new one is taken when a tenth of the
    weight is newer than the last, and sooner if the distribution has moved.

    Parameters
    ----------
    bins
        The number of cells behind `pdf`.
    bounds
        `[low, high]`, where either may be None. No mass lies beyond them, and a value that does
        is learnt at the bound.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdens import BinnedParzenDensity
    >>> latency = BinnedParzenDensity(bounds=[0, None])
    >>> latency.learn_many(np.random.default_rng(0).exponential(20, size=100_000))
    >>> round(latency.quantile(0.5)), round(latency.cdf(100), 2), latency.pdf(-1)
    (14, 0.99, 0.0)
    """

    bins: int = 1024
    bounds: Sequence[float | None] | None = None
    _summary: Binned = dataclasses.field(init=False)

    def _make_features(self) -> Features:
        return Features(limit=2**62, **self._time_options())  # the summary refuses a second one

    def _make_summary(self) -> Binned:
        low, high = -math.inf, math.inf
        if self.bounds is not None:
            low, high = arguments.interval("bounds", self.bounds, open_ends=True)
        cells = Centroids(bins=arguments.count("bins", self.bins, low=8, high=16_384))
        clock, sketch = self._make_clock(), QuantileSketch()
        return Binned(clock=clock, skips_empty=True, cells=cells, sketch=sketch, low=low, high=high)

    def _ask_events(self, given: Floats, is_inverse: bool) -> Floats:
        return self._ask_sketch(self._summary.sketch, given, is_inverse)

    def _cdf(self, values: Floats) -> Floats:
        return self._summary.mixture().cdf(values)

    def _quantile(self, levels: Floats) -> Floats:
        return self._summary.mixture().quantile(levels)

    def _sample(self, n: int, rng: np.random.Generator) -> Table:
        _, centres, shares, widths, (low, high) = self._summary.mixture()
        picks = rng.choice(len(shares), n, p=shares)
        values = rng.normal(centres[picks], widths[picks])
        mirrored = np.select(
            [values < low, values > high], [2 * low - values, 2 * high - values], values
        )
        return np.clip(mirrored, low, high)[:, None]
