"""The adaptive classifier's experts, and how they reach a posterior together."""

from __future__ import annotations

import math
from typing import ClassVar

from streamdens.adaptive.head import Head
from streamdens.classifiers.adaptive.discriminant import Discriminant
from streamdens.classifiers.adaptive.forest import Forest
from streamdens.classifiers.adaptive.holdout import is_held_out
from streamdens.classifiers.adaptive.margins import Margins
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.classifiers.adaptive.pool import Expert, Pool
from streamdens.classifiers.adaptive.trend import ANSWERED, Trend
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.compiled.arithmetic import add_multiple, clip, fill, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, part
from streamdens.summaries.reservoir import NOWHERE

# The opinions that a ticket keeps. By the time of its label, these experts know too much.
NOTED = tuple(int(Expert[name]) for name in ("CELLS", "LINE", "DISCRIMINANT", "FOREST", "TREND"))


class Panel(Head):
    """A vote of neighbours, pooled with models that see what it misses."""

    constants: ClassVar = {"ensemble.least_events": LEAST_EVENTS}

    vote: Vote = part()
    margins: Margins = part()
    discriminant: Discriminant = part()
    forest: Forest = part()
    trend: Trend = part()
    pool: Pool = part()

    priors: Floats = cached("classes")
    posterior: Floats = cached("classes")
    filled: Floats = cached("features")

    @inner
    def predict(self, out: Floats) -> None:
        self._consider(self.clock.passed + 1, 0.0, 0, NOWHERE)
        self.remember_query()
        if self._has_new_gap():
            self._average_over_gaps(out)
        for k in range(len(out)):
            out[k] = self.posterior[k]

    @inner
    def _has_new_gap(self) -> bool:
        """Tell whether the row lacks a feature that every stored point has."""
        has_one, gaps = False, self.neighborhood.memory.gaps
        for j in range(len(self.row)):
            has_one |= math.isnan(self.row[j]) and not gaps[j]
        return has_one and self.neighborhood.count > 0

    @inner
    def _average_over_gaps(self, sums: Floats) -> None:
        """Fill such gaps from each neighbour in turn, and take the mean of the posteriors.

        The discriminant and the forest have earned their powers without those gaps. They would
        take one for a middling or a low value, and be believed.
        """
        near, memory = self.neighborhood, self.neighborhood.memory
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
        if self._have_models_begun():
            self.trend.follow(ANSWERED, self.row, self.neighborhood.memory.scale)

    @inner
    def _gather_opinions(self, copy: int) -> None:
        near, counts = self.neighborhood, self.class_weights()
        mass = total(counts)
        for k in range(len(self.priors)):
            self.priors[k] = counts[k] / mass if mass else 0.0
        self.vote.tally(near, self.priors)
        self.margins.locate(near.memory, self.row)
        self.margins.score(copy)
        self.trend.score(ANSWERED, self.row, near.trust.promptness())
        opinions, scores, mass = self.pool.opinions, self.vote.scores, total(self.vote.scores)
        for k in range(len(scores)):
            opinions[Expert.LOG_VOTE, k] = math.log(scores[k] / mass)
            opinions[Expert.VOTE, k] = 2 * scores[k] / mass
            opinions[Expert.CELLS, k] = self.margins.by_cells[k]
            opinions[Expert.LINE, k] = self.margins.by_line[k]
            opinions[Expert.PRIOR, k] = math.log(self.priors[k] + 1e-30)
            opinions[Expert.TREND, k] = self.trend.scores[k]
        self._ask_models(self.row)

    @inner
    def _ask_models(self, row: Floats) -> None:
        self._locate(row)
        self.discriminant.score(self.pool.opinions[Expert.DISCRIMINANT])
        self.forest.score(self.forest.leaves, self.pool.opinions[Expert.FOREST])

    @inner
    def _locate(self, row: Floats) -> None:
        self.discriminant.locate(row)
        self.forest.locate(self.neighborhood.memory, row, self.forest.leaves)

    @inner
    def _consider_stored(self, slot: int, now: float, left_out: int) -> None:
        """Work out a stored point's posterior, from the experts that can judge it fairly."""
        memory, opinions = self.neighborhood.memory, self.pool.opinions
        self.take_row(memory.points, slot)
        self._consider(now, 0.0, 0, left_out)
        fill(opinions[Expert.TREND], 0.0)
        if not is_held_out(memory, memory.born[slot], self._lag()):
            fill(opinions[Expert.DISCRIMINANT], 0.0)
            fill(opinions[Expert.FOREST], 0.0)
        self.pool.combine(self.posterior)

    @inner
    def _have_models_begun(self) -> bool:
        return self.clock.events > LEAST_EVENTS

    @inner
    def _lag(self) -> int:
        """Return how many events the late learners stay behind."""
        return min(self.delay, max(self.neighborhood.memory.ring - 1, 0))
