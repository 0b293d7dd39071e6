"""Chooses among a few settings of a classifier by how their predictions have fared."""

from __future__ import annotations

from typing import ClassVar

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, fixed, weight
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

# The candidates for k, and for the multiple of a tuned width. The first leads at the start.
KS = (1, 3, 5, 15, 31, 63)
FACTORS = (1.0, 0.5, 2.0, 0.25, 4.0)
# What is left of a mistake after one more event, in a long, a medium and a short memory.
_MEMORIES = (0.999, 0.97, 0.5)
_CLEARLY_LESS = 1 - 1e-9  # a ratio below this is more than a rounding error


class NoSelector(State):
    """Takes the place of a selector in a density, which then has none to save."""


class Selector(State):
    """Follows the candidate that has lately made the fewest mistakes, or else the earlier one.

    How lately is chosen in the same way. Each memory has a leader, and the memory whose leaders
    have done best in the long run is followed. It is empty if there are no candidates.
    """

    constants: ClassVar = {
        "record.memories": list(_MEMORIES),
        "record.ks": list(KS),
        "record.factors": list(FACTORS),
    }

    candidates: int = fixed()
    mistakes: Table = weight("record.mistakes", "memories", "candidates")
    leaders_mistakes: Floats = weight("record.leaders_mistakes", "memories")

    likelihoods: Floats = cached("classes")
    misses: Floats = cached("candidates")  # of the event that is being learnt

    def dimensions(self, layout: Layout) -> dict[str, int]:
        candidates = self.candidates if layout.classes else 0
        return {"candidates": candidates, "memories": len(_MEMORIES) if candidates else 0}

    @inner
    def leader(self) -> int:
        return _first_of_least(self.mistakes[_first_of_least(self.leaders_mistakes)])

    @inner
    def judge(self, candidate: int, counts: Floats, label: int) -> None:
        """Judge a candidate by its `likelihoods`. A tie of n classes is right by 1 / n."""
        likelihoods, highest, winners = self.likelihoods, 0.0, 0
        for k in range(len(counts)):
            highest = max(highest, likelihoods[k] * counts[k])
        for k in range(len(counts)):
            winners += likelihoods[k] * counts[k] >= highest * _CLEARLY_LESS
        has_won = likelihoods[label] * counts[label] >= highest * _CLEARLY_LESS
        self.misses[candidate] = 1 - 1 / winners if has_won else 1.0

    @inner
    def enter(self, weight: float) -> None:
        """Count an event on which every candidate has been judged."""
        for i in range(len(_MEMORIES)):
            mistakes, misses = self.mistakes[i], self.misses
            self.leaders_mistakes[i] *= _MEMORIES[0]
            self.leaders_mistakes[i] += weight * misses[_first_of_least(mistakes)]
            for c in range(len(misses)):
                mistakes[c] = mistakes[c] * _MEMORIES[i] + weight * misses[c]

    def absorb(self, other: Selector) -> None:
        self.mistakes[:] += other.mistakes
        self.leaders_mistakes[:] += other.leaders_mistakes


@compiled
def _first_of_least(values: Floats) -> int:
    best = 0
    for i in range(1, len(values)):
        best = i if values[i] < values[best] * _CLEARLY_LESS else best
    return best
