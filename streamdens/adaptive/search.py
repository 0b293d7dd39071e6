"""The scan for the points with the greatest weights. It only shortlists, so float32 will do."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.adaptive.metric import Metric, is_active
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Singles, cached, fixed, part
from streamdens.compiled.jit import compiled, fused
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import frequency, is_comparable
from streamdens.neighbors.shortlist import Shortlist

NEIGHBORS = 32
_HIDDEN = 1e30

_Scores = Singles  # a line for each feature
# A column, the query's score, the weight, and a cap on the difference. Two categories' scores
# differ by 1 or more, so a cap of 1 counts their mismatch.
_Term = tuple[int, np.float32, np.float32, np.float32]


class Search(State):
    """Holds the query as standard scores, and finds its neighbours."""

    nearest: Shortlist = part()
    uses_age: bool = fixed()
    is_orderless: bool = cached()  # the query is not the next event, but any of the past or future
    follows_order: bool = cached()  # age and earned trust count for the query at hand
    query: Floats = cached("features")
    weights: Floats = cached("features")  # 0 for a feature that is left out
    gap_costs: Floats = cached("features")
    columns: Ints = cached("features")
    distances: Singles = cached("slots")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return self.nearest.dimensions(layout)

    @inner
    def counts_age(self) -> bool:
        return self.uses_age and self.follows_order

    @inner
    def take_query(self, memory: Memory, metric: Metric, row: Floats) -> None:
        self.follows_order = not (self.is_orderless or memory.order.is_biased)
        for j in range(len(row)):
            is_used = is_comparable(memory, row, j)
            score = self.query[j] = np.float32(memory.score(j, row[j])) if is_used else 0.0
            is_used &= is_active(memory, j)
            is_used &= not (memory.order.is_biased and memory.order.is_slow(j))  # as age is not
            as_key = self.is_orderless and memory.order.is_key(j)
            self.weights[j] = metric.weight(j, as_key) if is_used else 0.0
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
        recency = metric.recency() * self.counts_age()
        width = self.follows_order / metric.sharpness()
        born, trusts = memory.rough_born, memory.rough_trusts
        _start_from_age_and_trust(born, trusts, now - memory.era, lag, recency, width, distances)
        for i in range(memory.size if memory.now >= horizon else 0):
            distances[i] = distances[i] if memory.known[i] < horizon else np.float32(_HIDDEN)
        if left_out >= 0:
            distances[left_out] = _HIDDEN
        self._add_features(memory, distances)
        nearest, count = self.nearest, 0
        nearest.take_nearest(distances, min(NEIGHBORS, memory.size))
        nearest.keep_nearest(min(NEIGHBORS, memory.size))
        for i in range(nearest.count):
            nearest.slots[count] = nearest.slots[i]
            count += nearest.distances[i] < _HIDDEN / 2
        nearest.count = min(count, NEIGHBORS)

    @inner
    def _add_features(self, memory: Memory, distances: Singles) -> None:
        """Take the features that have no gaps four in a pass, in half the time of four passes."""
        count = 0
        for j in range(len(self.query)):
            self.columns[count] = j
            if self.weights[j] and memory.gaps[j]:
                term = self._term(memory, count, count + 1)
                _add_one(memory.scores, term, self.gap_costs[j], distances)
            elif self.weights[j]:
                count += 1
        for i in range(0, count, 4):
            a, b = self._term(memory, i, count), self._term(memory, i + 1, count)
            c, d = self._term(memory, i + 2, count), self._term(memory, i + 3, count)
            _add_four(memory.scores, a, b, c, d, distances)

    @inner
    def _term(self, memory: Memory, i: int, count: int) -> _Term:
        """Return the i-th of so many listed columns. Any beyond them weighs nothing."""
        j = self.columns[min(i, count - 1)]
        weight, cap = self.weights[j] * (i < count), 1.0 if memory.nominal[j] else _HIDDEN
        return j, np.float32(self.query[j]), np.float32(weight), np.float32(cap)

    @inner
    def difference(self, memory: Memory, j: int, slot: int) -> float:
        stored = memory.scores[j, slot]
        if math.isnan(stored):
            return self.gap_costs[j]
        return 1.0 * (stored != self.query[j]) if memory.nominal[j] else abs(stored - self.query[j])


@fused
def _start_from_age_and_trust(
    born: Singles,
    trusts: Singles,
    now: float,
    lag: float,
    recency: float,
    width: float,
    out: Singles,
) -> None:
    time, least_age = np.float32(now), np.float32(lag)
    by_age, by_trust = np.float32(recency), np.float32(width)
    for i in range(len(out)):
        age = abs(time - born[i]) - least_age
        distance = by_age * _rough_log(np.float32(1) + age) - by_trust * trusts[i]
        out[i] = distance if age > 0 else np.float32(_HIDDEN)


@fused
def _cost(scores: _Scores, term: _Term, i: int) -> np.float32:
    j, query, weight, cap = term
    difference = abs(scores[np.uint64(j), i] - query)
    return weight * (difference if difference < cap else cap)


@fused
def _add_one(scores: _Scores, term: _Term, gap_cost: float, out: Singles) -> None:
    line, cost = scores[term[0]], np.float32(term[2] * gap_cost)
    for i in range(len(out)):
        out[i] += cost if math.isnan(line[i]) else _cost(scores, term, i)


@fused
def _add_four(scores: _Scores, a: _Term, b: _Term, c: _Term, d: _Term, out: Singles) -> None:
    for i in range(len(out)):
        partial = out[i] + _cost(scores, a, i) + _cost(scores, b, i)
        out[i] = partial + _cost(scores, c, i) + _cost(scores, d, i)


@compiled
def _rough_log(x: np.float32) -> np.float32:
    """Return ln x to within 0.006: a float's bits are its log2, but for a slight bulge."""
    bits = np.float32(x).view(np.int32)
    fraction = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    linear = np.float32(bits) * np.float32(2.0**-23) - np.float32(127)
    bulge = np.float32(0.3466) * fraction * (np.float32(1) - fraction)
    return (linear + bulge) * np.float32(math.log(2))
