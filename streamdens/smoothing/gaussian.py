"""The sum of Gaussian windows by the shortest way, for numeric features without gaps."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import least
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled, fused, vectorised

# A sum below this share of the weights may owe something to the terms that were rounded up.
LEAST_SUM = 1e-250
MOST_HALVINGS = 900.0
_TO_HALVINGS = math.sqrt(math.log2(math.e) / 2)  # e^(−d² / 2) = 2^−(this · d)²
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
# The Chebyshev approximation of 2^r for |r| <= 1/2, which is right to 15 digits.
_SERIES = (
    1.0,
    0.69314718055995,
    0.24022650695910158,
    0.05550410866444768,
    0.009618129107587253,
    0.0013333558230170627,
    0.00015403530463727982,
    1.5252657257186041e-05,
    1.3215432534254118e-06,
    1.020869083593037e-07,
    7.074194562613105e-09,
)


_Term = tuple[int, float, float]  # a column, the query's value, and what turns it into halvings


@compiled
def measure_halvings(points: Table, row: Floats, scales: Floats, most: float, out: Floats) -> None:
    """Write −log₂ of each window's height at the row, taking up to four features in a pass."""
    a = _term(row, scales, 0)
    first = a[0]
    while a[2]:
        b = _term(row, scales, a[0] + 1)
        c = _term(row, scales, b[0] + 1)
        d = _term(row, scales, c[0] + 1)
        if c[2]:
            _add_four(points, a, b, c, d if d[2] else (a[0], a[1], 0.0), a[0] == first, most, out)
        else:
            _add_two(points, a, b if b[2] else (a[0], a[1], 0.0), a[0] == first, most, out)
        a = _term(row, scales, d[0] + 1)


@compiled
def _term(row: Floats, scales: Floats, start: int) -> _Term:
    """Return the next feature that is used, or a term without weight."""
    for j in range(start, len(row)):
        if scales[j] > 0:
            return j, row[j], scales[j] * _TO_HALVINGS
    return len(row), 0.0, 0.0


@fused
def _add_two(points: Table, a: _Term, b: _Term, is_first: bool, most: float, out: Floats) -> None:
    first, second = points[a[0]], points[b[0]]
    for i in range(len(out)):
        x, y = (first[i] - a[1]) * a[2], (second[i] - b[1]) * b[2]
        halvings = (0.0 if is_first else out[i]) + x * x + y * y
        out[i] = halvings if halvings < most else most


@fused
def _add_four(
    points: Table, a: _Term, b: _Term, c: _Term, d: _Term, is_first: bool, most: float, out: Floats
) -> None:
    first, second, third, fourth = points[a[0]], points[b[0]], points[c[0]], points[d[0]]
    for i in range(len(out)):
        w, x = (first[i] - a[1]) * a[2], (second[i] - b[1]) * b[2]
        y, z = (third[i] - c[1]) * c[2], (fourth[i] - d[1]) * d[2]
        halvings = (0.0 if is_first else out[i]) + w * w + x * x + y * y + z * z
        out[i] = halvings if halvings < most else most


@vectorised
def sum_of_heights(halvings: Floats, weights: Floats) -> float:
    """Return Σ w_i · 2^−halvings_i."""
    result = 0.0
    for i in range(len(halvings)):
        result += weights[i] * _half_to_the(halvings[i])
    return result


@fused
def to_heights(halvings: Floats, weights: Floats) -> float:
    """Replace each h_i by w_i · 2^(least h − h_i), and return the largest."""
    nearest, largest = least(halvings), np.int64(0)
    for i in range(len(halvings)):
        excess = halvings[i] - nearest
        halvings[i] = weights[i] * _half_to_the(excess if excess < MOST_HALVINGS else MOST_HALVINGS)
        largest = max(largest, np.float64(halvings[i]).view(np.int64))  # as bits, it vectorises
    return np.int64(largest).view(np.float64)


@fused
def _half_to_the(halvings: float) -> float:
    """Estrin's scheme takes three quarters of the time of Horner's, whose steps wait in turn."""
    shifted = _ROUNDER - halvings
    r, c = (_ROUNDER - shifted) - halvings, _SERIES
    r2 = r * r
    r4 = r2 * r2
    low = (c[0] + c[1] * r) + r2 * (c[2] + c[3] * r)
    middle = (c[4] + c[5] * r) + r2 * (c[6] + c[7] * r)
    high = (c[8] + c[9] * r) + r2 * c[10]
    series = low + r4 * (middle + r4 * high)
    exponent = np.float64(shifted).view(np.int64) << 52
    return np.int64(np.float64(series).view(np.int64) + exponent).view(np.float64)
