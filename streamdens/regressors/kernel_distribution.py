"""The regressor's distribution: a copy of its kernels, their calibration and the atoms."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.regressors.distribution import TargetDistribution
from streamdens.regressors.quantiles import Placement, write_levels, write_quantiles
from streamdens.regressors.span import FARTHEST
from streamdens.regressors.support import widest


@dataclasses.dataclass(frozen=True, slots=True, eq=False, repr=False)
class KernelDistribution(TargetDistribution):
    _kernels: Table  # in widths from the mean
    _shifts: Floats  # of the calibration
    _atoms: Table
    _placement: Placement

    def __bool__(self) -> bool:
        return self._kernels.size > 0

    def _evaluate(self, values: Floats) -> Table:
        out = np.empty((3, len(values)))
        write_levels(self._kernels, self._shifts, self._atoms, self._placement, values, out)
        return out

    def _quantiles(self, levels: Floats) -> Floats:
        values = self._invert(levels, is_interval=False)
        for level, bound in enumerate(self._placement[2:4]):
            values[levels == level] = bound * math.inf if abs(bound) == FARTHEST else bound
        return values

    def _widest(self) -> tuple[float, float]:
        return widest(self._placement[2])

    def _ends(self, levels: Floats) -> Floats:
        return self._invert(levels, is_interval=True)

    def _invert(self, levels: Floats, is_interval: bool) -> Floats:
        kernels, out = self._kernels, np.empty(len(levels))
        mixture = kernels, kernels.shape[1], self._shifts, self._atoms, self._placement
        write_quantiles(*mixture, levels, is_interval, out)
        return out
