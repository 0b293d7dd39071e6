"""Every event of one feature, counted in cells that move to where they are needed."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import bisect, kth_smallest, total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, fixed, saved, weight
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.summaries.knots import push_front

_HEAVIEST_CELL = 4.0  # in even shares of all weight
_WAITING_SHARE = 4  # a quarter as many events can wait as there are cells


class Centroids(State):
    """Each cell is the weight and the mean of its events, and the cells are in order.

    There is no range to find. Events wait in a short buffer, then join as cells of their own, and
    neighbours merge where that loses least. So a far outlier or a second cluster costs only the
    cells that it takes, a gap costs none, and a repeated value stays exactly where it is.
    """

    bins: int = fixed()
    size: int = saved("centroids.size", low=0)
    centres: Floats = saved("centroids.centres", "centroids", low=-LARGEST, high=LARGEST)
    weights: Floats = weight("centroids.weights", "centroids")
    waiting: int = saved("centroids.waiting", low=0)
    new_values: Floats = saved("centroids.new_values", "buffer", low=-LARGEST, high=LARGEST)
    new_weights: Floats = weight("centroids.new_weights", "buffer")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        buffer = self.bins // _WAITING_SHARE
        return {"buffer": layout.up_to(buffer), "centroids": layout.up_to(self.bins)}

    @inner
    def add(self, value: float, weight: float) -> bool:
        """Put an event in the buffer, in order, and tell whether the buffer is full."""
        place = bisect(self.new_values[: self.waiting], value)
        self.waiting += 1
        push_front(self.new_values[place : self.waiting], value)
        push_front(self.new_weights[place : self.waiting], weight)
        return self.waiting == self.bins // _WAITING_SHARE

    def flush(self) -> None:
        """Move the waiting events into the cells. The room to do so is not held in between."""
        self._flush(np.empty((3, self.size + self.waiting)))

    @method
    def _flush(self, room: Table) -> None:
        centres, weights, losses = room[0], room[1], room[2]
        n = self._interleave(centres, weights)
        while n > self.bins:
            n = _merge_cheapest(centres[:n], weights[:n], losses[: n - 1], self.bins)
        for i in range(n):
            self.centres[i], self.weights[i] = centres[i], weights[i]
        self.size, self.waiting = n, 0

    @inner
    def _interleave(self, centres: Floats, weights: Floats) -> int:
        """Write the cells and the waiting events in order, join equal values, and count them."""
        old = new = n = 0
        for _ in range(len(centres)):
            is_old = old < self.size and (
                new == self.waiting or self.centres[old] <= self.new_values[new]
            )
            centre = self.centres[old] if is_old else self.new_values[new]
            mass = self.weights[old] if is_old else self.new_weights[new]
            old, new = old + is_old, new + (not is_old)
            if n and centre == centres[n - 1]:
                weights[n - 1] += mass
            else:
                centres[n], weights[n], n = centre, mass, n + 1
        return n

    def absorb(self, other: Centroids) -> None:
        self.flush()
        other.flush()
        step = self.bins // _WAITING_SHARE
        passes = -(-other.size // step)
        for first in range(passes):  # each pass spans the whole range, so that none crowds a part
            cells = slice(first, other.size, passes)
            self.waiting = len(other.centres[cells])
            self.new_values[: self.waiting] = other.centres[cells]
            self.new_weights[: self.waiting] = other.weights[cells]
            self.flush()

    def is_consistent(self) -> bool:
        in_order = (self.centres[: self.size], self.new_values[: self.waiting])
        fits = self.size <= len(self.centres) and self.waiting < self.bins // _WAITING_SHARE
        fits &= len(self.centres) == self.bins or self.size + self.waiting <= len(self.centres)
        return fits and all((np.diff(values) >= 0).all() for values in in_order)


@compiled
def _merge_cheapest(centres: Floats, weights: Floats, losses: Floats, bins: int) -> int:
    """Merge pairs of neighbours, at least one and down to `bins` cells at most. Count the cells."""
    excess, unit = len(centres) - bins, bins / max(total(weights), 1e-300)
    for i in range(len(losses)):
        losses[i] = _loss(weights[i] * unit, weights[i + 1] * unit, centres[i + 1] - centres[i])
    limit, kept, i = kth_smallest(losses, excess), 0, 0
    while i < len(centres):
        centre, mass = centres[i], weights[i]
        i += 1
        can_merge = excess > 0 and i < len(centres)
        if can_merge and _loss(mass * unit, weights[i] * unit, centres[i] - centre) <= limit:
            mass += weights[i]
            step = (centres[i] - centre) * (weights[i] / mass if mass else 0.5)
            centre, excess, i = min(centre + step, centres[i]), excess - 1, i + 1
        centres[kept], weights[kept] = centre, mass
        kept += 1
    return kept


@compiled
def _loss(left: float, right: float, distance: float) -> float:
    """Return what merging two cells costs. Their weights are in even shares of all weight.

    It grows with both weight and distance, so cells are narrower in the body than in the tails.
    """
    both = left + right
    return both * math.sqrt(min(left, right) * distance) if both <= _HEAVIEST_CELL else 1e200 * both
