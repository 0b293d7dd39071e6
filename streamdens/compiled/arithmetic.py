"""Arithmetic that compiles to vector instructions, where the C library's would be a call each."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.fields import Floats, Ints, Singles
from streamdens.compiled.jit import compiled, fused, vectorised

# Stands for an infinite distance, and stays finite when a thousand of them are added.
FAR = 1e300

_LN2 = math.log(2)
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13))
_ATANH_SERIES = tuple(2 / n for n in range(19, 0, -2))
_FEW = 16  # values, which are counted sooner than a search mispredicts its way through them
_MAGNITUDE = np.int64(2**63 - 1)
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@fused
def exp(x: float) -> float:
    """Return e^x for x below 700, to 15 digits, as 2^n · e^r with |r| <= ln 2 / 2.

    The series is summed by Estrin's scheme, since the steps of Horner's wait for one another.
    """
    shifted = x * (1 / _LN2) + _ROUNDER
    n = shifted - _ROUNDER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    c, r2 = _EXP_SERIES, r * r
    r4 = r2 * r2
    low = (c[1] + c[2] * r) + r2 * (c[3] + c[4] * r)
    middle = (c[5] + c[6] * r) + r2 * (c[7] + c[8] * r)
    high = (c[9] + c[10] * r) + r2 * (c[11] + c[12] * r)
    series = c[0] + r * (low + r4 * (middle + r4 * high))
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return series * power if x > -700.0 else 0.0


@fused
def log(x: float) -> float:
    """Return ln x for a positive normal x, to 15 digits, as n · ln 2 + 2 · atanh s."""
    bits = np.float64(x).view(np.int64)
    n = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = np.int64(bits - (n << 52)).view(np.float64)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (s * s) + coefficient
    return np.int32(n) * _LN2 + series * s


@compiled
def clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@compiled
def fill(values: Floats | Singles | Ints, value: float) -> None:
    for i in range(len(values)):
        values[i] = value


@vectorised
def total(values: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@vectorised
def dot(values: Floats, others: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i] * others[i]
    return result


@fused
def add_multiple(
    values: Floats | Singles, multiple: float | np.float32, others: Floats | Singles
) -> None:
    for i in range(len(values)):
        values[i] += multiple * others[i]


@compiled
def least(values: Floats) -> float:
    """Return the smallest value. LLVM vectorises a minimum of integers, but not one of floats."""
    lowest = _MAGNITUDE
    for i in range(len(values)):
        lowest = min(lowest, _in_order(np.float64(values[i]).view(np.int64)))
    return np.int64(_in_order(lowest)).view(np.float64)


@compiled
def _in_order(bits: np.int64) -> np.int64:
    """Map a float's bits to an integer that sorts as the float does, or back again."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@vectorised
def total_by_class(values: Floats, labels: Ints, totals: Floats) -> None:
    """Sum `values` within each class."""
    if len(totals) <= 6:  # a vector pass for each of a few classes beats one scattering pass
        for label in range(len(totals)):
            result = 0.0
            for i in range(len(values)):
                value = values[i]
                result += value if labels[i] == label else 0.0
            totals[label] = result
    else:
        fill(totals, 0.0)
        for i in range(len(values)):
            totals[np.uint64(labels[i])] += values[i]


@compiled
def softmax(scores: Floats) -> None:
    """Turn log-scores, of which one at least is finite, into probabilities."""
    highest, mass = -math.inf, 0.0
    for k in range(len(scores)):
        highest = max(highest, scores[k])
    for k in range(len(scores)):
        scores[k] = exp(scores[k] - highest)
        mass += scores[k]
    for k in range(len(scores)):
        scores[k] /= mass


@compiled
def bisect(ordered: Floats, value: float) -> int:
    """Return how many of the ascending values are at most `value`."""
    start, length = 0, len(ordered)
    while length > _FEW:
        half = length >> 1
        start += (length - half) * (ordered[start + half] <= value)
        length = half
    count = start
    for i in range(length):
        count += ordered[np.uint64(start + i)] <= value
    return count


@compiled
def kth_smallest(values: Floats, k: int) -> float:
    """Return the k-th smallest value, counting from 1, and spoil the array.

    This is quickselect with no branch that depends on a single value, as those are mispredicted.
    """
    n, pivot = len(values), math.inf
    while n > 0:
        a, b, c = values[n // 7], values[n // 2], values[n - 1 - n // 5]
        pivot = max(min(a, b), min(max(a, b), c))
        below = above = 0
        for i in range(n):
            below += values[i] < pivot
            above += values[i] > pivot
        if below < k <= n - above or (k > n and above == 0):
            break
        side, kept = (1.0 if k <= below else -1.0), 0
        k -= 0 if k <= below else n - above
        for i in range(n):
            value = values[i]
            values[kept] = value
            kept += side * value < side * pivot
        n = kept
    return pivot


@vectorised
def weight_below(values: Floats, weights: Floats, limit: float) -> float:
    result = 0.0
    for i in range(len(weights)):
        weight = weights[i]
        result += weight if values[i] < limit else 0.0
    return result
