"""From a row to weighted neighbours, and from the weights' gradients to a better metric."""

from __future__ import annotations

from streamdens.adaptive.memory import Memory
from streamdens.adaptive.metric import Metric, Parameter
from streamdens.adaptive.search import Search
from streamdens.adaptive.selection import NEIGHBORS, Selection
from streamdens.adaptive.trust import Trust
from streamdens.compiled.arithmetic import dot, exp, least, log, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.clock import Clock

_LEAST_KEY_WEIGHT = -0.5  # ln(β · w)


class Neighborhood(State):
    """Neighbour i has the weight e^(c_min − c_i), so that the strongest has 1, where

    c_i = β · (Σ_j w_j · difference_ji + λ · log_age_i) − trust_i.

    A head calls `find`, and reads `slots` and `weights`. When it knows how well they did, it writes
    the gradient of its gain in each ln weight into `gradients`, and calls `tune` and `credit`.
    """

    memory: Memory = part()
    metric: Metric = part()
    trust: Trust = part()
    search: Search = part()

    count: int = cached()
    weights: Floats = cached("neighbors")
    gradients: Floats = cached("neighbors")

    differences: Table = cached("features", "neighbors")
    log_ages: Floats = cached("neighbors")
    surprises: Floats = cached("neighbors")
    trusts: Floats = cached("neighbors")  # these include θ · surprise
    scratch: Floats = cached("neighbors")

    def __init__(self, memory: Memory, uses_age: bool, uses_trust: bool) -> None:
        super().__init__(
            memory=memory,
            metric=Metric(),
            trust=Trust(is_used=memory.ring > 0 and uses_trust, uses_epochs=uses_age),
            search=Search(nearest=Selection(capacity=memory.capacity), uses_age=uses_age),
        )

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"neighbors": layout.up_to(NEIGHBORS)}

    @inner
    def slots(self) -> Ints:
        return self.search.nearest.slots[: self.count]

    @inner
    def find(self, row: Floats, now: float, lag: float, horizon: float, left_out: int) -> None:
        """Weigh the neighbours born more than `lag` from `now`, and learnt before `horizon`."""
        self.search.take_query(self.memory, self.metric, row)
        self.search.find(self.memory, self.metric, now, lag, horizon, left_out)
        self.count = self.search.nearest.count
        self._describe(now, lag)
        self.weigh(self.search.weights)

    @inner
    def _describe(self, now: float, lag: float) -> None:
        memory, slots, boost = self.memory, self.slots(), self.metric.parameters[Parameter.BOOST]
        is_boosted = not self.search.is_orderless  # a surprise may have been one only in its time
        for i, slot in enumerate(slots):
            self.surprises[i] = is_boosted * memory.surprises[slot]
            self.trusts[i] = self.trust.of(
                memory, slot, is_boosted * boost, self.search.follows_order
            )
            self.log_ages[i] = 1 + max(abs(now - memory.born[slot]) - lag, 0.0)
        log_ages, counts_age = self.log_ages[: len(slots)], self.search.counts_age()
        for i in range(len(log_ages)):
            log_ages[i] = log(log_ages[i]) * counts_age
        for j in range(len(self.differences)):
            self.search.describe(memory, j, slots, self.differences[j])

    @inner
    def weigh(self, feature_weights: Floats) -> None:
        costs, weights = self.scratch[: self.count], self.weights[: self.count]
        recency, sharpness = self.metric.recency(), self.metric.sharpness()
        for i in range(len(costs)):
            costs[i] = sharpness * recency * self.log_ages[i] - self.trusts[i]
        for j in range(len(feature_weights)):
            for i in range(len(costs)):
                costs[i] += sharpness * feature_weights[j] * self.differences[j, i]
        lowest = least(costs)
        for i in range(len(weights)):
            weights[i] = exp(lowest - costs[i])

    @inner
    def differentiate(self, feature_weights: Floats) -> None:
        """Carry `gradients` on to the parameters of the metric."""
        metric, pulls, strongest = self.metric, self.scratch[: self.count], 0
        for i in range(len(pulls)):
            pulls[i] = self.gradients[i]
            strongest = i if self.weights[i] > self.weights[strongest] else strongest
        pulls[strongest] -= total(pulls)  # all weights are relative to the strongest
        recency, sharpness = metric.recency(), metric.sharpness()
        for j in range(len(feature_weights)):
            slope = dot(pulls, self.differences[j])
            metric.weight_gradients[j] = -sharpness * feature_weights[j] * slope
        out = metric.parameter_gradients
        out[Parameter.RECENCY] = -sharpness * recency * dot(pulls, self.log_ages)
        out[Parameter.SHARPNESS] = out[Parameter.RECENCY] + total(metric.weight_gradients)
        out[Parameter.BOOST] = dot(pulls, self.surprises)

    @inner
    def tune(self, importance: float, were_all_wrong: bool) -> None:
        """Move the metric one step up the gradients. There must be a neighbour."""
        self.differentiate(self.search.weights)
        # If no neighbour is right, no gradient can tell that age has hidden those who are.
        self.metric.parameter_gradients[Parameter.RECENCY] -= (
            were_all_wrong * self.search.counts_age()
        )
        self._climb_keys()
        self.metric.climb(self.memory, importance)

    @inner
    def tune_keys(self) -> None:
        """Move only the weights of the columns that the events are sorted by."""
        self.differentiate(self.search.weights)
        self._climb_keys()

    @inner
    def _climb_keys(self) -> None:
        for j in range(len(self.search.weights) if self.search.is_orderless else 0):
            if self.memory.order.is_key(j):
                self.metric.climb_key(j)

    @inner
    def credit(self, importance: float) -> None:
        """Let each neighbour gain or lose trust, and its claim to a place, by its gradient."""
        for i, slot in enumerate(self.slots()):
            self.trust.credit(self.memory, slot, importance * self.gradients[i])

    @inner
    def add(self, row: Floats, stratum: int, weight: float, time: float, clock: Clock) -> bool:
        """Offer a point to the memory, and tell whether a refresh is due."""
        self.memory.now = clock.passed
        self.trust.note_lateness(time < clock.passed)
        self.memory.note_order(row, stratum, time, clock.events)
        is_due = self.memory.add(row, stratum, weight, time)
        self.trust.review(self.memory, clock.events, self.metric.parameters[Parameter.BOOST])
        return is_due

    def absorb(self, other: Neighborhood, share: float) -> None:
        """Keep the best points of both, and move `share` of the way towards the other's metric."""
        self.metric.blend(other.metric, share)
        self.trust.epochs[:] = 0.0
        self.memory.absorb(other.memory)
        self.memory.refresh()

    def feature_weights(self) -> Floats:
        return self.metric.weights(self.memory)

    @inner
    def has_sort_key(self) -> bool:
        """Tell whether a column that only grows, or only falls, counts in the orderless metric."""
        has_one = False
        for j, weight in enumerate(self.metric.key_weights):
            has_one |= self.memory.order.direction(j) != 0 and weight > _LEAST_KEY_WEIGHT
        return has_one
