"""The search for one tree's splits: level by level, on histograms of the points' gradients."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Bytes, Floats, Ints, Singles, cached, fixed
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.compiled.views import flat

DEPTH = 5
LEAVES = 1 << DEPTH
_SAMPLE = 1024  # points that a tree is grown on
BUCKETS = 64
RIDGE = 1.0

_CUTS = 15
_COST_OF_A_CATEGORY = 0.2  # in gain: among many categories, some subset fits any noise


class Splitter(State):
    """Takes a sample's slots, gradients and curvatures, and finds the splits that gain most.

    A number is cut at one of a few stored values, drawn anew for each tree. The root is node 1,
    and node n has the children 2n and 2n + 1.
    """

    capacity: int = fixed()  # of the memory
    count: int = cached()
    slots: Ints = cached("sample")
    gradients: Singles = cached("sample")
    curvatures: Singles = cached("sample")

    nodes: Bytes = cached("sample")  # of each point, counted from the start of its level
    line: Singles = cached("sample")
    bins: Bytes = cached("features", "sample")
    cut_slots: Ints = cached("features", "cuts")
    histograms: Singles = cached("level", "buckets", "moments")
    gains: Floats = cached("level")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        level = LEAVES // 2 if layout.classes else 0
        sample = layout.up_to(min(_SAMPLE, self.capacity))
        return {"sample": sample, "cuts": _CUTS, "level": level, "buckets": BUCKETS, "moments": 2}

    @inner
    def grow(self, memory: Memory, tree: int, columns: Ints, cuts: Floats, masks: Ints) -> None:
        """Write each node's feature, with its cut or the mask of the buckets that go right."""
        nodes = self.nodes[: self.count]
        for j in range(len(self.bins)):
            self._bin(memory, j, tree)
        for i in range(len(nodes)):
            nodes[i] = 0
        for node in range(LEAVES):
            columns[node], cuts[node], masks[node] = 0, math.nan, 0
        for depth in range(DEPTH):
            first = 1 << depth
            fill(self.gains, 0.0)
            for j in range(len(self.bins)):
                if memory.nominal[j] or memory.scale.spread[j] > 0:
                    self._try(memory, j, first, columns, cuts, masks)
            for i in range(len(nodes)):
                parent = np.uint64(first + nodes[i])
                place = self.bins[np.uint64(columns[parent]), i]
                nodes[i] += nodes[i] + (masks[parent] >> place & 1)

    @inner
    def _bin(self, memory: Memory, j: int, tree: int) -> None:
        bins, line, cut_slots = self.bins[j, : self.count], self.line, self.cut_slots[j]
        scores, slots = memory.scores[j], self.slots
        if memory.nominal[j]:
            for i in range(len(bins)):
                bins[i] = bucket(memory.points[j, slots[i]], tree)
            return
        for i in range(len(bins)):
            bins[i], line[i] = 0, scores[np.uint64(slots[i])]
        for c in range(_CUTS):  # keep the cuts in order, and any gaps last
            slot, place = slots[memory.rng.below(len(bins))], c
            cut = scores[slot]
            while place and not (math.isnan(cut) or scores[cut_slots[place - 1]] <= cut):
                cut_slots[place] = cut_slots[place - 1]
                place -= 1
            cut_slots[place] = slot
            for i in range(len(bins)):
                bins[i] += line[i] > cut

    @inner
    def _try(
        self, memory: Memory, j: int, first: int, columns: Ints, cuts: Floats, masks: Ints
    ) -> None:
        """Give feature j each node of the level that it splits better than any feature so far."""
        histograms, nodes, bins = self.histograms, self.nodes, self.bins[j]
        used = BUCKETS if memory.nominal[j] else _CUTS + 1
        for node in range(first):
            fill(flat(histograms[node])[: 2 * used], 0.0)
        for i in range(self.count):
            cell = histograms[nodes[i], bins[i]]
            cell[0], cell[1] = cell[0] + self.gradients[i], cell[1] + self.curvatures[i]
        for node in range(first):
            gain, mask, last = _best_split(histograms[node], used, memory.nominal[j] > 0)
            if gain > self.gains[node]:
                self.gains[node], columns[first + node], masks[first + node] = gain, j, mask
                cuts[first + node] = memory.points[j, self.cut_slots[j, last]] if last >= 0 else 0.0


@compiled
def bucket(code: float, tree: int) -> int:
    """Return six bits of a category's code. Those that share them in one tree part in the next."""
    return 0 if math.isnan(code) else (int(code) >> (3 * tree)) & (BUCKETS - 1)


@compiled
def _best_split(histogram: Singles, bins: int, is_nominal: bool) -> tuple[float, int, int]:
    """Return the gain, the mask of the bins that go right, and a number's last bin on the left."""
    gradient = curvature = left = below = best = cost = 0.0
    mask, last = 0, -1
    for b in range(bins):
        gradient, curvature = gradient + histogram[b, 0], curvature + histogram[b, 1]
    for b in range(bins):
        is_right = is_nominal and histogram[b, 0] * curvature > gradient * histogram[b, 1]
        left += 0.0 if is_right else histogram[b, 0]
        below += 0.0 if is_right else histogram[b, 1]
        if is_nominal:
            mask |= is_right << b
            cost += _COST_OF_A_CATEGORY * (histogram[b, 1] > 0)
        elif b < _CUTS:
            worth = _worth(left, below) + _worth(gradient - left, curvature - below)
            last, best = b if worth > best else last, max(worth, best)
    if is_nominal:
        cost -= 2 * _COST_OF_A_CATEGORY
        best = _worth(left, below) + _worth(gradient - left, curvature - below) - max(cost, 0.0)
    gain = best - _worth(gradient, curvature) - 1e-6
    return gain, mask if is_nominal else -2 << max(last, 0), last


@compiled
def _worth(gradient: float, curvature: float) -> float:
    """Return twice the log-likelihood that a leaf gains by a Newton step."""
    return gradient * gradient / (curvature + RIDGE)
