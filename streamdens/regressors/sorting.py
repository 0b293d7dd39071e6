"""Whether the events came sorted, so that a query may belong among the earlier ones."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.arithmetic import kth_smallest, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.regressors.examples import Examples

_LEAST_CHANGES = 32  # with fewer, one query that goes back may well be the next event
_STRAY_SHARE = 0.02  # of the changes may go the other way
_LATEST = 32  # points
_NONE = 2**31


class Sorting(State):
    """A sorted column only rises or only falls or, if it is nominal, has each category in one run.

    A timestamp is such a column too. Only the query tells the two apart: the next event carries on
    from the latest value, and a row that was held out of a sorted file goes back.
    """

    # 1 if a column rises, -1 if it falls, twice that after many changes, and 0 if it is not sorted.
    directions: Ints = saved("sorting.directions", "features", low=-2, high=2)
    # Where the latest eighth of the points begins.
    bounds: Floats = saved("sorting.bounds", "features", low=-LARGEST, high=LARGEST)
    target_direction: int = saved("sorting.target_direction", low=-2, high=2)
    first_back: int = cached(fill=_NONE)  # the place of the first query that went back
    latest_fits: Floats = cached("latest")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"latest": _LATEST if layout.classes else 0}

    @inner
    def column_goes_back(self, row: Floats, memory: Examples, is_first: bool) -> bool:
        """Tell whether a query lies in the past of a sorted column."""
        if is_first and memory.size < memory.ring:  # a cyclic column may be in its first turn
            return False
        for j in range(len(row)):
            if abs(self.directions[j]) > is_first and self._is_past(j, row[j], memory):
                return True
        return False

    @inner
    def _is_past(self, j: int, value: float, memory: Examples) -> bool:
        if not memory.nominal[j]:
            return self.directions[j] * (value - self.bounds[j]) < 0
        if value != memory.points[j, memory.latest(0)]:
            for slot in range(memory.size):
                if memory.points[j, slot] == value:
                    return True
        return False

    @inner
    def fit_goes_back(self, fit: float, memory: Examples) -> bool:
        """Tell whether a query's additive fit lies far back from that of the latest points."""
        side, latest = 1.0 if self.target_direction > 0 else -1.0, self.latest_fits
        for k in range(_LATEST):
            latest[k] = side * memory.fitted[0, memory.latest(k % min(memory.size, memory.ring))]
        median, deviation = kth_smallest(latest, _LATEST // 2), 0.0
        for k in range(_LATEST):  # on the near side only, since the far one may be a long tail
            fitted = side * memory.fitted[0, memory.latest(k % min(memory.size, memory.ring))]
            deviation += max(median - fitted, 0.0) / (_LATEST // 2)
        if median - side * fit <= max(4 * deviation, (memory.span.high - memory.span.low) / 10):
            return False
        # A fit that cannot tell the latest points from the rest has only been thrown by an odd row.
        return median - side * total(memory.fitted[0, : memory.size]) / memory.size > 2 * deviation

    @inner
    def carries_on(self, row: Floats, memory: Examples) -> bool:
        """Tell whether a query is at or past the latest value of a column like a timestamp."""
        for j in range(len(row)):
            is_later = self.directions[j] * (row[j] - memory.points[j, memory.latest(0)]) >= 0
            if abs(self.directions[j]) > 1 and is_later:
                return True
        return False

    @inner
    def observe(self, row: Floats, target: float, memory: Examples) -> None:
        """Take an event that is about to be stored. One that goes back shows that order is lost."""
        self.first_back = _NONE
        for j in range(len(row)):
            if self.directions[j] and self._is_past(j, row[j], memory):
                self.directions[j] = 0
        if self.target_direction * (target - memory.span.median) < 0:
            self.target_direction = 0

    def measure(self, memory: Examples, by_birth: Ints) -> None:
        self.bounds[:] = 0.0
        self.target_direction = _directions(memory.targets[None, by_birth])[0]
        sample = memory.points[:, by_birth[:: -(1 + len(by_birth) // 256)][::-1]]
        self.directions[:] = _directions(sample) * (memory.nominal == 0)
        for j in np.flatnonzero(self.directions):
            self.bounds[j] = sample[j][~np.isnan(sample[j])][::-1][: sample.shape[1] // 8][-1]
        for j in np.flatnonzero(memory.nominal):
            codes = sample[j][~np.isnan(sample[j])]
            runs = 1 + np.count_nonzero(codes[1:] != codes[:-1])
            self.directions[j] = 1 < runs < len(codes) / 2 and runs == len(np.unique(codes))


def _directions(lines: Table) -> Ints:
    changes = np.diff(lines)
    rises, falls = (changes > 0).sum(axis=1), (changes < 0).sum(axis=1)
    is_sorted = np.minimum(rises, falls) <= _STRAY_SHARE * (rises + falls)
    return np.sign(rises - falls) * is_sorted * (1 + (rises + falls >= _LEAST_CHANGES))
