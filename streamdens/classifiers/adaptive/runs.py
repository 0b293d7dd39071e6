"""Runs of one label, and whether they are a habit of the stream or the mark of a sorted file."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Ints, saved
from streamdens.compiled.state import State

_LEAST_RETURNS = _LEAST_ROUNDS = 8
_PRECEDENT = 4  # a run may be so many times as long as the longest
_CHANCE = 10.0  # nats: a run that is likelier than this among shuffled labels is ordinary


class Runs(State):
    """The evidence that order matters is how often a class came back, not how long it stayed."""

    label: int = saved("runs.label", low=0, high="classes")
    length: int = saved("runs.length", low=0, high=2**62)
    # For each class, of the runs that a known class has ended.
    longest: Ints = saved("runs.longest", "classes", low=0, high=2**60)
    returns: int = saved("runs.returns", low=0, high=2**62)

    @inner
    def observe(self, label: int, is_known: bool) -> None:
        if label != self.label:
            if is_known:
                self.returns += 1
                self.longest[self.label] = max(self.longest[self.label], self.length)
            self.label, self.length = label, 0
        self.length += 1

    @inner
    def do_classes_return(self) -> bool:
        return self.returns >= _LEAST_RETURNS

    @inner
    def earned_queries(self) -> int:
        """Return how many queries may go by the order: one for each round of the classes.

        Sorted files that were joined make a round each, so only many rounds earn any number.
        """
        rounds = math.ceil(self.returns / len(self.longest))
        return rounds if rounds < _LEAST_ROUNDS else 2**62

    @inner
    def is_unprecedented(self, share: float) -> bool:
        """Tell whether neither chance, given the class's share, nor the past explains this run."""
        if self.length * math.log(share) > -_CHANCE:
            return False
        longest = self.longest[self.label]
        for k in range(0 if longest else len(self.longest)):  # a new class may do as any other
            longest = max(longest, self.longest[k])
        return self.length > _PRECEDENT * longest

    def absorb(self, other: Runs) -> None:
        self.returns += other.returns
        self.longest = np.maximum(self.longest, other.longest)
