"""Priority sampling with a share for each class: which points stay, and what they stand for.

Each event draws the priority weight / u, for u uniform on (0, 1], and the highest stay. A class's
threshold is the highest priority that it has lost. A point that stayed did so with probability
min(1, weight / threshold), so it stands for max(weight, threshold).
"""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, cached, fixed, weight
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

NOWHERE = -1


class Reservoir(State):
    """Hands out `capacity` slots, from `first` on. Half of them are split evenly among the classes.

    A class keeps its share whatever its priorities, and lends what it does not fill.
    """

    first: int = fixed()
    capacity: int = fixed()
    priorities: Floats = weight("reservoir.priorities", "slots")
    thresholds: Floats = weight("reservoir.thresholds", "classes")

    evictions: int = cached()
    # One skew heap a class, over the slots, so that the weakest point is always at hand.
    members: Ints = cached("classes")
    weakest: Ints = cached("classes", fill=NOWHERE)
    left: Ints = cached("slots")
    right: Ints = cached("slots")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"slots": layout.up_to(self.first + self.capacity)}

    @inner
    def share(self) -> int:
        classes = len(self.thresholds)
        return max(self.capacity // (2 * classes), 1) if classes <= self.capacity else 0

    @inner
    def offer(self, label: int, priority: float, size: int) -> int:
        """Return the slot for a newcomer, which is `size` while there is room, or NOWHERE."""
        if priority <= self.thresholds[label]:
            return NOWHERE
        slot = size if size < self.first + self.capacity else self._evict(label, priority)
        if slot != NOWHERE:
            self.priorities[slot] = priority
            self._push(label, slot)
        return slot

    @inner
    def _push(self, label: int, slot: int) -> None:
        self.left[slot] = self.right[slot] = NOWHERE
        self.weakest[label] = self._meld(self.weakest[label], slot)
        self.members[label] += 1

    @inner
    def _evict(self, label: int, priority: float) -> int:
        """Drop the weakest point of any class that is over its share, the newcomer included."""
        share, loser, slot = self.share(), label, NOWHERE
        lowest = priority if self.members[label] >= share else math.inf
        for k in range(len(self.members)):
            if self.members[k] and self.members[k] + (k == label) > share:
                candidate = self.weakest[k]
                if self.priorities[candidate] < lowest:
                    loser, slot, lowest = k, candidate, self.priorities[candidate]
        self.evictions += 1
        self.thresholds[loser] = max(self.thresholds[loser], lowest)
        if slot != NOWHERE:
            self.weakest[loser] = self._meld(self.left[slot], self.right[slot])
            self.members[loser] -= 1
        return slot

    @inner
    def _meld(self, a: int, b: int) -> int:
        """Join two heaps, and return the root."""
        root = parent = NOWHERE
        while max(a, b) != NOWHERE:
            if a == NOWHERE or (b != NOWHERE and self._is_weaker(b, a)):
                a, b = b, a
            if parent == NOWHERE:
                root = a
            else:
                self.left[parent] = a
            if b == NOWHERE:
                break
            parent, a = a, self.right[a]
            self.right[parent] = self.left[parent]
        return root

    @inner
    def _is_weaker(self, a: int, b: int) -> bool:
        return self.priorities[a] < self.priorities[b] or (
            self.priorities[a] == self.priorities[b] and a < b
        )

    @method
    def index(self, labels: Ints) -> None:
        """Build the heaps for the slots in use, which have these labels."""
        fill(self.members, 0)
        fill(self.weakest, NOWHERE)
        for slot in range(self.first, len(labels)):
            self._push(labels[slot], slot)

    def choose(self, other: Reservoir, labels: Ints, priorities: Floats) -> Ints:
        """Return which points of a union stay, highest priority first, and raise the thresholds."""
        np.maximum(self.thresholds, other.thresholds, out=self.thresholds)
        order = np.argsort(-priorities, kind="stable")
        order = order[priorities[order] > self.thresholds[labels[order]]]
        is_protected = np.zeros(len(order), bool)
        for k in range(len(self.thresholds)):
            is_protected[np.flatnonzero(labels[order] == k)[: self.share()]] = True
        stays = is_protected | (np.cumsum(~is_protected) <= self.capacity - is_protected.sum())
        np.maximum.at(self.thresholds, labels[order[~stays]], priorities[order[~stays]])
        return order[stays]
