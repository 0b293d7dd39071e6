"""The adaptive classifier's whole state: how its experts learn from a label, and merge."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.head import UNTUNED_EVENTS
from streamdens.classifiers.adaptive.holdout import is_held_out
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.classifiers.adaptive.panel import NOTED, Panel
from streamdens.classifiers.adaptive.pool import Expert
from streamdens.classifiers.adaptive.rare import secluded_point
from streamdens.classifiers.adaptive.trend import LEARNT
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, cached, saved
from streamdens.summaries.reservoir import NOWHERE

_LEAST_SURPRISE = 0.02
_RARE_PERIOD = 32  # events
_REHEARSALS = 1000  # after a merge that brings classes together


class Ensemble(Panel):
    """A panel that tunes itself on the answers that it gave, or would have given."""

    is_refresh_repeatable: ClassVar = True

    # The number of each class's first event.
    first_seen: Floats = saved("ensemble.first_seen", "classes", low=0)
    residuals: Floats = cached("classes")

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        near = self.neighborhood
        if self.first_seen[label] == 0:
            self.first_seen[label] = time
        importance = self.importance(weight)
        if near.memory.ring:
            self._test_then_tune(label, importance, time)
        elif self._have_models_begun() and not is_held_out(near.memory, time, 0):
            self.discriminant.locate(self.row)
            self.discriminant.learn(label, importance)
        self.last_query.is_valid = False
        self.margins.name_categories(near.memory, self.row)
        is_due = near.add(self.row, label, weight, time, self.clock)
        if not near.memory.ring:
            self._rehearse(self.random_slot())
        elif self.delay:
            self._teach_late_copy()
        if self._have_models_begun():
            self.forest.tend(near.memory, self._lag(), self.pool.powers[Expert.FOREST])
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
        if was_known and self._tune(label, importance, True):
            near.credit(importance)
        near.trust.decay()
        if self.delay:
            self.margins.score(0)
        elif self.clock.events - 1 > LEAST_EVENTS:  # they had begun when this event was answered
            self.discriminant.learn(label, importance)
            self.forest.learn(label, importance)
            self._teach_trend(label, importance)
        self.margins.learn(0, label, importance)

    @inner
    def _teach_trend(self, label: int, importance: float) -> None:
        """Labels that come late and in order retrace the levels that their answers had."""
        near, trend = self.neighborhood, self.trend
        if self.ticket.number():
            trend.score(LEARNT, self.row, near.trust.promptness())
        trend.learn(label, importance, near.trust.promptness())
        trend.follow(LEARNT, self.row, near.memory.scale)
        if not self.ticket.number():
            trend.count_as_answered()

    @inner
    def _tune(self, label: int, importance: float, is_fair: bool) -> bool:
        """Step towards the label from the posterior at hand, and tell whether there was a step.

        The pool steps only if the test is fair to its experts.
        """
        if self.neighborhood.count == 0 or self.clock.events <= UNTUNED_EVENTS:
            return False
        for k in range(len(self.residuals)):
            self.residuals[k] = (k == label) - self.posterior[k]
        self.vote.tune(self.neighborhood, label, self.residuals, importance)
        if is_fair:
            self.pool.climb(self.residuals, importance)
        return True

    @inner
    def _teach_late_copy(self) -> None:
        memory, lag = self.neighborhood.memory, self._lag()
        if lag < memory.size:
            slot = (memory.head - 1 - lag) % memory.ring
            label, importance = memory.labels[slot], self.importance(memory.weights[slot])
            self.take_row(memory.points, slot)
            self.margins.locate(memory, self.row)
            self.margins.score(1)
            self.margins.learn(1, label, importance)
            if self._have_models_begun():
                self._locate(self.row)
                self.discriminant.learn(label, importance)
                self.forest.learn(label, importance)

    @inner
    def _rehearse(self, slot: int) -> None:
        """Tune on a stored point, left out of its own vote. That owes nothing to the order."""
        memory, importance = self.neighborhood.memory, self.stored_importance(slot)
        label = memory.labels[slot]
        self._consider_stored(slot, memory.born[slot], slot)
        if memory.members[label] > 1:
            is_fair = memory.ring > 0 or is_held_out(memory, memory.born[slot], 0)
            self._tune(label, importance, is_fair)
        self.margins.learn(0, label, importance)

    @inner
    def _rehearse_rare(self) -> None:
        """Tune on a rare class's point, or the parameters would drift until the class is lost."""
        memory = self.neighborhood.memory
        slot = secluded_point(memory, self.neighborhood.search.distances)
        if slot != NOWHERE:
            label = memory.labels[slot]
            left_out = slot if memory.members[label] > 1 else NOWHERE
            self._consider_stored(slot, self.clock.passed + 1, left_out)
            self._tune(label, 1.0, True)
            self.margins.learn(0, label, 1.0)

    @method
    def _rehearse_all(self, slots: Ints) -> None:
        for slot in slots:
            self._rehearse(slot)

    @method
    def _regrow_forest(self) -> None:
        for _ in range(len(self.forest.leaves)):
            self.forest.regrow(self.neighborhood.memory, self._lag())

    def refresh(self) -> None:
        super().refresh()
        near = self.neighborhood
        if self._have_models_begun() and not self.discriminant.suits(
            near.memory, near.feature_weights()
        ):
            self._restart_discriminant()

    def _restart_discriminant(self) -> None:
        near = self.neighborhood
        is_taught = np.empty(near.memory.size, np.int64)
        self._mark_taught(is_taught)
        self.discriminant.restart(near.memory, near.feature_weights(), np.flatnonzero(is_taught))

    @method
    def _mark_taught(self, out: Ints) -> None:
        memory = self.neighborhood.memory
        for slot in range(len(out)):
            out[slot] = not is_held_out(memory, memory.born[slot], self._lag())

    def absorb(self, other: Ensemble) -> None:  # type: ignore[override]
        mine, theirs = self.class_weights() > 0, other.class_weights() > 0
        share = other.clock.events / self.clock.events
        self.vote.blend(other.vote, share)
        self.margins.blend(other.margins, share)
        self.trend.blend(other.trend, share)
        self.pool.blend(other.pool, share)
        self.first_seen[:] = 1.0
        super().absorb(other)
        if self._have_models_begun():
            self._restart_discriminant()
            self.forest.writes = -1  # the points have changed places
            self._regrow_forest()
        if (mine != theirs).any():  # neither side has learnt to tell all the classes apart
            memory = self.neighborhood.memory
            fair = min(memory.ring or memory.size, memory.size)
            order = np.random.default_rng(memory.rng.seed).permutation(fair)
            self._rehearse_all(np.tile(order, 2)[:_REHEARSALS])
