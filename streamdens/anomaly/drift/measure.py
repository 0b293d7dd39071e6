"""Gathers the values on each side of a finding, and makes a change of it if it has any size."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from streamdens.anomaly.drift.changes import Change, Describer
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.sides import Sides, surprise
from streamdens.compiled.fields import Floats

if TYPE_CHECKING:
    from streamdens.anomaly.drift.comparison import Comparison

ABSENT, PRESENT = range(2)

_FEWEST_BEFORE = 24  # values of a like stretch, or else all since then describe it
_FEWEST_NEWCOMERS = 8  # categories, for them to be told of together
_MORE_NEW = 0.08  # as a share of the values
_FEWEST_OF_ONE = 5  # values of some category
_LEAST_SIZE = 0.15  # of a change in time order
_LEAST_SURPRISE = 2.0  # standard errors, of a change in the share of gaps


class Measure:
    """Each method takes a feature's column j, and how many of its latest values have changed."""

    def __init__(self, state: Comparison) -> None:
        self.state, self.history, self.events = state, state.history, state.clock.events
        self.rows = state.samples.last(self.events)
        self.describe = Describer(state.layout, state.texts, self.events)

    def stretch(self, j: int, length: int, lag: int) -> Change | None:
        events, samples, start = self.events, self.state.samples, self.events - lag - length
        before = samples.between(j, events, start, start + length)
        if len(before) < _FEWEST_BEFORE:
            before = samples.between(j, events, start - length, events - 4 * length // 3)
        after = samples.between(j, events, events - length, events)
        if not (len(before) and len(after)):
            return None
        change = self._distribution(j, Sides(before, after), length)
        return change if change and change.size >= _LEAST_SIZE else None

    def presence(self, j: int, run: int) -> Change | None:
        presence, after = self.state.presence, self.rows[j, -run:]
        if (earlier := presence.totals[j] - len(after)) < 1:
            return None
        gaps = np.isnan(after).sum()
        was = np.clip((presence.counts[j, ABSENT] - gaps) / earlier, 0, 1)
        error = math.sqrt(1 / earlier + 1 / len(after)) / 2
        if abs(surprise(gaps / len(after), was)) < _LEAST_SURPRISE * error:
            return None
        before = self.state.marginals.sample(j)
        return self.describe.presence(j, float(was), before, after, self._is_new(j, run))

    def values(self, j: int, run: int) -> Change | None:
        marginals = self.state.marginals
        before = marginals.sample(j)[: max(marginals.counts[j] - run, FEWEST)]
        after = _present(self.rows[j])[-run:]
        if not (len(before) and len(after)) or self.history.counts_up(j):
            return None
        sides = Sides(before, after)
        sides.counted = marginals.earlier_shares(j, sides.values, after)
        sides.cut(self.state.layout.nominal[j])
        return self._distribution(j, sides, run)

    def _distribution(self, j: int, sides: Sides, run: int) -> Change | None:
        """Tell of new categories if far more have come than just before, and never of mere IDs."""
        latest, newcomers = _present(self.rows[j]), np.zeros(0)
        if self.state.layout.nominal[j] and len(latest) and not self._is_new(j, run):
            length = min(len(sides.after), len(latest))
            newcomers = self.state.samples.newcomers(j, self.events, length)
            usual = self.history.usual_novelty(j, run)
            if len(newcomers) >= max(_FEWEST_NEWCOMERS, (usual + _MORE_NEW) * length):
                sides.after = latest[-length:]
                return self.describe.newcomers(j, sides, newcomers)
            if sides.commonest() < _FEWEST_OF_ONE:
                return None
        return self.describe.distribution(j, sides, self._is_new(j, run))

    def _is_new(self, j: int, run: int) -> bool:
        met_after = self.state.met_after[j]
        return bool(met_after and self.events - met_after <= 2 * run)


def _present(line: Floats) -> Floats:
    return line[~np.isnan(line)]
