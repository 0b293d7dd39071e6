"""Runs of one label, and whether they are a habit of the stream or the mark of a sorted file."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import saved
from streamdens.compiled.state import State

_LEAST_RETURNS = 8
_PRECEDENT = 4  # a run may be so many times as long as the longest
_CHANCE = 10.0  # nats: a run that is likelier than this among shuffled labels is ordinary


class Runs(State):
    """The evidence that order matters is how often a class came back, not how long it stayed."""

    label: int = saved("runs.label", low=0, high="classes")
    length: int = saved("runs.length", low=0, high=2**62)
    longest: int = saved("runs.longest", low=0, high=2**62)  # of those that a known class ended
    returns: int = saved("runs.returns", low=0, high=2**62)

    @inner
    def observe(self, label: int, is_known: bool) -> None:
        if label != self.label:
            if is_known:
                self.returns += 1
                self.longest = max(self.longest, self.length)
            self.label, self.length = label, 0
        self.length += 1

    @inner
    def do_classes_return(self) -> bool:
        return self.returns >= _LEAST_RETURNS

    @inner
    def is_unprecedented(self, share: float) -> bool:
        """Tell whether neither chance, given the class's share, nor the past explains this run."""
        return self.length > _PRECEDENT * self.longest and self.length * math.log(share) < -_CHANCE

    def absorb(self, other: Runs) -> None:
        self.returns += other.returns
        self.longest = max(self.longest, other.longest)
