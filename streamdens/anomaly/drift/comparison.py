"""The drift detector's whole state: each feature's reference, and the tests against it."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.drift.changes import Change, Describer
from streamdens.anomaly.drift.cusum import Cusum, runs_of_changed
from streamdens.anomaly.drift.dependence import Dependence
from streamdens.anomaly.drift.marginals import FEWEST, Marginals, has_doubled
from streamdens.anomaly.drift.shares import Shares
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.events.arguments import LARGEST
from streamdens.summaries.clock import Clock
from streamdens.summaries.summary import Summary

_LATEST = 256
_ABSENT, _PRESENT = range(2)


class Comparison(Summary):
    """Tests whether each feature is as often present, as distributed and as dependent as it was."""

    constants: ClassVar = {"comparison.latest": _LATEST}

    presence: Shares = part("presence.")
    marginals: Marginals = part()
    dependence: Dependence = part()
    latest: Table = saved(
        "comparison.latest", "features", "latest", fill=math.nan, low=-LARGEST, high=LARGEST
    )
    # How many events came before the feature's first. 0 once it has been reported.
    met_after: Ints = saved("comparison.met_after", "features", low=0)
    is_tested: bool = cached()
    scores: Floats = cached("features")

    def __init__(self, threshold_per_feature: float) -> None:
        super().__init__(
            clock=Clock(),
            presence=Shares(2, threshold_per_feature),
            marginals=Marginals(threshold_per_feature),
            dependence=Dependence(threshold_per_feature),
        )
        self.texts: dict[float, str] = {}  # of categories, by their codes
        self.changes: tuple[Change, ...] = ()  # of the last report

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"latest": layout.up_to(_LATEST)}

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        slot, is_due = (self.clock.events - 1) % _LATEST, False
        for j in range(len(self.row)):
            value = self.latest[j, slot] = self.row[j]
            self.scores[j] = 0.0
            cell = _ABSENT if math.isnan(value) else _PRESENT
            is_due |= self.presence.add(j, cell, self.is_tested)
            if not math.isnan(value):
                is_due |= self.marginals.add(j, value, self.is_tested, self.scores)
        return self.dependence.add(self.row, self.scores, self.is_tested) or is_due

    def refresh(self) -> None:
        if any(isinstance(each, Cusum) and each.has_found_any() for each in self.walk()):
            self._report()
        for j, count in enumerate(self.marginals.counts.tolist()):
            if has_doubled(count):
                self.marginals.refresh(j)
        if has_doubled(self.dependence.count) and self.dependence.moments.size:
            self.dependence.refresh()

    def _report(self) -> None:
        """Describe each change that has fair evidence, and let its new state be the reference."""
        events, marginals = self.clock.events, self.marginals
        rows = self.latest[:, np.arange(max(events - _LATEST, 0), events) % _LATEST]
        describe = Describer(self.layout, self.texts, events)
        changes = []
        for j, run in runs_of_changed(self.presence.cusum).items():
            after, is_new = rows[j, -run:], self._is_new(j, run)
            gaps = self.presence.counts[j, _ABSENT] - run * np.isnan(after).mean()
            was = float(np.clip(gaps / max(self.presence.totals[j] - run, 1), 0, 1))
            changes.append(describe.presence(j, was, marginals.sample(j), after, is_new))
            self.presence.restart(j)
        for j, run in runs_of_changed(marginals.shares.cusum, marginals.tilts.cusum).items():
            before = marginals.sample(j)[: max(marginals.counts[j] - run, FEWEST)]
            after, is_new = rows[j, ~np.isnan(rows[j])][-run:], self._is_new(j, run)
            if len(after):
                changes.append(describe.distribution(j, before, after, is_new))
            marginals.restart(j, after[:0])
        changed = [self.layout.names.index(change.feature) for change in changes]
        if runs := runs_of_changed(self.dependence.tilts.cusum):
            after = rows[:, -next(iter(runs.values())) :]
            for j, partner, size in self.dependence.blame(
                marginals.scores_of(after), runs, changed
            ):
                changes.append(describe.dependence(j, partner, size, self.dependence.first, after))
        self.dependence.restart()
        self.met_after[changed] = 0
        self.changes = tuple(sorted(changes, key=lambda change: -change.size))

    def _is_new(self, j: int, run: int) -> bool:
        return bool(self.met_after[j] and self.clock.events - self.met_after[j] <= 2 * run)

    def current_changes(self) -> list[Change]:
        """Return the changes that the last event brought to light."""
        return [change for change in self.changes if change.event == self.clock.events]

    def kept_texts(self) -> dict[float, str]:
        """Return the texts of just the categories that are still among the values."""
        tables = self.latest, self.marginals.first, self.dependence.first
        nominal = np.array(self.layout.nominal, bool)
        codes = np.concatenate([each[nominal[: len(each)].nonzero()].ravel() for each in tables])
        return {code: self.texts[code] for code in sorted(self.texts.keys() & codes.tolist())}

    def resize(self, layout: Layout) -> None:
        is_tested = self.is_tested  # for the event that room is being made for
        super().resize(layout)
        self.is_tested = is_tested

    def backfill(self, columns: range) -> None:
        events = self.met_after[columns.start :] = self.clock.events
        for j in columns if events else ():
            default = self.latest[j, :events] = self.layout.defaults[j]
            is_gap = math.isnan(default)
            self.presence.recount(j, events * np.eye(2)[_ABSENT if is_gap else _PRESENT])
            if not is_gap:
                self.texts[default] = "0"
                self.marginals.restart(j, self.latest[j, :events], events)

    def absorb(self, other: Comparison) -> None:  # type: ignore[override]
        """Pool the references, and begin every test again."""
        for j, counts in enumerate(self.presence.counts + other.presence.counts):
            self.presence.restart(j)
            self.presence.recount(j, counts)
        self.marginals.pool(other.marginals)
        self.dependence.restart()
        self.latest[:], self.met_after[:] = math.nan, 0

    def is_consistent(self) -> bool:
        return bool((self.marginals.counts <= self.clock.events).all())
