"""A KD-tree that follows a changing store: rebuilt now and then, with later writes scanned."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import kth_smallest
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import Layout
from streamdens.neighbors.distances import distance_to, square
from streamdens.neighbors.scan import Scan
from streamdens.neighbors.shortlist import TIE, Shortlist
from streamdens.summaries.store import Store

_LEAF = 16
_NEVER = -(2**62)


class KDTree(Scan):
    """A balanced tree over slots. Node i has the children 2i and 2i + 1, and halves its slots.

    Splits are along axes, so they stay valid when the scales change.
    """

    only_if_faster: bool = fixed()
    built_at: int = cached(fill=_NEVER)  # the store's count of writes
    built_size: int = cached()
    order: Ints = cached("slots")
    axes: Ints = cached("nodes")
    splits: Floats = cached("nodes")
    # The nodes that a search has yet to visit, and how near their points can be.
    pending: Ints = cached("depth")
    bounds: Floats = cached("depth")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        slots = super().dimensions(layout)["slots"]
        return {"slots": slots, "nodes": 1 << (slots // _LEAF).bit_length(), "depth": 64}

    @inner
    def search(self, store: Store, row: Floats, scales: Floats, k: int, out: Shortlist) -> None:
        if not self.is_plain(store, row) or (
            self.only_if_faster and not is_faster(store.size, len(row), k)
        ):
            out.take_nearest(self.measure(store, row, scales), k)
            return
        if store.writes - self.built_at > len(store.journal):
            self._build(store, scales)
        out.count = 0
        nearest = out.scratch[:k]  # a heap of the k smallest distances so far, the largest on top
        for i in range(k):
            nearest[i] = math.inf
        self._descend(store, row, scales, nearest, out)
        for write in range(self.built_at + 1, store.writes + 1):
            slot = store.journal[write % len(store.journal)]
            if store.written[slot] == write:
                _offer(slot, distance_to(store, slot, row, scales), nearest, out)
        # The order depends on when the tree was built, and must not reach the rounding of a sum.
        out.keep_nearest(k)
        out.sort_by_slot()

    @inner
    def _descend(
        self, store: Store, row: Floats, scales: Floats, nearest: Floats, out: Shortlist
    ) -> None:
        self.pending[0], self.bounds[0], waiting = 1, 0.0, 1
        leaves = self._leaves()
        while waiting:
            waiting -= 1
            node, bound = self.pending[waiting], self.bounds[waiting]
            if bound > nearest[0] * TIE:
                continue
            while node < leaves:
                axis = self.axes[node]
                offset = row[axis] - self.splits[node]
                node = 2 * node + (offset > 0)
                self.pending[waiting] = node ^ 1
                self.bounds[waiting] = max(bound, square(offset, scales[axis]))
                waiting += 1
            for slot in self._slots_of(node, leaves):
                distance = distance_to(store, slot, row, scales)
                if distance <= nearest[0] * TIE and store.written[slot] <= self.built_at:
                    _offer(slot, distance, nearest, out)

    @inner
    def _leaves(self) -> int:
        leaves = 1
        while leaves <= self.built_size // _LEAF:
            leaves *= 2
        return leaves

    @inner
    def _slots_of(self, node: int, level: int) -> Ints:
        """Return the slots under a node. `level` is the number of nodes at its depth."""
        place = node - level
        return self.order[place * self.built_size // level : (place + 1) * self.built_size // level]

    @inner
    def _build(self, store: Store, scales: Floats) -> None:
        self.built_at, self.built_size = store.writes, store.size
        for slot in range(store.size):
            self.order[slot] = slot
        level = 1
        for node in range(1, self._leaves()):
            level *= 1 + (node == 2 * level)
            slots, lower = self._slots_of(node, level), len(self._slots_of(2 * node, 2 * level))
            self.axes[node] = _widest_axis(store, slots, scales)
            self.splits[node] = _split(store.points[self.axes[node]], slots, lower, self.distances)


@compiled
def is_faster(size: int, features: int, k: int) -> bool:
    """Tell whether the tree beats the scan, by the crossover that the benchmark measures."""
    return size >= 40.0 * (k + 16) * 2.0**features


@compiled
def _widest_axis(store: Store, slots: Ints, scales: Floats) -> int:
    best, widest = 0, -1.0
    for j in range(len(scales)):
        low, high = math.inf, -math.inf
        for i in range(0, len(slots), 1 + len(slots) // 32):
            low, high = min(low, store.points[j, slots[i]]), max(high, store.points[j, slots[i]])
        if (high - low) * scales[j] > widest:
            best, widest = j, (high - low) * scales[j]
    return best


@compiled
def _split(line: Floats, slots: Ints, lower: int, scratch: Floats) -> float:
    """Move the `lower` slots with the lowest values to the front, and return the dividing value."""
    for i in range(len(slots)):
        scratch[i] = line[slots[i]]
    median, front = kth_smallest(scratch[: len(slots)], lower), 0
    for take_equal in range(2):
        for i in range(front, len(slots) if front < lower else 0):
            slot = slots[i]
            slots[i], slots[front] = slots[front], slot
            front += line[slot] == median if take_equal else line[slot] < median
    return median


@compiled
def _offer(slot: int, distance: float, nearest: Floats, out: Shortlist) -> None:
    """List a point if it may be among the nearest, and keep the heap of distances."""
    if distance <= nearest[0] * TIE:
        out.append(slot, distance)
    if distance < nearest[0]:
        parent, child = 0, 1
        while child < len(nearest):
            child += child + 1 < len(nearest) and nearest[child + 1] > nearest[child]
            if nearest[child] <= distance:
                break
            nearest[parent] = nearest[child]
            parent, child = child, 2 * child + 1
        nearest[parent] = distance
