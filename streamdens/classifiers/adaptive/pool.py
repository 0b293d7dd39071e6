"""The pool of opinions: a product of the experts, each raised to a power that it has earned."""

from __future__ import annotations

import enum
from typing import ClassVar

from streamdens.adaptive.steps import calm_step
from streamdens.compiled.arithmetic import clip, dot, fill, softmax
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State


class Expert(enum.IntEnum):
    LOG_VOTE = 0
    VOTE = 1  # beside its logarithm, it lets the pool bend the vote's calibration
    CELLS = 2
    LINE = 3
    PRIOR = 4  # makes up for rare classes having more than their share of the store
    DISCRIMINANT = 5
    FOREST = 6
    TREND = 7


_STARTS = (1.0, 0.0, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0)
# The last three are wild while they know little, so their first steps are short.
_LEAST_SQUARES = (0.01, 0.01, 0.01, 0.01, 0.01, 20.0, 100.0, 500.0)
_RATE = 0.1


class Pool(State):
    """P(k) ∝ exp(Σ power_e · opinion_e(k)), with each power from 0 to 2."""

    constants: ClassVar = {"pool.experts": [each.name for each in Expert]}

    powers: Floats = saved("pool.powers", "experts", low=0, high=2)
    squares: Floats = saved("pool.squares", "experts", low=0, high=1e5)
    opinions: Table = cached("experts", "classes")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"experts": len(Expert) if layout.classes else 0}

    def resize(self, layout: Layout) -> None:
        is_first = layout.classes and not self.layout.classes
        super().resize(layout)
        if is_first:
            self.powers[:] = _STARTS

    @inner
    def combine(self, posterior: Floats) -> None:
        fill(posterior, 0.0)
        for expert in range(len(self.powers)):
            for k in range(len(posterior)):
                posterior[k] += self.powers[expert] * self.opinions[expert, k]
        softmax(posterior)

    @inner
    def gradient(self, expert: int, residuals: Floats) -> float:
        return dot(residuals, self.opinions[expert])

    @inner
    def climb(self, residuals: Floats, importance: float) -> None:
        for expert in range(len(self.powers)):
            gradient = importance * self.gradient(expert, residuals)
            least = _LEAST_SQUARES[expert]
            change, self.squares[expert] = calm_step(gradient, self.squares[expert], least)
            self.powers[expert] = clip(self.powers[expert] + _RATE * change, 0.0, 2.0)

    def blend(self, other: Pool, share: float) -> None:
        self.powers[:] += share * (other.powers - self.powers)
        self.squares[:] += share * (other.squares - self.squares)
