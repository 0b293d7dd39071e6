"""The distribution function and the quantiles of a mixture of windows along one feature."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.smoothing.kernels import Kernel

_BLOCK_VALUES = 1 << 18


class KernelMixture(NamedTuple):
    """Weighted windows, mirrored at the bounds so that no mass lies beyond them."""

    kernel: Kernel
    centres: Floats
    weights: Floats
    widths: Floats
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def cdf(self, values: Floats) -> Floats:
        low, high = self.bounds
        flat = np.clip(values, low, high).ravel()
        blocks = np.array_split(flat, 1 + len(flat) * len(self.centres) // _BLOCK_VALUES)
        mass = np.concatenate([self._mass_up_to(block) for block in blocks])
        return np.clip(mass / self._mass_up_to(np.array([high])), 0, 1).reshape(values.shape)

    def quantile(self, levels: Floats) -> Floats:
        from scipy.optimize.elementwise import find_root  # slow to import

        low, high = self._extent(min(self.kernel.reach, 800.0))
        result = find_root(lambda v, q: self.cdf(v) - q, (low, high), args=(levels,)).x
        low, high = self._extent(self.kernel.reach)
        return np.select([levels == 0, levels == 1], [low, high], result)

    def _extent(self, reach: float) -> tuple[float, float]:
        centres, widths = self.centres[self.weights > 0], self.widths[self.weights > 0]
        low, high = (centres - reach * widths).min(), (centres + reach * widths).max()
        return max(np.nextafter(low, -np.inf), self.bounds[0]), min(
            np.nextafter(high, np.inf), self.bounds[1]
        )

    def _mass_up_to(self, values: Floats) -> Floats:
        low = self.bounds[0]
        mass = self._mass_between(np.array([low]), values)
        for bound in filter(math.isfinite, self.bounds):
            mass += self._mass_between(2 * bound - values, np.array([2 * bound - low]))
        return mass

    def _mass_between(self, starts: Floats, stops: Floats) -> Floats:
        with np.errstate(over="ignore"):
            below, above = (
                self.kernel.cdf((ends[:, None] - self.centres) / self.widths)
                for ends in (starts, stops)
            )
        return ((above - below) * self.weights).sum(axis=1)
