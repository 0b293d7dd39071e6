"""The Parzen window density."""

from __future__ import annotations

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import ParzenMethod
from streamdens.compiled.fields import Floats, Table
from streamdens.densities.distribution import Distribution
from streamdens.smoothing.mixture import KernelMixture
from streamdens.smoothing.parzen import Parzen
from streamdens.summaries.knots import Knots
from streamdens.summaries.sketch import QuantileSketch


@with_arguments
class ParzenDensity(ParzenMethod, Distribution):
    """A smooth density: the mean of a window around each stored point.

    Use it for a few features at a time. For one feature, `BinnedParzenDensity` is more accurate,
    because it counts every event rather than a sample.

    With a tuned bandwidth, `cdf` and `quantile` describe the events themselves, to within 0.005 in
    rank, and a value that stands alone gets a narrow window. With any other, they are the curve's.

    Parameters
    ----------
    kernel
        `"gaussian"`, `"box"`, `"ball"`, `"triangular"`, `"exponential"`, `"epanechnikov"`, or a
        non-negative function of the distance, which is normalised for you.
    bandwidth
        `"auto"` tunes it on the stream. Otherwise `"scott"`, `"sqrt"` for 1 / √n, a number in the
        data's units, or a dict of numbers by feature, which tunes those that it leaves out.
    bandwidth_factor
        Multiplies the bandwidth.

    Examples
    --------
    >>> from streamdens import ParzenDensity
    >>> density = ParzenDensity(bandwidth=1)
    >>> for value in [1, 1.1, 1.23, 2, 5.8]:
    ...     density.learn_one(value)
    >>> round(density.pdf(3.2), 7)
    0.0689062
    """

    def _make_summary(self) -> Parzen:
        summary = super()._make_summary()
        is_sample, tunes = self.keep == "sample", summary.bandwidth.tunes
        self._sketch = QuantileSketch(lambda layout: is_sample and tunes(layout.names[0]))
        summary.sketch = self._sketch
        return summary

    def _ask_events(self, given: Floats, is_inverse: bool) -> Floats | None:
        if not self._summary.bandwidth.tunes(self._features.names[0]):
            return None
        if self.keep == "sample":
            return self._ask_sketch(self._sketch, given, is_inverse)
        store = self._summary.store  # a window still has every event that counts
        knots = Knots.of(store.points[0, : store.size], store.weights[: store.size])
        if not len(knots.values):
            raise ValueError("the model remembers no event that had a value")
        return knots.look_up(given, is_inverse)

    def _cdf(self, values: Floats) -> Floats:
        return self._mixture().cdf(values)

    def _quantile(self, levels: Floats) -> Floats:
        return self._mixture().quantile(levels)

    def _mixture(self) -> KernelMixture:
        centres, weights, widths = self._summary.mixture()
        return KernelMixture(self._summary.window.kernel, centres[0], weights, widths[0])

    def _sample(self, n: int, rng: np.random.Generator) -> Table:
        centres, weights, widths = self._summary.mixture()
        picks = rng.choice(len(weights), n, p=weights / weights.sum())
        offsets = self._summary.window.kernel.draw(rng, n, len(widths))
        return centres.T[picks] + widths.T[picks] * offsets
