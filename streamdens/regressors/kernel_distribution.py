"""The regressor's distribution: calibrated kernels."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled
from streamdens.regressors.calibration import from_mixture, to_mixture
from streamdens.regressors.distribution import TargetDistribution
from streamdens.regressors.kernels import evaluate, invert
from streamdens.regressors.span import FARTHEST


@dataclasses.dataclass(frozen=True, slots=True, eq=False, repr=False)
class KernelDistribution(TargetDistribution):
    _width: float
    _kernels: Table  # in widths from the mean
    _shifts: Floats  # of the calibration
    _floor: float
    _ceiling: float

    def __bool__(self) -> bool:
        return self._kernels.size > 0

    def _evaluate(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        below, logs, masses = np.zeros((3, len(values)))
        _write_levels(self._kernels, self._shifts, self.mean, self._width, values, below, logs)
        return below, logs, masses

    def _quantiles(self, levels: Floats) -> Floats:
        values, count = np.empty(len(levels)), self._kernels.shape[1]
        place = self.mean, self._width, self._floor, self._ceiling
        write_quantiles(self._kernels, count, self._shifts, place, levels, values)
        is_open = ((levels == 0) & (self._floor == -FARTHEST)) | (
            (levels == 1) & (self._ceiling == FARTHEST)
        )
        return np.where(is_open, np.copysign(math.inf, levels - 0.5), values)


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
