"""What the arguments `bins` and `bounds` ask of each feature's axis."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.compiled.layout import Layout
from streamdens.events import arguments
from streamdens.events.values import show

MOST_CELLS = 1_000_000
INTEGER_CELLS = 200  # for an integer axis that finds its own range


class _AxisKinds(NamedTuple):
    CATEGORIES: int = 0
    EVEN: int = 1
    UNEVEN: int = 2
    FOUND: int = 3  # from the stream, as are those below
    FOUND_INTEGER: int = 4


# It is no `IntEnum`: NumPy runs Python code to compare with one, and would swallow a Ctrl-C there.
AxisKind = _AxisKinds()


class Axis(NamedTuple):
    """A kind of axis and its number of cells, with its bounds or its edges if they are given."""

    kind: int
    cells: int
    given: tuple[float, ...] = ()

    def first_edges(self) -> Floats:
        if self.kind == AxisKind.UNEVEN:
            return np.array(self.given)
        if self.kind == AxisKind.EVEN:
            return _even_edges(self.given[0], self.given[1], self.cells)
        return np.arange(self.cells + 1, dtype=np.float64) - self.cells // 2 - 0.5


class AxisRules:
    """Checks a histogram's arguments, and says what axis a feature gets and how axes combine."""

    def __init__(
        self,
        *,
        bins: Any,
        default_bins: int,
        bounds: Any,
        joint: bool | None,
        category_limit: int,
        cell_limit: int,
    ) -> None:
        self.joint = None if joint is None else arguments.flag("joint", joint)
        self.cell_limit = arguments.count("cell_limit", cell_limit, high=10**9)
        self.category_limit = arguments.count("category_limit", category_limit, high=MOST_CELLS)
        self._categories = Axis(AxisKind.CATEGORIES, self.category_limit + 1)
        own_bins, bins = (bins, default_bins) if isinstance(bins, Mapping) else ({}, bins)
        own_bounds, bounds = (bounds, None) if isinstance(bounds, Mapping) else ({}, bounds)
        self._usual = _numeric_axis(bins, bounds)
        self._named: dict[Hashable, Axis] = {
            name: _numeric_axis(own_bins.get(name, bins), own_bounds.get(name, bounds))
            for name in [*own_bins, *own_bounds]
        }

    def axes(self, layout: Layout) -> list[Axis]:
        return [
            self._categories if nominal else self._named.get(name, self._usual)
            for name, nominal in zip(layout.names, layout.nominal, strict=True)
        ]

    def plan(self, layout: Layout) -> tuple[list[int], bool]:
        """Return each axis's number of cells, and whether they form one grid."""
        cells = [axis.cells for axis in self.axes(layout)]
        # The slots for missing values are not counted, unless they would dwarf the rest.
        size = max(math.prod(cells), math.prod(n + 1 for n in cells) // 4)
        if self.joint and size > self.cell_limit:
            raise ValueError(
                f"a joint grid over {show(list(layout.names))} needs {show(size)} cells: raise "
                f"cell_limit from {self.cell_limit}, use fewer bins, or set joint=False"
            )
        return cells, self.joint is not False and size <= self.cell_limit


def _even_edges(low: float, high: float, cells: int) -> Floats:
    """Divide the range between the bounds as they are written, and round each edge only once.

    So the edge 35.1 is the very float that "35.1" is read as.
    """
    start, stop = Fraction(repr(float(low))), Fraction(repr(float(high)))
    step = (stop - start) / cells
    unit = math.lcm(start.denominator, step.denominator)
    multiples = np.arange(cells + 1, dtype=object) * int(step * unit) + int(start * unit)
    return (multiples / unit).astype(np.float64)


def _numeric_axis(bins: Any, bounds: Any) -> Axis:
    limits = None if bounds is None else arguments.interval("bounds", bounds)
    if arguments.is_list(bins):
        is_valid = 2 <= len(bins) <= MOST_CELLS + 1 and all(map(arguments.is_real, bins))
        if not is_valid or (np.diff(np.asarray(bins, float)) <= 0).any():
            arguments.refuse("bins", bins, "at least two increasing edges")
        return Axis(AxisKind.UNEVEN, len(bins) - 1, tuple(map(float, bins)))
    if not isinstance(bins, str):
        cells = arguments.count("bins", bins, high=MOST_CELLS)
        return Axis(AxisKind.FOUND, cells) if limits is None else Axis(AxisKind.EVEN, cells, limits)
    if bins != "integer":
        arguments.refuse("bins", bins, 'a count, a list of edges, "integer" or a dict of those')
    if limits is None:
        return Axis(AxisKind.FOUND_INTEGER, INTEGER_CELLS)
    low, high = math.ceil(limits[0]), math.floor(limits[1])
    if not 0 <= high - low < MOST_CELLS:
        arguments.refuse("bounds", bounds, f"a range of 1 to {MOST_CELLS:,} integers")
    return Axis(AxisKind.EVEN, high - low + 1, (low - 0.5, high + 0.5))
