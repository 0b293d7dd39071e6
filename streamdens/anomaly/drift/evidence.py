"""Each feature's reference and the tests against it, as every event adds to them."""

from __future__ import annotations

import math

from streamdens.anomaly.drift.contrasts import PRESENCE, VALUES
from streamdens.anomaly.drift.dependence import Dependence
from streamdens.anomaly.drift.history import History
from streamdens.anomaly.drift.marginals import FEWEST, Marginals, has_doubled
from streamdens.anomaly.drift.novelty import Seen
from streamdens.anomaly.drift.samples import Samples
from streamdens.anomaly.drift.shares import Shares
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Bytes, Floats, Ints, cached, part, saved
from streamdens.summaries.clock import Clock
from streamdens.summaries.summary import Summary

ABSENT, PRESENT = range(2)

_SHORTEST_GAP = 40  # events: under two days of hourly data
_NEWCOMER_INTERVAL = 32  # events


class Evidence(Summary):
    """Tests whether each feature is as often present, as distributed and as dependent as it was.

    CUSUM tests are exact for values in random order. `history` judges those in time order.
    """

    presence: Shares = part("presence.")
    marginals: Marginals = part()
    dependence: Dependence = part()
    history: History = part()
    samples: Samples = part()
    seen: Seen = part()
    # How many events came before the feature's first. 0 once it has been reported.
    met_after: Ints = saved("comparison.met_after", "features", low=0)
    is_tested: bool = cached()
    is_nominal: Bytes = cached("features")
    has_newcomers: Bytes = cached("features")
    scores: Floats = cached("features")

    def __init__(self, threshold_per_feature: float) -> None:
        super().__init__(
            clock=Clock(),
            presence=Shares(2, threshold_per_feature, _SHORTEST_GAP),
            marginals=Marginals(threshold_per_feature),
            dependence=Dependence(threshold_per_feature),
            history=History(threshold_per_feature),
            samples=Samples(),
            seen=Seen(),
        )
        self.texts: dict[float, bytes] = {}  # of categories, by their codes

    def rebuild(self) -> None:
        self.is_nominal[:] = self.layout.nominal

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        events, history, is_due = self.clock.events, self.history, False
        self.samples.add(self.row, events)
        for j in range(len(self.row)):
            value, is_nominal = self.row[j], self.is_nominal[j] > 0
            is_first = False
            if events >= FEWEST:
                is_first = self.seen.meet(j, self.samples.latest[j], is_nominal, events)
                history.add(j, value, is_nominal, is_first, events)
            is_heard = not history.is_resting(j, PRESENCE, events)
            is_ordered = history.is_in_time_order(j, PRESENCE, events)
            is_tested = self.is_tested and (is_heard or not is_ordered)
            cell = ABSENT if math.isnan(value) else PRESENT
            is_due |= self.presence.add(j, cell, is_tested) and is_heard
            self.scores[j] = 0.0
            if not math.isnan(value):
                is_due |= self.add_value(j, value, is_first)
            self.has_newcomers[j] = self.awaits_newcomer(j)
            is_due |= self.has_newcomers[j] > 0
        if events >= FEWEST:
            is_due |= history.close(events, self.is_nominal, self.is_tested)
        return self.dependence.add(self.row, self.scores, self.is_tested) or is_due

    @inlined
    def awaits_newcomer(self, j: int) -> bool:
        """Tell whether to look now for new values, which may hardly move a stretch's mean."""
        events = self.clock.events
        if events % _NEWCOMER_INTERVAL or not self.is_tested:
            return False
        is_ordered = self.history.is_in_time_order(j, VALUES, events)
        return is_ordered and self.seen.has_newcomers(j, self.is_nominal[j] > 0, events)

    @inner
    def add_value(self, j: int, value: float, is_first: bool) -> bool:
        is_heard = not self.history.is_resting(j, VALUES, self.clock.events)
        is_ordered = self.history.is_in_time_order(j, VALUES, self.clock.events)
        is_idle = is_ordered and not is_heard
        is_tested = self.is_tested and not is_idle
        has_found = self.marginals.add(j, value, is_tested, is_idle, self.scores)
        if self.scores[j] != 0:
            self.history.serial.add(j, self.scores[j], self.marginals.is_calm(j))
        if self.is_nominal[j] and self.clock.events >= FEWEST:
            has_found |= self.history.add_novelty(j, is_first, is_tested)
        if is_ordered:  # correlations of such features come and go
            self.scores[j] = 0.0
        return (has_found and is_heard) or has_doubled(self.marginals.counts[j])
