"""The shape of p(y | x): three Parzen windows, mixed as far as each has earned it."""

from __future__ import annotations

import enum
import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.adaptive.search import NEIGHBORS
from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, dot, exp, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.examples import WORST, Examples
from streamdens.regressors.kernels import CENTRE, SHARPNESS, WEIGHT, evaluate


class Component(enum.IntEnum):
    RECENT_ERRORS = 0  # steady in the tails
    NEAR_ERRORS = 1  # the skew at this place
    NEAR_TARGETS = 2  # modes, and values that repeat


_GROUPS = 32
_COMPONENTS = len(Component)
_LEAST_SHARE = 0.01
_SHARE_RATE, _BANDWIDTH_RATE = 0.003, 0.08
_NARROWEST, _WIDEST = -4.2, 0.5  # ln of a bandwidth


class Mixture(State):
    """Kernels in widths from the mean. Likelihood tunes each component's share and bandwidth."""

    constants: ClassVar = {"mixture.components": [each.name for each in Component]}

    # The means of equal groups of the recent standard errors, in order.
    errors: Floats = saved("mixture.errors", "groups", low=-1e4, high=1e4)
    shares: Floats = saved("mixture.shares", "components", fill=1 / _COMPONENTS, low=1e-3, high=1)
    log_bandwidths: Floats = saved(
        "mixture.log_bandwidths", "components", fill=-1.0, low=-9, high=1
    )
    squares: Floats = saved("mixture.squares", "components", fill=1.0, low=0, high=1e5)

    kernels: Table = cached("properties", "kernels")
    count: int = cached()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        is_used = bool(layout.classes)
        kernels = _GROUPS * is_used + 2 * layout.up_to(NEIGHBORS)
        own = {"groups": _GROUPS * is_used, "components": _COMPONENTS * is_used}
        return own | {"properties": 3, "kernels": kernels}

    @inner
    def _stretch(self, component: int) -> tuple[int, int]:
        """Return where a component's kernels start and stop."""
        each = (self.count - _GROUPS) // 2
        return (_GROUPS + (component - 1) * each if component else 0), _GROUPS + component * each

    @inner
    def build(self, near: Neighborhood, memory: Examples, mean: float, width: float) -> None:
        """Place the kernels, so that each component has this mean. There must be a neighbour."""
        centres, weights, n = self.kernels[CENTRE], self.kernels[WEIGHT], near.count
        self.count = _GROUPS + 2 * n
        for i in range(_GROUPS):
            centres[i], weights[i] = self.errors[i], 1.0
        for i, slot in enumerate(near.slots()):
            error, target = _GROUPS + i, _GROUPS + n + i
            centres[error] = memory.standard_error(slot)
            centres[target] = clip((memory.usable_target(slot) - mean) / width, -1e7, 1e7)
            root = math.sqrt(near.weights[i] + 1e-30)  # a shape needs more points than a mean
            weights[error], weights[target] = math.sqrt(root), root
        for component in range(_COMPONENTS):
            start, stop = self._stretch(component)
            if component == Component.NEAR_TARGETS:
                _tilt(centres[start:stop], weights[start:stop])
            else:
                _centre(centres[start:stop], weights[start:stop])
            factor = self.shares[component] / total(weights[start:stop])
            sharpness = math.exp(-self.log_bandwidths[component])
            for i in range(start, stop):
                weights[i] *= factor
                self.kernels[SHARPNESS, i] = sharpness

    @inner
    def learn(self, error: float, n_errors: float, importance: float) -> float:
        """Learn from a standard error. Return the share of the mixture that lay below it."""
        below = 0.0
        density = evaluate(self.kernels, 0, self.count, error)[1] + 1e-300
        rate = min(importance * max(_SHARE_RATE, 1 / (n_errors + 15)), 0.5)
        for component in range(_COMPONENTS):
            start, stop = self._stretch(component)
            mass, own, slope = evaluate(self.kernels, start, stop, error)
            below += mass
            share = max(own / density, _LEAST_SHARE)
            self.shares[component] += rate * (share - self.shares[component])
            gradient = importance * slope / density
            change, self.squares[component] = step(gradient, self.squares[component], 0.01)
            log_bandwidth = self.log_bandwidths[component] + _BANDWIDTH_RATE * change
            self.log_bandwidths[component] = clip(log_bandwidth, _NARROWEST, _WIDEST)
        mass = total(self.shares)
        for component in range(_COMPONENTS):
            self.shares[component] = clip(self.shares[component] / mass, 1e-3, 1.0)
        return below

    def refresh(self, memory: Examples) -> None:
        fair = slice(min(memory.ring or memory.size, memory.size))
        widths = memory.widths[fair]
        errors = (memory.usable_targets()[fair] - memory.means[fair])[widths > 0]
        widths = widths[widths > 0]
        if len(errors):
            standard = np.sort(errors / np.maximum(widths, np.abs(errors) / WORST))
            self.errors[:] = standard.repeat(_GROUPS).reshape(_GROUPS, -1).mean(axis=1)


@compiled
def _centre(centres: Floats, weights: Floats) -> None:
    mean = dot(centres, weights) / total(weights)
    for i in range(len(centres)):
        centres[i] -= mean


@compiled
def _tilt(centres: Floats, weights: Floats) -> None:
    """Bring the mean towards 0 but move no kernel: Newton's steps on weight · e^(θ · centre)."""
    for _ in range(3):
        mass = total(weights)
        mean, square = dot(centres, weights) / mass, 0.0
        for i in range(len(centres)):
            square += weights[i] * (centres[i] - mean) ** 2
        slope = -mean / (square / mass + 1e-9)
        for i in range(len(centres)):
            weights[i] *= exp(clip(slope * (centres[i] - mean), -3.0, 3.0) - 3.0)
