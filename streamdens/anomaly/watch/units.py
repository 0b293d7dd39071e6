"""Measurements whose values are so large or so small that floating point cannot square them."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inlined
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.state import State

_ORDINARY, _FARTHEST = 1e60, 1000  # a size, and a power of two


class Units(State):
    """Such a measurement is judged in a unit near its first value that is not 0."""

    units: Floats = saved("units.units", "features", low=0)  # or 0 until then

    @inlined
    def of(self, j: int, value: float, is_young: bool) -> float:
        """Return the unit for a value. An early ordinary one shows that the first was absurd."""
        if 1 / _ORDINARY < abs(value) < _ORDINARY and (is_young or not self.units[j]):
            return 1.0
        if self.units[j] or not value:
            return self.units[j] or 1.0
        return math.ldexp(1.0, int(clip(math.log2(abs(value)), -_FARTHEST, _FARTHEST)))

    @inlined
    def learn(self, j: int, value: float, unit: float) -> bool:
        """Keep a value's unit, and tell whether that replaces another."""
        before = self.units[j]
        if value:
            self.units[j] = unit
        return before > 0 and before != unit
