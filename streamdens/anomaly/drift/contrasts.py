"""How two stretches of a signal are compared, and how large a contrast chance explains."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import total
from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled

PRESENCE, VALUES = range(2)  # the two aspects of a feature, which are judged apart
STRETCH = 3  # blocks
LEVEL, RATIO, SHARE, RISE = range(4)  # a difference, a ratio, and a share that moves or only rises
LARGEST_CONTRAST = 1e36  # spreads are kept in single precision
OVERLAP = 4.0  # contrasts that are worth one independent one
_LEAST_SQUARED = 9.0  # of a normal quantile
PERSISTENCE = 0.25  # of a contrast, which each of its blocks must show
_LEAST_RATIO = 1e-3


@compiled
def mean_of(means: Floats, start: int, length: int) -> float:
    """Return the mean of those blocks that have one."""
    summed, count = 0.0, 0
    for i in range(start, min(start + length, len(means))):
        if not math.isnan(means[i]):
            summed, count = summed + means[i], count + 1
    return summed / count if count else math.nan


@compiled
def contrast_of(kind: int, now: float, was: float) -> float:
    if kind == RATIO:
        return math.copysign(math.log(_factor(now, was)), now - was)
    return (now - was) * _flattening(now, was) if kind == LEVEL else now - was


@compiled
def _flattening(now: float, was: float) -> float:
    """A root is steep near 0. So take the values' difference at the slope of the larger root."""
    return 0.5 + 0.5 * max(now * was, 0.0) / max(now * now, was * was, 1e-300)


@compiled
def _factor(now: float, was: float) -> float:
    """Return the larger of two sizes over the smaller, within a bound."""
    high, low = (now, was) if now > was else (was, now)
    return 1.0 if now == was else (high + _LEAST_RATIO * low) / (low + _LEAST_RATIO * high)


@compiled
def persists(kind: int, means: Floats, lag: int, contrast: float) -> bool:
    """Tell whether each block of the latest stretch shows its contrast, as no spike's do.

    Blocks are matched by rank, since a stretch that is a whole cycle may begin at any phase.
    """
    now, was = _ranked(means[:STRETCH]), _ranked(means[lag : lag + STRETCH])
    for i in range(STRETCH):
        if not contrast_of(kind, now[i], was[i]) / contrast >= PERSISTENCE:
            return False
    return not math.isnan(total(means[:STRETCH]) + total(means[lag : lag + STRETCH]))


@compiled
def _ranked(blocks: Floats) -> tuple[float, float, float]:
    a, b, c = blocks[0], blocks[1], blocks[2]
    return min(a, b, c), _median(a, b, c), max(a, b, c)


@compiled
def sizes_of_contrasts(kind: int, means: Floats, lag: int, sizes: Floats) -> None:
    """Write how far the first stretch is from each of those at this lag and later.

    If a contrast is nearly all in one block, as a spike's is, the median block's counts.
    """
    a, b, c = means[0], means[1], means[2]
    firsts, seconds, thirds = means[lag:], means[lag + 1 :], means[lag + 2 :]
    if kind == RATIO:
        for i in range(len(sizes)):
            x, y, z = firsts[i], seconds[i], thirds[i]
            whole = _factor(a + b + c, x + y + z)
            median = _median(_factor(a, x), _factor(b, y), _factor(c, z))
            sizes[i] = math.log(median if whole > median * median * median else whole)
        return
    for i in range(len(sizes)):
        x, y, z = firsts[i], seconds[i], thirds[i]
        whole = abs(a + b + c - (x + y + z)) * (1 / STRETCH)
        median = _median(abs(a - x), abs(b - y), abs(c - z))
        size = median if whole > STRETCH * median else whole
        size *= _flattening(a + b + c, x + y + z) if kind == LEVEL else 1.0
        sizes[i] = LARGEST_CONTRAST if size > LARGEST_CONTRAST else size


@compiled
def _median(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))


@compiled
def least_contrast(kind: int, latest: float, events: int) -> float:
    """Return what a contrast must pass however little the past has varied."""
    if kind == LEVEL:
        return 1e-12 * abs(latest) + 1 / LARGEST_CONTRAST  # rounding
    error = 1 / math.sqrt(events)
    return 0.4 + 4 * error if kind == RATIO else max(0.05, 1.5 * error)


@compiled
def normal_limit(interval: float, block: int) -> float:
    """Return the square of the normal quantile that gives one false alarm in an interval.

    Each scale has half as many tests as the one below, so all have twice those of the lowest.
    """
    return max(2 * math.log(2 * interval / block), _LEAST_SQUARED)


@compiled
def as_normal(score: float, freedom: float) -> float:
    """Return the square of the normal quantile that is as rare as this one of Student's."""
    return freedom * math.log1p(score * score / freedom)


@compiled
def quantile(squared: float, count: float, is_chosen: bool) -> float:
    """Return Student's quantile, given the square of the normal one and a count of contrasts.

    A spread that is chosen as the least of many is likely to be too low, by about two errors.
    """
    freedom = count / OVERLAP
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
    deviation, and it heeds a rare step far more.
    """
    old, new = spread * spread, size * size
    return math.sqrt(math.sqrt((1 - weight) * old * old + weight * (1 / 3) * new * new))
