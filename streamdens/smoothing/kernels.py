"""The shapes of Parzen windows, as functions of the distance r = ‖u‖."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamdens.compiled.fields import Floats, Table


class Shape(enum.IntEnum):
    GAUSSIAN = 0
    BOX = 1
    BALL = 2
    TRIANGULAR = 3
    EXPONENTIAL = 4
    EPANECHNIKOV = 5
    TABULATED = 6


class Kernel(NamedTuple):
    """What is needed of a shape φ beside its values, which `Window` computes."""

    shape: Shape
    reach: float  # where it ends
    log_moment: Callable[[int], float]  # log ∫ φ(r) · r^(D − 1) dr
    tail: Callable[[Floats], Floats]  # P(u > r) in one dimension, for 0 <= r <= reach
    radii: Callable[[Generator, int, int], Floats]  # n random distances in D dimensions

    def log_volume(self, dimensions: int) -> float:
        """Return the log of the integral of φ over all space."""
        if self.shape == Shape.BOX or dimensions == 0:
            return 0.0
        sphere = math.log(2) + dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2)
        return sphere + self.log_moment(dimensions)

    def deviation(self, dimensions: int) -> float:
        """Return the standard deviation along one axis."""
        d = 1 if self.shape == Shape.BOX else max(dimensions, 1)
        return math.exp((self.log_moment(d + 2) - self.log_moment(d)) / 2) / math.sqrt(d)

    def cdf(self, u: Floats) -> Floats:
        beyond = self.tail(np.minimum(np.abs(u), self.reach))
        return np.where(u < 0, beyond, 1 - beyond)

    def draw(self, rng: Generator, n: int, dimensions: int) -> Table:
        if self.shape == Shape.BOX:
            return rng.uniform(-0.5, 0.5, (n, dimensions))
        directions = rng.normal(size=(n, dimensions))
        lengths = self.radii(rng, n, dimensions) / np.linalg.norm(directions, axis=1)
        return directions * lengths[:, None]


def _normal_tail(r: Floats) -> Floats:
    from scipy.special import ndtr  # slow to import, and only `cdf` needs it

    return ndtr(-r)


KERNELS = {
    "gaussian": Kernel(
        Shape.GAUSSIAN,
        math.inf,
        log_moment=lambda d: (d / 2 - 1) * math.log(2) + math.lgamma(d / 2),
        tail=_normal_tail,
        radii=lambda rng, n, d: np.sqrt(rng.chisquare(d, n)),
    ),
    "box": Kernel(
        Shape.BOX,
        0.5,
        log_moment=lambda d: -d * math.log(2) - math.log(d),
        tail=lambda r: 0.5 - r,
        radii=lambda rng, n, d: rng.random(n) ** (1 / d) / 2,
    ),
    "ball": Kernel(
        Shape.BALL,
        1.0,
        log_moment=lambda d: -math.log(d),
        tail=lambda r: (1 - r) / 2,
        radii=lambda rng, n, d: rng.random(n) ** (1 / d),
    ),
    "triangular": Kernel(
        Shape.TRIANGULAR,
        0.5,
        log_moment=lambda d: -d * math.log(2) - math.log(d * (d + 1)),
        tail=lambda r: (1 - 2 * r) ** 2 / 2,
        radii=lambda rng, n, d: rng.beta(d, 2, n) / 2,
    ),
    "exponential": Kernel(
        Shape.EXPONENTIAL,
        math.inf,
        log_moment=math.lgamma,
        tail=lambda r: np.exp(-r) / 2,
        radii=lambda rng, n, d: rng.gamma(d, size=n),
    ),
    "epanechnikov": Kernel(
        Shape.EPANECHNIKOV,
        1.0,
        log_moment=lambda d: math.log(2 / (d * (d + 2))),
        tail=lambda r: (1 - r) ** 2 * (2 + r) / 4,
        radii=lambda rng, n, d: np.sqrt(rng.beta(d / 2, 2, n)),
    ),
}
