"""Densities whose truth is known, and the error of an estimate of one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats


def _normals(weights: Any, means: Any, deviations: Any) -> Any:
    parts = [stats.Normal(mu=m, sigma=s) for m, s in zip(means, deviations, strict=True)]
    return stats.Mixture(parts, weights=np.divide(weights, np.sum(weights)))


_SIX, _EIGHT = np.arange(6), np.arange(8)

# Numbers 1, 3, 6, 10 and 14 of Marron and Wand (1992).
MARRON_WAND = {
    "normal": stats.Normal(),
    "skewed": _normals([1] * 8, 3 * ((2 / 3) ** _EIGHT - 1), (2 / 3) ** _EIGHT),
    "bimodal": _normals([1, 1], [-1, 1], [2 / 3] * 2),
    "claw": _normals([5, 1, 1, 1, 1, 1], [0, -1, -0.5, 0, 0.5, 1], [1] + [0.1] * 5),
    "comb": _normals(0.5**_SIX, (65 - 96 * 0.5**_SIX) / 21, 32 / 63 * 0.5**_SIX),
}
OTHER_SHAPES = {
    "peaked": _normals([2, 1], [0, 0], [1, 0.1]),
    "far apart": _normals([1, 1], [0, 100], [0.1, 5]),
    "lognormal": stats.exp(stats.Normal()),
    "Cauchy": stats.make_distribution(stats.cauchy)(),
    "uniform": stats.Uniform(a=0, b=1),
}


def l1_error(pdf: Callable[[Any], Any], truth: Any) -> float:
    """Return ∫ |estimate − truth| over the whole line.

    For two densities that is twice the part of the truth that the estimate leaves uncovered, which
    can be averaged over the truth's own quantiles.
    """
    points = truth.icdf((np.arange(4000) + 0.5) / 4000)
    return float(2 * np.maximum(1 - pdf(points) / truth.pdf(points), 0).mean())
