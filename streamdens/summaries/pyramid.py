"""A joint grid's counts again in coarser cells, and along each axis alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Ints, Table, cached, weight
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.cells import Cells

BINS = 16
LEVELS = 3  # above the grid itself, with 8, 4 and 2 cells along each numeric axis


class Pyramid(State):
    """Sums of a grid's cells, kept so that no query has to add them up.

    It is saved, since sums taken in another order would round differently. It is empty unless it
    `is_wanted`, and the grid has several axes.
    """

    constants: ClassVar = {"pyramid.levels": LEVELS}

    counts: Table = weight("pyramid.counts", "coarse_cells", "classes")
    margins: Table = weight("pyramid.margins", "margin_cells", "classes")
    # Of the events that had each feature.
    observed: Table = weight("pyramid.observed", "margins", "classes")

    is_used: bool = cached()
    halves: Ints = cached("margins")  # 1 if a level joins pairs of the axis's cells, else 0
    starts: Ints = cached("levels")
    strides: Ints = cached("levels", "margins")

    def __init__(self, plan: Callable[[Layout], tuple[list[int], bool]], is_wanted: bool) -> None:
        super().__init__()
        self.plan, self.is_wanted = plan, is_wanted

    def shapes(self, layout: Layout) -> list[list[int]]:
        """Return the slots along each axis, for the grid and then for each level."""
        sizes, is_joint = self.plan(layout)
        if not (self.is_wanted and is_joint and len(sizes) > 1):
            return [[]]
        axes = list(zip(sizes, layout.nominal, strict=True))
        return [[1 + (n if nominal else n >> i) for n, nominal in axes] for i in range(LEVELS + 1)]

    def dimensions(self, layout: Layout) -> dict[str, int]:
        grid, *levels = self.shapes(layout)
        return {
            "coarse_cells": sum(map(math.prod, levels)),
            "margin_cells": sum(grid),
            "margins": len(grid),
            "levels": len(levels),
        }

    def rebuild(self) -> None:
        _, *levels = self.shapes(self.layout)
        self.is_used = bool(levels)
        if levels:
            self.halves[:] = np.logical_not(self.layout.nominal)
            self.starts[:] = np.cumsum([0, *map(math.prod, levels)])[:-1]
            self.strides[:] = [[math.prod(s[j + 1 :]) for j in range(len(s))] for s in levels]

    @inner
    def cell_of(self, slots: Ints, level: int) -> int:
        """Return the cell of a level, counted from 1, that holds these slots of the grid."""
        cell = self.starts[level - 1]
        for j in range(len(slots)):
            cell += (slots[j] >> level * self.halves[j]) * self.strides[level - 1, j]
        return cell

    @inner
    def add(self, slots: Ints, sizes: Ints, label: int, weight: float) -> None:
        for level in range(1, LEVELS + 1):
            self.counts[self.cell_of(slots, level), label] += weight
        first = 0
        for j in range(len(slots)):
            self.margins[first + slots[j], label] += weight
            self.observed[j, label] += weight * (slots[j] < sizes[j])
            first += sizes[j] + 1

    @inner
    def recount(self, cells: Cells) -> None:
        """Take all sums afresh from the grid."""
        for table in self.counts, self.margins, self.observed:
            for i in range(len(table)):
                fill(table[i], 0.0)
        for cell in range(len(cells.counts)):
            for label in range(cells.counts.shape[1]):
                if cells.counts[cell, label] > 0:
                    for j in range(len(cells.cursor)):
                        cells.cursor[j] = cell // cells.strides[j] % (cells.sizes[j] + 1)
                    self.add(cells.cursor, cells.sizes, label, cells.counts[cell, label])
