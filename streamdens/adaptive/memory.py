"""The neighbourhood's points: the latest, and those of the past that have proved useful."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.order import Order, phase
from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Singles, cached, part, saved, weight
from streamdens.summaries.store import Store

_RING_PARTS = 4
_MANY = 1500  # points
_FARTHEST = 1e4  # in spreads: float32 still resolves the other features beside this
_PATIENCE = 1000  # events: a point's credit is averaged over its age plus this
_ERA = 2.0**20  # events: float32 counts them exactly for many times as long
_MERIT = 2e4  # nats of priority for a credit of 1 an event
HIGHEST_MERIT = 150.0


class Memory(Store):
    """A store whose reservoir prefers points that came as a surprise, and then helped others.

    Without a ring the order of events means nothing, and it is a plain fair sample. The store's
    classes are only strata here, each sure of a share of the reservoir.
    """

    constants: ClassVar = {"memory.ring_share": 1 / _RING_PARTS}

    order: Order = part()

    # ln of how unexpected each point's target was, and the sum of its gradients as a neighbour.
    surprises: Floats = saved("memory.surprises", "slots", low=-10, high=1)
    credits: Floats = saved("memory.credits", "slots", low=-1e18, high=1e18)
    drawn_priorities: Floats = weight("memory.drawn_priorities", "slots")
    trusts: Floats = saved("memory.trusts", "slots", low=-1e3, high=1e3)  # at the last review
    known: Floats = saved("memory.known", "slots", low=0, high=2.0**63)  # when it was learnt

    # The scan reads float32, which halves its time: standard scores, or 24 bits of a category.
    scores: Singles = cached("features", "slots")
    rough_trusts: Singles = cached("slots")
    rough_born: Singles = cached("slots")  # counted from `era`
    era: float = cached()
    is_date: Ints = cached("features")
    log_weights: Floats = cached("slots")
    surprise: float = cached()  # of the event that is about to be added
    now: float = cached()  # how many events had passed when the latest point was offered

    def __init__(self, capacity: int, has_ring: bool, seed: int) -> None:
        super().__init__(capacity, ring=max(capacity // _RING_PARTS, 1) * has_ring, seed=seed)
        self.order = Order()

    @inner
    def note_order(self, row: Floats, stratum: int, time: float, events: int) -> None:
        """Show `order` an event that is about to be added, beside two of the ring's points."""
        span = min(self.size, self.ring) - 1
        if span > 0:
            last = (self.head - 1) % self.ring
            other = (last - 1 - int(phase(events) * span)) % self.ring
            self.order.observe(self, self.is_date, row, stratum, time, last, other)

    @inner
    def lies_in_past(self, row: Floats) -> bool:
        """Tell whether a column that only grows, or only falls, puts the row among old events."""
        is_past, latest = False, min(self.size, self.ring)
        slot = (self.head - 1 - latest // 4) % max(self.ring, 1)
        for j in range(len(row) if latest else 0):
            is_past |= self.order.direction(j) * (row[j] - self.points[j, slot]) < 0
        return is_past

    @inner
    def score(self, j: int, value: float) -> float:
        if self.nominal[j]:
            return value - 2.0**24 * np.floor(value * 2.0**-24)
        spread = self.scale.spread[j]
        standard = (value - self.scale.mean[j]) * (1 / spread if spread else 0.0)
        return value if math.isnan(value) else clip(standard, -_FARTHEST, _FARTHEST)

    @inner
    def on_arrival(self, slot: int) -> None:
        self.surprises[slot], self.credits[slot] = self.surprise, 0.0
        self.known[slot] = self.now
        self.drawn_priorities[slot] = self.reservoir.priorities[slot] * math.exp(self.surprise)
        self.log_weights[slot] = math.log(self.weights[slot])
        self.rough_born[slot] = self.born[slot] - self.era
        for j in range(len(self.scores)):
            self.scores[j, slot] = self.score(j, self.points[j, slot])
        if self.now >= self.era + _ERA:
            self._redate()

    @inner
    def _redate(self) -> None:
        self.era = _ERA * np.floor(self.now / _ERA)
        for slot in range(self.size):
            self.rough_born[slot] = self.born[slot] - self.era

    @inner
    def set_trust(self, slot: int, trust: float) -> None:
        self.trusts[np.uint64(slot)] = self.rough_trusts[np.uint64(slot)] = trust

    @inner
    def on_move(self, slot: int, target: int) -> None:
        self.surprises[target], self.credits[target] = self.surprises[slot], self.credits[slot]
        self.drawn_priorities[target] = self.drawn_priorities[slot]
        self.log_weights[target] = self.log_weights[slot]
        self.known[target], self.rough_born[target] = self.known[slot], self.rough_born[slot]
        self.set_trust(target, self.trusts[slot])
        for j in range(len(self.scores)):
            self.scores[j, target] = self.scores[j, slot]
        self.carry(slot, target)

    @inner
    def carry(self, slot: int, target: int) -> None:
        """Let a head's own memory move what it keeps for a point."""

    @inner
    def priority_of(self, slot: int) -> float:
        return self.drawn_priorities[slot] * math.exp(self.merit_of(slot))

    @inner
    def merit_of(self, slot: int) -> float:
        return self.earned_merit(slot)

    @inner
    def earned_merit(self, slot: int) -> float:
        merit = _MERIT * self.credits[slot] / (abs(self.now - self.born[slot]) + _PATIENCE)
        return clip(merit, -HIGHEST_MERIT, HIGHEST_MERIT)

    def refresh(self) -> None:
        weights = self.weights[: self.size] if self.ring else self.standing()
        self.scale.measure(self.points, weights, self.nominal)
        lateness = self.known[: self.size] - self.born[: self.size]
        if lateness.any():
            self.order.compare_lateness(lateness, self.target_groups())
        else:
            self.order.is_biased = False
        self._follow_scale()

    @inner
    def slowness(self) -> int:
        """Return the factor on the periods of upkeep, whose cost grows with the points."""
        return 2 if self.size > _MANY else 1

    def target_groups(self) -> Ints:
        """Return a small number for each point, which is the same for like targets."""
        return self.labels[: self.size]

    @method
    def _follow_scale(self) -> None:
        for j in range(len(self.scores) if self.order.is_biased else 0):
            # A timestamp would lead every answer to the newest points. With no spread, a column
            # counts as constant.
            self.scale.spread[j] *= self.order.direction(j) == 0
        self._rescore()
        if self.ring:
            self.scale.put_off(self.slowness())
            for slot in range(self.ring, self.size):
                self.reservoir.priorities[slot] = self.priority_of(slot)
            fill(self.reservoir.thresholds, 0.0)
            self.reservoir.index(self.labels[: self.size])

    @method
    def _rescore(self) -> None:
        for j in range(len(self.scores)):
            line, scores = self.points[j], self.scores[j]
            for slot in range(self.size):
                scores[slot] = self.score(j, line[slot])
        for slot in range(self.size):
            self.log_weights[slot] = math.log(self.weights[slot])
            self.rough_trusts[slot] = self.trusts[slot]
        self._redate()

    def absorb(self, other: Memory) -> None:  # type: ignore[override]
        if self.ring:  # priorities that hang on credit leave no threshold worth keeping
            self.reservoir.thresholds[:] = other.reservoir.thresholds[:] = 0.0
        super().absorb(other)
        self.order.absorb(other.order)

    def columns(self) -> list[np.ndarray]:
        own = self.surprises, self.credits, self.drawn_priorities, self.trusts, self.known
        return [*super().columns(), *(column[: self.size] for column in own)]

    def rebuild(self) -> None:
        super().rebuild()
        columns = self.layout.columns_by_name()
        self.is_date[:] = [len(columns[name]) > 1 for name in self.layout.names]
        if self.size:
            self.now = self.known[: self.size].max()
            self._rescore()

    def is_consistent(self) -> bool:
        born = self.born[: self.size]
        is_dated = ((born >= 0) & (born <= 2.0**63)).all()
        return bool(super().is_consistent() and is_dated and self.weights[: self.size].all())
