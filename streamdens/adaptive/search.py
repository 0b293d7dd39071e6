"""The scan for the points with the greatest weights. It only shortlists, so float32 will do."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.adaptive.metric import Metric, Parameter, is_active
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Singles, cached, fixed, part
from streamdens.compiled.jit import compiled, fused
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import frequency, is_comparable
from streamdens.neighbors.shortlist import Shortlist

NEIGHBORS = 32
_HIDDEN = 1e30


class Search(State):
    """Holds the query as standard scores, and finds its neighbours."""

    nearest: Shortlist = part()
    uses_age: bool = fixed()
    query: Floats = cached("features")
    weights: Floats = cached("features")  # 0 for a feature that is left out
    gap_costs: Floats = cached("features")
    distances: Singles = cached("slots")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return self.nearest.dimensions(layout)

    @inner
    def take_query(self, memory: Memory, metric: Metric, row: Floats) -> None:
        for j in range(len(row)):
            is_used = is_comparable(memory, row, j)
            score = self.query[j] = np.float32(memory.score(j, row[j])) if is_used else 0.0
            is_used &= is_active(memory, j)
            self.weights[j] = math.exp(metric.log_weights[j]) if is_used else 0.0
            self.gap_costs[j] = math.sqrt(score * score + 2 / math.pi)  # about E|score − normal|
            if memory.nominal[j] and memory.gaps[j]:
                weights = memory.weights[: memory.size]
                self.gap_costs[j] = 1 - frequency(memory.points[j], row[j], weights)

    @inner
    def find(
        self, memory: Memory, metric: Metric, now: float, lag: float, horizon: float, left_out: int
    ) -> None:
        """List the neighbours born more than `lag` from `now`, and learnt before `horizon`."""
        distances = self.distances[: memory.size]
        self._start_from_age_and_trust(memory, metric, now, lag)
        for i in range(memory.size if memory.now >= horizon else 0):
            distances[i] = distances[i] if memory.known[i] < horizon else np.float32(_HIDDEN)
        if left_out >= 0:
            distances[left_out] = _HIDDEN
        for j in range(len(self.query)):
            line, x, weight = memory.scores[j], self.query[j], self.weights[j]
            if weight and memory.nominal[j]:
                _add_mismatches(line, x, weight, self.gap_costs[j], distances)
            elif weight:
                _add_differences(line, x, weight, self.gap_costs[j], distances)
        nearest, count = self.nearest, 0
        nearest.take_nearest(distances, min(NEIGHBORS, memory.size))
        nearest.keep_nearest(min(NEIGHBORS, memory.size))
        for i in range(nearest.count):
            nearest.slots[count] = nearest.slots[i]
            count += nearest.distances[i] < _HIDDEN / 2
        nearest.count = min(count, NEIGHBORS)

    @inner
    def _start_from_age_and_trust(
        self, memory: Memory, metric: Metric, now: float, lag: float
    ) -> None:
        distances, born, trusts = self.distances, memory.born, memory.trusts
        recency = np.float32(metric.recency() * self.uses_age)
        width = np.float32(math.exp(-metric.parameters[Parameter.SHARPNESS]))
        for i in range(memory.size):
            age = np.float32(abs(now - born[i]) - lag)
            distance = recency * _rough_log(np.float32(1) + age)
            distance -= width * np.float32(trusts[i])
            distances[i] = distance if age > 0 else np.float32(_HIDDEN)

    @inner
    def difference(self, memory: Memory, j: int, slot: int) -> float:
        stored = memory.scores[j, slot]
        if math.isnan(stored):
            return self.gap_costs[j]
        return 1.0 * (stored != self.query[j]) if memory.nominal[j] else abs(stored - self.query[j])


@fused
def _add_differences(line: Singles, score: float, weight: float, gap: float, out: Singles) -> None:
    x, w, cost = np.float32(score), np.float32(weight), np.float32(gap)
    for i in range(len(out)):
        out[i] += w * (cost if math.isnan(line[i]) else abs(line[i] - x))


@fused
def _add_mismatches(line: Singles, code: float, weight: float, gap: float, out: Singles) -> None:
    x, w, cost = np.float32(code), np.float32(weight), np.float32(gap)
    for i in range(len(out)):
        out[i] += w * (cost if math.isnan(line[i]) else np.float32(line[i] != x))


@compiled
def _rough_log(x: np.float32) -> np.float32:
    """Return ln x to within 0.006: a float's bits are its log2, but for a slight bulge."""
    bits = np.float32(x).view(np.int32)
    fraction = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    linear = np.float32(bits) * np.float32(2.0**-23) - np.float32(127)
    bulge = np.float32(0.3466) * fraction * (np.float32(1) - fraction)
    return (linear + bulge) * np.float32(math.log(2))
