"""The shape of p(y | x): Parzen windows, mixed as far as each has earned it."""

from __future__ import annotations

import enum
import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.adaptive.selection import NEIGHBORS
from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, dot, exp, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.examples import WORST, Examples
from streamdens.regressors.kernels import CENTRE, SHARPNESS, WEIGHT, evaluate
from streamdens.regressors.support import MARGINAL_ROWS, RADIUS, SHARE, VALUE


class Component(enum.IntEnum):
    RECENT_ERRORS = 0  # steady in the tails
    NEAR_ERRORS = 1  # the skew at this place
    NEAR_TARGETS = 2  # modes, and the atoms at this place
    ALL_TARGETS = 3  # what is too rare for the neighbours to show. Only used if there are atoms


_GROUPS = 32
_COMPONENTS = len(Component)
_LEAST_SHARE = 0.01
_SHARE_RATE, _BANDWIDTH_RATE = 0.003, 0.08
_NARROWEST, _WIDEST = -4.2, 0.5  # ln of a bandwidth
_LATE_BANDWIDTH = 0.8
_FARTHEST = 1e7  # widths
_ATOM_SHARPNESS = 1e3  # at least, and no other kernel has so much


class Shape(State):
    """Kernels in widths from the mean. Likelihood tunes each component's share and bandwidth."""

    constants: ClassVar = {"mixture.components": [each.name for each in Component]}

    # The means of equal groups of the recent standard errors, in order.
    errors: Floats = saved("mixture.errors", "groups", low=-1e4, high=1e4)
    shares: Floats = saved("mixture.shares", "components", fill=1 / 3, low=1e-3, high=1)
    log_bandwidths: Floats = saved(
        "mixture.log_bandwidths", "components", fill=-1.0, low=-9, high=1
    )
    squares: Floats = saved("mixture.squares", "components", fill=1.0, low=0, high=1e5)

    kernels: Table = cached("properties", "kernels")
    count: int = cached()
    neighbors: int = cached()
    likelihoods: Floats = cached("components")
    slopes: Floats = cached("components")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        is_used = bool(layout.classes)
        kernels = _GROUPS * is_used + 2 * layout.up_to(NEIGHBORS) + layout.up_to(MARGINAL_ROWS)
        own = {"groups": _GROUPS * is_used, "components": _COMPONENTS * is_used}
        return own | {"properties": 3, "kernels": kernels}

    @inner
    def _components(self) -> int:
        return _COMPONENTS - (self.count == _GROUPS + 2 * self.neighbors)

    @inner
    def _range(self, component: int) -> tuple[int, int]:
        """Return where a component's kernels start and stop."""
        stop = _GROUPS + component * self.neighbors
        start = stop - self.neighbors if component else 0
        return start, self.count if component == Component.ALL_TARGETS else stop

    @inner
    def build(
        self, near: Neighborhood, memory: Examples, mean: float, width: float, stretch: float
    ) -> None:
        """Place the kernels around an unadjusted mean. There must be a neighbour.

        The width has been stretched. Stored targets spread out with it, but atoms cannot move, and
        count for less instead.
        """
        self.neighbors, self.count = near.count, _GROUPS + 2 * near.count + memory.support.n_rows
        centres, weights, mass = self.kernels[CENTRE], self.kernels[WEIGHT], 0.0
        for component in range(self._components()):
            start, stop = self._range(component)
            sharpness = math.exp(-self.log_bandwidths[component])
            for i in range(start, stop):
                self.kernels[SHARPNESS, i] = sharpness
        for i in range(_GROUPS):
            centres[i], weights[i] = self.errors[i], 1.0
        self._place_neighbors(near, memory, mean, width)
        self._place_marginal(memory, mean, width)
        for component in range(self._components()):
            (start, stop), share = self._range(component), self.shares[component]
            if component >= Component.NEAR_TARGETS:
                _tilt(centres[start:stop], weights[start:stop])
                share *= self._spread_out(start, stop, stretch) if stretch != 1 else 1.0
            else:
                _centre(centres[start:stop], weights[start:stop])
            _scale(weights[start:stop], share / total(weights[start:stop]))
            mass += share
        _scale(weights[: self.count], 1 / mass)

    @inner
    def _spread_out(self, start: int, stop: int, stretch: float) -> float:
        """Stretch the kernels that are no atoms, and return the share of the weight left."""
        kernels, mass = self.kernels, total(self.kernels[WEIGHT, start:stop])
        for i in range(start, stop):
            if kernels[SHARPNESS, i] < _ATOM_SHARPNESS:
                kernels[CENTRE, i] *= stretch
            else:
                kernels[WEIGHT, i] /= max(stretch, 1.0)
        return total(kernels[WEIGHT, start:stop]) / mass

    @inner
    def _place_neighbors(
        self, near: Neighborhood, memory: Examples, mean: float, width: float
    ) -> None:
        centres, weights = self.kernels[CENTRE], self.kernels[WEIGHT]
        for i, slot in enumerate(near.slots()):
            error, target = _GROUPS + i, _GROUPS + near.count + i
            value = memory.present_target(slot)
            centres[error] = memory.standard_error(slot)
            centres[target] = clip((value - mean) / width, -_FARTHEST, _FARTHEST)
            root = math.sqrt(near.weights[i] + 1e-30)  # a shape needs more points than a mean
            weights[error], weights[target] = math.sqrt(root), root
            radius = memory.support.radius_of(value)
            if radius >= 0:
                self.kernels[SHARPNESS, target] = _atom_sharpness(radius / width)

    @inner
    def _place_marginal(self, memory: Examples, mean: float, width: float) -> None:
        support, kernels = memory.support, self.kernels
        for k in range(support.n_rows):
            i, row = self.count - support.n_rows + k, support.marginal[k]
            kernels[CENTRE, i] = clip((row[VALUE] - mean) / width, -_FARTHEST, _FARTHEST)
            kernels[WEIGHT, i] = row[SHARE] + 1e-30
            if k < support.n_atoms:
                kernels[SHARPNESS, i] = _atom_sharpness(row[RADIUS] / width)
            else:
                kernels[SHARPNESS, i] /= clip(row[RADIUS] / width, 0.1, _FARTHEST)

    @inner
    def learn(
        self, low: float, high: float, n_errors: float, importance: float
    ) -> tuple[float, float]:
        """Learn a target's cell, or its standard error twice. Return the mass below each."""
        below = above = 0.0
        count, shares, likelihoods = self._components(), self.shares, self.likelihoods
        for c in range(count):
            start, stop = self._range(c)
            mass, likelihoods[c], self.slopes[c] = evaluate(self.kernels, start, stop, low)
            below += mass
            if high > low:
                likelihoods[c] = max(evaluate(self.kernels, start, stop, high)[0] - mass, 0.0)
                above += likelihoods[c]
        likelihood = total(likelihoods[:count]) + 1e-300
        rate = min(importance * max(_SHARE_RATE, 1 / (n_errors + 15)), 0.5)
        for c in range(count):
            shares[c] += rate * (max(likelihoods[c] / likelihood, _LEAST_SHARE) - shares[c])
            gradient = importance * self.slopes[c] / likelihood if high <= low else 0.0
            change, self.squares[c] = step(gradient, self.squares[c], 0.01)
            log_bandwidth = self.log_bandwidths[c] + _BANDWIDTH_RATE * change
            self.log_bandwidths[c] = clip(log_bandwidth, _NARROWEST, _WIDEST)
        mass = total(shares[:count])
        for c in range(count):
            shares[c] = clip(shares[c] / mass, 1e-3, 1.0)
        return below, below + above

    @inner
    def widen(self, late_share: float) -> None:
        """Keep the kernels wide for late errors that run on: the latest are then all alike."""
        least = math.log(_LATE_BANDWIDTH * late_share)
        for c in range(_COMPONENTS):
            self.log_bandwidths[c] = max(self.log_bandwidths[c], least)

    def refresh(self, memory: Examples) -> None:
        fair = slice(min(memory.ring or memory.size, memory.size))
        widths = memory.widths[fair]
        errors = (memory.usable_targets()[fair] - memory.means[fair])[widths > 0]
        widths = widths[widths > 0]
        if len(errors):
            standard = np.sort(errors / np.maximum(widths, np.abs(errors) / WORST))
            _average_groups(standard, self.errors)


@compiled
def _average_groups(ordered: Floats, means: Floats) -> None:
    """Write the means of equal groups. A value at a border is shared between them."""
    n, groups = len(ordered), len(means)
    for k in range(groups):
        means[k] = 0.0
        for i in range(k * n // groups, min((k + 1) * n // groups + 1, n)):
            overlap = min((i + 1) * groups, (k + 1) * n) - max(i * groups, k * n)
            means[k] += ordered[i] * overlap / n


@compiled
def _atom_sharpness(radius: float) -> float:
    """Return a sharpness that keeps all but 1e-7 of a kernel within the radius."""
    return clip(100 / radius, _ATOM_SHARPNESS, 1e12)


@compiled
def _scale(values: Floats, factor: float) -> None:
    for i in range(len(values)):
        values[i] *= factor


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
