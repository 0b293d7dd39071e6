"""Which categories are still in use, so that one that has died out can give up its cell."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, fixed, weight
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

NONE_DEAD = -1

_PATIENCE = 16  # the least credit, in events for each cell, so that a rare category may be silent
_SENIORITY = 8  # the further credit, as a multiple of the category's own weight


class Usage(State):
    """Keeps a credit for each category that has a cell, which says how long it may stay silent.

    An event of the category sets its credit to a multiple of its weight so far. An event of a
    category without a cell takes its own weight off every credit. A category whose credit is 0 is
    dead, and gives up its cell. So none dies while there are cells to spare, or while it recurs.
    """

    limit: int = fixed()  # of categories that have a cell, for each feature
    weights: Table = weight("usage.weights", "features", "places")
    credits: Table = weight("usage.credits", "features", "places")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        # An event brings one category at most, and one more may stand for being absent.
        return {"places": min(self.limit, layout.room + 1) * any(layout.nominal)}

    @inner
    def renew(self, j: int, place: int, weight: float) -> None:
        """Note an event of the category that has this place."""
        self.weights[j, place] += weight
        credit = _PATIENCE * self.limit * weight + _SENIORITY * self.weights[j, place]
        self.credits[j, place] = max(self.credits[j, place], credit)

    @inner
    def vacate(self, j: int, weight: float) -> int:
        """Note an event that has no place. Return that of the lightest dead category, if any."""
        weights, credits, dead = self.weights[j], self.credits[j], NONE_DEAD
        for place in range(len(credits)):
            credits[place] = max(credits[place] - weight, 0.0)
            if credits[place] == 0 and (dead == NONE_DEAD or weights[place] < weights[dead]):
                dead = place
        if dead != NONE_DEAD:
            weights[dead] = 0.0
        return dead

    def absorb(self, j: int, other: Usage, mine: Floats, theirs: Floats) -> tuple[Floats, Ints]:
        """Keep the heaviest of two lists of codes.

        Return those, and the new place of each code of the two lists, which is `limit` for none.
        """
        index: dict[float, int] = {}
        united = [index.setdefault(code, len(index)) for code in [*mine.tolist(), *theirs.tolist()]]
        weights, credits = (
            np.bincount(np.array(united, int), np.append(a[j, : len(mine)], b[j, : len(theirs)]))
            for a, b in ((self.weights, other.weights), (self.credits, other.credits))
        )
        kept = np.sort(np.argsort(-weights, kind="stable")[: self.limit])
        self.weights[j, : len(kept)], self.credits[j, : len(kept)] = weights[kept], credits[kept]
        places = np.full(len(index), self.limit)
        places[kept] = np.arange(len(kept))
        return np.array(list(index))[kept], places[united]
