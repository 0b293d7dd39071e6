"""A tie goes to the nearer class, where there are stored points to tell which that is."""

from __future__ import annotations

import math

from streamdens.classifiers.bayes import BayesRule
from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached
from streamdens.neighbors.ball import Ball
from streamdens.neighbors.shortlist import TIE
from streamdens.smoothing.parzen import Parzen

_ONE_BIT_MORE = 1 + 2.0**-52


class NearerWins(BayesRule):
    """Raises the last bit of the winner's probability, so that any search for a maximum finds it.

    The nearer class has the nearest voter or, if that ties too, the least sum of distances.
    """

    summary: Ball | Parzen
    least: Floats = cached("classes")
    sums: Floats = cached("classes")

    @inner
    def predict(self) -> None:
        self.apply_rule()
        posterior, highest, leaders = self.posterior, 0.0, 0
        for k in range(len(posterior)):
            highest = max(highest, posterior[k])
        for k in range(len(posterior)):
            leaders += posterior[k] * TIE >= highest
        if leaders > 1:
            self._break_tie(highest)

    @inner
    def _break_tie(self, highest: float) -> None:
        fill(self.least, math.inf)
        fill(self.sums, 0.0)
        self.summary.measure_voters(self.least, self.sums)
        winner, is_decided = -1, False
        for k in range(len(self.posterior)):
            if self.posterior[k] * TIE < highest:
                continue
            is_decided |= winner >= 0 and self._is_nearer(winner, k)
            if winner < 0 or self._is_nearer(k, winner):
                winner, is_decided = k, winner >= 0
        if is_decided:
            self.posterior[winner] = highest * _ONE_BIT_MORE

    @inner
    def _is_nearer(self, k: int, other: int) -> bool:
        least, sums = self.least, self.sums
        if least[k] * TIE < least[other] or least[other] * TIE < least[k]:
            return least[k] < least[other]
        return sums[k] * TIE < sums[other]
