"""Gathers the values on each side of a finding, and makes a change of it if it has any size."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.drift.bursts import thinned
from streamdens.anomaly.drift.changes import Change, Describer
from streamdens.anomaly.drift.clocks import is_clock
from streamdens.anomaly.drift.contrasts import VALUES
from streamdens.anomaly.drift.evidence import ABSENT, Evidence
from streamdens.anomaly.drift.explanation import Explanation
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.newcomers import FEWEST_NEWCOMERS, Newcomers
from streamdens.anomaly.drift.samples import LATEST, REACH
from streamdens.anomaly.drift.sides import Sides, present, surprise
from streamdens.anomaly.drift.signals import Finding
from streamdens.compiled.fields import Floats

_ENOUGH_BEFORE, _MOST_STRETCHES = 24, 8  # values, and the like stretches that may supply them
_FEWEST_BEFORE = 5  # values of like stretches, or else all since then describe the change
_FEWEST_OF_ONE = 5  # values of some category
_LEAST_SIZE = 0.15  # of a change in time order
_LEAST_SURPRISE = 2.0  # standard errors, of a change in the share of gaps


class Measure:
    """Each method takes a feature's column j, and how many of its latest values have changed."""

    def __init__(self, state: Evidence) -> None:
        self.state, self.history, self.events = state, state.history, state.clock.events
        self.rows = state.samples.last(self.events)
        self.explanation = Explanation(state, self.rows)
        self.describe = Describer(state.layout, state.texts, self.events)
        self.newcomers = Newcomers(self.explanation, self.describe)

    def stretch(self, j: int, finding: Finding) -> Change | None:
        length, lag, level = finding.length, finding.lag, self.history.level
        if finding.signal is level:
            length = level.changed_part(j, length, lag)
        events, samples, start = self.events, self.state.samples, self.events - lag - length
        before = self._like_values(j, length, lag)
        if len(before) < _ENOUGH_BEFORE and lag + length > REACH:
            reach = min(REACH, events - int(self.history.changed_at[j, VALUES]))
            if nearer := level.like_lag_within(j, finding.length, reach):
                before = self._like_values(j, length, nearer)
        if len(before) < _FEWEST_BEFORE:
            before = samples.between(j, events, start - length, events - 4 * length // 3)
        after = samples.between(j, events, events - length, events)
        if not (len(before) and len(after)):
            return None
        sides = Sides(before, after)
        change = self._newcomers(j, sides, length)
        if not (
            change or (length <= LATEST and self.explanation.explains(j, before, length, True))
        ):
            change = self._distribution(j, sides, length)
        return change if change and change.size >= _LEAST_SIZE else None

    def _like_values(self, j: int, length: int, lag: int) -> Floats:
        """Old values are kept sparsely, so add those of two lags ago, and three, as needed."""
        events, samples = self.events, self.state.samples
        before = samples.between(j, events, events - lag - length, events - lag)
        for stop in range(events - 2 * lag, 0, -lag)[: _MOST_STRETCHES - 1]:
            if len(before) >= _ENOUGH_BEFORE or stop - length < self.history.changed_at[j, VALUES]:
                break
            before = np.r_[samples.between(j, events, stop - length, stop), before]
        return before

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
        after = present(self.rows[j])[-run:]
        if not (len(before) and len(after)) or is_clock(self.state, j, run):
            return None
        sides = Sides(before, after)
        sides.counted = marginals.earlier_shares(j, sides.values, after)
        sides.cut(self.state.layout.nominal[j])
        if change := self._newcomers(j, sides, run):
            return change
        is_explained = self.explanation.explains(j, before, run, False)
        return None if is_explained else self._distribution(j, sides, run)

    def _newcomers(self, j: int, sides: Sides, run: int) -> Change | None:
        may_have_any = self.state.layout.nominal[j] and not self._is_new(j, run)
        return self.newcomers.many_categories(j, sides, run) if may_have_any else None

    def _distribution(self, j: int, sides: Sides, run: int) -> Change | None:
        """Never tell of mere IDs, even if they come in bursts."""
        is_new = self._is_new(j, run)
        if self.state.layout.nominal[j] and not (is_new or self.history.repeats.is_stuck(j)):
            lines = sides.before, sides.after
            has_many = len(sides.values) > FEWEST_NEWCOMERS
            if (Sides(*map(thinned, lines)) if has_many else sides).commonest() < _FEWEST_OF_ONE:
                return None
        return self.describe.distribution(j, sides, is_new)

    def _is_new(self, j: int, run: int) -> bool:
        met_after = self.state.met_after[j]
        return bool(met_after and self.events - met_after <= 2 * run)
