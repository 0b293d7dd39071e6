"""How an answer must change when its event lies further ahead than the next."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.order import phase
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

LONGEST_LEAD = 1023
_KNOTS = 5  # at leads of 3, 15, 63, 255 and 1,023
# The columns of the sums: the product of the correction and the error of the base, the square of
# the correction, and the sizes of the errors at the lead and at no lead. All are in widths,
# or in typical errors where those are larger.
_PRODUCT, _SQUARE, _FAR_ERROR, _NEXT_ERROR = range(4)
_DECAY, _RATE, _LEAN_RATE = 0.995, 0.02, 0.1
_WORST = 10.0


class Leads(State):
    """A lead is the number of events between the next one and the one that is asked about.

    Backtests show how much of the autoregression's correction holds at each lead, and how much
    larger the errors are there. Leads matter only if the residuals are serially dependent.
    """

    constants: ClassVar = {"leads.knots": _KNOTS}

    is_dependent: bool = saved("leads.is_dependent")
    sums: Table = saved("leads.sums", "knots", "sums", low=-1e12, high=1e12)
    # The ln of a further factor on the width, which makes up for a change of shape. It never
    # narrows: a backtest is a little too easy, as the fit has seen the events that it hides.
    log_stretch: float = saved("leads.log_stretch", low=0, high=2)
    # A shift of the logits of all levels, which evens out the misses on the two sides. Next to a
    # bound, a greater width alone would move both ends of the interval away from it.
    lean: float = saved("leads.lean", low=-4, high=4)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"knots": _KNOTS if layout.classes else 0, "sums": 4}

    @inner
    def at(self, lead: float) -> tuple[float, float, float]:
        """Return the factors on the correction and on the width, and the lean."""
        place, gain, stretch = _place(lead), 1.0, 1.0
        for k in range(math.ceil(place)):
            sums, part = self.sums[k], min(place - k, 1.0)
            gain += part * (clip(sums[_PRODUCT] / (sums[_SQUARE] + 1), 0.0, gain) - gain)
            ratio = (sums[_FAR_ERROR] + stretch) / (sums[_NEXT_ERROR] + 1)
            stretch *= max(ratio / stretch, 1.0) ** part
        part = min(place / 2, 1.0)
        return gain, max(stretch * math.exp(part * self.log_stretch), 1.0), part * self.lean

    @inner
    def learn_coverage(self, low: float, high: float) -> None:
        """Learn a backtest's shortfall of coverage on each side."""
        self.log_stretch = clip(self.log_stretch + _RATE * (low + high), 0.0, 2.0)
        self.lean = clip(self.lean + _LEAN_RATE * (high - low), -4.0, 4.0)

    @inner
    def learn(self, lead: float, correction: float, miss: float, next_error: float) -> None:
        """Learn a backtest's correction and its base's miss, and the same event's usual error."""
        gain, stretch, _ = self.at(lead)
        worst = _WORST * min(stretch, 1e3)
        correction, miss = clip(correction, -worst, worst), clip(miss, -worst, worst)
        for k in range(_KNOTS):
            sums, weight = self.sums[k], 1 - abs(_place(lead) - 1 - k)
            if weight > 0:
                for i in range(len(sums)):
                    sums[i] *= 1 - weight * (1 - _DECAY)
                sums[_PRODUCT] += weight * correction * miss
                sums[_SQUARE] += weight * correction * correction
                sums[_FAR_ERROR] += weight * abs(miss - gain * correction)
                sums[_NEXT_ERROR] += weight * min(abs(next_error), _WORST)

    def measure(self, residuals: Floats) -> None:
        """Test whether each of the latest residuals tends to lie on the side of the one before."""
        sides = np.sign(residuals - np.sort(residuals)[len(residuals) // 2])
        needed = 2.0 if self.is_dependent else 4.0  # deviations, so that the verdict is steady
        sides -= sides.mean()
        agreement, square = sides[1:] @ sides[:-1], sides @ sides
        self.is_dependent = bool(agreement * math.sqrt(len(sides)) > needed * square)


@compiled
def lead_to_test(turn: int, longest: float) -> float:
    """Return the lead of a backtest. In turn, they spread evenly over its logarithm."""
    return np.floor((1 + min(longest, LONGEST_LEAD)) ** (0.1 + 0.9 * phase(turn)))


@compiled
def _place(lead: float) -> float:
    """Return a lead's place among the knots, of which the first is at 1."""
    return min(math.log(1 + lead) / math.log(4), _KNOTS)
