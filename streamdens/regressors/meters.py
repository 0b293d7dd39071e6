"""Tells a meter from a file that is sorted by its target. Both only rise, or only fall."""

from __future__ import annotations

import math

from streamdens.compiled.jit import compiled
from streamdens.regressors.examples import Examples
from streamdens.regressors.sorting import STRAY_SHARE, concordance, is_sorted
from streamdens.regressors.support import GROUPS

_LEAST_POINTS, _FEW_STEPS = 32, 8
_LATEST, _LAG = 32, 8  # events
_END, _TAILED = 0.02, 3.0  # the share of the events at each end, and their pace over the mean
_LEAST_CORRELATION = 0.25


@compiled
def target_direction(memory: Examples) -> int:
    """Return 1 if the target only rises, -1 if it only falls, or else 0."""
    tau = concordance(memory.targets, memory) if memory.size >= _LEAST_POINTS else 0.0
    return (tau > 0) - (tau < 0) if tau and _steps(memory) >= 0 else 0


@compiled
def is_sorted_by_target(memory: Examples) -> bool:
    """Tell whether the points are a sample sorted by target, overall or within groups."""
    steps = _steps(memory) if memory.size >= _LEAST_POINTS else -1
    if steps < 0 or _is_steady(memory):
        return False
    if concordance(memory.targets, memory):
        return (_has_tails(memory, steps) or _is_foretold(memory)) and not has_smooth_feature(
            memory
        )
    for j in range(len(memory.points) if steps >= _LATEST // 2 else 0):
        if is_sorted(memory, j):
            return True
    return False


@compiled
def fit_goes_back(fit: float, memory: Examples) -> bool:
    """Tell whether a query's additive fit lies far back from that of the latest points."""
    n, mean, deviation = min(memory.size, memory.ring, _LATEST), 0.0, 0.0
    for k in range(n):
        mean += memory.fitted[0, memory.latest(k)] / n
    for k in range(n):
        deviation += abs(memory.fitted[0, memory.latest(k)] - mean) / n
    least = max(4 * deviation, (memory.span.high - memory.span.low) / 10)
    return target_direction(memory) * (mean - fit) > least


@compiled
def _step(memory: Examples, k: int) -> float:
    return memory.targets[memory.latest(k)] - memory.targets[memory.latest(k + 1)]


@compiled
def _steps(memory: Examples) -> int:
    """Return how often the latest targets changed within a group, or -1 if they went both ways."""
    rises = falls = 0
    for k in range(min(memory.size, memory.ring) - 2):
        step = _step(memory, k)
        if step and not _begins_group(memory, k):
            rises, falls = rises + (step > 0), falls + (step < 0)
        if min(rises, falls) > 2 + STRAY_SHARE * k:
            break
    return rises + falls if min(rises, falls) <= STRAY_SHARE * (rises + falls) else -1


@compiled
def _begins_group(memory: Examples, k: int) -> bool:
    slot, last, before = memory.latest(k), memory.latest(k + 1), memory.latest(k + 2)
    for j in range(len(memory.points)):
        line = memory.points[j]
        if line[slot] != line[last] and line[last] == line[before] and memory.order.is_slow(j):
            return True
    return False


@compiled
def _is_steady(memory: Examples) -> bool:
    """Tell whether the steps are more alike than the gaps in a sorted sample.

    Those are exponential, so |a − b| / (a + b) is uniform from 0 to 1 for two in a row.
    """
    excess, count = 0.0, 0
    for k in range(min(memory.size, memory.ring) - 2):
        a, b = abs(_step(memory, k)), abs(_step(memory, k + 1))
        if a + b:
            excess, count = excess + abs(a - b) / (a + b) - 0.5, count + 1
    return excess < -1.5 * math.sqrt(count)  # 4 deviations


@compiled
def _has_tails(memory: Examples, steps: int) -> bool:
    """Tell whether the target moved far faster at the ends. A few steps of a level are no tail."""
    support, side, now = memory.support, target_direction(memory), memory.now
    if steps < _FEW_STEPS and support.n_atoms and support.n_rows - support.n_atoms < GROUPS:
        return False
    end = max(_END * now, 4.0)
    first = low = math.inf
    last = high = -math.inf
    for slot in range(memory.size):
        target = side * memory.targets[slot]
        first, last = min(first, target), max(last, target)
        if end < memory.born[slot] <= now - end:
            low, high = min(low, target), max(high, target)
    share = _TAILED * 2 * end / now + 3 / max(steps, _FEW_STEPS)  # a few may fall there by chance
    return (low - first) + (last - high) > share * (last - first)


@compiled
def _is_foretold(memory: Examples) -> bool:
    """Tell whether the features say something of the target's level."""
    span, n = memory.span, memory.size
    fits = targets = product = fit_square = square = 0.0
    for slot in range(n):
        fit, target = span.position(memory.fitted[0, slot]), span.position(memory.targets[slot])
        fits, targets, product = fits + fit, targets + target, product + fit * target
        fit_square, square = fit_square + fit * fit, square + target * target
    variances = (fit_square - fits * fits / n) * (square - targets * targets / n)
    least = max(_LEAST_CORRELATION, 6 / math.sqrt(n))
    return product - fits * targets / n > least * math.sqrt(max(variances, 1e-9))


@compiled
def has_smooth_feature(memory: Examples) -> bool:
    """Tell whether a feature runs on from one event to the next, as in time.

    Events of equal targets are left out, since sorting keeps them in their order.
    """
    for j in range(len(memory.points)):
        line, targets, signs, count = memory.points[j], memory.targets, 0, 0
        for k in range(min(memory.size, memory.ring) - _LAG):
            slot, last, earlier = memory.latest(k), memory.latest(k + 1), memory.latest(k + _LAG)
            is_step = targets[slot] != targets[last] != targets[earlier]
            gain = abs(line[slot] - line[earlier]) - abs(line[slot] - line[last])
            signs, count = signs + is_step * ((gain > 0) - (gain < 0)), count + is_step
        if signs > max(count / 3, 2 * math.sqrt(count)):
            return True
    return False
