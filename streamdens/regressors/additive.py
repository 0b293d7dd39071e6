"""A model of all stored points at once: a broken line or a table for each feature."""

from __future__ import annotations

import enum
import math
from typing import ClassVar

from streamdens.compiled.arithmetic import bisect, clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, fixed, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.regressors.examples import Examples

KNOTS = 19
STEEPEST = 1e6  # no term is larger
HIGHEST_LOG = 0.3
_STALE = 0.4


class Form(enum.IntEnum):
    SUM = 0
    PRODUCT = 1  # the terms add up to a logarithm


class Additive(State):
    """y = level + a · Σ f_j(x_j) + b · exp(Σ g_j(x_j)), for y from 0 at `low` to 1 at `high`.

    The second copy, if any, is the one to tune on: it knows no more than an answer could have.
    """

    constants: ClassVar = {"additive.knots": KNOTS, "additive.forms": [each.name for each in Form]}

    copies: int = fixed()
    category_limit: int = fixed()
    events: int = saved("additive.events", low=0)  # that had been learnt at the last fit
    low: float = saved("additive.low", low=-LARGEST, high=LARGEST)
    high: float = saved("additive.high", low=-LARGEST, high=LARGEST)
    # A number's knots, or the codes of the categories, in ascending order.
    knots: Floats = saved(
        "additive.knots", "copies", "features", "knots", low=-9 * LARGEST, high=9 * LARGEST
    )
    counts: Ints = saved("additive.counts", "copies", "features", low=0)
    # The terms of a gap, and then those at each knot.
    terms: Floats = saved(
        "additive.terms", "copies", "features", "terms", "forms", low=-STEEPEST, high=STEEPEST
    )
    offsets: Table = saved("additive.offsets", "copies", "forms", low=-STEEPEST, high=STEEPEST)
    shares: Table = saved("additive.shares", "copies", "forms", low=-STEEPEST, high=STEEPEST)
    levels: Floats = saved("additive.levels", "copies", low=-STEEPEST, high=STEEPEST)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        knots = max(KNOTS, layout.up_to(self.category_limit) * any(layout.nominal))
        copies = self.copies * bool(layout.classes)
        return {"copies": copies, "knots": knots, "terms": knots + 1, "forms": len(Form)}

    @inner
    def predict(self, copy: int, row: Floats, memory: Examples) -> float:
        added, log = self.offsets[copy, Form.SUM], self.offsets[copy, Form.PRODUCT]
        for j in range(len(row)):
            if self.counts[copy, j]:
                knots = self.knots[copy, j, : self.counts[copy, j]]
                place, part = _locate(knots, row[j], memory.nominal[j])
                at, above = self.terms[copy, j, place], self.terms[copy, j, place + (part > 0)]
                added += at[Form.SUM] + part * (above[Form.SUM] - at[Form.SUM])
                log += at[Form.PRODUCT] + part * (above[Form.PRODUCT] - at[Form.PRODUCT])
        standard = self.levels[copy] + self.shares[copy, Form.SUM] * added
        standard += self.shares[copy, Form.PRODUCT] * math.exp(min(log, HIGHEST_LOG))
        return memory.span.confine(self.low + (self.high - self.low) * standard)

    def is_stale(self, events: int, memory: Examples) -> bool:
        """Tell whether a good part of the points are new since the fit, or their span has moved."""
        moved = max(abs(memory.span.low - self.low), abs(memory.span.high - self.high))
        is_old = events - self.events > _STALE * min(self.events, memory.capacity)
        return is_old or moved > (self.high - self.low) / 2

    def is_consistent(self) -> bool:
        return bool((self.counts <= self.knots.shape[2]).all())


@compiled
def _locate(knots: Floats, value: float, is_nominal: int) -> tuple[int, float]:
    """Return the term at or below a value, and how far the value lies towards the next.

    A category without a term of its own counts as a gap.
    """
    if math.isnan(value):
        return 0, 0.0
    place = bisect(knots, value)
    if is_nominal:
        return place * (place > 0 and knots[place - 1] == value), 0.0
    if place == 0 or place == len(knots):
        return max(place, 1), 0.0
    return place, clip((value - knots[place - 1]) / (knots[place] - knots[place - 1]), 0.0, 1.0)
