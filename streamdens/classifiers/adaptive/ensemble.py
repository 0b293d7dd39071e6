"""The adaptive classifier's whole state: how its pieces predict together and learn from a label."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.head import UNTUNED_EVENTS, Head
from streamdens.classifiers.adaptive.margins import Margins
from streamdens.classifiers.adaptive.pool import Expert, Pool
from streamdens.classifiers.adaptive.rare import secluded_point
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.compiled.arithmetic import clip, total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, cached, part, saved
from streamdens.summaries.reservoir import NOWHERE

# The opinions that a ticket keeps. By the time of its label, these experts know too much.
NOTED = (int(Expert.CELLS), int(Expert.LINE))

_LEAST_SURPRISE = 0.02
_RARE_PERIOD = 32  # events
_REHEARSALS = 1000  # after a merge that brings classes together


class Ensemble(Head):
    """A vote of neighbours, pooled with per-feature models."""

    is_refresh_repeatable: ClassVar = True

    vote: Vote = part()
    margins: Margins = part()
    pool: Pool = part()
    # The number of each class's first event.
    first_seen: Floats = saved("ensemble.first_seen", "classes", low=0)

    priors: Floats = cached("classes")
    posterior: Floats = cached("classes")
    residuals: Floats = cached("classes")

    @inner
    def predict(self, out: Floats) -> None:
        self._consider(self.clock.passed + 1, 0.0, 0, NOWHERE)
        self.remember_query()
        for k in range(len(out)):
            out[k] = self.posterior[k]

    @inner
    def _consider(self, now: float, lag: float, copy: int, left_out: int) -> None:
        """Work out the row's posterior, without the points born within `lag` of `now`."""
        self.neighborhood.find(self.row, now, lag, math.inf, left_out)
        self._gather_opinions(copy)
        self.pool.combine(self.posterior)

    @inner
    def _reconsider(self, time: float) -> None:
        """Work out the posterior that the ticket's event got, with the metric as it is now."""
        self.neighborhood.find(self.row, time, 0.0, time, NOWHERE)
        self._gather_opinions(0)
        notes = self.ticket.notes()
        for k in range(len(notes) // len(NOTED)):
            for e in range(len(NOTED)):
                self.pool.opinions[NOTED[e], k] = clip(notes[k * len(NOTED) + e], -1e6, 1e6)
        self.pool.combine(self.posterior)

    @inner
    def note_answer(self, notes: Floats) -> None:
        for k in range(len(notes) // len(NOTED)):
            for e in range(len(NOTED)):
                notes[k * len(NOTED) + e] = self.pool.opinions[NOTED[e], k]

    @inner
    def _gather_opinions(self, copy: int) -> None:
        near, counts = self.neighborhood, self.class_weights()
        mass = total(counts)
        for k in range(len(self.priors)):
            self.priors[k] = counts[k] / mass if mass else 0.0
        self.vote.tally(near, self.priors)
        self.margins.locate(near.memory, self.row)
        self.margins.score(copy)
        opinions, scores, mass = self.pool.opinions, self.vote.scores, total(self.vote.scores)
        for k in range(len(scores)):
            opinions[Expert.LOG_VOTE, k] = math.log(scores[k] / mass)
            opinions[Expert.VOTE, k] = 2 * scores[k] / mass
            opinions[Expert.CELLS, k] = self.margins.by_cells[k]
            opinions[Expert.LINE, k] = self.margins.by_line[k]
            opinions[Expert.PRIOR, k] = math.log(self.priors[k] + 1e-30)

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        near = self.neighborhood
        if self.first_seen[label] == 0:
            self.first_seen[label] = time
        if near.memory.ring:
            self._test_then_tune(label, self.importance(weight), time)
        self.last_query.is_valid = False
        self.margins.name_categories(near.memory, self.row)
        is_due = near.add(self.row, label, weight, time, self.clock)
        if not near.memory.ring:
            self._rehearse(self.random_slot())
        elif self.delay:
            self._teach_late_copy()
        if self.clock.events % _RARE_PERIOD == 0:
            self._rehearse_rare()
        return is_due

    @inner
    def _test_then_tune(self, label: int, importance: float, time: float) -> None:
        """Tune on what would have been predicted for this row when it arrived."""
        near = self.neighborhood
        was_known = time - self.first_seen[label] > self.delay
        if self.ticket.number():
            was_known = label < len(self.ticket.notes()) // len(NOTED)
            if not self.was_just_asked(time):
                self._reconsider(time)
        elif self.delay or not self.was_just_asked(time):
            self._consider(time, float(self.delay), self.margins.copies - 1, NOWHERE)
        near.memory.surprise = math.log(_LEAST_SURPRISE + 1 - self.posterior[label] * was_known)
        if was_known and self._tune(label, importance):
            near.credit(importance)
        near.trust.decay()
        if self.delay:
            self.margins.score(0)
        self.margins.learn(0, label, importance)

    @inner
    def _tune(self, label: int, importance: float) -> bool:
        """Step towards the label from the posterior at hand, and tell whether there was a step."""
        if self.neighborhood.count == 0 or self.clock.events <= UNTUNED_EVENTS:
            return False
        for k in range(len(self.residuals)):
            self.residuals[k] = (k == label) - self.posterior[k]
        self.vote.tune(self.neighborhood, label, self.residuals, importance)
        self.pool.climb(self.residuals, importance)
        return True

    @inner
    def _teach_late_copy(self) -> None:
        memory = self.neighborhood.memory
        lag = min(self.delay, memory.ring - 1)
        if lag < memory.size:
            slot = (memory.head - 1 - lag) % memory.ring
            self.take_row(memory.points, slot)
            self.margins.locate(memory, self.row)
            self.margins.score(1)
            self.margins.learn(1, memory.labels[slot], self.importance(memory.weights[slot]))

    @inner
    def _rehearse(self, slot: int) -> None:
        """Tune on a stored point, left out of its own vote. That owes nothing to the order."""
        memory, importance = self.neighborhood.memory, self.stored_importance(slot)
        label = memory.labels[slot]
        self.take_row(memory.points, slot)
        self._consider(memory.born[slot], 0.0, 0, slot)
        if memory.members[label] > 1:
            self._tune(label, importance)
        self.margins.learn(0, label, importance)

    @inner
    def _rehearse_rare(self) -> None:
        """Tune on a rare class's point, or the parameters would drift until the class is lost."""
        memory = self.neighborhood.memory
        slot = secluded_point(memory, self.neighborhood.search.distances)
        if slot != NOWHERE:
            label = memory.labels[slot]
            self.take_row(memory.points, slot)
            self._consider(
                self.clock.passed + 1, 0.0, 0, slot if memory.members[label] > 1 else NOWHERE
            )
            self._tune(label, 1.0)
            self.margins.learn(0, label, 1.0)

    @method
    def _rehearse_all(self, slots: Ints) -> None:
        for slot in slots:
            self._rehearse(slot)

    def absorb(self, other: Ensemble) -> None:  # type: ignore[override]
        mine, theirs = self.class_weights() > 0, other.class_weights() > 0
        share = other.clock.events / self.clock.events
        self.vote.blend(other.vote, share)
        self.margins.blend(other.margins, share)
        self.pool.blend(other.pool, share)
        self.first_seen[:] = 1.0
        super().absorb(other)
        if (mine != theirs).any():  # neither side has learnt to tell all the classes apart
            memory = self.neighborhood.memory
            fair = min(memory.ring or memory.size, memory.size)
            order = np.random.default_rng(memory.rng.seed).permutation(fair)
            self._rehearse_all(np.tile(order, 2)[:_REHEARSALS])
