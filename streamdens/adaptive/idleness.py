"""How far the queries have run ahead of the lessons."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

_MIXER = 0x5851F42D4C957F2D  # any large odd number
_REPEATS, _SPARE_REPEATS = 4, 128  # for each different row, and beside those


class Idleness(State):
    """The different rows that were asked about since the last lesson, in order, up to a limit.

    A row keeps its place, so it gets the same answer whenever and however it is asked again. But
    if the queries far outnumber their different rows, they are many events that look alike, and all
    get the last place. Nothing of this is saved.
    """

    limit: int = fixed()
    count: int = cached()
    changes: int = cached()  # how often a query was for another place than the one before
    last: int = cached()
    is_repetitive: bool = cached()
    hashes: Ints = cached("queries")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"queries": layout.up_to(self.limit)}

    @inner
    def note_query(self, row: Floats) -> int:
        """Return how many different rows came before this one, or `limit` if there is no room."""
        place = self.place_of(row)
        self.changes += place != self.last
        self.last = place
        self.is_repetitive |= self._are_too_many(self.changes)
        return self.limit if self.is_repetitive else place

    @inner
    def _are_too_many(self, queries: int) -> bool:
        return not self.is_full() and queries > _REPEATS * self.count + _SPARE_REPEATS

    def note_batch(self, rows: int) -> None:
        """Take the size of a batch whose rows have their places, and judge them all at once."""
        self.is_repetitive |= self._are_too_many(rows)
        self.changes = -rows

    @inner
    def place_of(self, row: Floats) -> int:
        code = 0
        for j in range(len(row)):
            bits = 1 if math.isnan(row[j]) else int(np.float64(row[j] + 0.0).view(np.int64))
            code = (code ^ (code >> 29) ^ bits) * _MIXER + 1
        for place in range(self.count):
            if self.hashes[place] == code:
                return place
        if self.is_full():
            return self.limit
        self.hashes[self.count] = code
        self.count += 1
        return self.count - 1

    @inner
    def is_full(self) -> bool:
        return self.count == len(self.hashes)

    @inner
    def reset(self) -> None:
        self.count = self.changes = self.last = 0
        self.is_repetitive = False
