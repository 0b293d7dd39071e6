"""The drift detector's whole state, with what Python does to it between events."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.drift.changes import Change
from streamdens.anomaly.drift.evidence import ABSENT, PRESENT, Evidence
from streamdens.anomaly.drift.marginals import FEWEST, has_doubled
from streamdens.anomaly.drift.review import Review
from streamdens.compiled.layout import Layout


class Comparison(Evidence):
    """Has the evidence reviewed when that is due, and keeps the last report."""

    changes: tuple[Change, ...] = ()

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
        self.history.pool(other.history)
        self.seen.pool(other.seen)
        self.samples.clear()
        self.met_after[:] = 0

    def is_consistent(self) -> bool:
        counts = np.c_[self.marginals.counts, self.history.changed_at]
        return bool((counts <= self.clock.events).all())
