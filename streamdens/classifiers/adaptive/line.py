"""A softmax regression on the features' standard scores, and the step that trains it."""

from __future__ import annotations

import math

from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, softmax
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, fixed, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

LARGEST_SCORE = 1e3
_RATE = 0.5
_FIRST_SQUARES = 0.1


class Line(State):
    """score(k) = bias(k) + Σ slope(j, k) · input(j), in one or more copies that learn apart."""

    copies: int = fixed()
    slopes: Floats = saved(
        "line.slopes", "copies", "features", "classes", low=-LARGEST_SCORE, high=LARGEST_SCORE
    )
    slope_squares: Floats = saved(
        "line.slope_squares", "copies", "features", "classes", low=0, high=1e5
    )
    biases: Table = saved(
        "line.biases", "copies", "classes", low=-LARGEST_SCORE, high=LARGEST_SCORE
    )
    bias_squares: Table = saved("line.bias_squares", "copies", "classes", low=0, high=1e5)
    scores: Floats = cached("classes")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"copies": self.copies}

    @inner
    def score(self, copy: int, inputs: Floats) -> None:
        scores = self.scores
        for k in range(len(scores)):
            scores[k] = self.biases[copy, k]
        for j in range(len(inputs)):
            slopes = self.slopes[copy, j]
            for k in range(len(scores)):
                scores[k] += slopes[k] * inputs[j]

    @inner
    def learn(self, copy: int, inputs: Floats, label: int, importance: float) -> None:
        """Step towards the label, from the scores that `score` has just written."""
        residuals, rate = self.scores, rate_for(len(inputs))
        to_residuals(residuals, label)
        climb(self.biases[copy], self.bias_squares[copy], residuals, importance, rate)
        for j in range(len(inputs)):
            if inputs[j]:
                squares = self.slope_squares[copy, j]
                climb(self.slopes[copy, j], squares, residuals, importance * inputs[j], rate)

    def blend(self, other: Line, share: float) -> None:
        for name in "slopes", "slope_squares", "biases", "bias_squares":
            own = getattr(self, name)
            own += share * (getattr(other, name) - own)


@compiled
def rate_for(features: int) -> float:
    return _RATE / math.sqrt(max(features, 1))


@compiled
def to_residuals(scores: Floats, label: int) -> None:
    """Turn log-scores into the gradient of ln P(label) in them."""
    softmax(scores)
    for k in range(len(scores)):
        scores[k] = (k == label) - scores[k]


@compiled
def climb(values: Floats, squares: Floats, residuals: Floats, factor: float, rate: float) -> None:
    for k in range(len(values)):
        change, squares[k] = step(factor * residuals[k], squares[k], _FIRST_SQUARES)
        values[k] = clip(values[k] + rate * change, -LARGEST_SCORE, LARGEST_SCORE)
