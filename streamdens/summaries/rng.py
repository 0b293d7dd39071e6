"""Random numbers that are a hash of the stream so far."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, fixed, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State
from streamdens.summaries.scale import Scale


class Rng(State):
    """Shards that share a seed draw different numbers, because their events differ.

    Of a number, only its side of the median is hashed. So a change of units changes no draw.
    """

    seed: int = fixed()
    state: int = saved("rng.state")

    @inner
    def mix_in(self, row: Floats, label: int, nominal: Ints, scale: Scale) -> None:
        signs = np.uint64(label)
        for j in range(len(row)):
            if nominal[j] and row[j] >= 0:
                signs += np.uint64(row[j])
            is_above = scale.spread[j] > 0 and row[j] > scale.median[j]
            signs = np.uint64(3) * signs + np.uint64(is_above)
        self.state = _mix(self.state ^ int(np.int64(signs)))

    @inner
    def uniform(self) -> float:
        """Return a number that is uniform on (0, 1]."""
        self.state = _mix(self.state ^ self.seed)
        return ((self.state & (2**53 - 1)) + 1) * 2.0**-53

    @inner
    def below(self, n: int) -> int:
        """Return one of 0 to n − 1."""
        return int(self.uniform() * n) % n


@compiled
def _mix(number: int) -> int:
    """Scramble 64 bits with the constants of SplitMix64."""
    bits = np.uint64(number) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]
