"""The adaptive classifier's whole state: how its experts learn from a label, and merge."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from streamdens.classifiers.adaptive.ensemble import NOTED
from streamdens.classifiers.adaptive.holdout import UNTESTED_SURPRISE
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.classifiers.adaptive.pool import Expert
from streamdens.classifiers.adaptive.rehearsal import Rehearsal
from streamdens.classifiers.adaptive.trend import LEARNT
from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, saved
from streamdens.summaries.reservoir import NOWHERE

_DRIFT_POWER = 0.5  # of its age, by which a point's weight falls
_SETTLING_EVENTS = 1000
_LONGEST_AFRESH = 64.0  # events
_RARE_PERIOD = _TRIAL_PERIOD = 32  # events
_REPLAY_PERIOD = 2
_REHEARSALS = 1000  # after a merge that brings classes together


class Training(Rehearsal):
    """An ensemble that tunes itself on the answers that it gave, or would have given."""

    is_refresh_repeatable: ClassVar = True

    # The number of each class's first event.
    first_seen: Floats = saved("ensemble.first_seen", "classes", low=0)
    # While labels come for a class that their answers lacked, the other tickets are a sample
    # without that class. So until this event, each row is answered afresh when its label comes.
    afresh_until: float = saved("ensemble.afresh_until", low=0, high=2.0**63)

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        near, memory = self.neighborhood, self.memory()
        importance, is_sorted = self.importance(weight), self._note_label(label, weight, time)
        if not is_sorted:
            self._test_then_tune(label, importance, time)
        if is_sorted or not self.runs.returns:  # any test of it would have been too easy
            memory.surprise = UNTESTED_SURPRISE
        self.margins.name_categories(memory, self.row)
        is_due = near.add(self.row, label, weight, time, self.clock)
        self.absences.observe(label, importance, memory.counts, self.clock.events)
        memory.order.is_dependent |= (
            is_sorted or self.absences.are_many_lost or self._leans_on_age()
        )
        if is_sorted:
            self.orderless.note_trial(0.0, 1.0)  # the online tuning is falling behind
            self._learn_out_of_order(label, importance)
        else:
            if self.orderless.rehearsals and self._is_turn(_TRIAL_PERIOD):
                self._try_from_afar(label, time)
            if self.delay:
                self._teach_late_copy()
        if memory.order.is_dependent:
            is_validating = self._is_validation_due()
            if is_validating:
                self._validate()
            if is_validating or is_sorted or not self.runs.do_classes_return():
                self._review(self.random_slot())
            elif self._is_turn(_REPLAY_PERIOD):
                # The latest events would fit the metric to one region, or to a few classes.
                if memory.is_sweeping or self.absences.are_many_lost:
                    self._review(self.random_slot())
                else:
                    self._replay(self.random_slot())
        else:
            self.orderless.rehearsals = 0
        if self._have_models_begun():
            self.forest.tend(memory, self._lag(), max(self.pool.powers[Expert.FOREST], is_sorted))
        if self.clock.events % _RARE_PERIOD == 0:
            self._rehearse_rare()
        return is_due

    @inner
    def _note_label(self, label: int, weight: float, time: float) -> bool:
        """Tell whether the event seems to come in an order that must not be learnt."""
        memory = self.memory()
        self.idleness.reset()
        self.orderless.note_lateness(self.clock.passed - time)
        self.runs.observe(label, self.first_seen[label] > 0)
        if self.first_seen[label] == 0:
            self.first_seen[label] = time
        share = (memory.counts[label] + weight) / (total(memory.counts) + weight)
        may_follow = self.neighborhood.search.uses_age and self.runs.returns > 0
        is_doubted = memory.order.is_dependent and not may_follow
        return is_doubted or self.runs.is_unprecedented(share)

    @inner
    def _leans_on_age(self) -> bool:
        """Tell whether the concept drifts. That shows in no feature or label alone."""
        near = self.neighborhood
        power = near.metric.recency() * near.metric.sharpness()
        bar = _DRIFT_POWER / 4 if self.orderless.rehearsals else _DRIFT_POWER
        is_used = near.search.uses_age and not near.memory.order.is_biased
        return is_used and power > bar and self.clock.events > _SETTLING_EVENTS

    @inner
    def _learn_out_of_order(self, label: int, importance: float) -> None:
        """Only the discriminant can take the row now, as it keeps the classes apart."""
        memory = self.memory()
        is_taught = not memory.is_for_validation((memory.head - 1) % memory.ring)
        if self.clock.events - 1 > LEAST_EVENTS and is_taught:
            self.discriminant.locate(self.row)
            self.discriminant.learn(label, importance)

    @inner
    def _test_then_tune(self, label: int, importance: float, time: float) -> None:
        """Tune on what would have been predicted for this row when it arrived."""
        near = self.neighborhood
        was_known = time - self.first_seen[label] > self.delay
        if self.ticket.number():
            was_known = label < len(self.ticket.notes()) // len(NOTED)
            passed = self.clock.passed
            if not was_known and time < passed:
                self.afresh_until = passed + min(passed - time, _LONGEST_AFRESH)
            if passed < self.afresh_until:
                was_known = near.memory.counts[label] > 0
                self._consider(passed + 1, 0.0, 0, NOWHERE)
            elif not self.was_just_asked(time):
                self._reconsider(time)
        elif self.delay or not self.was_just_asked(time):
            self._consider(time, float(self.delay), self.margins.copies - 1, NOWHERE)
        near.memory.surprise = self._surprise(self.posterior[label] * was_known)
        if was_known and self._tune(label, importance):
            near.credit(importance)
        near.trust.decay()
        if self.delay:
            self.margins.score(0, 0)
        elif self.clock.events - 1 > LEAST_EVENTS:  # they had begun when this event was answered
            if self.is_discriminant_asked:
                self.discriminant.learn(label, importance)
            if self.is_forest_asked:
                self.forest.learn(label, importance)
            self._teach_trend(label, importance)
        self.margins.learn(0, 0, label, importance)

    @inner
    def _teach_trend(self, label: int, importance: float) -> None:
        """For a late label, score the row against the running levels of the events learnt so far.

        If labels come in order, those are the levels that the row met when it was answered.
        """
        near, trend = self.neighborhood, self.trend
        if self.ticket.number():
            trend.score(LEARNT, self.row, near.trust.promptness())
        trend.learn(label, importance, near.trust.promptness())
        trend.follow(LEARNT, self.row, near.memory)
        if not self.ticket.number():
            trend.count_as_answered()

    @inner
    def _teach_late_copy(self) -> None:
        memory, lag = self.memory(), self._lag()
        if lag < memory.size:
            slot = (memory.head - 1 - lag) % memory.ring
            label, importance = memory.labels[slot], self.importance(memory.weights[slot])
            self.take_row(memory.points, slot)
            self.margins.locate(memory, self.row)
            self.margins.score(1, 1)
            self.margins.learn(1, 1, label, importance)
            if self._have_models_begun():
                self.discriminant.locate(self.row)
                self.forest.locate(memory, self.row, self.forest.leaves)
                self.discriminant.learn(label, importance)
                self.forest.learn(label, importance)

    def refresh(self) -> None:
        super().refresh()
        self._review_experts(False)

    @method
    def _review_experts(self, has_merged: bool) -> None:
        near, memory = self.neighborhood, self.memory()
        memory.is_sweeping = near.has_sort_key() and (memory.is_noisy() or not memory.wanders())
        if not self._have_models_begun():
            return
        self.discriminant.rank_columns(memory, near.metric)
        if has_merged or not self.discriminant.suits(memory):
            self.discriminant.restart(memory, self._lag())
        if has_merged:
            self.forest.writes = -1  # the points have changed places
            for _ in range(len(self.forest.leaves)):
                self.forest.regrow(memory, self._lag())

    def absorb(self, other: Training) -> None:  # type: ignore[override]
        mine, theirs = self.class_weights() > 0, other.class_weights() > 0
        share = other.clock.events / self.clock.events
        self.vote.blend(other.vote, share)
        self.margins.blend(other.margins, share)
        self.trend.blend(other.trend, share)
        self.pool.blend(other.pool, share)
        self.orderless.blend(other.orderless, share)
        self.runs.absorb(other.runs)
        self.absences.absorb(other.absences)
        self.first_seen[:], self.afresh_until = 1.0, 0.0
        super().absorb(other)
        self._review_experts(True)
        if (mine != theirs).any():  # neither side has learnt to tell all the classes apart
            memory = self.memory()
            fair = min(memory.ring, memory.size)
            order = np.random.default_rng(memory.rng.seed).permutation(fair)
            self._rehearse_all(np.tile(order, 2)[:_REHEARSALS])
