"""Each feature's last step from one value to the next that was larger than all before it."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.drift.contrasts import as_normal
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.state import State

_FADING = 1 - 1 / 50_000
_RECORD = 3.5  # deviations: about the largest of some thousands of normal steps
_CAP = 8.0  # times the record: the most that one step raises it
_KEPT = 512  # events for which a jump gives way only to a more surprising one
_FEWEST_STEPS = 16  # in which a jump is looked for
_FREEDOM = 30.0


class Jumps(State):
    """A step is judged by the record, so that one which recurs, as at a weekend, is no surprise."""

    records: Floats = saved("jumps.records", "features", low=0)
    steps: Floats = saved("jumps.steps", "features")
    ratios: Floats = saved("jumps.ratios", "features", low=0, high=_CAP)  # to the record before
    events: Ints = saved("jumps.events", "features", low=0, high=2**62)

    @inlined
    def add(self, j: int, step: float, events: int) -> None:
        record = self.records[j] * _FADING
        if abs(step) > record > 0:
            ratio = min(abs(step) / record, _CAP)
            if ratio > self.ratios[j] or events > self.events[j] + _KEPT:
                self.steps[j], self.ratios[j], self.events[j] = step, ratio, events
            record *= ratio
        self.records[j] = record if record > 1e-200 else abs(step)

    @inner
    def evidence(self, j: int, start: int, stop: int, contrast: float) -> float:
        """Return the squared normal score of a jump between two events that makes half a contrast.

        One that only equals the record is no evidence, and the more steps it is the largest of, the
        less it counts.
        """
        if not (start < self.events[j] <= stop and self.steps[j] / contrast > 0.5):
            return 0.0
        beyond = as_normal(_RECORD * self.ratios[j], _FREEDOM) - as_normal(_RECORD, _FREEDOM)
        return max(beyond - 2 * math.log((stop - start) / _FEWEST_STEPS), 0.0)

    def pool(self, other: Jumps) -> None:
        self.records = np.maximum(self.records, other.records)
        self.steps[:] = self.ratios[:] = self.events[:] = 0
