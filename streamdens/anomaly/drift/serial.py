"""A running test of whether each score is a little like the one before."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.state import State

_FADING = 1 - 1 / 20_000


class Serial(State):
    """Sums each score times the step between the two before it, which a shift leaves alone."""

    last: Floats = saved("serial.last", "features", low=-10, high=10)
    steps: Floats = saved("serial.steps", "features", low=-20, high=20)
    sums: Floats = saved("serial.sums", "features", low=-1e9, high=1e9)
    squares: Floats = saved("serial.squares", "features", low=0, high=1e12)

    @inner
    def add(self, j: int, score: float) -> None:
        product = score * self.steps[j]
        self.sums[j] = _FADING * self.sums[j] + product
        self.squares[j] = _FADING * _FADING * self.squares[j] + product * product
        self.steps[j], self.last[j] = score - self.last[j], score

    def errors(self, j: int) -> float:
        """Return the sum in standard errors of values in random order."""
        return float(self.sums[j]) / math.sqrt(self.squares[j] + 1)
