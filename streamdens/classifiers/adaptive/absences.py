"""Which classes have gone away, as they do in a file that is only roughly sorted."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.arithmetic import clip, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_PACE = 1 / 16  # a presence remembers so many of the events that its class should have had
_AWAY, _MOST = 0.25, 2.0
_LONG = 1 / 16  # of the stream: a class cannot have come back from many such absences
_MANY = 0.25  # of the classes


class Absences(State):
    """A stray event, or another class in between, ends a run but not an absence."""

    # A class's share of the latest events, over its share of all.
    presences: Floats = saved("absences.presences", "classes", fill=1.0, low=0, high=_MOST)
    lengths: Ints = saved("absences.lengths", "classes", low=0, high=2**62)
    are_many_lost: bool = saved("absences.are_many_lost")

    @inner
    def observe(self, label: int, importance: float, counts: Floats, events: int) -> None:
        unit, lost = _PACE / max(total(counts), 1e-300), 0
        for k in range(len(counts)):
            presence = self.presences[k] * (1 - unit * counts[k])
            self.presences[k] = clip(presence + _PACE * importance * (k == label), 1e-9, _MOST)
            self.lengths[k] = (self.lengths[k] + 1) * (self.presences[k] < _AWAY)
            lost += self.lengths[k] > _LONG * events
        self.are_many_lost = lost >= _MANY * len(counts)

    def absorb(self, other: Absences) -> None:
        """The merged stream has both presents, so a class is away only if it is from both."""
        self.presences = np.maximum(self.presences, other.presences)
        self.lengths = np.minimum(self.lengths, other.lengths)
        self.are_many_lost |= other.are_many_lost
