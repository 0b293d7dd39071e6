"""A user's own kernel, as a table: that way it runs compiled and is saved as data."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from streamdens.compiled.fields import Floats
from streamdens.smoothing.kernels import Kernel, Shape

KNOTS = 4097
_NEAREST, _FARTHEST = 1e-6, 1e3
_NEGLIGIBLE = 1e-30  # of the peak


class TabulatedKernel:
    """φ at the distances reach · (i / 4096)², which crowd where it matters, and 0 beyond."""

    def __init__(self, reach: float, heights: Floats) -> None:
        is_table = heights.shape == (KNOTS,) and heights.dtype == np.float64
        if not (is_table and _NEAREST <= reach <= _FARTHEST and _is_shape(heights)):
            raise ValueError("kernel must be finite, non-negative and somewhere positive")
        self.reach, self.heights = reach, heights / heights.max()

    @classmethod
    def of(cls, function: Callable[[float], float]) -> TabulatedKernel:
        if isinstance(function, cls):
            return function
        reach = _find_reach(function)
        return cls(reach, _evaluate(function, reach * np.linspace(0, 1, KNOTS) ** 2))

    def __call__(self, r: float) -> float:
        return float(self._at(np.sqrt(np.asarray(r) / self.reach)))

    def __eq__(self, other: object) -> bool:
        is_table = isinstance(other, TabulatedKernel)
        return is_table and self.reach == other.reach and (self.heights == other.heights).all()  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        return f"<tabulated kernel reaching {self.reach:.4g}>"

    def kernel(self) -> Kernel:
        log_moment = functools.cache(self._log_moment)
        return Kernel(Shape.TABULATED, self.reach, log_moment, self._tail, self._radii)

    def _at(self, root: Floats) -> Floats:
        return np.interp(root, np.linspace(0, 1, KNOTS), self.heights, right=0.0)

    def _shells(self, dimensions: int) -> tuple[Floats, Floats, float]:
        """Return the radii of thin shells, the integral within each, and the log of its unit."""
        roots = np.linspace(0, 1, 2 * KNOTS - 1)
        with np.errstate(divide="ignore"):
            inner_share = (roots[:-1] / roots[1:]) ** (2 * dimensions)
            volumes = 2 * dimensions * np.log(roots[1:]) + np.log1p(-inner_share)
            masses = volumes + np.log(self._at((roots[:-1] + roots[1:]) / 2))
        within = np.concatenate([[0.0], np.cumsum(np.exp(masses - masses.max()))])
        unit = masses.max() + dimensions * math.log(self.reach) - math.log(dimensions)
        return self.reach * roots**2, within, unit

    def _log_moment(self, dimensions: int) -> float:
        _, within, unit = self._shells(dimensions)
        return unit + math.log(within[-1])

    def _tail(self, r: Floats) -> Floats:
        radii, within, _ = self._shells(1)
        return (1 - np.interp(r, radii, within / within[-1])) / 2

    def _radii(self, rng: Generator, n: int, dimensions: int) -> Floats:
        radii, within, _ = self._shells(dimensions)
        return np.interp(rng.random(n) * within[-1], within, radii)


def _is_shape(heights: Floats) -> bool:
    return bool(np.isfinite(heights).all() and heights.min() >= 0 and heights.max() > 0)


def _evaluate(function: Callable[[float], float], radii: Floats) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        return np.array([float(function(r)) for r in radii.tolist()])


def _find_reach(function: Callable[[float], float]) -> float:
    """Return the distance at which the function ends or becomes negligible."""
    radii = np.geomspace(_NEAREST, 1.0, 200)
    heights = _evaluate(function, radii)
    # Go no farther out than needed: cosh(r) or exp(r) in a user's formula would overflow.
    while radii[-1] < _FARTHEST and heights[-8:].max() >= _NEGLIGIBLE * heights.max():
        more = np.minimum(radii[-1] * np.geomspace(1.05, 1.5, 8), _FARTHEST)
        radii, heights = np.append(radii, more), np.append(heights, _evaluate(function, more))
    if not _is_shape(heights):
        raise ValueError("kernel must be finite, non-negative and somewhere positive")
    floor = _NEGLIGIBLE * heights.max()
    last = np.flatnonzero(heights > floor)[-1]
    inside, outside = float(radii[last]), float(radii[min(last + 1, len(radii) - 1)])
    for _ in range(60):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if function(middle) > floor else (inside, middle)
    return inside
