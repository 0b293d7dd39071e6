"""From a raw measure of strangeness to the share of recent events that were less strange."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.tail import chance_beyond, list_highest
from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, saved, weight
from streamdens.compiled.jit import vectorised
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

RECENT = 2048
_TAIL = 41  # the highest measures, which the tail is fitted to


class Ranks(State):
    """A ring of the latest raw measures, each taken just before its event was learnt."""

    constants: ClassVar = {"ranks.length": RECENT}

    count: int = saved("ranks.count", low=0, high=RECENT)
    head: int = saved("ranks.head", low=0, high=RECENT - 1)
    measures: Floats = saved("ranks.measures", "recent")
    weights: Floats = weight("ranks.weights", "recent")
    highest: Floats = cached("tail")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"recent": layout.up_to(RECENT), "tail": layout.up_to(_TAIL)}

    @inner
    def add(self, measure: float, weight: float) -> None:
        self.measures[self.head], self.weights[self.head] = measure, weight
        self.head, self.count = (self.head + 1) % RECENT, min(self.count + 1, RECENT)

    @inner
    def score(self, measure: float, alike: float) -> float:
        """Return the share below `measure`, among the recent events and one more.

        That one counts for a fraction. Past the highest measure, it is the share of new records
        that would be lower. Elsewhere it only keeps scores in order between recorded measures.

        A share `alike` of the stream equals the event, and so is not less strange, even where the
        sample has shifted since its measures were taken.
        """
        weights = self.weights[: self.count]
        mass = total(weights)
        if mass < 1e-300:
            return 0.0
        share, events = _share_below(self.measures, weights, 1 / mass, measure)
        below = events * min(share, 1.0 - alike)
        if below > events - 0.5:  # any measure above has faded to less than half an event
            n = list_highest(self.measures, weights, mass / events / 2, self.highest)
            return 1 - chance_beyond(self.highest[:n], measure) / (events + 1)
        size = math.log1p(abs(measure))
        return (below + (1 + math.copysign(size / (1 + size), measure)) / 4) / (events + 1)

    def columns(self) -> list[Floats]:
        """Return everything that is kept for each event."""
        return [self.measures, self.weights]

    def entries(self) -> Table:
        """Return a copy of the columns, the latest event first."""
        return np.array(self.columns())[:, (self.head - 1 - np.arange(self.count)) % RECENT]

    def replace(self, entries: Table) -> None:
        """Hold these entries and no others."""
        self.count, self.head = entries.shape[1], entries.shape[1] % RECENT
        for column, values in zip(self.columns(), entries, strict=True):
            column[: self.count] = values[::-1]

    def absorb(self, other: Ranks, share: float) -> None:
        """Keep the latest of both, as if `share` of one stream's events had come from `other`."""
        sides = (self, 1 - share), (other, share)
        ages = [(np.arange(side.count) + 0.5) / max(part, 1e-300) for side, part in sides]
        both = np.hstack([self.entries(), other.entries()])
        self.replace(both[:, np.lexsort((*both, np.concatenate(ages)))[:RECENT]])

    def is_consistent(self) -> bool:
        return self.count <= len(self.measures) and self.count in (self.head, RECENT)


@vectorised
def _share_below(
    values: Floats, weights: Floats, scale: float, limit: float
) -> tuple[float, float]:
    """Return the share below a limit, and how many equal events the weights are worth."""
    below = squares = 0.0
    for i in range(len(weights)):
        share = weights[i] * scale
        below += share if values[i] < limit else 0.0
        squares += share * share
    return below, 1 / squares
