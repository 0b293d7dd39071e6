"""From a raw measure of strangeness to the share of recent events that were less strange."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled.arithmetic import total, weight_below
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved, weight
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

RECENT = 2048


class Ranks(State):
    """A ring of the latest raw measures, each taken just before its event was learnt."""

    constants: ClassVar = {"ranks.length": RECENT}

    count: int = saved("ranks.count", low=0, high=RECENT)
    head: int = saved("ranks.head", low=0, high=RECENT - 1)
    measures: Floats = saved("ranks.measures", "recent")
    weights: Floats = weight("ranks.weights", "recent")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"recent": layout.up_to(RECENT)}

    @inner
    def add(self, measure: float, weight: float) -> None:
        self.measures[self.head], self.weights[self.head] = measure, weight
        self.head, self.count = (self.head + 1) % RECENT, min(self.count + 1, RECENT)

    @inner
    def score(self, measure: float, alike: float) -> float:
        """Return the share below `measure`, among the recent events and one more.

        That one counts for a fraction that rises with the measure for ever, so scores keep their
        order between recorded measures and past the highest.

        A share `alike` of the stream equals the event, and so is not less strange, even where the
        sample has shifted since its measures were taken.
        """
        weights = self.weights[: self.count]
        mass = total(weights)
        if mass == 0:
            return 0.0
        size = math.log1p(abs(measure))
        fraction = (1 + math.copysign(size / (1 + size), measure)) / 2
        below = min(weight_below(self.measures, weights, measure) / mass, 1.0 - alike)
        return (self.count * below + fraction) / (self.count + 1)

    def absorb(self, other: Ranks, share: float) -> None:
        """Keep the latest of both, as if `share` of one stream's events had come from `other`."""
        sides = (self, 1 - share), (other, share)
        slots = [(side.head - 1 - np.arange(side.count)) % RECENT for side, _ in sides]
        ages = [(np.arange(side.count) + 0.5) / max(part, 1e-300) for side, part in sides]
        measures = np.concatenate([self.measures[slots[0]], other.measures[slots[1]]])
        weights = np.concatenate([self.weights[slots[0]], other.weights[slots[1]]])
        kept = np.lexsort((measures, np.concatenate(ages)))[:RECENT][::-1]
        self.count, self.head = len(kept), len(kept) % RECENT
        self.measures[: len(kept)], self.weights[: len(kept)] = measures[kept], weights[kept]

    def is_consistent(self) -> bool:
        return self.count <= len(self.measures) and self.count in (self.head, RECENT)
