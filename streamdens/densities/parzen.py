"""The Parzen window density."""

from __future__ import annotations

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import ParzenMethod
from streamdens.compiled.fields import Floats, Table
from streamdens.densities.density import Distribution
from streamdens.smoothing.mixture import Mixture


@with_arguments
class ParzenDensity(ParzenMethod, Distribution):
    """A smooth density: the mean of a window around each stored point.

    Use it for a few features at a time. For one feature, `BinnedParzenDensity` is more accurate,
    because it counts every event rather than a sample.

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

    def _cdf(self, values: Floats) -> Floats:
        return self._mixture().cdf(values)

    def _quantile(self, levels: Floats) -> Floats:
        return self._mixture().quantile(levels)

    def _mixture(self) -> Mixture:
        centres, weights, widths = self._summary.mixture()
        return Mixture(
            self._summary.window.kernel, centres[0], weights, widths.repeat(len(weights))
        )

    def _sample(self, n: int, rng: np.random.Generator) -> Table:
        centres, weights, widths = self._summary.mixture()
        picks = rng.choice(len(weights), n, p=weights / weights.sum())
        return centres.T[picks] + widths * self._summary.window.kernel.draw(rng, n, len(widths))
