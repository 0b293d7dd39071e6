"""The drift detector's whole state: each feature's reference, and the tests against it."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.drift.changes import Change
from streamdens.anomaly.drift.cusum import Cusum, Tilts
from streamdens.anomaly.drift.dependence import Dependence
from streamdens.anomaly.drift.history import PRESENCE, VALUES, History
from streamdens.anomaly.drift.marginals import FEWEST, Marginals, has_doubled
from streamdens.anomaly.drift.measure import ABSENT, PRESENT
from streamdens.anomaly.drift.review import Review
from streamdens.anomaly.drift.samples import Samples
from streamdens.anomaly.drift.shares import Shares
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Bytes, Floats, Ints, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.summaries.clock import Clock
from streamdens.summaries.summary import Summary

_SHORTEST_GAP = 40  # events: under two days of hourly data
_NEWCOMER_INTERVAL = 32  # events
_NOVELTY_TILTS = (0.7, 0.0), (2.5, 0.0)  # odds of a new category 2 and 12 times as high


class Comparison(Summary):
    """Tests whether each feature is as often present, as distributed and as dependent as it was.

    CUSUM tests are exact for values in random order. `history` judges those in time order.
    """

    presence: Shares = part("presence.")
    marginals: Marginals = part()
    novelty: Tilts = part("novelty.")
    dependence: Dependence = part()
    history: History = part()
    samples: Samples = part()
    # How many events came before the feature's first. 0 once it has been reported.
    met_after: Ints = saved("comparison.met_after", "features", low=0)
    is_tested: bool = cached()
    is_nominal: Bytes = cached("features")
    scores: Floats = cached("features")

    def __init__(self, threshold_per_feature: float) -> None:
        cusum = Cusum(tests=len(_NOVELTY_TILTS), threshold_per_feature=threshold_per_feature)
        super().__init__(
            clock=Clock(),
            presence=Shares(2, threshold_per_feature, _SHORTEST_GAP),
            marginals=Marginals(threshold_per_feature),
            novelty=Tilts(cusum=cusum),
            dependence=Dependence(threshold_per_feature),
            history=History(threshold_per_feature),
            samples=Samples(),
        )
        self.texts: dict[float, bytes] = {}  # of categories, by their codes
        self.changes: tuple[Change, ...] = ()  # of the last report

    def rebuild(self) -> None:
        self.is_nominal[:] = self.layout.nominal

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        events, history, is_due = self.clock.events, self.history, False
        self.samples.add(self.row, events)
        for j in range(len(self.row)):
            value, is_nominal = self.row[j], self.is_nominal[j] > 0
            is_first = is_nominal and self.samples.meet(j, value, events)
            if events >= FEWEST:
                history.add(j, value, is_nominal, is_first)
            is_heard = not history.is_resting(j, PRESENCE, events)
            is_ordered = history.is_in_time_order(j, PRESENCE, events)
            is_tested = self.is_tested and (is_heard or not is_ordered)
            cell = ABSENT if math.isnan(value) else PRESENT
            is_due |= self.presence.add(j, cell, is_tested) and is_heard
            self.scores[j] = 0.0
            if not math.isnan(value):
                is_due |= self.add_value(j, value, is_first)
            is_due |= self.awaits_newcomer(j)
        is_due |= events >= FEWEST and history.close(events, self.is_tested)
        return self.dependence.add(self.row, self.scores, self.is_tested) or is_due

    @inner
    def awaits_newcomer(self, j: int) -> bool:
        """Tell whether to look now for one new category, which hardly moves a stretch's mean."""
        events = self.clock.events
        if events % _NEWCOMER_INTERVAL or not (self.is_tested and self.is_nominal[j] > 0):
            return False
        is_ordered = self.history.is_in_time_order(j, VALUES, events)
        return is_ordered and self.samples.has_few_newcomers(j)

    @inner
    def add_value(self, j: int, value: float, is_first: bool) -> bool:
        is_heard = not self.history.is_resting(j, VALUES, self.clock.events)
        is_ordered = self.history.is_in_time_order(j, VALUES, self.clock.events)
        is_tested = self.is_tested and (is_heard or not is_ordered)
        has_found = self.marginals.add(j, value, is_tested, self.scores)
        if self.scores[j] != 0:
            self.history.serial.add(j, self.scores[j])
        if self.is_nominal[j]:
            has_found |= self.novelty.add(j, 1.0 * is_first, _NOVELTY_TILTS, 0.0, is_tested)
        if is_ordered:  # correlations of such features come and go
            self.scores[j] = 0.0
        return (has_found and is_heard) or has_doubled(self.marginals.counts[j])

    def refresh(self) -> None:
        if self.clock.events >= FEWEST and (changes := Review(self).changes()):
            self.changes = tuple(sorted(changes, key=lambda change: -change.size))
        for j, count in enumerate(self.marginals.counts.tolist()):
            if has_doubled(count):
                self.marginals.refresh(j)
        if has_doubled(self.dependence.count) and self.dependence.moments.size:
            self.dependence.refresh()

    def current_changes(self) -> list[Change]:
        """Return the changes that the last event brought to light."""
        return [change for change in self.changes if change.event == self.clock.events]

    def kept_texts(self) -> dict[float, bytes]:
        """Return the texts of just the categories that are still among the values."""
        samples = self.samples
        tables = samples.latest, samples.sparse, self.marginals.first, self.dependence.first
        nominal = np.array(self.layout.nominal, bool)
        codes = np.concatenate([each[nominal[: len(each)].nonzero()].ravel() for each in tables])
        return {code: self.texts[code] for code in sorted(self.texts.keys() & codes.tolist())}

    def resize(self, layout: Layout) -> None:
        is_tested = self.is_tested  # for the event that room is being made for
        super().resize(layout)
        self.is_tested = is_tested

    def backfill(self, columns: range) -> None:
        """A feature that is met among the first events is taken to belong from the start."""
        events, latest = self.clock.events, self.samples.latest
        for j in columns if events else ():
            default = latest[j, :events] = self.layout.defaults[j]
            is_gap = math.isnan(default)
            if events >= FEWEST:
                self.met_after[j] = events
                self.presence.recount(j, events * np.eye(2)[ABSENT if is_gap else PRESENT])
            if not is_gap:
                self.texts[default] = b"0"
                self.marginals.restart(j, latest[j, :events], events)

    def absorb(self, other: Comparison) -> None:  # type: ignore[override]
        """Pool the references, and begin every test again."""
        for j, counts in enumerate(self.presence.counts + other.presence.counts):
            self.presence.restart(j)
            self.presence.recount(j, counts)
        self.marginals.pool(other.marginals)
        self.dependence.restart()
        self.novelty.restart(slice(None))
        self.history.pool(other.history)
        self.samples.pool(other.samples)
        self.met_after[:] = 0

    def is_consistent(self) -> bool:
        counts = np.c_[self.marginals.counts, self.history.changed_at]
        return bool((counts <= self.clock.events).all())
