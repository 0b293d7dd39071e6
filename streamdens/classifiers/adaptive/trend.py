"""What the last few events say: how each feature has moved, and which labels have been coming."""

from __future__ import annotations

import math
from typing import ClassVar

from streamdens.adaptive.memory import Memory
from streamdens.adaptive.steps import step
from streamdens.classifiers.adaptive.line import to_residuals
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.compiled.arithmetic import add_multiple, clip, dot
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.compiled.views import flat
from streamdens.events.arguments import LARGEST

# Whose levels: those of the events in the order of their answers, or in the order of their labels.
ANSWERED, LEARNT = 0, 1

_SPANS = (1, 8, 64)  # events
_PACES = tuple(1 / span for span in _SPANS)
_SIZE_PACE = 1 / 64
_LEAST_SIZE = 1e-3  # in spreads
_RATE, _PERSISTENCE_RATE = 0.3, 0.5
_FIRST_SQUARES = 0.1
_LARGEST = 1e3
# The latest labels never count against their class: only in a prepared file do classes take turns.
_LEAST_PERSISTENCES = (0.0, 0.0, -_LARGEST)


class Trend(State):
    """A softmax regression on each feature's departure from its running levels, in units of the
    usual departure, and on each class's share of the latest labels.

    The neighbours know where an event lies, but not that a price is high for today.
    """

    constants: ClassVar = {"trend.spans": list(_SPANS)}

    is_used: bool = fixed()
    levels: Floats = saved(
        "trend.levels", "orders", "spans", "features", fill=math.nan, low=-LARGEST, high=LARGEST
    )
    sizes: Floats = saved("trend.sizes", "orders", "spans", "features", low=0, high=4 * LARGEST)
    shares: Table = saved("trend.shares", "spans", "classes", low=0, high=1)

    slopes: Floats = saved("trend.slopes", "classes", "spans", "features", low=-1e18, high=1e18)
    slope_squares: Floats = saved("trend.slope_squares", "classes", low=0, high=1e5)
    persistences: Floats = saved("trend.persistences", "spans", low=-_LARGEST, high=_LARGEST)
    persistence_squares: Floats = saved("trend.persistence_squares", "spans", low=0, high=1e5)

    departures: Table = cached("spans", "features")
    scores: Floats = cached("classes")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {
            "orders": 2,
            "spans": len(_SPANS) if self.is_used and layout.room > LEAST_EVENTS else 0,
        }

    @inner
    def score(self, order: int, row: Floats, promptness: float) -> None:
        """Write `scores`. The latest labels count only as far as labels come at once."""
        for s in range(len(self.departures)):
            levels, sizes = self.levels[order, s], self.sizes[order, s]
            for j in range(len(row)):
                change = row[j] - levels[j]
                departure = 2 * change / (abs(change) + sizes[j])
                self.departures[s, j] = departure if abs(departure) > 1e-9 else 0.0
        for k in range(len(self.scores)):
            self.scores[k] = dot(flat(self.departures), flat(self.slopes[k]))
            for s in range(len(self.shares)):
                self.scores[k] += promptness * self.persistences[s] * self.shares[s, k]

    @inner
    def learn(self, label: int, importance: float, promptness: float) -> None:
        """Step towards the label, from the scores that `score` has just written."""
        residuals, departures = self.scores, flat(self.departures)
        to_residuals(residuals, label)
        rate = _RATE * math.sqrt(len(_SPANS) / max(len(departures), 1))
        for k in range(len(residuals)):
            gradient = importance * residuals[k]
            change, self.slope_squares[k] = step(gradient, self.slope_squares[k], _FIRST_SQUARES)
            add_multiple(flat(self.slopes[k]), rate * change, departures)
        for s in range(len(self.shares)):
            shares, squares = self.shares[s], self.persistence_squares
            gradient = importance * promptness * dot(residuals, shares)
            change, squares[s] = step(gradient, squares[s], _FIRST_SQUARES)
            persistence = self.persistences[s] + _PERSISTENCE_RATE * change
            self.persistences[s] = clip(persistence, _LEAST_PERSISTENCES[s], _LARGEST)
            for k in range(len(shares)):
                share = shares[k] + _PACES[s] * ((k == label) - shares[k])
                shares[k] = share if share > 1e-9 else 0.0

    @inner
    def follow(self, order: int, row: Floats, memory: Memory) -> None:
        """Move the levels towards the row. Within the fence, an absurd value is soon forgotten.

        A date has no levels. Its departure would only tell how late the event's label came.
        """
        scale = memory.scale
        for j in range(len(row)):
            spread, fence = scale.spread[j], scale.fence[j]
            if math.isnan(row[j]) or not spread or memory.is_date[j]:
                continue
            low, high = scale.median[j] - fence, scale.median[j] + fence
            value = clip(row[j], low, high)
            for s in range(len(self.shares)):
                level, size = self.levels[order, s, j], self.sizes[order, s, j]
                if math.isnan(level):
                    level, size = value, spread
                change = value - clip(level, low, high)
                size += _SIZE_PACE * (abs(change) - size)
                self.sizes[order, s, j] = clip(size, _LEAST_SIZE * spread, fence)
                rest = (1 - _PACES[s]) * change
                self.levels[order, s, j] = value - rest if abs(rest) > 1e-9 * spread else value

    @inner
    def count_as_answered(self) -> None:
        """Let the answers go on from the events that have been learnt."""
        levels, sizes = flat(self.levels), flat(self.sizes)
        half = len(levels) // 2
        for i in range(half):
            levels[i], sizes[i] = levels[half + i], sizes[half + i]

    def blend(self, other: Trend, share: float) -> None:
        """Move `share` of the way towards another's coefficients. The present stays this one's."""
        for name in "slopes", "slope_squares", "persistences", "persistence_squares":
            mine = getattr(self, name)
            mine += share * (getattr(other, name) - mine)
