"""The ranks of all the events of one feature, in fixed memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import bisect, total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, saved, weight
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.summaries.knots import Knots, drop_knots, fraction, look_up, push_front, taper

_KNOTS = 784  # as many as fit in 64 KiB beside a binned density
_AFTER_THINNING = _KNOTS - _KNOTS // 16
_LATEST = 32
_FULL_GAP = 0.002  # of all weight
_LEAST_TOLERANCE = 1e-4


class NoSketch(State):
    """Takes the place of a sketch in a classifier, which then has none to compile or to save."""

    @inner
    def add_row(self, row: Floats, weight: float) -> None:
        pass

    def absorb(self, other: object) -> None:
        pass


class QuantileSketch(State):
    """Knots at values that were seen. It is exact until there are too many distinct values.

    An event counts in its own knot, or in its gap while that has room. Otherwise it becomes a knot,
    and divides the gap. When the knots run out, those that say least give way. Weight never passes
    a knot, so a knot's rank is as right as it was when the knot was made.
    """

    constants: ClassVar = {"sketch.knots": _KNOTS, "sketch.latest": _LATEST}

    size: int = saved("sketch.size", low=0)
    values: Floats = saved("sketch.values", "knots", low=-LARGEST, high=LARGEST)
    atoms: Floats = weight("sketch.atoms", "knots")
    gaps: Floats = weight("sketch.gaps", "knots")
    mass: float = weight("sketch.mass")
    tolerance: float = saved("sketch.tolerance", low=0, high=1e3)  # where thinning last stopped
    # The newest knots stay. A stream that closes in on a value would divide their gap again and
    # again, and the errors would add up.
    latest: Floats = saved("sketch.latest", "latest", fill=math.nan)
    head: int = saved("sketch.head", low=0)
    # How far out the ranks were when they were taken from a file that had no sketch.
    inherited_error: float = weight("sketch.inherited_error")

    def __init__(self, is_wanted: Callable[[Layout], bool] = lambda layout: True) -> None:
        super().__init__()
        self._is_wanted = is_wanted

    def dimensions(self, layout: Layout) -> dict[str, int]:
        is_used = layout.nominal == (False,) and self._is_wanted(layout)
        return {"knots": layout.up_to(_KNOTS) * is_used, "latest": layout.up_to(_LATEST) * is_used}

    @inner
    def add_row(self, row: Floats, weight: float) -> None:
        if len(row) == 0:  # `backfill` gives these events their value
            self.mass += weight
        elif len(self.values) and not math.isnan(row[0]):
            self.add(row[0], weight)

    @inner
    def add(self, value: float, weight: float) -> None:
        if weight == 0:
            return
        self.mass += weight
        i = bisect(self.values[: self.size], value)
        if i and self.values[i - 1] == value:
            self.atoms[i - 1] += weight
        elif i < self.size and self._has_room(i, weight):
            self.gaps[i] += weight
        else:
            self._insert(i, value, weight)
            if self.size == _KNOTS:
                self.size = self._thin(self.values, self.atoms, self.gaps, _AFTER_THINNING)

    @inner
    def _has_room(self, i: int, weight: float) -> bool:
        """An empty gap is known to be empty, and is kept so."""
        share = (self.gaps[i] + weight) / self.mass
        if self.gaps[i] == 0 or share > _FULL_GAP:
            return False
        start, stop = (0, i) if 2 * i < self.size else (i, self.size)
        beyond = (total(self.atoms[start:stop]) + total(self.gaps[start:stop])) / self.mass
        return share <= _FULL_GAP * taper(min(beyond, 1 - beyond))

    @inner
    def _insert(self, i: int, value: float, weight: float) -> None:
        below = 0.0
        if 0 < i < self.size:
            below = self.gaps[i] * fraction(value, self.values[i - 1], self.values[i])
            self.gaps[i] -= below
        self.size += 1
        push_front(self.values[i : self.size], value)
        push_front(self.atoms[i : self.size], weight)
        push_front(self.gaps[i : self.size], below)
        self.latest[self.head], self.head = value, (self.head + 1) % _LATEST

    @method
    def _thin(self, values: Floats, atoms: Floats, gaps: Floats, most: int) -> int:
        """Drop knots at a rising tolerance until `most` are left. Return how many are."""
        n, mass = len(values), total(atoms) + total(gaps)
        tolerance = max(self.tolerance / 1.3, _LEAST_TOLERANCE)
        while n > most:
            self.tolerance = tolerance = tolerance * 1.1
            n = drop_knots(values[:n], atoms, gaps, mass, tolerance, self.latest)
        return n

    def absorb(self, other: QuantileSketch) -> None:
        self.mass += other.mass
        self.inherited_error += other.inherited_error
        both = self._knots().plus(other._knots())
        self.tolerance = 0.0
        self.size = self._thin(*both, _KNOTS - 1)
        for mine, merged in zip(self._knots(), both, strict=True):
            mine[:] = merged[: self.size]

    def _knots(self) -> Knots:
        return Knots(self.values[: self.size], self.atoms[: self.size], self.gaps[: self.size])

    def look_up(self, given: Floats, is_inverse: bool) -> Floats:
        """Return the distribution function at some values, or its inverse at some levels."""
        answers = np.array(given, np.float64)
        self._look_up(answers, is_inverse, np.empty(self.size))
        return answers

    @method
    def _look_up(self, given: Floats, is_inverse: bool, up_to: Floats) -> None:
        look_up(self.values[: self.size], self.atoms, self.gaps, up_to, given, is_inverse)

    def backfill(self, columns: range) -> None:
        default = self.layout.defaults[0]
        if len(self.values) and self.mass and not math.isnan(default):
            self.size, self.values[0], self.atoms[0] = 1, default, self.mass
        else:
            self.size, self.head, self.mass, self.inherited_error = 0, 0, 0.0, 0.0

    def is_consistent(self) -> bool:
        room = len(self.values)
        fits = self.size <= min(room, _KNOTS - 1) and self.head <= min(room, _LATEST - 1)
        is_ordered = (np.diff(self.values[: self.size]) > 0).all() and not self.gaps[:1].any()
        return bool(fits and is_ordered)
