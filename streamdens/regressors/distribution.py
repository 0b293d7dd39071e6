"""The answer of a regressor or a forecaster: the distribution of one target."""

from __future__ import annotations

import abc
import dataclasses
import math
from typing import Any

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.events import arguments
from streamdens.events.rows import as_numbers

_LARGEST_LOG = 709.0  # e^709 is about the largest float


@dataclasses.dataclass(frozen=True, slots=True, eq=False, repr=False)
class TargetDistribution(abc.ABC):
    """The distribution of one event's target. It stays as it is, whatever the model learns next.

    Each method takes a number and gives a float, or takes many and gives an array. It is false
    if the model has learnt nothing.

    Attributes
    ----------
    mean
        What `predict_one` gives.
    """

    mean: float
    _n_errors: float  # how many of its own errors the model has seen

    def pmf(self, y: Any) -> Any:
        """Return the probability of exactly `y`. Only a value that recurs has any."""
        return _like(y, self._at(y)[2])

    def pdf(self, y: Any) -> Any:
        """Return the density at `y`, or its probability if it has one of its own."""
        return _like(y, np.exp(np.minimum(self._logs(y), _LARGEST_LOG)))

    def logpdf(self, y: Any) -> Any:
        """Return the natural logarithm of `pdf`."""
        return _like(y, self._logs(y))

    def cdf(self, y: Any) -> Any:
        """Return the probability of a target that is at most `y`."""
        return _like(y, self._at(y)[0])

    def quantile(self, q: Any) -> Any:
        """Return the least target whose `cdf` is `q` or more."""
        levels = _flat("q", q)
        if not (is_level := (levels >= 0) & (levels <= 1)).all():
            arguments.refuse("q", float(levels[is_level.argmin()]), "from 0 to 1")
        return _like(q, self._known()._quantiles(levels))

    def sample(self, n: int = 1, seed: int | None = None) -> Floats:
        """Draw an array of `n` targets."""
        count = arguments.count("n", n, low=0, high=2**62)
        return self._known()._quantiles(np.random.default_rng(seed).random(count))

    def interval(self, coverage: float = 0.9) -> tuple[float, float]:
        """Return `(low, high)`, with as much chance of a target below as above. Both ends count.

        It is infinitely wide until the model has seen enough of its own errors for one to be
        expected on each side: 19 of them for 90%.
        """
        levels = interval_levels(coverage)
        if not (self and is_enough(self._n_errors, levels)):
            return self._widest()
        low, high = self._ends(levels).tolist()
        return low, high

    @abc.abstractmethod
    def _evaluate(self, values: Floats) -> Table:
        """Return three lines for finite values: the cdf, the ln of the density and the mass."""

    @abc.abstractmethod
    def _quantiles(self, levels: Floats) -> Floats: ...

    def _widest(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def _ends(self, levels: Floats) -> Floats:
        return self._quantiles(levels)

    def _at(self, y: Any) -> Floats:
        values = _flat("y", y)
        result, is_finite = np.zeros((3, len(values))), np.isfinite(values)
        result[1] = -math.inf
        if self:
            result[0] = values > 0
            result[:, is_finite] = self._evaluate(values[is_finite])
            result[:, np.isnan(values)] = math.nan
        return result

    def _logs(self, y: Any) -> Floats:
        _, logs, masses = self._at(y)
        return np.log(masses, out=logs, where=masses > 0)

    def _known(self) -> TargetDistribution:
        if not self:
            raise ValueError("the model has learnt nothing yet")
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(map(np.array_equal, dataclasses.astuple(self), dataclasses.astuple(other)))

    def __hash__(self) -> int:
        return hash(self.mean)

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
