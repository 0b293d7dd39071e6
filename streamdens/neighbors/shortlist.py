"""The few points that may be among the nearest, and the selection of those that are."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import fill, kth_smallest
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Singles, cached, fixed
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

# Distances within this ratio are tied, so that rounding cannot split points that are equally far.
TIE = 1 + 1e-12
_FEW = 8  # neighbours, which are sifted out sooner than selected
# Adding it keeps LLVM from a masked store, which takes five times as long on AMD's cores.
_ZERO = np.float32(0)


class Shortlist(State):
    """Slots with their distances. Every index fills one, with at least the k nearest and ties."""

    capacity: int = fixed()
    count: int = cached()
    width: int = cached()  # how many lanes are in use
    slots: Ints = cached("slots")
    distances: Floats = cached("slots")
    lanes: Floats = cached("slots")
    scratch: Floats = cached("slots")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"slots": layout.up_to(self.capacity)}

    @inner
    def append_if(self, is_wanted: bool, slot: int, distance: float) -> None:
        """List a point or not, with no branch to mispredict."""
        self.slots[self.count], self.distances[self.count] = slot, distance
        self.count += is_wanted

    @inner
    def take_nearest(self, distances: Floats | Singles, k: int) -> None:
        """List the k smallest of all distances, and not many more."""
        self.take_within(distances, _with_ties(self.bound_for(distances, k)))

    @inner
    def bound_for(self, distances: Floats | Singles, k: int) -> float:
        """Deal the distances into lanes. k lanes have a minimum at or below the k-th lowest
        minimum, so nothing above that is needed, and most lanes need no second look.
        """
        self.width = min((3 * k + 31) // 32 * 32, len(distances))
        lanes = self.lanes[: self.width]
        deal(lanes, distances)
        return self._kth_smallest(lanes, k)

    @inner
    def take_within(self, distances: Floats | Singles, bound: float) -> None:
        """List the distances that were just dealt, up to a bound."""
        chosen, count, slots, starts, width = 0, 0, self.slots, self.scratch, self.width
        for lane in range(width):
            starts[np.uint64(chosen)] = lane
            chosen += self.lanes[lane] <= bound
        for start in starts[:chosen]:
            i = int(start)
            while i < len(distances):
                slots[np.uint64(count)] = i
                count += distances[np.uint64(i)] <= bound
                i += width
        for i in range(count):
            self.distances[i] = distances[slots[i]]
        self.count = count

    @inner
    def keep_nearest(self, k: int) -> float:
        """Drop all but the k nearest and their ties, and return the k-th distance."""
        listed = self.count
        radius, count = self._kth_smallest(self.distances[:listed], k), 0
        for i in range(listed):
            distance = self.distances[i]
            self.slots[count], self.distances[count] = self.slots[i], distance
            count += distance <= _with_ties(radius)
        self.count = count
        return radius

    @inner
    def _kth_smallest(self, values: Floats, k: int) -> float:
        if 0 < k <= min(_FEW, len(values)):
            return _sift(values, self.scratch[:k])
        scratch = self.scratch[: len(values)]
        for i in range(len(values)):
            scratch[i] = values[i]
        return kth_smallest(scratch, k)

    @inner
    def sort_first(self, k: int, born: Floats) -> None:
        """Put the k nearest first and in order, the older before the newer where they tie."""
        slots, distances = self.slots, self.distances
        for i in range(self.count):
            slot, distance, place = slots[i], distances[i], min(i, k)
            while place and (distance, born[slot]) < (distances[place - 1], born[slots[place - 1]]):
                slots[place], distances[place] = slots[place - 1], distances[place - 1]
                place -= 1
            slots[place], distances[place] = slot, distance


@compiled
def _sift(values: Floats, lowest: Floats) -> float:
    """Keep the lowest values in order, with no branch to mispredict, and return the last."""
    fill(lowest, math.inf)
    for value in values:
        for i in range(len(lowest)):
            kept = lowest[i]
            lowest[i] = kept if kept < value else value
            value = kept if kept > value else value
    return lowest[-1]


@compiled
def _with_ties(distance: float) -> float:
    return max(distance * TIE, distance / TIE)


@compiled
def deal(lanes: Floats | Singles, values: Floats | Singles) -> None:
    """Write the least of the values i, i + n, i + 2n... in each of the n lanes."""
    n, start = len(lanes), 0
    fill(lanes, math.inf)
    while n and start + 4 * n <= len(values):
        _lower_by_four(lanes, values[start:])
        start += 4 * n
    while n and start < len(values):
        _lower(lanes, values[start : start + n])
        start += n


@compiled
def _lower_by_four(lanes: Floats | Singles, values: Floats | Singles) -> None:
    n = len(lanes)
    first, second, third, fourth = values, values[n:], values[2 * n :], values[3 * n :]
    for i in range(n):
        lowest = _lesser(_lesser(first[i], second[i]), _lesser(third[i], fourth[i]))
        lanes[i] = _lesser(lowest, lanes[i]) + _ZERO


@compiled
def _lower(lanes: Floats | Singles, values: Floats | Singles) -> None:
    for i in range(len(values)):
        lanes[i] = _lesser(values[i], lanes[i]) + _ZERO


@compiled
def _lesser(a: float, b: float) -> float:
    return a if a < b else b
