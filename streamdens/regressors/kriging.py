"""Weights that allow for how the neighbours lie among each other, and so follow a slope."""

from __future__ import annotations

import math

from streamdens.adaptive.metric import LEAST_SQUARES
from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.adaptive.selection import NEIGHBORS
from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, dot, fill, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, saved
from streamdens.compiled.jit import fused, vectorised
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.cholesky import factorise, solve

_STEEPNESS_RATE, _NUGGET_RATE = 0.2, 0.3
_NEGLIGIBLE = 0.05  # of the heaviest feature's weight


class Kriging(State):
    """The best linear prediction, if two points covary by 1 / (1 + s · D²).

    D² is the squared Euclidean distance with the metric's weights, over its mean from the query.
    Each neighbour also has noise of its own, the nugget, which is ν for the strongest.
    """

    log_steepness: float = saved("kriging.log_steepness", fill=-1.5, low=-5, high=3)  # ln s
    log_nugget: float = saved("kriging.log_nugget", fill=-1.5, low=-14, high=4)  # ln ν
    steepness_squares: float = saved("kriging.steepness_squares", fill=0.1, low=0, high=1e5)
    nugget_squares: float = saved("kriging.nugget_squares", fill=0.1, low=0, high=1e5)

    weights: Floats = cached("neighbors")
    variance: float = cached()  # of the prediction's error, in multiples of ν
    covariances: Table = cached("points", "neighbors")  # the line after theirs is the query's
    nuggets: Floats = cached("neighbors")
    factor: Table = cached("neighbors", "neighbors")
    inverses: Floats = cached("neighbors")
    places: Floats = cached("points")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        neighbors = layout.up_to(NEIGHBORS)
        return {"neighbors": neighbors, "points": neighbors + 1}

    @inner
    def weigh(self, near: Neighborhood) -> None:
        n, covariances, nugget = near.count, self.covariances, math.exp(self.log_nugget)
        self._measure(near)
        steepness = math.exp(self.log_steepness) / (total(covariances[n, :n]) / n + 1e-30)
        for i in range(n + 1):
            line = covariances[i, :n]
            for k in range(len(line)):
                line[k] = 1 / (1 + steepness * line[k])
        weights = self.weights[:n]
        for i in range(len(weights)):
            weights[i] = covariances[n, i]
            self.nuggets[i] = nugget / math.sqrt(math.sqrt(near.weights[i] + 1e-30))
        factorise(covariances, self.nuggets[:n], self.factor, self.inverses)
        solve(self.factor, self.inverses, weights)
        self.variance = 1 + max(1 - dot(weights, covariances[n]), 0.0) / nugget

    @inner
    def _measure(self, near: Neighborhood) -> None:
        """Write the squared distances. A gap lies at its feature's mean."""
        n, search, memory = near.count, near.search, near.memory
        places, heaviest = self.places[: n + 1], 0.0
        for i in range(n + 1):
            fill(self.covariances[i], 0.0)
        for weight in search.weights:
            heaviest = max(heaviest, weight)
        for j, weight in enumerate(search.weights):
            if weight > _NEGLIGIBLE * heaviest:
                for i, slot in enumerate(near.slots()):
                    score = memory.scores[j, slot]
                    places[i] = 0.0 if math.isnan(score) else score
                places[n] = search.query[j]
                most = 1.0 if memory.nominal[j] else math.inf
                _add_squares(places, weight * weight, most, self.covariances)

    @inner
    def differentiate(self, offsets: Floats) -> tuple[float, float]:
        """Return the slopes of Σ weight · offset in ln s and ln ν. It spoils the offsets."""
        n = len(offsets)
        solve(self.factor, self.inverses, offsets)
        by_steepness, by_nugget = -_slope(self.covariances[n], offsets), 0.0
        for i in range(n):
            by_steepness += self.weights[i] * _slope(self.covariances[i], offsets)
            by_nugget -= self.weights[i] * self.nuggets[i] * offsets[i]
        return by_steepness, by_nugget

    @inner
    def tune(self, offsets: Floats, pull: float) -> None:
        """Step towards a higher Σ weight · offset, if the pull is positive."""
        by_steepness, by_nugget = self.differentiate(offsets)
        squares = self.steepness_squares
        change, self.steepness_squares = step(pull * by_steepness, squares, LEAST_SQUARES)
        self.log_steepness = clip(self.log_steepness + _STEEPNESS_RATE * change, -5.0, 3.0)
        change, self.nugget_squares = step(pull * by_nugget, self.nugget_squares, LEAST_SQUARES)
        self.log_nugget = clip(self.log_nugget + _NUGGET_RATE * change, -14.0, 4.0)


@fused
def _add_squares(places: Floats, factor: float, most: float, out: Table) -> None:
    """Add each pair's squared difference, up to `most`, which is that of any two categories."""
    others = places[:-1]
    for i in range(len(places)):
        place, line = places[i], out[i]
        for k in range(len(others)):
            square = (others[k] - place) * (others[k] - place)
            line[k] += factor * (square if square < most else most)


@vectorised
def _slope(covariances: Floats, values: Floats) -> float:
    """Return how fast Σ covariance · value falls with ln s."""
    result = 0.0
    for i in range(len(values)):
        result += covariances[i] * (1 - covariances[i]) * values[i]
    return result
