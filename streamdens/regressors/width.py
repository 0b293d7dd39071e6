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


class Indicator(enum.IntEnum):
    ONE = 0
    NEAR_ERRORS = 1  # that were made on the neighbours
    TARGETS = 2  # the spread of the neighbours' targets
    RESIDUALS = 3  # and of what the additive model leaves of them
    RECENT_ERRORS = 4
    DISAGREEMENT = 5  # among the experts
    POSITION = 6  # of the answer, above the lowest targets
    REMOTENESS = 7  # the kriging variance


_STARTS = (0.0, 0.2, 0.15, 0.2, 0.0, 0.05, 0.0, 0.0)
_RATE, _NORMALISING_RATE = 0.06, 0.003
_FIRST_ERRORS, _TYPICAL_ERRORS = 5, 40
_RISE = 1.6
_MOST_LOG = 4.0  # of a width over the typical error


class Width(State):
    """ln width = ln typical + Σ power · indicator. Most indicators are ln(a size / typical).

    The powers climb the likelihood of a Laplace distribution, so the width is a mean error.
    """

    constants: ClassVar = {"width.indicators": [each.name for each in Indicator]}

    n_errors: float = saved("width.errors", low=0, high=2.0**63)
    typical: float = saved("width.typical", low=0, high=FARTHEST)  # the mean of the latest errors
    measured: float = saved("width.measured", low=0, high=FARTHEST)  # that, at the last refresh
    # Of the powers, from where they start.
    shifts: Floats = saved("width.shifts", "indicators", low=-5, high=5)
    squares: Floats = saved("width.squares", "indicators", fill=3.0, low=0, high=1e5)

    indicators: Floats = cached("indicators")
    n_errors_then: float = cached()  # at the answer at hand

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"indicators": len(Indicator) if layout.classes else 0}

    @inner
    def unit(self, span: Span) -> float:
        return max(self.typical, span.resolution())

    @inner
    def note(self, indicator: Indicator, size: float, span: Span) -> None:
        self.indicators[indicator] = math.log(0.03 + min(size / self.unit(span), 100.0))

    @inner
    def predict(self, span: Span) -> float:
        self.indicators[Indicator.ONE] = 1.0
        return clip(self.unit(span) * self._factor(), span.resolution(), FARTHEST)

    @inner
    def _factor(self) -> float:
        log = 0.0
        for i in range(len(self.indicators)):
            log += (_STARTS[i] + self.shifts[i]) * self.indicators[i]
        return math.exp(clip(log, -_MOST_LOG, _MOST_LOG))

    @inner
    def learn_powers(self, size: float, importance: float, pace: float) -> None:
        """Learn an error's size, in multiples of the error that was typical at its answer.

        It is held against today's powers. Those of a late answer have been corrected since.
        """
        factor = self._factor()
        pull = importance * (min(size / factor, 6.0) - 1) / 2
        if pull < 0 and factor <= math.exp(
            -_MOST_LOG
        ):  # or exact answers would drive the powers on
            return
        for i in range(len(self.indicators)):
            change, self.squares[i] = step(pull * self.indicators[i], self.squares[i], 1.0)
            self.shifts[i] = clip(self.shifts[i] + _RATE * pace * change, -5.0, 5.0)

    @inner
    def normalise(self, late_share: float) -> None:
        """Draw the mean width to the typical error, where the powers must learn too slowly to."""
        change = _NORMALISING_RATE * late_share * (1 - min(self._factor(), 3.0))
        self.shifts[Indicator.ONE] = clip(self.shifts[Indicator.ONE] + change, -5.0, 5.0)

    @inner
    def learn_typical(self, error: float, span: Span, importance: float, pace: float) -> None:
        self.n_errors, self.n_errors_then = self.n_errors + 1, self.n_errors_then + 1
        is_settled = self.typical > span.resolution() and self.n_errors > _FIRST_ERRORS
        worst = WORST * span.heaviness * self.typical if is_settled else FARTHEST
        rate = min(importance / min(self.n_errors, _TYPICAL_ERRORS * span.heaviness / pace), 1.0)
        self.typical += rate * (min(abs(error), worst) - self.typical)

    @inner
    def is_founded(self) -> bool:
        """Tell whether the width at hand rested on enough errors to measure another by.

        A late target may answer to a model so much younger that it says nothing of today's widths.
        """
        return self.n_errors_then >= max(_FIRST_ERRORS, self.n_errors / 4)

    @inner
    def has_risen(self) -> bool:
        """Tell whether the errors have grown so much that the stream must have changed."""
        return self.typical > _RISE * self.measured

    def refresh(self, span: Span) -> None:
        self.measured = self.typical = min(self.typical, span.high - span.low)
