"""Which classes have gone away, as they do in a file that is only roughly sorted."""

from __future__ import annotations

from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_PACE = 1 / 16  # a presence remembers so many of the events that its class should have had
_AWAY, _BACK, _MOST = 0.25, 0.75, 2.0
_HABIT = 8  # returns
_LOST_SHARE = 0.25  # of the classes


class Absences(State):
    """A stray event, or another class in between, ends a run but not an absence."""

    # A class's share of the latest events, over its share of all.
    presences: Floats = saved("absences.presences", "classes", fill=1.0, low=0, high=_MOST)
    # How often it has gone or come back, so an odd number while it is away.
    moves: Ints = saved("absences.moves", "classes", low=0, high=2**62)
    are_many_lost: bool = saved("absences.are_many_lost")

    @inner
    def observe(self, label: int, importance: float, counts: Floats) -> None:
        """A class is lost if it is away, and has no habit of coming back."""
        unit, lost = _PACE / max(total(counts), 1e-300), 0
        for k in range(len(counts)):
            presence = self.presences[k] * (1 - unit * counts[k])
            presence += _PACE * importance * (k == label)
            self.presences[k] = min(max(presence, 1e-9), _MOST)
            self.moves[k] += presence > _BACK if self.moves[k] % 2 else presence < _AWAY
            lost += self.moves[k] % 2 == 1 and self.moves[k] < 2 * _HABIT
        self.are_many_lost = lost >= _LOST_SHARE * len(counts)

    def absorb(self, other: Absences) -> None:
        """The merged stream has both presents, so a class is away only if it is from both."""
        is_away = (self.moves % 2) & (other.moves % 2)
        self.moves = 2 * (self.moves // 2 + other.moves // 2) + is_away
        self.presences = self.presences.clip(other.presences)
        self.are_many_lost |= other.are_many_lost
