"""The common ground of the summaries that answer from stored points."""

from __future__ import annotations

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, part
from streamdens.summaries.store import Store
from streamdens.summaries.summary import Summary


class Stored(Summary):
    """A summary that keeps its events, or a fair part of them, in a store."""

    store: Store = part()

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        return self.store.add(self.row, label, weight, time)

    def refresh(self) -> None:
        self.store.refresh()

    def absorb(self, other: Stored) -> None:  # type: ignore[override]
        self.store.absorb(other.store)
        self.store.refresh()

    def extent(self, j: int) -> tuple[float, float]:
        return self.store.extent(j)

    def stretch(self, factor: float) -> None:
        self.store.born[:] *= factor

    @inner
    def class_weights(self) -> Floats:
        return self.store.counts
