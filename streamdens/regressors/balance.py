"""Makes the means add up to the targets, where a few large targets make up most of the sum."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import saved
from streamdens.compiled.state import State
from streamdens.regressors.span import FARTHEST, Span

_PERIOD = 3000.0  # events, over which a shortfall is made up
_MOST = 0.3  # typical errors, for each step by which the root of the heaviness exceeds 1


class Balance(State):
    """Integral control of the mean error.

    The stored points hold too few of a heavy tail's targets to give its mean, but every target
    passes through here. With light tails the bias is held at 0.
    """

    bias: float = saved("balance.bias", low=-FARTHEST, high=FARTHEST)

    @inner
    def correction(self, mean: float, span: Span) -> float:
        """Return what to add to a mean. One that owes more to the tail gets more of the bias."""
        return self.bias * clip(abs(mean - span.median) / (span.deviation + 1e-300), 0.25, 4.0)

    @inner
    def learn(self, error: float, typical: float, span: Span) -> None:
        most = min(_MOST * (math.sqrt(span.heaviness) - 1) * typical, FARTHEST)
        self.bias = clip(self.bias + error / _PERIOD, -most, most)
