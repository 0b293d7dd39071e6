"""A distribution that is given by a table of its quantiles."""

from __future__ import annotations

import dataclasses
import math
from typing import Literal

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.regressors.distribution import TargetDistribution


@dataclasses.dataclass(frozen=True, slots=True, eq=False, repr=False)
class TabulatedDistribution(TargetDistribution):
    """Its cdf is straight between the quantiles, and has exponential tails beyond them.

    A value that the table repeats has the mass between its levels. What would lie beyond the floor
    or the ceiling lies on it. With an empty table it stands for a model that has learnt nothing.
    """

    _levels: Floats  # at least two, rising, and between 0 and 1
    _values: Floats  # never falling
    _floor: float = -math.inf
    _ceiling: float = math.inf

    def __bool__(self) -> bool:
        return len(self._levels) > 0

    def _tail_scales(self) -> tuple[float, float]:
        """Return the scale of the exponential through the two outermost quantiles at each end."""
        q, y = self._levels, self._values
        return (
            (y[1] - y[0]) / math.log(q[1] / q[0]),
            (y[-1] - y[-2]) / math.log((1 - q[-2]) / (1 - q[-1])),
        )

    def _quantiles(self, levels: Floats) -> Floats:
        q, (left, right) = self._levels, self._tail_scales()
        values = np.interp(levels, q, self._values)
        with np.errstate(divide="ignore"):
            if left:
                values += left * np.log(np.minimum(levels / q[0], 1))
            if right:
                values -= right * np.log(np.minimum((1 - levels) / (1 - q[-1]), 1))
        return values.clip(self._floor, self._ceiling)

    def _evaluate(self, values: Floats) -> Table:
        below, at_most = self._unbounded(values, "left")[0], self._unbounded(values, "right")
        below = np.where(values <= self._floor, 0, np.where(values > self._ceiling, 1, below))
        cdf = np.where(values < self._floor, 0, np.where(values >= self._ceiling, 1, at_most[0]))
        is_inside = (self._floor <= values) & (values <= self._ceiling)
        masses = np.where(cdf - below > 1e-12, cdf - below, 0)  # less is rounding
        return np.array([cdf, np.where(is_inside, at_most[1], -math.inf), masses])

    def _unbounded(self, values: Floats, side: Literal["left", "right"]) -> tuple[Floats, Floats]:
        """Return the cdf and the ln of the density just to one side of each value."""
        q, y, (left, right) = self._levels, self._values, self._tail_scales()
        place = np.searchsorted(y, values, side)
        k = place.clip(1, len(y) - 1)
        with np.errstate(all="ignore"):  # each piece is also worked out where it does not apply
            slope = (q[k] - q[k - 1]) / (y[k] - y[k - 1])
            low = np.log(q[0]) + (values - y[0]) / left if left else -math.inf
            high = np.log1p(-q[-1]) - (values - y[-1]) / right if right else -math.inf
            tails = [place == 0, place == len(y)]
            cdf = np.select(
                tails, [np.exp(low), -np.expm1(high)], q[k - 1] + slope * (values - y[k - 1])
            )
            tail_logs = [low - math.log(left or 1), high - math.log(right or 1)]
            return cdf, np.select(tails, tail_logs, np.log(slope))
