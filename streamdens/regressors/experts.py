"""What the features say of the target, in five opinions and their blend."""

from __future__ import annotations

import enum
import math
from typing import ClassVar

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.adaptive.selection import NEIGHBORS
from streamdens.compiled.arithmetic import clip, dot, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, part
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.blend import Blend
from streamdens.regressors.examples import Examples
from streamdens.regressors.kriging import Kriging

_BY_MEAN, _BY_RESIDUAL = 0.09, 0.24  # how much each weighted mean's error tunes the metric
_TAIL = 6.0  # typical errors


class Expert(enum.IntEnum):
    """Each opinion is held as its difference from the neighbours' weighted mean."""

    FIT = 0  # the additive model
    FIT_AND_MEAN = 1  # that, plus the weighted mean of what it leaves of the neighbours' targets
    KRIGED = 2
    FIT_AND_KRIGED = 3


class Experts(State):
    """Forms the opinions, and tells the neighbourhood and the kriging how to better them."""

    constants: ClassVar = {"experts.names": [each.name for each in Expert]}

    kriging: Kriging = part()
    blend: Blend = part("experts.")

    shares: Floats = cached("neighbors")
    # The weighted means of the neighbours' targets and residuals, and each one's offset from them.
    mean: float = cached()
    mean_residual: float = cached()
    targets: Floats = cached("neighbors")
    residuals: Floats = cached("neighbors")
    fit: float = cached()

    def __init__(self) -> None:
        blend = Blend(length=len(Expert), start=1 / (len(Expert) + 1), ridge=8.0)
        super().__init__(kriging=Kriging(), blend=blend)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"neighbors": layout.up_to(NEIGHBORS)}

    @inner
    def consult(self, near: Neighborhood, memory: Examples, copy: int, fit: float) -> float:
        """Return the blend of the opinions, given that of the additive model."""
        n, opinions = near.count, self.blend.inputs
        shares, targets, residuals = self.shares[:n], self.targets[:n], self.residuals[:n]
        mass = total(near.weights[:n])
        for i, slot in enumerate(near.slots()):
            shares[i], targets[i] = near.weights[i] / mass, memory.usable_target(slot)
            residuals[i] = targets[i] - memory.fitted[copy, slot]
        self.mean, self.mean_residual = _centre(targets, shares), _centre(residuals, shares)
        self.kriging.weigh(near)
        self.fit = fit
        opinions[Expert.FIT] = fit - self.mean
        opinions[Expert.FIT_AND_MEAN] = opinions[Expert.FIT] + self.mean_residual
        opinions[Expert.KRIGED] = dot(targets, self.kriging.weights)
        kriged = dot(residuals, self.kriging.weights)
        opinions[Expert.FIT_AND_KRIGED] = opinions[Expert.FIT_AND_MEAN] + kriged
        return memory.span.confine(self.mean + self.blend.combine())

    @inner
    def differentiate(self, near: Neighborhood, target: float, unit: float) -> None:
        """Write the gradient in each neighbour's ln weight, for the two weighted means."""
        by_mean = _BY_MEAN * _pull((target - self.mean) / unit)
        by_residual = _BY_RESIDUAL * _pull((target - self.fit - self.mean_residual) / unit)
        for i in range(near.count):
            slope = by_mean * (self.targets[i] / unit) + by_residual * (self.residuals[i] / unit)
            near.gradients[i] = self.shares[i] * clip(slope, -1e9, 1e9)

    @inner
    def tune_kriging(self, n: int, target: float, unit: float, importance: float) -> None:
        """Better the two kriged opinions, in the proportion in which the blend takes them."""
        blend, offsets = self.blend, self.targets[:n]
        plain = max(blend.share(Expert.KRIGED.value), 0.05)
        fitted = max(blend.share(Expert.FIT_AND_KRIGED.value), 0.05)
        part = fitted / (plain + fitted)
        for i in range(n):
            offsets[i] = (offsets[i] + part * (self.residuals[i] - offsets[i])) / unit
        centre = self.mean + part * (self.fit + self.mean_residual - self.mean)
        error = (target - centre) / unit - dot(offsets, self.kriging.weights)
        self.kriging.tune(offsets, importance * _pull(error))


@compiled
def _centre(values: Floats, shares: Floats) -> float:
    """Subtract the weighted mean, and return it. That of equal values is exact."""
    first, shift = values[0], 0.0
    for i in range(len(values)):
        shift += shares[i] * (values[i] - first)
    for i in range(len(values)):
        values[i] = values[i] - first - shift
    return first + shift


@compiled
def _pull(error: float) -> float:
    """Return the slope of a Student's log-likelihood: a small error itself, but never large."""
    return error / (1 + (error / _TAIL) ** 2) if math.isfinite(error) else 0.0
