"""How large an error to expect."""

from __future__ import annotations

import enum
import math
from typing import ClassVar

from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.examples import WORST
from streamdens.regressors.span import FARTHEST, Span


class Sign(enum.IntEnum):
    ONE = 0
    NEAR_ERRORS = 1  # that were made on the neighbours
    TARGETS = 2  # the spread of the neighbours' targets
    RESIDUALS = 3  # and of what the additive model leaves of them
    RECENT_ERRORS = 4
    DISCORD = 5  # among the experts
    LEVEL = 6  # of the answer, above the lowest targets
    REMOTENESS = 7  # the kriging variance


_STARTS = (0.0, 0.2, 0.15, 0.2, 0.0, 0.05, 0.0, 0.0)
_RATE = 0.06
_FIRST_ERRORS, _TYPICAL_ERRORS = 5, 40
_RISE = 1.6


class Width(State):
    """ln width = ln typical + Σ power · sign, where most signs are the ln of a size over typical.

    The powers climb the likelihood of a Laplace distribution, so the width is a mean error.
    """

    constants: ClassVar = {"width.signs": [each.name for each in Sign]}

    n_errors: float = saved("width.errors", low=0, high=2.0**63)
    typical: float = saved("width.typical", low=0, high=FARTHEST)  # the mean of the latest errors
    measured: float = saved("width.measured", low=0, high=FARTHEST)  # that, at the last refresh
    shifts: Floats = saved("width.shifts", "signs", low=-5, high=5)  # of the powers, from the start
    squares: Floats = saved("width.squares", "signs", fill=3.0, low=0, high=1e5)

    signs: Floats = cached("signs")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"signs": len(Sign) if layout.classes else 0}

    @inner
    def unit(self, span: Span) -> float:
        return max(self.typical, span.resolution())

    @inner
    def note(self, sign: Sign, size: float, span: Span) -> None:
        self.signs[sign] = math.log(0.03 + min(size / self.unit(span), 100.0))

    @inner
    def predict(self, span: Span) -> float:
        self.signs[Sign.ONE], log = 1.0, 0.0
        for i in range(len(self.signs)):
            log += (_STARTS[i] + self.shifts[i]) * self.signs[i]
        width = self.unit(span) * math.exp(clip(log, -4.0, 4.0))
        return clip(width, span.resolution(), FARTHEST)

    @inner
    def learn(self, error: float, width: float, span: Span, importance: float, calm: float) -> None:
        """Learn from an error. `calm` is its importance to the typical error, once that settles."""
        pull = self.is_founded() * importance * (min(abs(error) / width, 6.0) - 1) / 2
        for i in range(len(self.signs)):
            change, self.squares[i] = step(pull * self.signs[i], self.squares[i], 1.0)
            self.shifts[i] = clip(self.shifts[i] + _RATE * change, -5.0, 5.0)
        self.n_errors += 1
        is_settled = self.typical > span.resolution() and self.n_errors > _FIRST_ERRORS
        worst = WORST * self.typical if is_settled else FARTHEST
        rate = min(max(importance / self.n_errors, calm / _TYPICAL_ERRORS), 1.0)
        self.typical += rate * (min(abs(error), worst) - self.typical)

    @inner
    def is_founded(self) -> bool:
        """Tell whether a width rests on enough errors to measure another by."""
        return self.n_errors >= _FIRST_ERRORS

    @inner
    def has_risen(self) -> bool:
        """Tell whether the errors have grown so much that the stream must have changed."""
        return self.typical > _RISE * self.measured

    def refresh(self, span: Span) -> None:
        self.measured = self.typical = min(self.typical, span.high - span.low)
