"""The one step rule: a gradient, divided by the root of its recent squares."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.jit import compiled

_DECAY, _CALM_DECAY = 0.999, 0.9998
_STEEPEST = 3.0  # or one absurd event would freeze a parameter for thousands of steps


@compiled
def step(gradient: float, squares: float, least_squares: float) -> tuple[float, float]:
    """Return the step to take, before its rate, and the new sum of squares.

    `least_squares` keeps the steps small where the gradients have long been small.
    """
    gradient = clip(gradient, -_STEEPEST, _STEEPEST)
    squares = max(_DECAY * squares + gradient * gradient, least_squares)
    return gradient / math.sqrt(squares), squares


@compiled
def calm_step(gradient: float, squares: float, least_squares: float) -> tuple[float, float]:
    """Like `step`, with a longer memory of squares, and so in the end under half the jitter."""
    return step(gradient, squares * (_CALM_DECAY / _DECAY), least_squares)
