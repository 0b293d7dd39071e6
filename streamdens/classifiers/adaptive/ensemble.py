"""The adaptive classifier's experts, and how they reach a posterior together."""

from __future__ import annotations

import math
from typing import ClassVar

from streamdens.adaptive.head import Head
from streamdens.adaptive.order import phase
from streamdens.classifiers.adaptive.absences import Absences
from streamdens.classifiers.adaptive.discriminant import Discriminant
from streamdens.classifiers.adaptive.forest import Forest
from streamdens.classifiers.adaptive.holdout import SplitMemory
from streamdens.classifiers.adaptive.margins import Margins
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.classifiers.adaptive.orderless import Orderless
from streamdens.classifiers.adaptive.pool import Expert, Pool
from streamdens.classifiers.adaptive.runs import Runs
from streamdens.classifiers.adaptive.trend import ANSWERED, Trend
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.compiled.arithmetic import add_multiple, clip, fill, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, part
from streamdens.summaries.reservoir import NOWHERE

# The opinions that a ticket keeps. By the time of its label, these experts know too much.
NOTED = tuple(int(Expert[name]) for name in ("CELLS", "LINE", "DISCRIMINANT", "FOREST", "TREND"))
_LONGEST_SHADOW, _SHADOW_SHARE = 128.0, 1 / 64  # events, and a share of those so far
_LEAST_SAY, _RESTING_PERIOD = 0.04, 4  # a power, and events


