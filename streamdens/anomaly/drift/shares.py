"""A test for any change in how a feature's values fall into cells."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from streamdens.anomaly.drift.cusum import SHORTEST_RUN, Cusum
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Table, fixed, part, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

_MEMORIES = (16.0, 64.0, 512.0)  # in events: a large change shows in a short one, a small in a long


class Shares(State):
    """A histogram of all values, and recent ones that forget.

    The ratio for a value is its cell's recent share over its share of all. Half of the recent share
    is taken from the other, so that a value which has not come lately costs little.
    """

    constants: ClassVar = {"shares.memories": list(_MEMORIES)}

    cells: int = fixed()
    cusum: Cusum = part()
    totals: Floats = saved("shares.totals", "features", low=0, high=2.0**63)
    counts: Table = saved("shares.counts", "features", "cells", low=0, high=2.0**63)
    recent: Table = saved("shares.recent", "features", "tests", "cells", low=0, high=2)

    def __init__(
        self, cells: int, threshold_per_feature: float, shortest_run: int = SHORTEST_RUN
    ) -> None:
        cusum = Cusum(len(_MEMORIES), threshold_per_feature, shortest_run)
        super().__init__(cells=cells, cusum=cusum)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"cells": self.cells, "tests": len(_MEMORIES)}

    @inner
    def add(self, j: int, cell: int, is_tested: bool) -> bool:
        """Count a value, and tell whether a test has found a change."""
        self.count(j, cell)
        if self.counts[j, cell] == self.totals[j] > 1:  # no other cell has had a value
            return False
        share = self.counts[j, cell] / self.totals[j]
        for test in range(len(_MEMORIES)):
            recent = self.recent[j, test]
            self.cusum.add(j, test, is_tested * (1 + recent[cell] / share) / 2)
            step = 1 / min(_MEMORIES[test], self.totals[j])
            _fade(recent, 1 - step)
            recent[cell] += step
        return self.cusum.has_found(j)

    @inlined
    def count(self, j: int, cell: int) -> None:
        self.totals[j] += 1
        self.counts[j, cell] += 1

    def recount(self, j: int, counts: Floats) -> None:
        """Take it that a feature's values have fallen so, lately as before."""
        self.totals[j], self.counts[j] = counts.sum(), counts
        self.recent[j] = counts / max(counts.sum(), 1)

    def restart(self, j: int) -> None:
        self.recount(j, np.zeros(self.cells))
        self.cusum.restart(j)


@compiled
def _fade(shares: Floats, factor: float) -> None:
    for cell in range(len(shares)):  # subnormal numbers are slow
        shares[cell] = shares[cell] * factor if shares[cell] > 1e-100 else 0.0
