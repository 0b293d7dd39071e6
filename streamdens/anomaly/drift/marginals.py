"""Each feature's own distribution, as a histogram on quantiles of its first values."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from streamdens.anomaly.drift.cusum import Cusum, Tilts
from streamdens.anomaly.drift.shares import Shares
from streamdens.compiled.arithmetic import bisect
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, part, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

FEWEST = 64  # values before a feature is tested
_SAMPLE = 256
_CALM = 100.0  # a product below which no change is suspected
_EDGES = 24
_CELLS = 2 * _EDGES + 1
_NORMAL = NormalDist()
_LEVELS = np.array([_NORMAL.cdf(z) for z in np.linspace(-2.4, 2.4, _EDGES)])
# On normal scores: a shift of ±0.5 or ±0.2, and a spread 1.5 times or 0.7 times as wide.
_TILTS = (0.5, 0.0), (-0.5, 0.0), (0.2, 0.0), (-0.2, 0.0), (0.0, 0.28), (0.0, -0.5)


class Marginals(State):
    """Cells lie between the edges, and on each edge, so that a common value has one to itself.

    A category's code is a number like any other. A cell's score is the normal quantile of its
    middle rank, which makes every feature alike, however skewed it is.
    """

    constants: ClassVar = {"marginals.sample": _SAMPLE, "marginals.tilts": [*map(list, _TILTS)]}

    shares: Shares = part("marginals.")
    tilts: Tilts = part("scores.")
    counts: Ints = saved("marginals.counts", "features", low=0, high=2**62)
    first: Table = saved("marginals.first", "features", "sample", low=-LARGEST, high=LARGEST)
    edges: Table = saved("marginals.edges", "features", "edges", fill=math.nan)
    scores: Table = saved("marginals.scores", "features", "cells", low=-10, high=10)

    def __init__(self, threshold_per_feature: float) -> None:
        cusum = Cusum(tests=len(_TILTS), threshold_per_feature=threshold_per_feature)
        super().__init__(shares=Shares(_CELLS, threshold_per_feature), tilts=Tilts(cusum=cusum))

    def dimensions(self, layout: Layout) -> dict[str, int]:
        has_cells = layout.room >= FEWEST
        return {
            "sample": layout.up_to(_SAMPLE),
            "edges": _EDGES * has_cells,
            "cells": _CELLS * has_cells,
        }

    def layout_of_parts(self, layout: Layout) -> Layout:
        return layout if layout.room >= FEWEST else Layout()

    @inner
    def add(self, j: int, value: float, is_tested: bool, is_idle: bool, scores: Floats) -> bool:
        """Count a value and write its score. Tell whether a test has found a change.

        The tests of an idle feature stand still.
        """
        count, is_due = self.counts[j], False
        if count < self.first.shape[1]:
            self.first[j, count] = value
        if count >= FEWEST:
            above = bisect(self.edges[j], value)
            cell = 2 * above - (above > 0 and self.edges[j, above - 1] == value)
            scores[j] = self.scores[j, cell]
            if is_idle:
                self.shares.count(j, cell)
            else:
                is_due = self.shares.add(j, cell, is_tested)
                is_due |= self.tilts.add(j, scores[j], _TILTS, 0.0, is_tested)
        self.counts[j] += 1
        return is_due

    @inner
    def is_calm(self, j: int) -> bool:
        return max(self.shares.cusum.highest(j), self.tilts.cusum.highest(j)) < _CALM

    def refresh(self, j: int) -> None:
        """Place the edges anew while all values are at hand, and bring the scores up to date."""
        if self.counts[j] <= _SAMPLE:
            self._place_edges(j)
        self._score_cells(j)

    def _place_edges(self, j: int) -> None:
        values = np.sort(self.sample(j))
        edges = np.unique(values)
        if len(edges) > _EDGES:
            edges = np.unique(values[(_LEVELS * len(values)).astype(int)])
        self.edges[j] = math.nan
        self.edges[j, : len(edges)] = edges
        counts = np.bincount(self._cells(j, values), minlength=_CELLS)
        self.shares.recount(j, counts * (self.counts[j] / len(values)))

    def _score_cells(self, j: int) -> None:
        counts = self.shares.counts[j]
        ranks = (np.cumsum(counts) - counts / 2 + 0.5) / (counts.sum() + 1)
        self.scores[j] = [_NORMAL.inv_cdf(rank) for rank in ranks.clip(1e-9, 1 - 1e-9).tolist()]
        self.tilts.recount(j, self.scores[j], counts, _TILTS)

    def _cells(self, j: int, values: Floats) -> Ints:
        return self.edges[j].searchsorted(values) + self.edges[j].searchsorted(values, "right")

    def scores_of(self, lines: Table) -> Table:
        """Return the scores of values, given as a line a feature. A gap's is 0."""
        scores = [self.scores[j, self._cells(j, line)] for j, line in enumerate(lines)]
        return np.where(np.isnan(lines), 0.0, scores)

    def earlier_shares(self, j: int, values: Floats, run: Floats) -> Floats:
        """Return each value's share of all before the latest `run`, or NaN if it is not counted."""
        if self.counts[j] < FEWEST or self.counts[j] <= len(run):
            return np.full(len(values), math.nan)
        counts = self.shares.counts[j] - np.bincount(self._cells(j, run), minlength=_CELLS)
        cells = self._cells(j, values)
        shares = (counts[cells] / (self.counts[j] - len(run))).clip(0, 1)
        return np.where((cells % 2 == 1) | (shares == 0), shares, math.nan)

    def sample(self, j: int) -> Floats:
        return self.first[j, : self.counts[j]]

    def restart(self, j: int, values: Floats, count: int | None = None) -> None:
        """Begin a feature's reference again, with values that may stand for a greater count."""
        self.counts[j] = len(values) if count is None else count
        self.first[j] = 0.0
        self.first[j, : len(values)] = values
        if self.edges.size:
            self.edges[j], self.scores[j] = math.nan, 0.0
            self.shares.restart(j)
            self.tilts.restart(j)
        if self.counts[j] >= FEWEST:
            self._place_edges(j)
            self._score_cells(j)

    def is_consistent(self) -> bool:
        return bool(self.edges.size) or not (self.counts >= FEWEST).any()

    def pool(self, other: Marginals) -> None:
        """Begin again from both samples, each in proportion to the values that it stands for."""
        for j in range(len(self.counts)):
            sides = [(side.sample(j), side.counts[j]) for side in (self, other)]
            values = np.concatenate([sample for sample, _ in sides])
            places = np.concatenate([(np.arange(len(each)) + 0.5) / max(n, 1) for each, n in sides])
            self.restart(j, values[np.lexsort((values, places))[:_SAMPLE]])


@compiled
def has_doubled(count: int) -> bool:
    """Tell whether a count has just reached one of 64, 128, 256 and so on."""
    return count >= FEWEST and count & (count - 1) == 0