class Ensemble(Head):
    """A vote of neighbours, pooled with models that see what it misses."""

    constants: ClassVar = {"ensemble.least_events": LEAST_EVENTS}

    vote: Vote = part()
    margins: Margins = part()
    discriminant: Discriminant = part()
    forest: Forest = part()
    trend: Trend = part()
    pool: Pool = part()
    runs: Runs = part()
    absences: Absences = part()
    orderless: Orderless = part()

    is_discriminant_asked: bool = cached()
    is_forest_asked: bool = cached()
    priors: Floats = cached("classes")
    posterior: Floats = cached("classes")
    sums: Floats = cached("classes")
    filled: Floats = cached("features")

    @inner
    def memory(self) -> SplitMemory:
        return self.neighborhood.memory  # type: ignore[return-value]

    @inner
    def predict(self, out: Floats) -> None:
        share = self._online_share(self.idleness.note_query(self.row))
        fill(out, 0.0)
        if share < 1:
            self._switch_tuning()
            self._add_answer(1 - share, out)
            self._switch_tuning()
        if share > 0:
            self._add_answer(share, out)

    @inner
    def _online_share(self, place: int) -> float:
        """Return the online tuning's share of the answer to a query that has so many before it."""
        memory = self.neighborhood.memory
        if not self.orderless.rehearsals:
            return 1.0
        is_in_doubt = place >= self._trusted_queries() or memory.lies_in_past(self.row)
        if is_in_doubt or not self.neighborhood.search.uses_age:
            return 0.0
        return self.orderless.online_share(place, self.clock.passed - memory.now - self.delay)

    @inner
    def _trusted_queries(self) -> int:
        """Return for how many queries the order of the labels has earned a say."""
        runs, counts = self.runs, self.class_weights()
        if runs.is_unprecedented(counts[runs.label] / total(counts)):
            return 1 if runs.returns and not self.neighborhood.memory.order.is_biased else 0
        return min(runs.earned_queries(), 1 if self.absences.are_many_lost else 2**62)

    @inner
    def _switch_tuning(self) -> None:
        """Change from the online tuning to the orderless one, or back. No call ends in between."""
        search = self.neighborhood.search
        self.orderless.exchange(self.vote, self.pool)
        search.is_orderless = not search.is_orderless
        sharpening = self.orderless.log_sharpening
        self.neighborhood.metric.log_sharpening = search.is_orderless * sharpening
        self.last_query.is_valid = False

    @inner
    def _add_answer(self, share: float, out: Floats) -> None:
        self._consider(self.clock.passed + 1, 0.0, 0, NOWHERE)
        self.remember_query()
        if self._has_new_gap():
            self._average_over_gaps()
        add_multiple(out, share, self.posterior)

    @inner
    def _has_new_gap(self) -> bool:
        """Tell whether the row lacks a feature that every stored point has."""
        has_one, gaps = False, self.neighborhood.memory.gaps
        for j in range(len(self.row)):
            has_one |= math.isnan(self.row[j]) and not gaps[j]
        return has_one and self.neighborhood.count > 0

    @inner
    def _average_over_gaps(self) -> None:
        """Fill such gaps from each neighbour in turn, and take the mean of the posteriors.

        The discriminant and the forest have earned their powers without those gaps. They would
        take one for a middling or a low value, and be believed.
        """
        near, memory, sums = self.neighborhood, self.neighborhood.memory, self.sums
        fill(sums, 0.0)
        for slot in near.slots():
            for j in range(len(self.row)):
                is_new_gap = math.isnan(self.row[j]) and not memory.gaps[j]
                self.filled[j] = memory.points[j, slot] if is_new_gap else self.row[j]
            self._ask_models(self.filled)
            self.pool.combine(self.posterior)
            add_multiple(sums, 1.0, self.posterior)
        self._ask_models(self.row)  # for a ticket
        for k in range(len(sums)):
            self.posterior[k] = sums[k] / near.count
        self.last_query.is_valid = False  # a label must tune on the row as it is

    @inner
    def _consider(self, now: float, lag: float, copy: int, left_out: int) -> None:
        """Work out the row's posterior, without the points born within `lag` of `now`."""
        self.neighborhood.find(self.row, now, lag, math.inf, left_out)
        self._gather_opinions(now, copy)
        self.pool.combine(self.posterior)

    @inner
    def _reconsider(self, time: float) -> None:
        """Work out the posterior that the ticket's event got, with the metric as it is now.

        The later a label, the fewer of the points known at its answer are left. If that depends on
        the class, the neighbours would give the label away, so all points are taken instead.
        """
        if self.neighborhood.memory.order.is_biased:
            self.neighborhood.find(self.row, time, self._shadow(), math.inf, NOWHERE)
        else:
            self.neighborhood.find(self.row, time, 0.0, time, NOWHERE)
        self._gather_opinions(time, 0)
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
        self.idleness.reset()  # the clock has counted this answer
        if self._have_models_begun():
            self.trend.follow(ANSWERED, self.row, self.neighborhood.memory)

    @inner
    def _gather_opinions(self, now: float, copy: int) -> None:
        near, counts = self.neighborhood, self.class_weights()
        mass = total(counts)
        for k in range(len(self.priors)):
            self.priors[k] = counts[k] / mass if mass else 0.0
        self.vote.tally(near, self.priors)
        self.margins.locate(near.memory, self.row)
        self.margins.score(copy, self.margins.copies if near.search.is_orderless else copy)
        self.trend.score(ANSWERED, self.row, near.trust.promptness())
        opinions, scores, mass = self.pool.opinions, self.vote.scores, total(self.vote.scores)
        for k in range(len(scores)):
            opinions[Expert.LOG_VOTE, k] = math.log(scores[k] / mass)
            opinions[Expert.VOTE, k] = 2 * scores[k] / mass
            opinions[Expert.CELLS, k] = self.margins.by_cells[k]
            opinions[Expert.LINE, k] = self.margins.line.scores[k]
            opinions[Expert.PRIOR, k] = math.log(self.priors[k] + 1e-30)
            opinions[Expert.TREND, k] = self.trend.scores[k]
            if near.search.is_orderless:  # a long run fills the ring with its class
                opinions[Expert.PRIOR, k] -= math.log(max(near.memory.members[k], 1))
                opinions[Expert.TREND, k] = 0.0
        self._choose_experts(now)
        self._ask_models(self.row)

    @inner
    def _ask_models(self, row: Floats) -> None:
        opinions = self.pool.opinions
        fill(opinions[Expert.DISCRIMINANT], 0.0)
        fill(opinions[Expert.FOREST], 0.0)
        if self.is_discriminant_asked:
            self.discriminant.locate(row)
            self.discriminant.score(opinions[Expert.DISCRIMINANT])
        if self.is_forest_asked:
            self.forest.locate(self.memory(), row, self.forest.leaves)
            self.forest.score(self.forest.leaves, opinions[Expert.FOREST])

    @inner
    def _choose_experts(self, now: float) -> None:
        """Once there are many points, a costly expert with no say sits out most events."""
        near, powers = self.neighborhood, self.pool.powers
        is_turn = near.search.is_orderless or phase(int(now)) * _RESTING_PERIOD < 1
        is_turn |= near.memory.slowness() == 1
        self.is_discriminant_asked = is_turn or powers[Expert.DISCRIMINANT] > _LEAST_SAY
        self.is_forest_asked = is_turn or powers[Expert.FOREST] > _LEAST_SAY

    @inner
    def _shadow(self) -> float:
        """Return how many events on either side must be hidden from one that is judged afterwards.

        Those may be near copies of it. In a file that is sorted by class, they are just its class.
        """
        is_needed = self.neighborhood.memory.order.is_dependent and self.runs.do_classes_return()
        return is_needed * min(_LONGEST_SHADOW, _SHADOW_SHARE * self.clock.events)

    @inner
    def _have_models_begun(self) -> bool:
        return self.clock.events > LEAST_EVENTS

    @inner
    def _lag(self) -> int:
        """Return how many events the late learners stay behind."""
        return min(self.delay, self.neighborhood.memory.ring - 1)
