"""What a vote and a regression on the neighbourhood do alike."""

from __future__ import annotations

from streamdens.adaptive.idleness import Idleness
from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, fixed, part
from streamdens.summaries.last_query import LastQuery
from streamdens.summaries.summary import Summary

UNTUNED_EVENTS = 6  # the first steps are the longest, and should not rest on less
_YOUNG = 256  # events: after these, the arrays far outweigh their views


class Head(Summary):
    """A summary that answers from weighted neighbours, and tells them how well they did.

    With a `delay`, an answer is taken to have been given that many events before its target came.
    """

    neighborhood: Neighborhood = part()
    last_query: LastQuery = part()
    idleness: Idleness = part()
    delay: int = fixed()
    asked_at: float = cached()

    @method
    def note_queries(self, rows: Table) -> None:
        """Give the rows their places in order, so that threads can answer them in any."""
        for i in range(rows.shape[1]):
            if not self.idleness.is_full():
                self.take_row(rows, i)
                self.clip_row()
                self.place_row()

    @inner
    def place_row(self) -> None:
        self.idleness.place_of(self.row)

    @inner
    def on_change(self) -> None:
        self.last_query.is_valid = False

    @inner
    def remember_query(self) -> None:
        self.last_query.remember(self.row)
        self.asked_at = self.clock.passed + 1

    @inner
    def was_just_asked(self, time: float) -> bool:
        """Tell whether the answer at hand is the one that the row got as event number `time`."""
        return self.asked_at == time and self.last_query.was(self.row)

    @inner
    def importance(self, weight: float) -> float:
        """Return a new event's weight as a multiple of the mean."""
        return weight * self.clock.events / (total(self.neighborhood.memory.counts) + weight)

    @inner
    def stored_importance(self, slot: int) -> float:
        """Return how much to learn from a stored point that was drawn at random."""
        memory = self.neighborhood.memory
        if memory.ring:
            return 1.0
        return memory.standing_of(slot) * memory.size / total(memory.counts)

    @inner
    def random_slot(self) -> int:
        memory = self.neighborhood.memory
        return memory.rng.below(memory.size)

    @inner
    def class_weights(self) -> Floats:
        return self.neighborhood.memory.counts

    def refresh(self) -> None:
        self.neighborhood.memory.refresh()

    def maintain(self) -> None:
        super().maintain()
        if self.clock.events < _YOUNG:
            self.drop_views()

    def absorb(self, other: Head) -> None:  # type: ignore[override]
        self.neighborhood.absorb(other.neighborhood, other.clock.events / self.clock.events)

    def extent(self, j: int) -> tuple[float, float]:
        return self.neighborhood.memory.extent(j)

    def stretch(self, factor: float) -> None:
        self.neighborhood.memory.born[:] *= factor
        self.neighborhood.memory.known[:] *= factor
