"""Axes that find and follow their range, with the help of a small sample of the stream."""

from __future__ import annotations

import math
from typing import ClassVar, NamedTuple

import numpy as np

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, part
from streamdens.compiled.layout import Layout
from streamdens.summaries import ranging
from streamdens.summaries.axes import Axes
from streamdens.summaries.axis_rules import AxisKind, AxisRules
from streamdens.summaries.cells import Cells
from streamdens.summaries.store import Store

_SAMPLE_SIZE = 512
# Moving counts blurs them, so the edges stay until one is wrong by this share of the axis.
_MISFIT = 0.15


class FoundAxes(Axes):
    """Axes, some of which take their edges from the sample. With none such, there is no sample."""

    constants: ClassVar = {"axes.sample_size": _SAMPLE_SIZE}

    sample: Store = part()
    finds_ranges: bool = cached()
    proposal: Floats = cached("edges")
    below: Floats = cached("edges")
    misfits: Floats = cached("features")
    values: Floats = cached("slots")
    levels: Floats = cached("slots")
    runs: Ints = cached("slots")
    cursors: Ints = cached("slots")

    def __init__(self, rules: AxisRules, seed: int) -> None:
        super().__init__(rules, sample=Store(_SAMPLE_SIZE, ring=0, seed=seed))

    def layout_of_parts(self, layout: Layout) -> Layout:
        is_needed = any(axis.kind >= AxisKind.FOUND for axis in self.rules.axes(layout))
        return layout if is_needed else Layout()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return super().dimensions(layout) | self.sample.dimensions(self.layout_of_parts(layout))

    def rebuild(self) -> None:
        super().rebuild()
        self.finds_ranges = bool((self.kinds >= AxisKind.FOUND).any())

    def sampled(self) -> Sample:
        """Return a copy of the sample."""
        sample, n = self.sample, self.sample.size
        points, labels = sample.points[:, :n].copy(), sample.labels[:n].copy()
        return Sample(points, points.argsort(kind="stable").ravel(), labels, sample.standing())

    def propose(self) -> Sample:
        """Fill `proposal` with the edges that the sample asks for, and `misfits` with how badly.

        Return the sample, which holds until the next event.
        """
        sample, points, standing = self.sample, self.sample.points, self.sample.standing()
        sample.scale.measure(points, standing, sample.nominal)
        orders = points[:, : len(standing)].argsort().ravel()
        self._propose(orders, np.empty(len(standing)))
        return Sample(points, orders, sample.labels, standing)

    def insist_on(self, edges: Floats) -> None:
        """Propose these edges, so that every axis that finds its range will move to them."""
        self.proposal[:], self.misfits[:] = edges, self.kinds >= AxisKind.FOUND

    @method
    def _propose(self, orders: Ints, weights: Floats) -> None:
        sample = self.sample
        for i in range(sample.size):
            # Weighing a class by the root of its count gives a rare one cells of its own.
            root = math.sqrt(sample.counts[sample.labels[i]])
            weights[i] = sample.standing_of(i) / max(root, 1e-150)
        for e in range(len(self.edges)):
            self.proposal[e] = self.edges[e]
        for j in range(len(self.kinds)):
            order = orders[j * sample.size : (j + 1) * sample.size]
            ranging.order_ties(sample.points[j], order, self.runs, self.cursors)
            n = ranging.distinct(sample.points[j], order, weights, self.values, self.levels)
            self.misfits[j] = 0.0
            if n == 0 or self.kinds[j] < AxisKind.FOUND:
                continue
            values, edges, proposal = self.values[:n], self.edges_of(j), self._proposal_of(j)
            median, fence = sample.scale.median[j], sample.scale.fence[j]
            low, high = max(values[0], median - fence), min(values[-1], median + fence)
            if self.kinds[j] == AxisKind.FOUND_INTEGER:
                ranging.integer_edges(values, low, high, proposal)
            else:
                ranging.blended_edges(values, self.levels[:n], low, high, proposal)
            ranging.make_increasing(proposal)
            self.misfits[j] = ranging.misfit(edges, proposal)

    @inner
    def settle(self, j: int, shrink: bool) -> bool:
        """Tell whether an axis needs its proposed edges. If not, it adjusts only its ends."""
        edges, new, is_misfit = self.edges_of(j), self._proposal_of(j), self.misfits[j] > _MISFIT
        if self.kinds[j] == AxisKind.FOUND and not is_misfit:
            if new[0] < edges[1 if shrink else 0]:
                edges[0] = new[0]
            if new[-1] > edges[-2 if shrink else -1]:
                edges[-1] = new[-1]
        return is_misfit

    @inner
    def move(self, j: int, cells: Cells, values: Floats, ranks: Table, shares: Table) -> None:
        """Give an axis its proposed edges, and move the counts to their new cells."""
        old, new, stride = self.edges_of(j), self._proposal_of(j), cells.strides[j]
        ranging.divide_cells(old, new, values, ranks, shares)
        for run in range(*cells.runs_of(j)):
            for first in range(run, run + stride):
                for k in range(shares.shape[1]):
                    line = cells.counts[first : first + self.cells[j] * stride : stride, k]
                    ranging.share_out(old, new, shares[:, k], line, self.below)
        for e in range(len(old)):
            old[e] = new[e]

    @inner
    def _proposal_of(self, j: int) -> Floats:
        return self.proposal[self.first[j] : self.first[j] + self.cells[j] + 1]


class Sample(NamedTuple):
    """Weighted points that show how the events lie within each cell."""

    points: Table
    orders: Ints  # each feature's stable sort, one after another
    labels: Ints
    weights: Floats
