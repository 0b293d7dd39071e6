"""Values that do not change: the least step of a measurement, and how long it has stood still."""

from __future__ import annotations

from streamdens.anomaly.watch.bands import WARM_UP
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_CHANGES = 32  # before which a measurement may be a constant
_ROUNDING, _FALLEN, _WHOLE = 1 / 2, 1 / 16, 0.9  # of the least change
_LEAST_REPEATS = 12.0
_LEAST_SECONDS = 60.0  # a collector may repeat a sample while it waits for the next


class Repeats(State):
    last: Floats = saved("repeats.last", "features")
    quantum: Floats = saved("repeats.quantum", "features", low=0)  # the least change, if any
    changes: Ints = saved("repeats.changes", "features", low=0, high=_CHANGES)
    count: Ints = saved("repeats.count", "features", low=0, high=2**62)

    @inlined
    def resolution(self, j: int, value: float, level: float) -> float:
        """Return the least spread. One more of a rare count is no news, however rare it is.

        A fall to 0 from a whole step above, as of a flag that says "up", is no such rounding.
        """
        last = self.last[j]
        quantum = self.quantum[j] if self.quantum[j] or last else 1.0
        share = _FALLEN if value == 0 and level > _WHOLE * quantum else _ROUNDING
        return max(share * quantum, 1e-7 * abs(last), 1e-100)

    @inlined
    def stillness(self, j: int, value: float) -> float:
        """Return how often the value has been repeated, this time included."""
        return self.count[j] + 1.0 if value == self.last[j] else 0.0

    @inlined
    def is_lively(self, j: int) -> bool:
        return self.changes[j] == _CHANGES

    @inlined
    def floor(self, step: float) -> float:
        return max(_LEAST_REPEATS, _LEAST_SECONDS / step if step else 0.0)

    @inner
    def learn(self, j: int, value: float, count: int) -> None:
        change = abs(value - self.last[j])
        if count == 1:
            self.quantum[j] = self.changes[j] = self.count[j] = 0
        elif change:
            self.count[j], self.changes[j] = 0, min(self.changes[j] + 1, _CHANGES)
            if self.quantum[j] or count <= WARM_UP or change <= 1:
                self.quantum[j] = min(self.quantum[j] or change, change)
        else:
            self.count[j] += 1
        self.last[j] = value
