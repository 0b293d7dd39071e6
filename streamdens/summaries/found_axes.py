"""Axes that find and follow their range, with the help of a small sample of the stream."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

import numpy as np

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, part
from streamdens.compiled.layout import Layout
from streamdens.summaries import ranging
from streamdens.summaries.axes import Axes
from streamdens.summaries.axis_rules import AxisKind, AxisRules
from streamdens.summaries.cells import Counts
from streamdens.summaries.store import Store

_SAMPLE_SIZE = 512
_MISFIT = 0.15  # moving counts blurs them, so edges stay until one is this share of the axis out


class FoundAxes(Axes):
    """Axes, some of which take their edges from the sample. With none such, there is no sample."""

    constants: ClassVar = {"axes.sample_size": _SAMPLE_SIZE}

    sample: Store = part()
    finds_ranges: bool = cached()
    proposal: Floats = cached("edges")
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
        self.finds_ranges = bool(self.found())

    def found(self) -> list[int]:
        return np.flatnonzero(self.kinds >= AxisKind.FOUND).tolist()

    def sampled(self) -> Sample:
        sample, n = self.sample, self.sample.size
        return Sample(sample.points[:, :n].copy(), sample.labels[:n].copy(), sample.standing())

    def propose(self) -> None:
        """Fill `proposal` with the edges that the sample asks for, and `misfits` with how badly."""
        sample = self.sample
        sample.refresh()
        # Weighing a class by the root of its count gives a rare one cells of its own.
        roots = np.sqrt(sample.counts[sample.labels[: sample.size]])
        weights = sample.standing() / np.maximum(roots, 1e-150)
        self.proposal[:] = self.edges
        orders = sample.points[:, : sample.size].argsort().ravel()
        self._propose(orders, weights)

    @method
    def _propose(self, orders: Ints, weights: Floats) -> None:
        sample = self.sample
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

    def settle(self, shrink: bool) -> dict[int, Floats]:
        """Return the proposed edges of the axes that need them. The rest adjust only their ends."""
        self._adjust_ends(shrink)
        return {j: self._proposal_of(j) for j in np.flatnonzero(self.misfits > _MISFIT).tolist()}

    @method
    def _adjust_ends(self, shrink: bool) -> None:
        for j in range(len(self.kinds)):
            edges, new = self.edges_of(j), self._proposal_of(j)
            if self.kinds[j] == AxisKind.FOUND and not self.misfits[j] > _MISFIT:
                if new[0] < edges[1 if shrink else 0]:
                    edges[0] = new[0]
                if new[-1] > edges[-2 if shrink else -1]:
                    edges[-1] = new[-1]

    @inner
    def _proposal_of(self, j: int) -> Floats:
        return self.proposal[self.first[j] : self.first[j] + self.cells[j] + 1]


class Sample(NamedTuple):
    """Weighted points that show how the events lie within each cell."""

    points: Table
    labels: Ints
    weights: Floats

    def share_out(self, j: int, old: Floats, new: Floats, counts: Counts) -> Counts:
        """Move counts along axis j, their first dimension, from old cells to new ones.

        A cell that a new edge cuts is divided as the class's sampled values are, so that a
        repeated value stays whole, or evenly if it has none.
        """
        order = self.points[j].argsort(kind="stable")
        ranks = np.zeros((len(order) + 1, counts.shape[-1]))
        ranks[np.arange(1, len(ranks)), self.labels[order]] = self.weights[order]
        columns = counts.reshape(len(counts), -1).copy()
        result = columns.copy()
        ranging.share_out(old, new, self.points[j][order], ranks.cumsum(axis=0), columns, result)
        return result.reshape(counts.shape)
