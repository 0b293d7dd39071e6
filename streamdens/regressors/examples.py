"""The memory of a regression: each point with its target, and the answer that it was given."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.regressors.span import FARTHEST, Span

WORST = 20.0  # in widths: no error counts as more


class Examples(Memory):
    """Everything here is in the target's own unit, so nothing is spoilt when the span changes."""

    copies: int = fixed()
    span: Span = part()
    targets: Floats = saved("examples.targets", "slots", low=-FARTHEST, high=FARTHEST)
    # What was predicted from the features alone, and in the end. A width of 0 marks no answer.
    bases: Floats = saved("examples.bases", "slots", low=-FARTHEST, high=FARTHEST)
    means: Floats = saved("examples.means", "slots", low=-FARTHEST, high=FARTHEST)
    widths: Floats = saved("examples.widths", "slots", low=0, high=FARTHEST)
    # What each copy of the additive model says now. With no ring, the second leaves the point out.
    fitted: Table = saved("examples.fitted", "copies", "slots", low=-FARTHEST, high=FARTHEST)

    def __init__(self, capacity: int, has_ring: bool, seed: int) -> None:
        super().__init__(capacity, has_ring, seed)
        self.span, self.copies = Span(), 1

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return super().dimensions(layout) | {"copies": self.copies}

    @inner
    def carry(self, slot: int, target: int) -> None:
        self.targets[target], self.bases[target] = self.targets[slot], self.bases[slot]
        self.means[target], self.widths[target] = self.means[slot], self.widths[slot]
        for copy in range(self.copies):
            self.fitted[copy, target] = self.fitted[copy, slot]

    @inner
    def newest(self) -> int:
        """Return the slot that was written last."""
        return self.journal[self.writes % len(self.journal)]

    @inner
    def usable_target(self, slot: int) -> float:
        """Return a point's target or, while that is absurd, what was expected in its place."""
        if self.span.holds(self.targets[slot]):
            return self.targets[slot]
        return clip(self.means[slot], self.span.low, self.span.high)

    def usable_targets(self) -> Floats:
        targets, span = self.targets[: self.size], self.span
        is_held = (span.least <= targets) & (targets <= span.most)
        return np.where(is_held, targets, self.means[: self.size].clip(span.low, span.high))

    @inner
    def error(self, slot: int) -> float:
        return self.usable_target(slot) - self.span.confine(self.means[slot])

    @inner
    def standard_error(self, slot: int) -> float:
        """Return how many widths a point's target lay above its answer."""
        return clip(self.error(slot) / (self.widths[slot] or math.inf), -WORST, WORST)

    def refresh(self) -> None:
        super().refresh()
        self.span.measure(self.targets[: self.size])

    def columns(self) -> list[np.ndarray]:
        own = self.targets, self.bases, self.means, self.widths, self.fitted
        return [*super().columns(), *(column[..., : self.size] for column in own)]
