"""The choice of the nearest few from all the rough distances, with hardly a branch."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Ints, Singles, cached, fixed
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.shortlist import deal

NEIGHBORS = 32
HIDDEN = np.float32(1e30)  # the distance of a point that must not be chosen
_LANES = 5 * NEIGHBORS
_SPARE_LANES = 3  # looking into them is quicker than finding an exact bound
_MAGNITUDE = 2**31 - 1


class Selection(State):
    """Deals the distances into lanes. If k lanes have a minimum within a bound, then the k nearest
    points are within it too, and in no other lanes.
    """

    capacity: int = fixed()
    count: int = cached()
    slots: Ints = cached("slots")
    listed: Singles = cached("slots")  # the distances of `slots`
    minima: Singles = cached("lanes")
    lanes: Ints = cached("lanes")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        slots = layout.up_to(self.capacity) + 1  # each is written before it is judged
        return {"slots": slots, "lanes": layout.up_to(_LANES)}

    @inner
    def choose(self, distances: Singles) -> None:
        """List the nearest points. Among equals, going by lanes spreads the choice over time."""
        minima = self.minima[: min(_LANES, len(distances))]
        deal(minima, distances)
        listed = self._list_within(distances, minima, _bounds(minima, _SPARE_LANES)[1])
        self._keep_nearest(listed)

    @inner
    def _list_within(self, distances: Singles, minima: Singles, bound: np.float32) -> int:
        lanes, slots, chosen, count = self.lanes, self.slots, 0, 0
        for lane in range(len(minima)):
            lanes[np.uint64(chosen)] = lane
            chosen += minima[lane] <= bound
        last, whole = len(distances) - 1, len(distances) // _LANES * _LANES
        for lane in lanes[:chosen]:
            for start in range(0, whole, _LANES):
                slots[np.uint64(count)] = start + lane
                count += distances[np.uint64(start + lane)] <= bound
            slot = slots[np.uint64(count)] = whole + lane  # in a last round, which may be short
            count += (slot <= last) & (distances[np.uint64(min(slot, last))] <= bound)
        for i in range(count):
            self.listed[i] = distances[np.uint64(slots[i])]
        return count

    @inner
    def _keep_nearest(self, count: int) -> None:
        listed, slots, kept = self.listed[:count], self.slots, 0
        low, high = _bounds(listed, 0)
        ties = NEIGHBORS - _count_within(listed, low)  # that there is room for
        for i in range(count):
            is_tie = (listed[i] > low) & (listed[i] <= high) & (ties > 0)
            slots[np.uint64(kept)] = slots[i]
            kept, ties = kept + ((listed[i] <= low) | is_tie), ties - is_tie
        self.count = kept


@compiled
def _bounds(values: Singles, spare: int) -> tuple[np.float32, np.float32]:
    """Bisect until `high` holds enough values, and at most `spare` more unless they are tied.

    `low` holds too few. If too few are visible, `high` holds all of those.
    """
    least, most = np.int32(_MAGNITUDE), np.int32(-_MAGNITUDE)
    for i in range(len(values)):
        key = _in_order(np.float32(values[i]).view(np.int32))
        least = np.int32(min(least, key))
        most = np.int32(max(most, key if values[i] < HIDDEN / 2 else np.int32(-_MAGNITUDE)))
    count = _count_within(values, HIDDEN / np.float32(2))
    low = np.int32(_in_order(least)).view(np.float32)
    high = np.int32(_in_order(most)).view(np.float32)
    if count <= NEIGHBORS:
        return -HIDDEN, HIDDEN / np.float32(2)
    if _count_within(values, low) >= NEIGHBORS:
        return -HIDDEN, low
    middle = (low + high) / np.float32(2)
    while count > NEIGHBORS + spare and low < middle < high:
        inside = _count_within(values, middle)
        is_enough = inside >= NEIGHBORS
        low, high = (low if is_enough else middle), (middle if is_enough else high)
        count, middle = inside if is_enough else count, (low + high) / np.float32(2)
    return low, high


@compiled
def _in_order(bits: np.int32) -> np.int32:
    """Map a float's bits to an integer that sorts alike, or back. Only that minimum vectorises."""
    return np.int32(bits ^ ((bits >> 31) & _MAGNITUDE))


@compiled
def _count_within(values: Singles, bound: np.float32) -> int:
    count = np.int32(0)
    for i in range(len(values)):
        count = np.int32(count + (values[i] <= bound))
    return int(count)
