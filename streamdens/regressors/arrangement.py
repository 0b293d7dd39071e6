"""Tells whether queries were held out of a file whose order follows its target.

It may be simply sorted, or be made of sorted parts, interleaved or end to end. If it is sorted only
roughly, or into bands, it looks just like a stream with a trend, and the queries must decide.
"""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State
from streamdens.regressors.examples import Examples
from streamdens.regressors.meters import has_smooth_feature, is_sorted_by_target
from streamdens.regressors.sorting import rough_concordance

_LEAST_POINTS, _MOST_PARTS = 32, 8
_ROUGH = 0.15  # of the pairs may be in the wrong order
_TURNS = 0.05  # of a sorted part's steps may reverse the one before
_UNEVEN = 0.2  # the least mean of |a − b| / (|a| + |b|) for two steps. A sorted sample's is 0.5
_LEAST_CORRELATION, _LOCAL_SHARE = 0.25, 0.7  # overall, and the most of that between steps
_ENOUGH, _MOST_FROM_ONE = 5.0, 4.0  # ln of a likelihood ratio: of all queries, and of any one


class Arrangement(State):
    """It is worked out at the first query after a lesson, and none of it is saved."""

    is_tested: bool = cached()
    is_sorted: bool = cached()
    # Wald's test of whether the queries' scores in a column are like all points' or the latest.
    column: int = cached()
    shift: float = cached()  # the mean of the latest, or 0 if there is nothing to test
    variance: float = cached()
    evidence: float = cached()

    @inner
    def test(self, memory: Examples) -> bool:
        """Tell whether the points alone show that the file is sorted."""
        if not self.is_tested:
            self.is_tested, self.is_sorted = True, is_sorted_by_target(memory)
            self.shift = self.evidence = 0.0
            n = min(memory.size // 4, memory.ring)
            if not self.is_sorted and n >= _LEAST_POINTS and len(memory.points):
                lag = _sorted_lag(memory, n)
                is_ordered = lag > 0 or rough_concordance(memory.targets, memory, _ROUGH) != 0
                if is_ordered and not has_smooth_feature(memory):
                    self.column, self.shift, self.variance = _selection(memory, n, max(lag, 1))
                    self.is_sorted = lag > 0 and self.shift != 0
        return self.is_sorted

    @inner
    def weigh(self, row: Floats, memory: Examples) -> bool:
        """Take a new query, and tell whether the queries so far have shown it."""
        if not (self.is_tested and self.shift) or math.isnan(row[self.column]):
            return False
        behind = self.shift / 2 - memory.score(self.column, row[self.column])
        self.evidence += min(self.shift * behind / self.variance, _MOST_FROM_ONE)
        return self.evidence > _ENOUGH


@compiled
def _sorted_lag(memory: Examples, n: int) -> int:
    """Return how many sorted parts take turns in the latest n points, or 0."""
    targets = memory.targets
    for lag in range(1, _MOST_PARTS + 1):
        turns = unevenness = 0.0
        for k in range(n - 2 * lag):
            middle = targets[memory.latest(k + lag)]
            a, b = targets[memory.latest(k)] - middle, middle - targets[memory.latest(k + 2 * lag)]
            turns += a * b < 0
            unevenness += abs(a - b) / (abs(a) + abs(b)) - _UNEVEN if a or b else 0.0
        if turns <= _TURNS * n:
            return lag if unevenness >= 0 else 0
    return 0


@compiled
def _selection(memory: Examples, n: int, lag: int) -> tuple[int, float, float]:
    """Return the feature that says most of the target, and its latest n scores' mean and variance.

    The mean is 0 unless those points look chosen for their targets: the feature has shifted along
    with the target, but from one point to the next it varies at random, and the target
    hardly follows.
    """
    j, correlation, mean, deviation = _best_feature(memory)
    scores, targets = memory.scores[j], memory.targets
    count = shift = rise = product = steps = strides = moves = 0.0
    for k in range(n - 3 * lag):
        slot, last, earlier = memory.latest(k), memory.latest(k + lag), memory.latest(k + 3 * lag)
        step, stride = scores[slot] - scores[last], scores[slot] - scores[earlier]
        move = (targets[slot] - targets[last]) / deviation
        if not math.isnan(step + stride):
            count, shift, rise = count + 1, shift + scores[slot], rise + targets[slot] - mean
            steps, strides, moves = steps + step * step, strides + stride * stride, moves + move**2
            product += step * move
    if abs(correlation) < _LEAST_CORRELATION or strides >= 2 * steps:
        return j, 0.0, 1.0
    has_shifted = shift * math.copysign(1.0, correlation * rise) > 2 * math.sqrt(count)
    is_unheeded = product / correlation <= _LOCAL_SHARE * math.sqrt(steps * moves)
    return j, shift / count if has_shifted and is_unheeded else 0.0, steps / (2 * count)


@compiled
def _best_feature(memory: Examples) -> tuple[int, float, float, float]:
    """Return the number most correlated with the target, how much, and the target's moments."""
    n, targets, best, most = memory.size, memory.targets, 0, 0.0
    mean = deviation = 0.0
    for slot in range(n):
        mean += targets[slot] / n
    for slot in range(n):
        deviation = math.hypot(deviation, (targets[slot] - mean) / math.sqrt(n))
    for j in range(len(memory.points) if deviation else 0):
        correlation = 0.0
        for slot in range(0 if memory.nominal[j] else n):
            score = memory.scores[j, slot]
            if not math.isnan(score):
                correlation += score * (targets[slot] - mean) / deviation / n
        if abs(correlation) > abs(most):
            best, most = j, correlation
    return best, most, mean, deviation or 1.0
