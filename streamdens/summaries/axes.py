"""Axes: each maps a feature's value to the index of a cell."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import bisect, clip
from streamdens.compiled.binding import inlined, inner, method
from streamdens.compiled.fields import Floats, Ints, cached, saved
from streamdens.compiled.jit import compiled, fused
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.summaries.axis_rules import INTEGER_CELLS, AxisKind, AxisRules
from streamdens.summaries.vocabulary import admit, look_up

_ROUNDING = 2.0**-50  # bounds the relative error of an edge and of the arithmetic that finds it
_ROUNDER = 1.5 * 2.0**52  # adding it rounds a number to an integer


class Axes(State):
    """One axis a feature. An axis of n cells has the index n for a missing value.

    A numeric axis owns n + 1 of the `edges`. A nominal one keeps its categories' codes there,
    and its last cell is for all those that found no room.
    """

    constants: ClassVar = {"axes.integer_cells": INTEGER_CELLS}

    edges: Floats = saved("axes.edges", "edges", low=-1e10 * LARGEST, high=1e10 * LARGEST)
    named: Ints = saved("axes.named", "features", low=0)  # how many categories have a cell

    kinds: Ints = cached("features")
    cells: Ints = cached("features")
    first: Ints = cached("features")
    latest: Ints = cached("features")  # the cell that was last searched for

    def __init__(self, rules: AxisRules, **parts: State) -> None:
        super().__init__(**parts)
        self.rules = rules

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"edges": sum(axis.cells + 1 for axis in self.rules.axes(layout))}

    @inner
    def edges_of(self, j: int) -> Floats:
        return self.edges[self.first[j] : self.first[j] + self.cells[j] + 1]

    @inlined
    def locate(self, j: int, x: float) -> int:
        """Return the cell of x, or the outermost cell on its side."""
        n, edges = self.cells[j], self.edges_of(j)
        if math.isnan(x):
            return n
        if self.kinds[j] == AxisKind.EVEN:
            return _even_cell(x, edges)
        if self.kinds[j] == AxisKind.CATEGORIES:
            return look_up(edges[: n - 1], self.named[j], x)
        # 16 edges fill whole vectors, and 15 do not.
        cell = self.latest[j] = max(bisect(edges[:n], x) - 1, 0)
        return cell

    @inlined
    def is_in_latest(self, j: int, x: float) -> bool:
        """Tell whether x needs no search. Most events were asked about just before their lesson."""
        edge = np.uint64(self.first[j] + self.latest[j])
        is_searched = self.kinds[j] != AxisKind.EVEN and self.kinds[j] != AxisKind.CATEGORIES
        return is_searched and self.edges[edge] <= x < self.edges[edge + np.uint64(1)]

    @method
    def add_places(self, j: int, line: Floats, stride: int, places: Floats) -> bool:
        """Add `stride` times the cell of each of many values.

        Tell whether all are finite, and none is a category without a cell of its own.
        """
        edges = self.edges_of(j)
        if self.kinds[j] == AxisKind.EVEN:
            if not _add_rough_cells(line, edges, stride, places):
                return True
            _add_rough_cells(line, edges, -stride, places)
        stop = self.named[j] if self.kinds[j] == AxisKind.CATEGORIES else self.cells[j]
        for i in range(len(line)):
            cell = self.locate(j, line[i])
            if cell >= stop or math.isinf(line[i]):
                return False
            places[i] += stride * cell
        return True

    @inlined
    def accept(self, j: int, x: float) -> bool:
        """Make room for a value that is being learnt, and tell whether it still lies outside.

        An axis that finds its range widens an outer cell, but not for a far outlier.
        """
        n, edges = self.cells[j], self.edges_of(j)
        if self.kinds[j] == AxisKind.CATEGORIES:
            self.named[j] = admit(edges[: n - 1], self.named[j], x)
        if self.kinds[j] < AxisKind.FOUND or self.covers(j, x):
            return False
        span = edges[n] - edges[0]
        if self.kinds[j] == AxisKind.FOUND and edges[0] - span <= x <= edges[n] + span:
            edges[0], edges[n] = min(edges[0], x), max(edges[n], x)
            return False
        return True

    @inner
    def covers(self, j: int, x: float) -> bool:
        edges = self.edges_of(j)
        return self.kinds[j] == AxisKind.CATEGORIES or not (
            x < edges[0] or x > edges[self.cells[j]]
        )

    @inner
    def length(self, j: int, first: int, last: int) -> float:
        """Return the length of a run of cells. A category adds no dimension to a volume."""
        edges = self.edges_of(j)
        if self.kinds[j] == AxisKind.EVEN:
            return (last + 1 - first) * (edges[self.cells[j]] - edges[0]) / self.cells[j]
        return 1.0 if self.kinds[j] == AxisKind.CATEGORIES else edges[last + 1] - edges[first]

    def codes_of(self, j: int) -> Floats:
        return self.edges_of(j)[: self.named[j]]

    def backfill(self, columns: range) -> None:
        self._index()
        for j, axis in zip(columns, self.rules.axes(self.layout)[columns.start :], strict=True):
            self.edges_of(j)[:] = axis.first_edges()
            if axis.kind == AxisKind.CATEGORIES and not math.isnan(self.layout.defaults[j]):
                self.edges_of(j)[0], self.named[j] = self.layout.defaults[j], 1

    def reorder(self, layout: Layout, features: Ints, classes: Ints) -> None:
        self.edges = np.concatenate([np.empty(0), *map(self.edges_of, features)])
        super().reorder(layout, features, classes)

    def rebuild(self) -> None:
        self._index()

    def _index(self) -> None:
        axes = self.rules.axes(self.layout)
        self.kinds[:] = [axis.kind for axis in axes]
        self.cells[:] = [axis.cells for axis in axes]
        self.first[:] = np.cumsum(self.cells + 1) - (self.cells + 1)

    def is_consistent(self) -> bool:
        self._index()
        for j, axis in enumerate(self.rules.axes(self.layout)):
            edges = self.edges_of(j)
            if axis.given:
                exact = axis.first_edges()
                if np.abs(edges - exact).max() > 4 * np.spacing(np.abs(exact).max()):
                    return False
                edges[:] = exact  # format 1 has them as they came out of `np.linspace`
            if axis.kind >= AxisKind.FOUND and not (np.diff(edges) > 0).all():
                return False
        return bool((self.named < self.cells).all())


@compiled
def _even_cell(x: float, edges: Floats) -> int:
    """Find the nearest edge by arithmetic, which rounds, and then the side of it by comparison."""
    n = len(edges) - 1
    nearest = int(clip(n * (x - edges[0]) / (edges[n] - edges[0]) + 0.5, 0.0, n - 1.0))
    return max(nearest - (x < edges[nearest]), 0)


@fused
def _add_rough_cells(line: Floats, edges: Floats, stride: int, places: Floats) -> bool:
    """Find cells by arithmetic alone, and tell whether any is not finite or may be astray.

    Looking an edge up would keep the loop from vectorising, and integers would slow it by half.
    """
    n, low, high = len(edges) - 1, edges[0], edges[-1]
    scale, certain = n / (high - low), 0
    margin = _ROUNDING * (scale * (abs(low) + abs(high)) + 1)
    for i in range(len(line)):
        place = clip((line[i] - low) * scale - 0.5, 0.0, n - 1.0)
        cell = (place + _ROUNDER) - _ROUNDER
        certain += abs(place - cell + 0.0 * line[i]) < 0.5 - margin  # 0 · ∞ is NaN
        places[i] += stride * cell
    return certain < len(line)
