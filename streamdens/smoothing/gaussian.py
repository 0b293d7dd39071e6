"""The sum of Gaussian windows by the shortest way, for numeric features without gaps."""

from __future__ import annotations

import math

import numpy as np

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


@compiled
def measure_halvings(points: Table, row: Floats, scales: Floats, out: Floats) -> None:
    """Write −log₂ of each window's height at the row, taking two features in each pass."""
    held, is_first = -1, True
    for j in range(len(row)):
        if scales[j] > 0 and held < 0:
            held = j
        elif scales[j] > 0:
            first, second = (row[held], scales[held]), (row[j], scales[j])
            _add_squares(points[held], first, points[j], second, is_first, out)
            held, is_first = -1, False
    if held >= 0:
        first, second = (row[held], scales[held]), (row[held], 0.0)
        _add_squares(points[held], first, points[held], second, is_first, out)


@fused
def _add_squares(
    xs: Floats,
    x_and_scale: tuple[float, float],
    ys: Floats,
    y_and_scale: tuple[float, float],
    is_first: bool,
    out: Floats,
) -> None:
    x, x_scale = x_and_scale[0], x_and_scale[1] * _TO_HALVINGS
    y, y_scale = y_and_scale[0], y_and_scale[1] * _TO_HALVINGS
    for i in range(len(out)):
        across, along = (xs[i] - x) * x_scale, (ys[i] - y) * y_scale
        halvings = (0.0 if is_first else out[i]) + across * across + along * along
        out[i] = halvings if halvings < MOST_HALVINGS else MOST_HALVINGS


@vectorised
def sum_of_heights(halvings: Floats, weights: Floats) -> float:
    """Return Σ w_i · 2^−halvings_i."""
    result = 0.0
    for i in range(len(halvings)):
        result += weights[i] * _half_to_the(halvings[i])
    return result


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
