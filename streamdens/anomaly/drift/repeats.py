"""How long each feature's value usually stays the same."""

from __future__ import annotations

import math

from streamdens.anomaly.drift.contrasts import LEVEL, contrast_of
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_MEMORY = 8192  # values
_STUCK = 16  # usual runs. A burst of random length lasts so long about once in e^16 bursts
_FEWEST_STUCK, _UNHEARD_OF = 32.0, 2.5  # values, and times the longest run
_LONGEST_BURST = 200  # values
_FEWEST_RUNS = 16  # of the longest, for which a past must have had room


class Repeats(State):
    """Tells a feature that has stuck from one that is in a long burst."""

    last: Floats = saved("repeats.last", "features", fill=math.nan, low=-1e146, high=1e146)
    runs: Ints = saved("repeats.runs", "features", low=0, high=2**62)  # of values equal to `last`
    usual: Floats = saved("repeats.usual", "features", low=0)  # the mean of `runs`
    longest: Floats = saved("repeats.longest", "features", low=0, high=2.0**62)  # it fades
    counts: Ints = saved("repeats.counts", "features", low=0, high=_MEMORY)

    @inlined
    def add(self, j: int, value: float) -> float:
        """Return the step to this value, or NaN if it is the first."""
        step = contrast_of(LEVEL, value, self.last[j])
        if abs(step) > 0:
            ended = min(1.0 * self.runs[j], self.limit(j))
            self.longest[j] = max(self.longest[j] * (1 - 1 / _MEMORY), ended)
            if _STUCK <= self.counts[j] <= self.runs[j]:  # a constant start is no burst
                self.counts[j] = 0
        self.last[j], self.runs[j] = value, self.runs[j] + 1 if step == 0 else 1
        if self.runs[j] <= _STUCK * max(self.usual[j], 1.0):
            self.counts[j] = min(self.counts[j] + 1, _MEMORY)
            self.usual[j] += (self.runs[j] - self.usual[j]) / self.counts[j]
        return step

    @inner
    def limit(self, j: int) -> float:
        """Return the length from which a run is unlike any that has ended."""
        return max(_FEWEST_STUCK, _UNHEARD_OF * self.longest[j])

    @inner
    def has_stuck(self, j: int, age: int) -> bool:
        """Tell whether long runs are usual, and this one is unlike all in the last `age` events."""
        is_known = age - self.runs[j] >= _FEWEST_RUNS * self.longest[j]
        return is_known and self.runs[j] >= self.limit(j) > _FEWEST_STUCK

    def left_until_stuck(self, j: int) -> int:
        """Return how many more equal values would make the present run too long for a burst."""
        return max(int(min(self.limit(j), _LONGEST_BURST)) - int(self.runs[j]), 0)

    def is_stuck(self, j: int) -> bool:
        return not self.left_until_stuck(j)

    def is_brief(self, j: int, length: int) -> bool:
        """Tell whether a burst could well be as long as this, and as the present run."""
        return bool(max(length, self.runs[j]) < _STUCK * self.usual[j])
