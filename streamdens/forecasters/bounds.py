"""Whether to believe a value, so that an absurd one does no harm."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State

_MARGIN = 3.0  # in ranges
_SETTLED = 64  # values, before which the margin is wider
_FEWEST = 4  # values, from which a range is known
_CONFIRMING = 8  # values in a row, the last of which is believed however far out
_SHRINKING = 1 / 4096  # of the range, with each value


class Bounds(State):
    """The range of the recent values. One that lies several ranges outside it is doubted.

    Each doubt widens the range, so a lasting jump or a spike that recurs is soon believed. Zeros
    say nothing of how large other values may be, so they do not settle the range.
    """

    low: float = saved("bounds.low")
    high: float = saved("bounds.high")
    count: int = saved("bounds.count", low=0, high=_SETTLED)  # of values other than 0
    doubts: int = saved("bounds.doubts", low=0, high=_CONFIRMING)  # in a row

    @property
    def is_settled(self) -> bool:
        return self.count == _SETTLED

    @inner
    def admits(self, value: float) -> bool:
        """Tell whether a value is believed. If it is not, the range widens towards it."""
        reach = _margin(self.count) * (self.high - self.low)
        is_near = self.count < _FEWEST or self.low - reach <= value <= self.high + reach
        self.doubts = 0 if is_near else (self.doubts + 1) % _CONFIRMING
        if self.doubts:
            self.low = min(self.low, max(value, self.low - reach) if reach else value)
            self.high = max(self.high, min(value, self.high + reach) if reach else value)
        return not self.doubts

    @inner
    def include(self, value: float, is_known: bool) -> None:
        rate = _SHRINKING if is_known else 1.0
        self.low = min(self.low + rate * (value - self.low), value)
        self.high = max(self.high + rate * (value - self.high), value)
        self.count = min(self.count + (value != 0), _SETTLED)


def are_believable(values: Floats) -> NDArray[np.bool_]:
    """Judge values with hindsight: the least and the greatest by the range of the others."""
    if len(values) < _FEWEST + 2:
        return np.ones(len(values), bool)
    low, high = np.partition(values, (1, -2))[[1, -2]].tolist()
    reach = _margin.function(np.count_nonzero(values)) * (high - low)  # type: ignore[attr-defined]
    is_near = (low - reach <= values) & (values <= high + reach)
    # Alike values give no range. One that differs was let in because another had come before it.
    is_near[_FEWEST:] |= not reach
    return is_near


@compiled
def _margin(count: int) -> float:
    youth = max(_SETTLED / max(count, 1), 1.0)
    return _MARGIN * youth * youth
