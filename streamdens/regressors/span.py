"""Where the targets lie, whatever a few absurd ones do."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

FARTHEST = 100 * LARGEST  # no answer lies beyond this

_MOST_TRIMMED = 4
_MARGIN = 4.0  # in ranges
_TIED_SHARE, _LEAST_TIED = 0.02, 5


class Span(State):
    """The range of the stored targets, without the few most extreme at each end.

    A target far outside it is absurd, until enough others have joined it to move the range.
    """

    low: float = saved("span.low", low=-LARGEST, high=LARGEST)
    high: float = saved("span.high", low=-LARGEST, high=LARGEST)
    # Targets beyond these are absurd.
    least: float = saved("span.least", low=-FARTHEST, high=FARTHEST)
    most: float = saved("span.most", low=-FARTHEST, high=FARTHEST)
    # An end that many targets touch and none passes, such as a count's 0. Answers stop there.
    floor: float = saved("span.floor", fill=-FARTHEST, low=-FARTHEST, high=FARTHEST)
    ceiling: float = saved("span.ceiling", fill=FARTHEST, low=-FARTHEST, high=FARTHEST)

    @inner
    def holds(self, target: float) -> bool:
        return self.least <= target <= self.most

    @inner
    def confine(self, answer: float) -> float:
        extent = self.high - self.low
        return clip(clip(answer, self.low - extent, self.high + extent), self.floor, self.ceiling)

    @inner
    def level(self, answer: float) -> float:
        """Return where an answer lies, from 0 at `low` to 1 at `high`."""
        return clip((answer - self.low) / (self.high - self.low + 1e-300), 0.0, 2.0)

    @inner
    def resolution(self) -> float:
        """Return the least error that is told from none."""
        return max(1e-7 * (self.high - self.low), 1e-15 * abs(self.low), 1e-300)

    @inner
    def observe(self, target: float) -> None:
        self.floor = self.floor if target >= self.floor else -FARTHEST
        self.ceiling = self.ceiling if target <= self.ceiling else FARTHEST

    def measure(self, targets: Floats) -> None:
        ordered, n = np.sort(targets), len(targets)
        trimmed = min(1 + n // 100, _MOST_TRIMMED) if n > 4 else 0
        self.low, self.high = ordered[trimmed], ordered[-1 - trimmed]
        margin = _MARGIN * (self.high - self.low)
        self.least, self.most = self.low - margin, self.high + margin
        tied = max(int(_TIED_SHARE * n), _LEAST_TIED)
        self.floor = ordered[0] if n >= tied and ordered[0] == ordered[tied - 1] else -FARTHEST
        self.ceiling = ordered[-1] if n >= tied and ordered[-1] == ordered[-tied] else FARTHEST

    def is_consistent(self) -> bool:
        return self.least <= self.low <= self.high <= self.most and self.floor <= self.ceiling
