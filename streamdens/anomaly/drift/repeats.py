"""How long each feature's value usually stays the same."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_MEMORY = 8192  # values
_STUCK = 16  # usual runs. A burst of random length lasts so long about once in e^16 bursts


class Repeats(State):
    """Tells a feature that has stuck from one that is in a long burst."""

    last: Floats = saved("repeats.last", "features", fill=math.nan, low=-1e146, high=1e146)
    runs: Ints = saved("repeats.runs", "features", low=0, high=2**62)  # of values equal to `last`
    usual: Floats = saved("repeats.usual", "features", low=0)  # the mean of `runs`
    counts: Ints = saved("repeats.counts", "features", low=0, high=_MEMORY)

    @inner
    def add(self, j: int, value: float) -> float:
        """Return the size of the step to this value, or NaN if it is the first."""
        step = abs(value - self.last[j])
        if step > 0 and _STUCK <= self.counts[j] <= self.runs[j]:  # a constant start is no burst
            self.counts[j] = 0
        self.last[j], self.runs[j] = value, self.runs[j] + 1 if step == 0 else 1
        if self.runs[j] <= _STUCK * max(self.usual[j], 1.0):
            self.counts[j] = min(self.counts[j] + 1, _MEMORY)
            self.usual[j] += (self.runs[j] - self.usual[j]) / self.counts[j]
        return step

    def is_brief(self, j: int, length: int) -> bool:
        """Tell whether a burst could well be as long as this, and as the present run."""
        return bool(max(length, self.runs[j]) < _STUCK * self.usual[j])
