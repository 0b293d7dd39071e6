"""How far an event lies from the stream: its mean distance to the nearest tenth of a sample."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import least, total, weight_below
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, fixed, saved
from streamdens.compiled.jit import compiled, vectorised
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import add_category_costs, frequency, is_comparable
from streamdens.summaries.store import Store

# With fewer neighbours, anomalies that have been learnt hide each other.
_NEIGHBOURHOOD = 0.1
_FARTHEST = 1e290


class Remoteness(State):
    """L1 distances over the features in the query, each in its own unit."""

    capacity: int = fixed()
    units: Floats = saved("remoteness.units", "features", low=0)  # 0 for a constant feature
    distances: Floats = cached("slots")
    weights: Floats = cached("slots")
    radius: float = cached()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"slots": layout.up_to(self.capacity)}

    def fit(self, store: Store) -> None:
        """Take the mean absolute deviation, or half the standard deviation if that is more.

        By the first alone, a flag that is up once in 1,000 events would be 1,000 units out.
        """
        self.units = np.maximum(store.scale.deviation, store.scale.spread / 2)

    @inner
    def measure(self, store: Store, row: Floats) -> float:
        distances, weights = self.distances[: store.size], self.weights[: store.size]
        floor, used = store.least_weight(0), 0
        for i in range(len(weights)):
            distances[i], weights[i] = 0.0, max(store.weights[i], floor)
        for j in range(len(row)):
            if is_comparable(store, row, j):
                self.add_feature(store, j, row[j], distances)
                used += 1
        wanted = _NEIGHBOURHOOD * total(weights)
        if used == 0 or wanted == 0:
            return 0.0
        self.radius = _radius_holding(distances, weights, wanted)
        # The mean that we want is the maximum of this over all radii, so a rough radius will do.
        return (self.radius - _shortfall(distances, weights, self.radius) / wanted) / used

    @inner
    def add_feature(self, store: Store, j: int, x: float, out: Floats) -> None:
        line, unit = store.points[j], self.units[j]
        offset = abs(x - store.scale.median[j])
        if store.nominal[j]:  # a rare category is far from everything
            share = frequency(line, x, self.weights[: len(out)])
            rarity = -math.log(max(share, 0.5 / (store.size + 1)))
            add_category_costs(line, x, rarity, rarity + 1, rarity + 1 - share, out)
        elif unit:
            _add_distances(line, x, 1 / unit, max(offset, unit), out)
        elif offset:  # the first value to differ is 2√size units out, once it is counted
            cost = 2 * math.sqrt(store.size) * (1 + math.log1p(offset))
            add_category_costs(line, x, 0.0, cost, cost, out)


@compiled
def share_alike(store: Store, row: Floats) -> float:
    """Return the share of the sample that equals the row. One such point alone may be chance."""
    first = 0
    while first < len(row) and math.isnan(row[first]):
        first += 1
    if first == len(row) or _count_equal(store.points[first, : store.size], row[first]) < 2:
        return 0.0
    floor, mass, alike, heaviest = store.least_weight(0), 0.0, 0.0, 0.0
    for i in range(store.size):
        weight, j = max(store.weights[i], floor), first
        while j < len(row) and (store.points[j, i] == row[j] or math.isnan(row[j])):
            j += 1
        mass += weight
        if j == len(row):
            alike, heaviest = alike + weight, max(heaviest, weight)
    return (alike - heaviest) / mass if mass else 0.0


@compiled
def _count_equal(line: Floats, x: float) -> int:
    count = 0
    for i in range(len(line)):
        count += line[i] == x
    return count


@compiled
def _add_distances(line: Floats, x: float, scale: float, gap: float, out: Floats) -> None:
    for i in range(len(out)):
        distance = (gap if math.isnan(line[i]) else abs(line[i] - x)) * scale
        out[i] += distance if distance < _FARTHEST else _FARTHEST


@compiled
def _radius_holding(distances: Floats, weights: Floats, wanted: float) -> float:
    """Return about the least radius that holds the wanted weight: double, halve, interpolate."""
    low, within_low = least(distances), 0.0
    step = max(1.0, low * 2.0**-40)
    within_high = weight_below(distances, weights, low + step)
    while within_high < wanted and step < 1e300:
        low, step, within_low = low + step, step * 2, within_high
        within_high = weight_below(distances, weights, low + step)
    for _ in range(4):
        step /= 2
        within = weight_below(distances, weights, low + step)
        if within < wanted:
            low, within_low = low + step, within
        else:
            within_high = within
    return low + step * (wanted - within_low) / (within_high - within_low)


@vectorised
def _shortfall(distances: Floats, weights: Floats, radius: float) -> float:
    result = 0.0
    for i in range(len(weights)):
        gap = radius - distances[i]
        result += weights[i] * (gap if gap > 0 else 0.0)
    return result
