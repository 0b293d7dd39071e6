"""The adaptive classifier's whole state: how its pieces predict together and learn from a label."""

from __future__ import annotations

import math

import numpy as np

from streamdens.classifiers.adaptive.margins import Margins
from streamdens.classifiers.adaptive.memory import Memory
from streamdens.classifiers.adaptive.metric import Dial, Metric
from streamdens.classifiers.adaptive.pool import Expert, Pool
from streamdens.classifiers.adaptive.rare import secluded_point
from streamdens.classifiers.adaptive.search import Search
from streamdens.classifiers.adaptive.trust import Trust
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.compiled.arithmetic import log, total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, cached, fixed, part, saved
from streamdens.summaries.last_query import LastQuery
from streamdens.summaries.reservoir import NOWHERE
from streamdens.summaries.stored import Stored

_LEAST_SURPRISE = 0.02
_UNTUNED_EVENTS = 6  # the first steps are the longest, and should not rest on less
_REMINDER_PERIOD = 32  # events
_REHEARSALS = 1000  # after a merge that brings classes together


class Ensemble(Stored):
    """A vote of neighbours, pooled with per-feature models."""

    store: Memory
    metric: Metric = part()
    trust: Trust = part()
    search: Search = part()
    vote: Vote = part()
    margins: Margins = part()
    pool: Pool = part()
    last_query: LastQuery = part()
    delay: int = fixed()
    first_seen: Floats = saved("classes", low=0)  # the number of each class's first event

    priors: Floats = cached("classes")
    posterior: Floats = cached("classes")
    residuals: Floats = cached("classes")

    @inner
    def predict(self, out: Floats) -> None:
        self._consider(self.clock.events + 1.0, 0.0, 0, NOWHERE)
        self.last_query.remember(self.row)
        for k in range(len(out)):
            out[k] = self.posterior[k]

    @inner
    def _consider(self, now: float, blind: float, copy: int, left_out: int) -> None:
        """Work out the row's posterior, without the points born within `blind` of `now`."""
        mass = total(self.store.counts)
        for k in range(len(self.priors)):
            self.priors[k] = self.store.counts[k] / mass if mass else 0.0
        self.search.take_query(self.store, self.metric, self.row)
        self.search.find(self.store, self.metric, now, blind, left_out)
        self._seat_neighbors(now, blind)
        self.vote.tally(self.metric, self.search.weights, self.priors)
        self.margins.locate(self.store, self.row)
        self.margins.score(copy)
        opinions, scores, mass = self.pool.opinions, self.vote.scores, total(self.vote.scores)
        for k in range(len(scores)):
            opinions[Expert.LOG_VOTE, k] = math.log(scores[k] / mass)
            opinions[Expert.VOTE, k] = 2 * scores[k] / mass
            opinions[Expert.CELLS, k] = self.margins.by_cells[k]
            opinions[Expert.LINE, k] = self.margins.by_line[k]
            opinions[Expert.PRIOR, k] = math.log(self.priors[k] + 1e-30)
        self.pool.combine(self.posterior)

    @inner
    def _seat_neighbors(self, now: float, blind: float) -> None:
        memory, vote, boost = self.store, self.vote, self.metric.dials[Dial.BOOST]
        slots = self.search.nearest.slots[: self.search.nearest.count]
        vote.count = len(slots)
        for i, slot in enumerate(slots):
            vote.labels[i], vote.surprises[i] = memory.labels[slot], memory.surprises[slot]
            vote.trusts[i] = self.trust.of(memory, slot, boost)
            vote.log_ages[i] = 1 + abs(now - memory.born[slot]) - blind
        for i in range(len(slots)):
            vote.log_ages[i] = log(vote.log_ages[i]) * self.search.uses_age
        for j in range(len(self.row)):
            for i, slot in enumerate(slots):
                vote.differences[j, i] = self.search.difference(memory, j, slot)

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        memory = self.store
        if self.first_seen[label] == 0:
            self.first_seen[label] = time
        if memory.ring:
            self._test_then_tune(label, self._importance(weight, time), time)
        self.last_query.is_valid = False
        self.margins.name_categories(memory, self.row)
        is_due = memory.add(self.row, label, weight, time)
        self.trust.review(memory, self.clock.events, self.metric.dials[Dial.BOOST])
        if not memory.ring:
            self._rehearse(int(memory.dice.roll() * memory.size) % memory.size)
        elif self.delay:
            self._teach_late_copy(time)
        if self.clock.events % _REMINDER_PERIOD == 0:
            self._remind(time)
        return is_due

    @inner
    def _importance(self, weight: float, events: float) -> float:
        """Return a weight as a multiple of the mean."""
        return weight * events / (total(self.store.counts) + weight)

    @inner
    def _test_then_tune(self, label: int, importance: float, time: float) -> None:
        """Tune on what would have been predicted for this row when it arrived."""
        if self.delay or not self.last_query.was(self.row):
            self._consider(time, float(self.delay), self.margins.copies - 1, NOWHERE)
        was_known = time - self.first_seen[label] > self.delay
        self.store.surprise = math.log(_LEAST_SURPRISE + 1 - self.posterior[label] * was_known)
        if was_known:
            self._tune(label, importance)
            for i in range(self.vote.count):
                slot = self.search.nearest.slots[i]
                self.trust.credit(self.store, slot, importance * self.vote.gradients[i])
        self.trust.decay()
        if self.delay:
            self.margins.score(0)
        self.margins.learn(0, label, importance)

    @inner
    def _tune(self, label: int, importance: float) -> None:
        if self.vote.count == 0 or self.clock.events <= _UNTUNED_EVENTS:
            return
        for k in range(len(self.residuals)):
            self.residuals[k] = (k == label) - self.posterior[k]
        self.vote.differentiate(self.metric, self.search.weights, self.residuals)
        is_heard = False
        for i in range(self.vote.count):
            is_heard |= self.vote.labels[i] == label
        # If no neighbour is right, no gradient can tell that age has hidden those who are.
        self.metric.dial_gradients[Dial.RECENCY] -= not is_heard
        self.metric.climb(self.store, importance)
        self.pool.climb(self.residuals, importance)

    @inner
    def _teach_late_copy(self, time: float) -> None:
        memory = self.store
        lag = min(self.delay, memory.ring - 1)
        if lag < memory.size:
            slot = (memory.head - 1 - lag) % memory.ring
            self.take_row(memory.points, slot)
            self.margins.locate(memory, self.row)
            self.margins.score(1)
            self.margins.learn(1, memory.labels[slot], self._importance(memory.weights[slot], time))

    @inner
    def _rehearse(self, slot: int) -> None:
        """Tune on a stored point, left out of its own vote. That owes nothing to the order."""
        memory, label = self.store, self.store.labels[slot]
        importance = 1.0
        if not memory.ring:
            importance = memory.standing_of(slot) * memory.size / total(memory.counts)
        self.take_row(memory.points, slot)
        self._consider(memory.born[slot], 0.0, 0, slot)
        if memory.members[label] > 1:
            self._tune(label, importance)
        self.margins.learn(0, label, importance)

    @inner
    def _remind(self, time: float) -> None:
        """Tune on a rare class's point, or the parameters would drift until the class is lost."""
        slot = secluded_point(self.store, self.search.distances)
        if slot != NOWHERE:
            label = self.store.labels[slot]
            self.take_row(self.store.points, slot)
            self._consider(time + 1.0, 0.0, 0, slot if self.store.members[label] > 1 else NOWHERE)
            self._tune(label, 1.0)
            self.margins.learn(0, label, 1.0)

    @method
    def _rehearse_all(self, slots: Ints) -> None:
        for slot in slots:
            self._rehearse(slot)

    def refresh(self) -> None:
        super().refresh()
        self.last_query.is_valid = False

    def absorb(self, other: Ensemble) -> None:  # type: ignore[override]
        mine, theirs = self.store.counts > 0, other.store.counts > 0
        share = other.clock.events / self.clock.events
        self.metric.blend(other.metric, share)
        self.margins.blend(other.margins, share)
        self.pool.blend(other.pool, share)
        self.trust.epochs[:] = 0.0
        self.first_seen[:] = 1.0
        super().absorb(other)
        if (mine != theirs).any():  # neither side has learnt to tell all the classes apart
            fair = min(self.store.ring or self.store.size, self.store.size)
            order = np.random.default_rng(self.store.dice.seed).permutation(fair)
            self._rehearse_all(np.tile(order, 2)[:_REHEARSALS])
