"""The index that is no index: measure the distance to every point."""

from __future__ import annotations

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import (
    add_category_costs,
    frequency,
    is_comparable,
    squared_distances,
)
from streamdens.neighbors.shortlist import Shortlist
from streamdens.summaries.store import Store


class Scan(State):
    """Answers any query. Faster indices extend it, and fall back on it for gaps and categories."""

    capacity: int = fixed()
    distances: Floats = cached("slots")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"slots": layout.up_to(self.capacity)}

    def prepare(self, store: Store, row: Floats, k: int) -> None:
        """Do the part of the next search that cannot be compiled."""

    @inner
    def search(self, store: Store, row: Floats, scales: Floats, k: int, out: Shortlist) -> None:
        """List at least the k nearest points and their ties, with their squared distances."""
        out.take_nearest(self.measure(store, row, scales), k)

    @inner
    def measure(self, store: Store, row: Floats, scales: Floats) -> Floats:
        """Return every squared distance. A category that differs counts as one unit."""
        distances = self.distances[: store.size]
        squared_distances(store, row, scales, 1.0, distances)
        for j in range(len(row)):
            if store.nominal[j] and is_comparable(store, row, j):
                line, weights = store.points[j], store.weights[: store.size]
                gap = 1.0 - frequency(line, row[j], weights) if store.gaps[j] else 0.0
                add_category_costs(line, row[j], 0.0, 1.0, gap, distances)
        return distances

    @inner
    def is_plain(self, store: Store, row: Floats) -> bool:
        """Tell whether the query and all points are complete rows of numbers."""
        is_plain = len(row) > 0
        for j in range(len(row)):
            is_plain &= not (store.nominal[j] or store.gaps[j] or row[j] != row[j])
        return is_plain
