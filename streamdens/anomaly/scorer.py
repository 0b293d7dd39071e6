"""The detector's whole state: a sample to measure events against, and the ranks of its measures."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.joint_ranks import JointRanks
from streamdens.anomaly.ranks import RECENT
from streamdens.anomaly.remoteness import Remoteness, share_alike
from streamdens.anomaly.whitened import Whitened
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, fixed, part
from streamdens.compiled.layout import Layout
from streamdens.compiled.objects import Object
from streamdens.compiled.threads import threaded
from streamdens.neighbors.distances import is_comparable
from streamdens.summaries.last_query import LastQuery
from streamdens.summaries.stored import Stored
from streamdens.summaries.summary import ANY_KEYS

_IMPOSSIBLE = 1e6  # in nats: ranks above any event to which a bounded density gives a chance
# The first eighth of a stream was measured against too few points to be compared with the rest.
_COMPARABLE = 7 / 8


class Scorer(Stored):
    """Ranks an event by its remoteness and whitened distance or, if it `has_density`, by −log p.

    Remoteness then only orders the events of density 0. The log density comes in `log_p`, or as
    one more line under a block of rows.
    """

    remoteness: Remoteness = part()
    whitened: Whitened = part()
    ranks: JointRanks = part()
    last_query: LastQuery = part()
    has_density: bool = fixed()
    log_p: float = cached()
    distance: float = cached()
    whitened_distance: float = cached()

    @inner
    def take_row(self, rows: Table, i: int) -> None:
        for j in range(len(self.row)):
            self.row[j] = rows[j, i]
        if self.has_density:
            self.log_p = rows[len(self.row), i]

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        if self.store.size:
            first, second = self._measures()
            self.ranks.add_both(first, second, weight)
        is_due = self.store.add(self.row, label, weight, time)
        return is_due or self.clock.events % RECENT == 0

    @inner
    def on_change(self) -> None:
        self.last_query.is_valid = False

    @method
    def score_event(self, x: Object) -> float:
        """Return the score of `x`, or NaN if it must be read in Python."""
        return self.score() if self.take_event(x, ANY_KEYS) else math.nan

    @inner
    def score(self) -> float:
        if not self.clip_row():
            return 0.0
        first, second = self._measures()
        return self.ranks.score(self.ranks.joint(first, second), share_alike(self.store, self.row))

    @threaded
    def score_block(self, rows: Table, out: Floats) -> None:
        for i in range(len(out)):
            self.take_row(rows, i)
            out[i] = self.score()

    @inner
    def _measures(self) -> tuple[float, float]:
        if self.has_density and math.isfinite(self.log_p):
            return -self.log_p, math.nan
        self._measure_distances()
        return self.distance + _IMPOSSIBLE * self.has_density, self.whitened_distance

    @inner
    def _measure_distances(self) -> None:
        if not self.last_query.was(self.row):
            self.distance = self.remoteness.measure(self.store, self.row)
            self.whitened_distance = self.whitened.measure(self.store, self.row)
            self.last_query.remember(self.row)

    def by_feature(self) -> Floats:
        """Return each feature's part in whichever distance makes the row the stranger."""
        parts = np.zeros((len(self.row), self.store.size))
        self._fill_parts(parts)
        if self.ranks.joint(self.distance, self.whitened_distance) > self.distance:
            shares = self.whitened.by_feature(self.store, self.row)
            return self.whitened_distance * shares / (shares.sum() or 1.0)
        distances, weights = (
            a[: self.store.size] for a in (self.remoteness.distances, self.remoteness.weights)
        )
        weights = weights * (distances <= self.remoteness.radius)
        return parts @ (weights / max(weights.sum(), 1e-300))

    @method
    def _fill_parts(self, parts: Table) -> None:
        self._measure_distances()
        for j in range(len(parts)):
            if is_comparable(self.store, self.row, j):
                self.remoteness.add_feature(self.store, j, self.row[j], parts[j])

    def resize(self, layout: Layout) -> None:
        log_p = self.log_p  # of the event whose new features are being made room for
        super().resize(layout)
        self.log_p = log_p

    def refresh(self) -> None:
        super().refresh()
        self._fit()

    def absorb(self, other: Scorer) -> None:  # type: ignore[override]
        self.ranks.absorb(other.ranks, other.clock.events / self.clock.events)
        super().absorb(other)
        self.whitened.refreshes_to_go = 0
        self._fit()

    def _fit(self) -> None:
        self.remoteness.fit(self.store)
        self.whitened.refresh(self.store)
        self.ranks.match_scales(int(_COMPARABLE * self.clock.events), self.whitened.is_fitted)
