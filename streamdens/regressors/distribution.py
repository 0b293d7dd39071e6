"""The answer of a regressor: p(y | x) for one event."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled
from streamdens.events import arguments
from streamdens.events.rows import as_numbers
from streamdens.regressors.calibration import from_mixture, to_mixture
from streamdens.regressors.kernels import evaluate, invert
from streamdens.regressors.span import FARTHEST

_LARGEST_LOG = 709.0  # e^709 is about the largest float


@dataclasses.dataclass(frozen=True, slots=True, eq=False, repr=False)
class TargetDistribution:
    """The distribution of one event's target. It stays as it is, whatever the model learns next.

    Each method takes a number and gives a float, or takes many and gives an array. It is false
    if the model has learnt nothing.

    Attributes
    ----------
    mean
        What `predict_one` gives.
    """

    mean: float
    _width: float
    _kernels: Table  # in widths from the mean
    _shifts: Floats  # of the calibration
    _floor: float
    _ceiling: float
    _n_errors: float  # how many of its own errors the model has seen

    def pdf(self, y: Any) -> Any:
        """Return the density at `y`."""
        return _like(y, np.exp(np.minimum(self._evaluate(y)[1], _LARGEST_LOG)))

    def logpdf(self, y: Any) -> Any:
        """Return the natural logarithm of `pdf`."""
        return _like(y, self._evaluate(y)[1])

    def cdf(self, y: Any) -> Any:
        """Return the probability of a target that is at most `y`."""
        return _like(y, self._evaluate(y)[0])

    def quantile(self, q: Any) -> Any:
        """Return the inverse of `cdf`, but stop at an end that many targets touch, such as 0."""
        levels = _flat("q", q)
        if not (is_level := (levels >= 0) & (levels <= 1)).all():
            arguments.refuse("q", float(levels[is_level.argmin()]), "from 0 to 1")
        values = self._quantiles(levels)
        is_open = ((levels == 0) & (self._floor == -FARTHEST)) | (
            (levels == 1) & (self._ceiling == FARTHEST)
        )
        return _like(q, np.where(is_open, np.copysign(math.inf, levels - 0.5), values))

    def sample(self, n: int = 1, seed: int | None = None) -> Floats:
        """Draw an array of `n` targets."""
        count = arguments.count("n", n, low=0, high=2**62)
        return self._quantiles(np.random.default_rng(seed).random(count))

    def interval(self, coverage: float = 0.9) -> tuple[float, float]:
        """Return `(low, high)`, with as much chance of a target below as above.

        It is infinite until the model has seen enough of its own errors for one to be expected on
        each side: 19 of them for 90%.
        """
        levels = interval_levels(coverage)
        if not (self and is_enough(self._n_errors, levels)):
            return -math.inf, math.inf
        low, high = self._quantiles(levels).tolist()
        return low, high

    def _evaluate(self, y: Any) -> tuple[Floats, Floats]:
        values = _flat("y", y)
        below, logs = np.zeros(len(values)), np.full(len(values), -math.inf)
        if self:
            _write_levels(self._kernels, self._shifts, self.mean, self._width, values, below, logs)
        return below, logs

    def _quantiles(self, levels: Floats) -> Floats:
        if not self:
            raise ValueError("the model has learnt nothing yet")
        values, count = np.empty(len(levels)), self._kernels.shape[1]
        place = self.mean, self._width, self._floor, self._ceiling
        write_quantiles(self._kernels, count, self._shifts, place, levels, values)
        return values

    def __bool__(self) -> bool:
        return self._kernels.size > 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TargetDistribution):
            return NotImplemented
        return all(map(np.array_equal, dataclasses.astuple(self), dataclasses.astuple(other)))

    def __hash__(self) -> int:
        return hash((self.mean, self._width))

    def __repr__(self) -> str:
        low, high = self.interval()
        return f"TargetDistribution(mean={self.mean:.6g}, 90% from {low:.6g} to {high:.6g})"


def interval_levels(coverage: Any) -> Floats:
    if not (type(coverage) is float or arguments.is_real(coverage)) or not 0 < coverage < 1:
        arguments.refuse("coverage", coverage, "between 0 and 1, such as 0.9")
    return np.array([(1 - float(coverage)) / 2, (1 + float(coverage)) / 2])


def is_enough(n_errors: float, levels: Floats) -> bool:
    return (n_errors + 1) * levels[0] > 1 - 1e-9


def _flat(name: str, given: Any) -> Floats:
    return np.array(as_numbers(name, np.ravel(given)))


def _like(given: Any, values: Floats) -> Any:
    return values.reshape(np.shape(given)) if np.ndim(given) else float(values[0])


@compiled
def write_quantiles(
    kernels: Table,
    count: int,
    shifts: Floats,
    place: tuple[float, float, float, float],
    levels: Floats,
    out: Floats,
) -> None:
    mean, width, floor, ceiling = place
    for i in range(len(levels)):
        standard = invert(kernels, count, to_mixture(shifts, levels[i]))
        out[i] = clip(mean + width * standard, floor, ceiling)


@compiled
def _write_levels(
    kernels: Table,
    shifts: Floats,
    mean: float,
    width: float,
    values: Floats,
    below: Floats,
    logs: Floats,
) -> None:
    for i, value in enumerate(values):
        if math.isfinite(value):
            mass, density, _ = evaluate(kernels, 0, kernels.shape[1], (value - mean) / width)
            below[i], slope = from_mixture(shifts, mass)
            logs[i] = math.log(density * slope) - math.log(width)
        elif math.isnan(value):
            below[i] = logs[i] = value
        else:
            below[i] = value > 0
