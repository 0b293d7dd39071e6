"""Cells of variable size: adjacent cells, pooled until each pool holds `min_count` events."""

from __future__ import annotations

from collections.abc import Callable

from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.cells import Cells


class Pooling(State):
    """Halves a table again and again, for as long as both halves hold enough.

    Where a box is cut depends on the counts alone, so the pools partition the table and the
    density still integrates to 1. Only the cuts on the way to the query are worked out.
    """

    min_count: float = fixed()
    targets: Ints = cached("features")  # the query's cell, or -1 on an axis that is not to be cut
    profile: Floats = cached("longest")
    by_class: Floats = cached("classes")

    def __init__(self, plan: Callable[[Layout], tuple[list[int], bool]], min_count: float) -> None:
        super().__init__(min_count=min_count)
        self.plan = plan

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"longest": max(self.plan(layout)[0], default=0) if self.min_count else 0}

    @inner
    def narrow(self, cells: Cells, table: int, unit: float) -> None:
        """Shrink the box of `cells` to the pool of the target cell, cutting the longest side."""
        while True:
            axis, cut, longest = -1, 0, 0
            for j in range(*cells.axes_of(table)):
                if self.targets[j] >= 0 and cells.high[j] - cells.low[j] > longest:
                    place = self._best_cut(cells, table, j, self.min_count * unit)
                    if place >= 0:
                        axis, cut, longest = j, place, cells.high[j] - cells.low[j]
            if axis < 0:
                return
            if self.targets[axis] <= cut:
                cells.high[axis] = cut
            else:
                cells.low[axis] = cut + 1

    @inner
    def _best_cut(self, cells: Cells, table: int, j: int, enough: float) -> int:
        """Return the most central cell after which the box can be cut along axis j, or -1."""
        low, high = cells.low[j], cells.high[j]
        for cell in range(low, high + 1):
            cells.low[j] = cells.high[j] = cell
            cells.sum_box(table, self.by_class)
            self.profile[cell] = total(self.by_class)
        cells.low[j], cells.high[j] = low, high
        whole, below, best, middle = (
            total(self.profile[low : high + 1]),
            0.0,
            -1,
            (low + high - 1) / 2,
        )
        for cell in range(low, high):
            below += self.profile[cell]
            is_nearer = best < 0 or abs(cell - middle) < abs(best - middle)
            if is_nearer and below >= enough and whole - below >= enough:
                best = cell
        return best
