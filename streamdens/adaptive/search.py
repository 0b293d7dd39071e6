"""The scan for the points with the greatest weights. It only shortlists, so float32 will do."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.adaptive.metric import Metric, is_active
from streamdens.adaptive.selection import HIDDEN, Selection
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Singles, cached, fixed, part
from streamdens.compiled.jit import fused
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import frequency, is_comparable

_BULGE = 0.3466  # log2 m is about (m − 1) · (1 + this · (2 − m)), for m from 1 to 2
_ONE = 127 << 23  # its bits

_Scores = Singles  # a line for each feature
# A column, the query's score, the weight, and a cap on the difference. Two categories' scores
# differ by 1 or more, so a cap of 1 counts their mismatch.
_Term = tuple[int, np.float32, np.float32, np.float32]


class Search(State):
    """Holds the query as standard scores, and finds its neighbours."""

    nearest: Selection = part()
    uses_age: bool = fixed()
    is_orderless: bool = cached()  # the query is not the next event, but any of the past or future
    follows_order: bool = cached()  # age and earned trust count for the query at hand
    query: Floats = cached("features")
    weights: Floats = cached("features")  # 0 for a feature that is left out
    gap_costs: Floats = cached("features")
    columns: Ints = cached("features")
    distances: Singles = cached("slots")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"slots": layout.up_to(self.nearest.capacity)}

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
            is_used &= not (memory.order.is_biased and memory.order.may_be_slow(j))  # nor is age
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
            distances[i] = distances[i] if memory.known[i] < horizon else HIDDEN
        if left_out >= 0:
            distances[left_out] = HIDDEN
        self._add_features(memory, distances)
        self.nearest.choose(distances)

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
            if min(a[3], b[3], c[3], d[3]) < HIDDEN:
                _add_four(memory.scores, a, b, c, d, distances)
            else:
                _add_four_numbers(memory.scores, a, b, c, d, distances)

    @inner
    def _term(self, memory: Memory, i: int, count: int) -> _Term:
        """Return the i-th of so many listed columns. Any beyond them weighs nothing."""
        j = self.columns[min(i, count - 1)]
        weight, cap = self.weights[j] * (i < count), 1.0 if memory.nominal[j] else HIDDEN
        return j, np.float32(self.query[j]), np.float32(weight), np.float32(cap)

    @inner
    def describe(self, memory: Memory, j: int, slots: Ints, out: Floats) -> None:
        """Write how far the query is from each of these points along feature j."""
        line, query = memory.scores[j], self.query[j]
        for i in range(len(slots)):
            out[i] = abs(line[np.uint64(slots[i])] - query)
        for i in range(len(slots) if memory.nominal[j] or memory.gaps[j] else 0):
            difference = min(out[i], 1.0) if memory.nominal[j] else out[i]
            out[i] = self.gap_costs[j] if math.isnan(out[i]) else difference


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
    """Take ln x to within 0.006: a float's bits are its log2, but for a bulge in its mantissa m."""
    time, least_age, by_trust = np.float32(now), np.float32(lag), np.float32(width)
    unit = recency * math.log(2)
    by_bits, offset = np.float32(unit * 2.0**-23), np.float32(-unit * 2 * _BULGE)
    by_square, by_mantissa = np.float32(-unit * _BULGE), np.float32(unit * 3 * _BULGE)
    for i in range(len(out)):
        age = abs(time - born[i]) - least_age
        above_one = np.int32(np.float32(np.float32(1) + age).view(np.int32) - _ONE)
        m = np.int32(above_one & 0x7FFFFF | _ONE).view(np.float32)
        rest = m * (by_square * m + by_mantissa) + (offset - by_trust * trusts[i])
        out[i] = by_bits * np.float32(above_one) + rest if age > 0 else HIDDEN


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


@fused
def _add_four_numbers(
    scores: _Scores, a: _Term, b: _Term, c: _Term, d: _Term, out: Singles
) -> None:
    """Without caps it takes three quarters of the time."""
    first, second, third, fourth = scores[a[0]], scores[b[0]], scores[c[0]], scores[d[0]]
    for i in range(len(out)):
        partial = out[i] + a[2] * abs(first[i] - a[1]) + b[2] * abs(second[i] - b[1])
        out[i] = partial + c[2] * abs(third[i] - c[1]) + d[2] * abs(fourth[i] - d[1])
