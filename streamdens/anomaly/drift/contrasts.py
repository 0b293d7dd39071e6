"""How two stretches of a signal are compared, and how large a contrast chance explains."""

from __future__ import annotations

import math

from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled

STRETCH = 3  # blocks
LEVEL, RATIO, SHARE, RISE = range(4)  # a difference, a ratio, and a share that moves or only rises

_OVERLAP = 4.0  # contrasts that are worth one independent one
_PERSISTENCE = 0.25  # of a contrast, which each of its blocks must show
_LEAST_RATIO = 1e-3


@compiled
def mean_of(means: Floats, start: int, length: int) -> float:
    """Return the mean of those blocks that have one."""
    total, count = 0.0, 0
    for i in range(start, min(start + length, len(means))):
        if not math.isnan(means[i]):
            total, count = total + means[i], count + 1
    return total / count if count else math.nan


@compiled
def contrast_of(kind: int, now: float, was: float) -> float:
    if kind != RATIO or now == was:
        return now - was
    return math.log((now + _LEAST_RATIO * was) / (was + _LEAST_RATIO * now))


@compiled
def persists(kind: int, means: Floats, start: int, lag: int, contrast: float) -> bool:
    """Tell whether every block of a stretch shows its contrast, as a spike's neighbours do not."""
    for i in range(start, start + STRETCH):
        if not contrast_of(kind, means[i], means[i + lag]) / contrast >= _PERSISTENCE:
            return False
    return True


@compiled
def without_spike(kind: int, means: Floats, start: int, lag: int, contrast: float) -> float:
    """Return a contrast's size, or its median block's if it is nearly all in one."""
    first = abs(contrast_of(kind, means[start], means[start + lag]))
    second = abs(contrast_of(kind, means[start + 1], means[start + 1 + lag]))
    third = abs(contrast_of(kind, means[start + 2], means[start + 2 + lag]))
    if math.isnan(first + second + third):
        return abs(contrast)
    median = max(min(first, second), min(max(first, second), third))
    return abs(contrast) if abs(contrast) <= STRETCH * median else median


@compiled
def least_contrast(kind: int, latest: float, events: int) -> float:
    """Return what a contrast must pass however little the past has varied."""
    if kind == LEVEL:
        return 1e-12 * abs(latest) + 1e-200  # rounding
    error = 1 / math.sqrt(events)
    return 0.4 + 4 * error if kind == RATIO else max(0.05, 1.5 * error)


@compiled
def quantile(squared: float, count: int, is_chosen: bool) -> float:
    """Return Student's quantile, given the square of the normal one and a count of contrasts.

    A spread that is chosen as the least of many is likely to be too low, by about two errors.
    """
    freedom = count / _OVERLAP
    student = math.sqrt(freedom * math.expm1(squared / freedom))
    return student * (1 + is_chosen * 2 / math.sqrt(2 * freedom))


@compiled
def tail_factor(kind: int, spread: float, mean_size: float) -> float:
    """Return how much further than normal ones the contrasts reach, if their tails are heavy."""
    if mean_size == 0:
        return 1.0
    heaviness = spread / mean_size * math.sqrt(2 / math.pi)  # 1 for normal contrasts
    squared = heaviness * heaviness
    return min(max(squared * squared, 1.0), 4.0 if kind == LEVEL else 1.7)  # others are bounded


@compiled
def blend(spread: float, size: float, weight: float) -> float:
    """Return the spread with one more contrast in it.

    It is the fourth root of a third of the mean fourth power. For normal contrasts that is their
    deviation, and it heeds a rare step far more. The unit keeps the powers within range.
    """
    unit = max(spread, size)
    if unit == 0:
        return 0.0
    old, new = (spread / unit) * (spread / unit), (size / unit) * (size / unit)
    return unit * math.sqrt(math.sqrt((1 - weight) * old * old + weight * new * new / 3))
