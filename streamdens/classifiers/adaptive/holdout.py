"""The stored points that the discriminant and the forest may not learn from.

Both remember a point well enough to look wiser on it than they are. So the pool must judge them on
points that they have not seen, or it would believe them too much.
"""

from __future__ import annotations

import math

from streamdens.adaptive.memory import HIGHEST_MERIT, Memory
from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import saved

UNTESTED_SURPRISE = -2.0  # between that of a hit and of a miss
_SHARE = 0.2  # of the stored points
_NOISY = 0.16  # about the mean probability that the wrong classes get
_DISCOUNT = 0.7  # of a surprise


class SplitMemory(Memory):
    """While the events are serially dependent, it keeps a fair sample of them for validation.

    The other points are kept for being hard or useful, so a model tuned on them would be too timid.
    """

    # The events are sorted by a feature that matters, so no later one comes near an old point. A
    # wrong label is then never found out, and the sample must be nearly fair. A clean time series
    # is an exception: its next event depends on the latest.
    is_sweeping: bool = saved("memory.is_sweeping")

    def __init__(self, capacity: int, has_ring: bool, seed: int) -> None:
        super().__init__(capacity, True, seed)  # without recency too, for its choice of points

    @inner
    def is_for_validation(self, slot: int) -> bool:
        """Go by the draw that the point made on arrival. The bar for it only rises."""
        if not self.order.is_dependent:
            return False
        bar = total(self.counts) / (_SHARE * self.size)
        return self.drawn_priorities[slot] > bar * math.exp(self.surprises[slot])

    @inner
    def is_held_out(self, slot: int, lag: int) -> bool:
        """Hold out the validation sample, and the last `lag` events."""
        return (lag > 0 and self.now - self.born[slot] < lag) or self.is_for_validation(slot)

    @inner
    def merit_of(self, slot: int) -> float:
        if self.is_for_validation(slot):
            return HIGHEST_MERIT
        if self.is_sweeping:
            return _DISCOUNT * (UNTESTED_SURPRISE - self.surprises[slot])
        return self.earned_merit(slot)

    @inner
    def is_noisy(self) -> bool:
        excess = 0.0
        for surprise in self.surprises[: min(self.size, self.ring)]:
            excess += math.exp(surprise) - _NOISY
        return excess > 0

    @inner
    def wanders(self) -> bool:
        """Tell whether any feature changes slowly without only growing, as in a time series."""
        has_one = False
        for j in range(len(self.scores)):
            has_one |= self.order.is_slow(j) and self.order.direction(j) == 0
        return has_one

    @inner
    def class_standing(self, label: int) -> float:
        """Return how many events a point of this class stands for, relative to the mean."""
        return self.counts[label] / total(self.counts) * self.size / self.members[label]

    @inner
    def revise_surprise(self, slot: int, surprise: float) -> None:
        self.drawn_priorities[slot] *= math.exp(surprise - self.surprises[slot])
        self.surprises[slot] = surprise
