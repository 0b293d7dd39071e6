"""A bounded set of labelled points: the latest, a sample of all, or some of each."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, fixed, part, saved, weight
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.summaries.reservoir import NOWHERE, Reservoir
from streamdens.summaries.rng import Rng
from streamdens.summaries.scale import Scale


class Store(State):
    """The first `ring` slots hold the latest points, and the rest a reservoir of earlier ones.

    Slots fill from 0 up, so the points are always `points[:, :size]`, one line a feature.
    """

    capacity: int = fixed()
    ring: int = fixed()
    rng: Rng = part()
    reservoir: Reservoir = part()
    scale: Scale = part()

    size: int = saved("store.size", low=0)
    head: int = saved("store.head", low=0)  # the ring's next slot
    points: Table = saved(
        "store.points", "features", "slots", fill=math.nan, low=-LARGEST, high=LARGEST
    )
    labels: Ints = saved("store.labels", "slots", low=0, high="classes")
    weights: Floats = weight("store.weights", "slots")
    born: Floats = saved("store.born", "slots")  # the clock's time
    counts: Floats = weight("store.counts", "classes")  # of the window, or else of the whole stream
    heaviest: Floats = weight("store.heaviest", "classes")

    nominal: Ints = cached("features")
    gaps: Ints = cached("features")
    members: Ints = cached("classes")
    # For what is built on the points: the slots of the latest writes, and each slot's last write.
    writes: int = cached()
    journal: Ints = cached("journal")
    written: Ints = cached("slots")

    def __init__(self, capacity: int, ring: int, seed: int) -> None:
        reservoir = Reservoir(first=ring, capacity=capacity - ring)
        super().__init__(
            capacity=capacity, ring=ring, rng=Rng(seed=seed), reservoir=reservoir, scale=Scale()
        )

    def dimensions(self, layout: Layout) -> dict[str, int]:
        slots = layout.up_to(self.capacity)
        return {"slots": slots, "journal": journal_length(slots)}

    @inner
    def add(self, row: Floats, label: int, weight: float, time: float) -> bool:
        """Offer an event to the store, and tell whether a refresh is due."""
        self.counts[label] += weight
        self.heaviest[label] = max(self.heaviest[label], weight)
        self.rng.mix_in(row, label, self.nominal, self.scale)
        priority = weight / self.rng.uniform()
        if self.ring:
            slot, self.head = self.head, (self.head + 1) % self.ring
            if slot < self.size:
                self._retire(slot)
            self.reservoir.priorities[slot] = priority
        else:
            slot = self.reservoir.offer(label, priority, self.size)
        if slot != NOWHERE:
            self._write(slot, row, label, weight, time)
            self.on_arrival(slot)
            self.scale.observe(row, self.nominal)
        return self.scale.is_due(weight)

    @inner
    def on_arrival(self, slot: int) -> None:
        """Let a subclass fill in what it keeps for each point."""

    @inner
    def on_move(self, slot: int, target: int) -> None:
        """Let a subclass follow a point from the ring to the reservoir."""

    @inner
    def priority_of(self, slot: int) -> float:
        return self.reservoir.priorities[slot]

    @inner
    def _retire(self, slot: int) -> None:
        """Pass the ring's oldest point to the reservoir or, if there is none, forget it."""
        label, weight = self.labels[slot], self.weights[slot]
        if self.ring < self.capacity:
            target = self.reservoir.offer(label, self.priority_of(slot), self.size)
            if target != NOWHERE:
                self._write(target, self.points[:, slot], label, weight, self.born[slot])
                self.on_move(slot, target)
            return
        self.counts[label] -= weight
        if self.counts[label] < 1e-3 * self.heaviest[label]:  # what is left may be mostly rounding
            self.counts[label] = self.heaviest[label] = 0.0
            self.scale.is_stale = True
            self._recount(label, slot)

    @inner
    def _recount(self, label: int, leaving: int) -> None:
        for slot in range(self.size):
            if self.labels[slot] == label and slot != leaving:
                self.counts[label] += self.weights[slot]
                self.heaviest[label] = max(self.heaviest[label], self.weights[slot])

    @inner
    def _write(self, slot: int, row: Floats, label: int, weight: float, time: float) -> None:
        is_reused = slot < self.size
        for j in range(len(row)):
            self.gaps[j] += math.isnan(row[j]) - (is_reused and math.isnan(self.points[j, slot]))
            self.points[j, slot] = row[j]
        self.members[self.labels[slot]] -= is_reused
        self.members[label] += 1
        self.labels[slot], self.weights[slot], self.born[slot] = label, weight, time
        self.size += not is_reused
        self.writes += 1
        self.journal[self.writes % len(self.journal)], self.written[slot] = slot, self.writes

    @inner
    def least_weight(self, label: int) -> float:
        """Return the least that a stored point of a class stands for.

        The threshold is right on average. Where no event outweighs the class's count per point,
        as when all weigh the same, that is right exactly.
        """
        threshold = self.reservoir.thresholds[label]
        even = self.counts[label] / max(self.members[label], 1)
        return even if threshold > 0 and self.heaviest[label] <= even else threshold

    def standing(self) -> Floats:
        """Return the weight that each point stands for."""
        result = np.empty(self.size)
        self._write_standing(result)
        return result

    @method
    def _write_standing(self, out: Floats) -> None:
        for slot in range(len(out)):
            out[slot] = self.standing_of(slot)

    @inner
    def standing_of(self, slot: int) -> float:
        return max(self.weights[slot], self.least_weight(self.labels[slot]))

    def extent(self, j: int) -> tuple[float, float]:
        """Return the range of a feature's values, without any few that lie beyond its fence."""
        values, median = self.points[j, : self.size], self.scale.median[j]
        is_alive = (self.standing() > 1e-6 * self.heaviest.max()) & ~np.isnan(values)
        values = np.append(values[is_alive], median)
        inside = values[np.abs(values - median) <= self.scale.fence[j]]
        low, high = np.quantile(values, [0.02, 0.98])
        return min(low, inside.min()), max(high, inside.max())

    def refresh(self) -> None:
        self.scale.measure(self.points, self.standing(), self.nominal)

    def absorb(self, other: Store) -> None:
        """Keep the latest points of the union in the ring, and its highest priorities behind it."""
        mine, theirs = self.columns(), other.columns()
        union = [np.concatenate(pair, axis=-1) for pair in zip(mine, theirs, strict=True)]
        labels, weights, born, priorities = union[1:5]
        by_age = np.lexsort((priorities, born))
        older, latest = np.split(by_age, [max(len(by_age) - self.ring, 0)])
        if self.ring < self.capacity:
            older = older[self.reservoir.choose(other.reservoir, labels[older], priorities[older])]
            kept, self.counts = np.concatenate([latest, older]), self.counts + other.counts
        else:
            kept = latest
            self.counts[:] = np.bincount(labels[kept], weights[kept], self.layout.classes)
        self.rng.state ^= other.rng.state
        self.heaviest = np.maximum(self.heaviest, other.heaviest)
        self.size, self.head = len(kept), len(latest) % max(self.ring, 1)
        for column, values in zip(self.columns(), union, strict=True):
            column[...] = values[..., kept]
        self.rebuild()

    def columns(self) -> list[np.ndarray]:
        """Return views of everything that is kept for each point."""
        columns = self.points, self.labels, self.weights, self.born, self.reservoir.priorities
        return [column[..., : self.size] for column in columns]

    def backfill(self, columns: range) -> None:
        for j in columns:
            self.points[j, : self.size] = self.layout.defaults[j]

    def rebuild(self) -> None:
        labels = self.labels[: self.size]
        self.nominal[:] = self.layout.nominal
        self.gaps[:] = np.isnan(self.points[:, : self.size]).sum(axis=1)
        self.members[:] = np.bincount(labels, minlength=self.layout.classes)
        self.reservoir.index(labels)

    def is_consistent(self) -> bool:
        is_filling = self.size < self.ring
        head_fits = self.head == self.size if is_filling else self.head < max(self.ring, 1)
        return head_fits and self.size <= len(self.labels)


def journal_length(slots: int) -> int:
    """Return how many writes an index may fall behind: it balances catching up and rebuilding."""
    return 4 * math.isqrt(slots)
