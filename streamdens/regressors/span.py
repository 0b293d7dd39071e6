"""Where the targets lie, whatever a few absurd ones do."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

FARTHEST = 100 * LARGEST  # no answer lies beyond this

_MOST_TRIMMED = 4
_LEAST_MARGIN, _MOST_MARGIN = 4.0, 100.0  # in ranges
_EXTREMES, _EXTREMES_LAST = 16, 10_000  # how many are kept at each end, and for how many events
_MOST_HEAVINESS = 100.0


class Span(State):
    """The range of the targets, without the few most extreme at each end.

    A target far outside it is absurd, until enough others have joined it to move the range. The
    heavier the tail, the farther it must be.
    """

    low: float = saved("span.low", low=-LARGEST, high=LARGEST)
    high: float = saved("span.high", low=-LARGEST, high=LARGEST)
    # Targets beyond these are absurd.
    least: float = saved("span.least", low=-FARTHEST, high=FARTHEST)
    most: float = saved("span.most", low=-FARTHEST, high=FARTHEST)
    median: float = saved("span.median", low=-LARGEST, high=LARGEST)
    deviation: float = saved("span.deviation", low=0, high=FARTHEST)  # the mean, from the median
    # How many times as many targets a mean needs as it would with light tails.
    heaviness: float = saved("span.heaviness", fill=1.0, low=1, high=_MOST_HEAVINESS)
    # These outlast the stored points, so that a rare kind of target can be seen to recur.
    extremes: Floats = saved("span.extremes", "extremes", low=-LARGEST, high=LARGEST)
    extremes_born: Floats = saved("span.extremes_born", "extremes", low=0, high=2.0**63)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"extremes": 2 * _EXTREMES if layout.classes else 0}

    @inner
    def holds(self, target: float) -> bool:
        return self.least <= target <= self.most

    @inner
    def confine(self, answer: float) -> float:
        extent = self.high - self.low
        return clip(answer, self.low - extent, self.high + extent)

    @inner
    def position(self, answer: float) -> float:
        """Return where an answer lies, from 0 at `low` to 1 at `high`."""
        return clip((answer - self.low) / (self.high - self.low + 1e-300), 0.0, 2.0)

    @inner
    def resolution(self) -> float:
        """Return the least error that is told from none."""
        return max(1e-7 * (self.high - self.low), 1e-15 * abs(self.low), 1e-300)

    def measure(self, targets: Floats, born: Floats, ring: int, may_lose: bool) -> None:
        """Take the stored targets, of which the first `ring` are the latest.

        The extremes need only be kept if the memory may soon lose points.
        """
        ordered = self._with_extremes(targets, born) if may_lose else np.sort(targets)
        n, self.median = len(ordered), ordered[len(ordered) // 2]
        varied = int(np.count_nonzero(ordered != self.median))
        trimmed = min(1 + varied // 100, _MOST_TRIMMED) if n > 4 else 0
        self.low, self.high = ordered[trimmed], ordered[-1 - trimmed]
        margin = _margin(np.abs(ordered - self.median), trimmed) * (self.high - self.low)
        self.least, self.most = max(self.low - margin, -FARTHEST), min(self.high + margin, FARTHEST)
        sizes = np.abs(targets.clip(self.low, self.high) - self.median)
        self.deviation = sizes.sum() / len(sizes)
        # A tail is heavy only if it is so both of late and before. A change of level is not.
        heaviness = min(_heaviness(sizes[:ring]), _heaviness(sizes[ring:]))
        self.heaviness = min(max(heaviness, 1.0), _MOST_HEAVINESS) if varied else 1.0

    def _with_extremes(self, targets: Floats, born: Floats) -> Floats:
        """Return the targets and the extremes that are no longer stored, in order."""
        is_stored = (self.extremes_born[:, None] == born).any(axis=1)
        is_kept = ~is_stored & (self.extremes_born > max(born.max() - _EXTREMES_LAST, 0))
        targets = np.concatenate([targets, self.extremes[is_kept]])
        born, order = np.concatenate([born, self.extremes_born[is_kept]]), targets.argsort()
        ends = np.concatenate([order[:_EXTREMES], order[_EXTREMES:][-_EXTREMES:]])
        self.extremes_born[:] = 0
        self.extremes[: len(ends)], self.extremes_born[: len(ends)] = targets[ends], born[ends]
        return targets[order]

    def is_consistent(self) -> bool:
        return self.least <= self.low <= self.high <= self.most


def _margin(distances: Floats, trimmed: int) -> float:
    """Return how many ranges the tail may reach, by Hill's estimate of how slowly it falls."""
    largest = np.sort(distances)[-_EXTREMES:]
    if not largest[0]:
        return _MOST_MARGIN
    logs = np.log(largest[: len(largest) - trimmed])
    reach = math.exp(min(8 * (logs.sum() / len(logs) - logs[0]), math.log(_MOST_MARGIN)))
    return max(reach, _LEAST_MARGIN)


def _heaviness(sizes: Floats) -> float:
    """Return the mean square over the squared mean, over 3. An exponential tail has 2 / 3."""
    if not (mass := sizes.sum()):
        return math.inf
    shares = sizes / mass
    return float(shares @ shares) * len(sizes) / 3
