"""A KD-tree that follows a changing store: rebuilt now and then, with later writes scanned."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import FAR, clip, kth_smallest
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, fixed
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.neighbors.distances import distance_to, square
from streamdens.neighbors.scan import Scan
from streamdens.neighbors.shortlist import TIE, Shortlist
from streamdens.summaries.store import Store

_LEAF = 32
_NEVER = -(2**62)


class KDTree(Scan):
    """A balanced tree over slots. Node i has the children 2i and 2i + 1, and halves its slots.

    Each node has the box around its points. Boxes are in the data's units, so they stay valid when
    the scales change.
    """

    only_if_faster: bool = fixed()
    built_at: int = cached(fill=_NEVER)  # the store's count of writes
    built_size: int = cached()
    order: Ints = cached("slots")
    lows: Table = cached("nodes", "features")
    highs: Table = cached("nodes", "features")
    # The nodes that a search has yet to visit, and how near their points can be.
    pending: Ints = cached("depth")
    bounds: Floats = cached("depth")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        slots = super().dimensions(layout)["slots"]
        return {"slots": slots, "nodes": 2 << (slots // _LEAF).bit_length(), "depth": 64}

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
        reach = self._descend(store, row, scales, k, out)
        for write in range(self.built_at + 1, store.writes + 1):
            slot = store.journal[write % len(store.journal)]
            if store.written[slot] == write:
                distance = distance_to(store, slot, row, scales)
                out.append_if(distance <= reach, slot, distance)
        # The order depends on when the tree was built, and must not reach the rounding of a sum.
        out.keep_nearest(k)
        _sort(out.slots[: out.count], store.size, out.scratch)
        for i in range(out.count):
            out.distances[i] = distance_to(store, out.slots[i], row, scales)

    @inner
    def _descend(self, store: Store, row: Floats, scales: Floats, k: int, out: Shortlist) -> float:
        """List the tree's points that may be among the nearest, and return how far those can be.

        Pruning the list now and then takes a fraction of the time of keeping a heap.
        """
        self.pending[0], self.bounds[0], waiting = 1, 0.0, 1
        leaves, reach, prune_at = self._leaves(), math.inf, k
        while waiting:
            waiting -= 1
            node = self.pending[waiting]
            if self.bounds[waiting] > reach:
                continue
            if node < leaves:
                left, right = self._gap(2 * node, row, scales), self._gap(2 * node + 1, row, scales)
                near = 2 * node + (right < left)
                self.pending[waiting], self.bounds[waiting] = near ^ 1, max(left, right)
                self.pending[waiting + 1], self.bounds[waiting + 1] = near, min(left, right)
                waiting += 2
                continue
            for slot in self._slots_of(node, leaves):
                distance = distance_to(store, slot, row, scales)
                is_current = store.written[slot] <= self.built_at
                out.append_if(is_current & (distance <= reach), slot, distance)
            if out.count >= prune_at:
                reach = out.keep_nearest(k) * TIE
                prune_at = 2 * out.count
        return reach

    @inner
    def _gap(self, node: int, row: Floats, scales: Floats) -> float:
        """Return the squared distance from the row to a node's box."""
        result = 0.0
        for j in range(len(row)):
            result += square(
                clip(row[j], self.lows[node, j], self.highs[node, j]) - row[j], scales[j]
            )
        return min(result, FAR)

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
            _split(store.points[_widest_axis(store, slots, scales)], slots, lower, self.distances)
        self._fit_boxes(store)

    @inner
    def _fit_boxes(self, store: Store) -> None:
        lows, highs, leaves = self.lows, self.highs, self._leaves()
        for j in range(len(store.points)):
            for node in range(leaves, 2 * leaves):
                low, high = math.inf, -math.inf
                for slot in self._slots_of(node, leaves):
                    low, high = min(low, store.points[j, slot]), max(high, store.points[j, slot])
                lows[node, j], highs[node, j] = low, high
            for node in range(leaves - 1, 0, -1):
                lows[node, j] = min(lows[2 * node, j], lows[2 * node + 1, j])
                highs[node, j] = max(highs[2 * node, j], highs[2 * node + 1, j])


@compiled
def is_faster(size: int, features: int, k: int) -> bool:
    """Tell whether the tree beats the scan, by the crossover that the benchmark measures."""
    return size >= 20.0 * (k + 16) * 2.0**features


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
def _split(line: Floats, slots: Ints, lower: int, scratch: Floats) -> None:
    """Move the `lower` slots with the lowest values to the front."""
    for i in range(len(slots)):
        scratch[i] = line[slots[i]]
    median, front = kth_smallest(scratch[: len(slots)], lower), 0
    for take_equal in range(2):
        for i in range(front, len(slots) if front < lower else 0):
            slot = slots[i]
            slots[i], slots[front] = slots[front], slot
            front += line[slot] == median if take_equal else line[slot] < median


@compiled
def _sort(slots: Ints, limit: int, scratch: Floats) -> None:
    """Sort slots below `limit` one bit at a time, from the lowest. No branch is mispredicted."""
    bit = 1
    while bit < limit:
        clear = moved = np.uint64(0)
        for slot in slots:
            slots[clear], scratch[moved] = slot, slot
            clear += np.uint64(slot & bit == 0)
            moved += np.uint64(slot & bit != 0)
        rest = slots[clear:]
        for i in range(len(rest)):
            rest[i] = int(scratch[i])
        bit *= 2
