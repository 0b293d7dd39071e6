"""What has been learnt: which features matter, how far to smooth, how much age counts."""

from __future__ import annotations

import enum
import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, exp
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.store import Store


class Parameter(enum.IntEnum):
    RECENCY = 0  # ln λ
    SHARPNESS = 1  # ln β
    BOOST = 2  # θ, the power of a point's surprise in its weight


_STARTS = (-2.0, 1.0, 0.2)
_LOWEST = (-12.0, -1.0, -2.0)
_HIGHEST = (0.0, 9.0, 1.0)
_RATES = (0.4, 0.4, 0.08)
_WEIGHT_RATE = 0.4
_LOWEST_WEIGHT = -8.0
LEAST_SQUARES = 1e-12  # a weight's gradient shrinks with it, and it must be able to come back


class Metric(State):
    """The parameters of d = Σ w_j · |x_j − s_j| / σ_j + λ · ln(1 + age), and of the window."""

    constants: ClassVar = {"metric.parameters": [each.name for each in Parameter]}

    log_weights: Floats = saved("metric.log_weights", "features", low=-50, high=50)
    weight_squares: Floats = saved("metric.weight_squares", "features", fill=0.01, low=0, high=1e5)
    parameters: Floats = saved("metric.parameters", "parameters", low=-12, high=9)
    parameter_squares: Floats = saved(
        "metric.parameter_squares", "parameters", fill=0.01, low=0, high=1e5
    )

    # For a column that the events are sorted by: ln(β · w), as tuned on the whole past. Among the
    # latest events it hardly varies, so they cannot show its worth.
    key_weights: Floats = saved("metric.key_weights", "features", low=-12, high=9)
    key_squares: Floats = saved("metric.key_squares", "features", fill=0.01, low=0, high=1e5)

    log_sharpening: float = cached()  # added to ln β for a query that is not the next event
    weight_gradients: Floats = cached("features")
    parameter_gradients: Floats = cached("parameters")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"parameters": len(Parameter) if layout.classes else 0}

    def resize(self, layout: Layout) -> None:
        is_first = layout.classes and not self.layout.classes
        super().resize(layout)
        if is_first:
            self.parameters[:] = _STARTS

    def backfill(self, columns: range) -> None:
        self.log_weights[columns] = -math.log(max(columns.stop, 1))

    @inner
    def recency(self) -> float:
        return exp(self.parameters[Parameter.RECENCY])

    @inner
    def sharpness(self) -> float:
        return exp(self.parameters[Parameter.SHARPNESS] + self.log_sharpening)

    @inner
    def weight(self, j: int, as_key: bool) -> float:
        if as_key:
            return exp(self.key_weights[j] - self.parameters[Parameter.SHARPNESS])
        return exp(self.log_weights[j])

    @inner
    def climb_key(self, j: int) -> None:
        """Take one step up a key's gradient, and use that up."""
        gradient, self.weight_gradients[j] = self.weight_gradients[j], 0.0
        change, self.key_squares[j] = step(gradient, self.key_squares[j], LEAST_SQUARES)
        self.key_weights[j] = clip(self.key_weights[j] + _WEIGHT_RATE * change, -12.0, 9.0)

    @inner
    def climb(self, store: Store, importance: float) -> None:
        """Take one step up the gradients."""
        for j in range(len(self.log_weights)):
            change, self.weight_squares[j] = step(
                importance * self.weight_gradients[j], self.weight_squares[j], LEAST_SQUARES
            )
            self.log_weights[j] += _WEIGHT_RATE * change
        for d in range(len(self.parameters)):
            change, self.parameter_squares[d] = step(
                importance * self.parameter_gradients[d], self.parameter_squares[d], LEAST_SQUARES
            )
            self.parameters[d] += _RATES[d] * change
        self._normalise(store)

    @inner
    def _normalise(self, store: Store) -> None:
        """Make the weights sum to 1, moving the factor into λ and β, and keep all within bounds.

        A constant feature stands aside, so that it has no say yet when it wakes up.
        """
        log_weights, mass = self.log_weights, 0.0
        for j in range(len(log_weights)):
            mass += exp(log_weights[j]) * is_active(store, j)
        excess = math.log(mass) if mass else 0.0
        for j in range(len(log_weights)):
            if is_active(store, j):
                log_weights[j] = max(log_weights[j] - excess, _LOWEST_WEIGHT)
            else:
                log_weights[j] = -math.log(len(log_weights))
        self.parameters[Parameter.RECENCY] -= excess
        self.parameters[Parameter.SHARPNESS] += excess
        for d in range(len(self.parameters)):
            self.parameters[d] = clip(self.parameters[d], _LOWEST[d], _HIGHEST[d])

    def blend(self, other: Metric, share: float) -> None:
        """Move `share` of the way towards another metric."""
        for name, field in self.fields.items():
            if field.role == "saved":
                mine = getattr(self, name)
                mine += share * (getattr(other, name) - mine)

    def weights(self, store: Store) -> Floats:
        weights = np.exp(self.log_weights) * ((store.scale.spread > 0) | (store.nominal > 0))
        return weights / weights.sum() if weights.any() else np.ones_like(weights) / len(weights)


@compiled
def is_active(store: Store, j: int) -> bool:
    return store.scale.spread[j] > 0 or store.nominal[j] > 0
