"""A running test of whether each score is a little like those just before it."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

_MEMORIES = (2.0, 16.0)  # values
_CENTRE_MEMORY = 512.0
_FADING = 1 - 1 / 20_000


class Serial(State):
    """Sums each score times a mean of the last few, both less their centre, and the squares.

    A change makes neighbours alike too. So the sums count only once no change is suspected.
    """

    counts: Floats = saved("serial.counts", "features", low=0, high=_CENTRE_MEMORY)
    centres: Floats = saved("serial.centres", "features", low=-10, high=10)
    means: Table = saved("serial.means", "features", "tests", low=-10, high=10)
    sums: Table = saved("serial.sums", "features", "tests", "powers", low=-1e12, high=1e12)
    settled: Table = saved("serial.settled", "features", "tests", "powers", low=-1e12, high=1e12)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"tests": len(_MEMORIES), "powers": 2}

    @inlined
    def add(self, j: int, score: float, is_calm: bool) -> None:
        centre, count = self.centres[j], min(self.counts[j] + 1, _CENTRE_MEMORY)
        for test in range(len(_MEMORIES)):
            sums, mean = self.sums[j, test], self.means[j, test]
            product = (score - centre) * (mean - centre)
            sums[0] = _FADING * sums[0] + product
            sums[1] = _FADING * _FADING * sums[1] + product * product
            self.means[j, test] = mean + (score - mean) / min(count, _MEMORIES[test])
            if is_calm:
                self.settled[j, test, 0], self.settled[j, test, 1] = sums[0], sums[1]
        self.centres[j], self.counts[j] = centre + (score - centre) / count, count

    @inner
    def errors(self, j: int) -> float:
        """Return the greater sum in standard errors of values in random order."""
        most = 0.0
        for test in range(len(_MEMORIES)):
            sums = self.settled[j, test]
            most = max(most, sums[0] / math.sqrt(abs(sums[1]) + 1))
        return most

    def restart(self, j: int | slice) -> None:
        """Forget the scores since the last calm."""
        self.sums[j] = self.settled[j]
        self.counts[j] = self.centres[j] = self.means[j] = 0.0
