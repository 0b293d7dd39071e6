"""Counts for each class in each cell, on one joint grid or in a table for each feature."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, weight
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

Counts = NDArray[np.float64]  # a dimension for each axis of a table, and the last for the class


class Cells(State):
    """Tables over runs of axes. An axis of n cells has n + 1 slots, the last for missing values.

    A query is a box, which spans the slots `low[j]` to `high[j]` along each axis j.
    """

    counts: Table = weight("cells.counts", "cells", "classes")
    # Of the events that had all a table's features.
    complete: Table = weight("cells.complete", "tables", "classes")

    sizes: Ints = cached("features")
    strides: Ints = cached("features")
    starts: Ints = cached("tables")
    width: int = cached()  # axes a table
    low: Ints = cached("features")
    high: Ints = cached("features")
    cursor: Ints = cached("features")

    def __init__(self, plan: Callable[[Layout], tuple[list[int], bool]]) -> None:
        super().__init__()
        self.plan = plan

    def shapes(self, layout: Layout) -> list[list[int]]:
        sizes, is_joint = self.plan(layout)
        slots = [n + 1 for n in sizes]
        return [slots] if is_joint or not slots else [[n] for n in slots]

    def dimensions(self, layout: Layout) -> dict[str, int]:
        shapes = self.shapes(layout)
        return {"cells": sum(map(math.prod, shapes)), "tables": len(shapes)}

    @inner
    def axes_of(self, table: int) -> tuple[int, int]:
        return table * self.width, (table + 1) * self.width

    @inner
    def runs_of(self, j: int) -> tuple[int, int, int]:
        """Return the range of the cells that start a run through all the slots of axis j."""
        table = j // self.width
        first, start = table * self.width, self.starts[table]
        stop = start + self.strides[first] * (self.sizes[first] + 1)
        return start, stop, self.strides[j] * (self.sizes[j] + 1)

    @inner
    def add(self, label: int, weight: float) -> None:
        """Count an event in the cell at `low`."""
        for table in range(len(self.starts)):
            cell, is_complete = self.starts[table], True
            for j in range(*self.axes_of(table)):
                cell += self.low[j] * self.strides[j]
                is_complete &= self.low[j] < self.sizes[j]
            self.counts[cell, label] += weight
            self.complete[table, label] += weight * is_complete

    @inner
    def add_many(
        self, table: int, places: Floats, labels: Ints, weights: Floats, out: Floats
    ) -> None:
        """Count events without gaps, each at its place in one table and in its class in `out`."""
        counts, complete = self.counts[self.starts[table] :], self.complete[table]
        if len(out) == 1 and _are_counted_exactly(weights, complete[0], out[0]):
            for i in range(len(places)):
                counts.flat[np.uint64(np.int64(places[i]))] += 1.0
            complete[0], out[0] = complete[0] + len(places), out[0] + len(places)
            return
        if len(out) == 1:  # sums in registers take a third of the time
            mass, tally = complete[0], out[0]
            for i in range(len(places)):
                weight = weights[i]
                counts.flat[np.uint64(np.int64(places[i]))] += weight
                mass, tally = mass + weight, tally + weight
            complete[0], out[0] = mass, tally
            return
        for i in range(len(places)):
            counts[int(places[i]), labels[i]] += weights[i]
            complete[labels[i]] += weights[i]
            out[labels[i]] += weights[i]

    @inner
    def empty_into(self, j: int, slot: int, target: int) -> None:
        """Move all the counts in one slot of axis j to another."""
        stride, offset = self.strides[j], slot * self.strides[j]
        for run in range(*self.runs_of(j)):
            for cell in range(run + offset, run + offset + stride):
                for k in range(self.counts.shape[1]):
                    self.counts[cell + (target - slot) * stride, k] += self.counts[cell, k]
                    self.counts[cell, k] = 0.0

    @inner
    def sum_box(self, table: int, out: Floats) -> None:
        """Write each class's count within the box."""
        first, stop = self.axes_of(table)
        cell, cursor = self.starts[table], self.cursor
        for j in range(first, stop):
            cursor[j] = self.low[j]
            cell += cursor[j] * self.strides[j]
        fill(out, 0.0)
        while True:
            for k in range(len(out)):
                out[k] += self.counts[cell, k]
            j = stop - 1  # step as an odometer does
            while j >= first and cursor[j] == self.high[j]:
                cell -= (cursor[j] - self.low[j]) * self.strides[j]
                cursor[j] = self.low[j]
                j -= 1
            if j < first:
                return
            cursor[j] += 1
            cell += self.strides[j]

    def tables(self) -> list[Counts]:
        """Return a view of each table, in its own shape."""
        return [
            self.counts[start : start + math.prod(shape)].reshape(*shape, self.layout.classes)
            for start, shape in zip(self.starts, self.shapes(self.layout), strict=True)
        ]

    def transform(self, j: int, function: Callable[[Counts], Counts]) -> None:
        """Replace the counts by a function of them, which finds axis j as its first dimension."""
        view = np.moveaxis(self.tables()[j // self.width], j % self.width, 0)
        view[...] = function(view)

    def extend(self, past: list[Counts], slots: list[int], totals: Floats) -> None:
        """After a resize, put back the `past` tables, with all their events (`totals`) in the
        given slot of each new axis. A grid that has outgrown its limit leaves its margins.
        """
        old = len(self.sizes) - len(slots)
        is_joint, tables = self.width == len(self.sizes), past
        if not is_joint and len(past) != old:
            tables = [past[0].sum(tuple(i for i in range(old) if i != j)) for j in range(old)]
        for size, slot in zip(self.sizes[old:], slots, strict=True):
            events = tables.pop() if is_joint else totals
            tables.append(np.zeros((*events.shape[:-1], size + 1, len(totals))))
            tables[-1][..., slot, :] = events
        self._lay_out(tables)

    def reorder(self, layout: Layout, features: Ints, classes: Ints) -> None:
        tables = [table[..., classes] for table in self.tables()]
        if self.width == len(features):
            tables = [tables[0].transpose(*features, -1)]
        else:
            tables = [tables[j] for j in features]
        super().reorder(layout, features, classes)
        self._lay_out(tables)

    def _lay_out(self, tables: list[Counts]) -> None:
        self.counts[:] = 0.0
        for view, table, complete in zip(self.tables(), tables, self.complete, strict=True):
            view[..., : table.shape[-1]] = table
            complete[:] = view[(slice(-1),) * self.width].sum(tuple(range(self.width)))

    def rebuild(self) -> None:
        shapes = self.shapes(self.layout)
        self.width = len(shapes[0])
        self.sizes[:] = [n - 1 for shape in shapes for n in shape]
        self.strides[:] = [math.prod(s[j + 1 :]) for s in shapes for j in range(len(s))]
        self.starts[:] = np.cumsum([0, *map(math.prod, shapes)])[:-1]


@compiled
def _are_counted_exactly(weights: Floats, first: float, second: float) -> bool:
    """Tell whether adding the weights to two sums in turn is the same as adding their number."""
    ones = 0
    for i in range(len(weights)):
        ones += weights[i] == 1.0
    return ones == len(weights) and first % 1 == second % 1 == 0 and max(first, second) < 2.0**52
