"""Least squares that forgets: how much of each opinion to take."""

from __future__ import annotations

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, fixed, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.cholesky import factorise, solve

_FORGETTING = 0.001
_FARTHEST = 12.0  # in units, or one event after a jump would outweigh thousands


class Blend(State):
    """Predicts Σ share · input. Each share is drawn to `start`, as if by `ridge` events."""

    length: int = fixed()
    start: float = fixed()
    ridge: float = fixed()
    shifts: Floats = saved("shifts", "inputs", low=-10, high=10)  # of the shares, from the start
    products: Table = saved("products", "inputs", "inputs", low=-1e30, high=1e30)
    moments: Floats = saved("moments", "inputs", low=-1e30, high=1e30)

    inputs: Floats = cached("inputs")
    scratch: Floats = cached("inputs")
    factor: Table = cached("inputs", "inputs")
    inverses: Floats = cached("inputs")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"inputs": self.length if layout.classes else 0}

    @inner
    def share(self, i: int) -> float:
        return self.start + self.shifts[i]

    @inner
    def combine(self) -> float:
        result = 0.0
        for i in range(self.length):
            result += self.share(i) * self.inputs[i]
        return result

    @inner
    def learn(self, wanted: float, unit: float, weight: float, pace: float) -> None:
        """Learn that the inputs should have come to `wanted`, with errors measured in `unit`.

        At a pace of 1 it remembers about 1,000 events, and at a lower one more.
        """
        decay = 1 - _FORGETTING * pace
        unit = max(unit, abs(wanted) / _FARTHEST)
        for value in self.inputs:
            unit = max(unit, abs(value) / _FARTHEST)
        standard, rest = self.scratch, wanted / unit
        for i in range(self.length):
            standard[i] = self.inputs[i] / unit
            rest -= self.start * standard[i]
        for i in range(self.length):
            weighted, products = weight * standard[i], self.products[i]
            self.moments[i] = _faded(self.moments[i], decay) + weighted * rest
            for k in range(i, self.length):
                products[k] = _faded(products[k], decay) + weighted * standard[k]

    @inner
    def update_shares(self) -> None:
        ridges = self.scratch
        for i in range(self.length):
            ridges[i], self.shifts[i] = self.ridge + 1e-10 * self.products[i, i], self.moments[i]
        factorise(self.products, ridges, self.factor, self.inverses)
        solve(self.factor, self.inverses, self.shifts)
        for i in range(self.length):
            self.shifts[i] = clip(self.shifts[i], -10.0, 10.0)


@compiled
def _faded(value: float, decay: float) -> float:
    return value * decay if abs(value) > 1e-100 else 0.0  # denormal numbers are slow
