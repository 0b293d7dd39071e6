"""Stored points that vote with the k, or the width, whose predictions have the best record.

Every candidate predicts each event just before it is stored, whether or not anyone asked. Only the
vote follows the record: a class's density keeps the usual rule.
"""

from __future__ import annotations

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats
from streamdens.neighbors.ball import Ball
from streamdens.smoothing.tuning import TunedParzen
from streamdens.summaries.selector import FACTORS, KS, Selector


class AutoBall(Ball):
    """One search, for the largest k, serves all candidates."""

    selector: Selector

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        store, selector = self.store, self.selector
        if store.size:
            self.find_voters(min(KS[-1], store.size))
            for candidate in range(len(KS) - 1, -1, -1):
                self.count_votes(min(KS[candidate], store.size), selector.likelihoods)
                selector.judge(candidate, store.counts, label)
            selector.enter(weight)
        return store.add(self.row, label, weight, time)

    @inner
    def likelihoods(self, factor: int, out: Floats) -> float:
        k = min(KS[self.selector.leader()], self.store.size)
        self.find_voters(k)
        return self.count_votes(k, out)

    def absorb(self, other: AutoBall) -> None:  # type: ignore[override]
        super().absorb(other)
        self.selector.absorb(other.selector)


class AutoParzen(TunedParzen):
    """The candidates are multiples of the tuned width."""

    selector: Selector

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        store, selector = self.store, self.selector
        if store.size:
            for candidate in range(len(FACTORS)):
                self.count_votes(self.bandwidth.factor * FACTORS[candidate], selector.likelihoods)
                selector.judge(candidate, store.counts, label)
            selector.enter(weight)
        return store.add(self.row, label, weight, time)

    @inner
    def voting_factor(self) -> float:
        return self.bandwidth.factor * FACTORS[self.selector.leader()]

    def absorb(self, other: AutoParzen) -> None:  # type: ignore[override]
        super().absorb(other)
        self.selector.absorb(other.selector)
