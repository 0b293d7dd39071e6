"""A sum of kernels, each a Student's t with four degrees of freedom: no error is impossible."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.fields import Table
from streamdens.compiled.jit import compiled, vectorised

CENTRE, SHARPNESS, WEIGHT = range(3)  # the lines of a table of kernels. Sharpness is 1 / bandwidth
_FARTHEST = 1e50


@vectorised
def evaluate(kernels: Table, start: int, stop: int, value: float) -> tuple[float, float, float]:
    """Return some kernels' weight below a value, their density, and its slope in ln bandwidth."""
    centres, weights = kernels[CENTRE, start:stop], kernels[WEIGHT, start:stop]
    sharpnesses, value = kernels[SHARPNESS, start:stop], clip(value, -_FARTHEST, _FARTHEST)
    below = density = slope = 0.0
    for i in range(len(centres)):
        z = (value - centres[i]) * sharpnesses[i]
        root = 1 / math.sqrt(4 + z * z)
        square, s = root * root, z * root
        own = 12 * weights[i] * sharpnesses[i] * root * square * square
        below += weights[i] * (1 + s) * (1 + s) * (2 - s) / 4
        density += own
        slope += own * (5 * s * s - 1)
    return below, density, slope


@compiled
def invert(kernels: Table, count: int, share: float) -> float:
    """Return the value with that share below it, by Newton's steps within a shrinking bracket."""
    low, high, value, stride = -math.inf, math.inf, 0.0, 2.0
    for _ in range(200):
        below, density, _ = evaluate(kernels, 0, count, value)
        low, high = (value, high) if below < share else (low, value)
        change = (share - below) / density
        is_met = abs(share - below) < 1e-9 * min(share, 1 - share) + 1e-15
        if is_met or high - low < 1e-13 * (1 + abs(value)):
            break
        value += clip(change, -stride, stride)
        value, stride = value if low < value < high else (low + high) / 2, 2 * stride
    return value
