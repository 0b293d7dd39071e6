"""The latest values of a series, by position: the number of a step."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.forecasters.jumps import Jump
from streamdens.forecasters.plan import Sized

FARTHEST = 2**61  # no position lies beyond this


class History(Sized):
    """A ring whose length is a power of 2. A step that had no value holds NaN.

    Those before a far jump are held as they would be at the new level.
    """

    values: Floats = saved("history.values", "room", fill=math.nan)
    head: int = saved("history.head", fill=-1, low=-FARTHEST, high=FARTHEST)  # the present position
    span: int = saved("history.span", low=0, high=2 * FARTHEST)  # steps from the first to `head`
    jump_position: int = saved("history.jump_position", low=-FARTHEST, high=FARTHEST)
    jump_gain: float = saved("history.jump_gain", fill=1, low=1e-9, high=1e9)
    jump_shift: float = saved("history.jump_shift")

    def __init__(self, room: int) -> None:
        super().__init__({"room": room})

    @property
    def jump(self) -> Jump:
        return Jump(self.jump_position, self.jump_gain, self.jump_shift)

    @inlined
    def holds(self, position: int) -> bool:
        return self.head - len(self.values) < position <= self.head

    @inlined
    def at(self, position: int) -> float:
        return self.values[position & (len(self.values) - 1)] if self.holds(position) else math.nan

    @inlined
    def put(self, position: int, value: float) -> None:
        self.values[position & (len(self.values) - 1)] = value

    @inner
    def move_to(self, position: int) -> None:
        """Make a position the present, and blank the steps in between, whichever way it lies."""
        start, distance = min(self.head, position) + 1, abs(position - self.head)
        for i in range(min(distance, len(self.values))):
            self.put(start + i, math.nan)
        self.span = max(self.span + position - self.head, 1) if self.span else 1
        self.head = position

    def grow(self, room: int) -> None:
        positions, values = self._held()
        self.set_lengths({"room": room})
        self.values[:] = math.nan
        self.values[positions & (room - 1)] = values

    def known(self) -> tuple[Ints, Floats]:
        """Return the positions that have a value, in order, and those values as they came."""
        positions, values = self._held()
        return positions, self.jump.inverse().levelled(positions, values)

    def _held(self) -> tuple[Ints, Floats]:
        positions = np.arange(self.head - len(self.values), self.head) + 1
        values = self.values[positions & (len(self.values) - 1)]
        return positions[~np.isnan(values)], values[~np.isnan(values)]
