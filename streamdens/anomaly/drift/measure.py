"""Gathers the values on each side of a finding, and makes a change of it if it has any size."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from streamdens.anomaly.drift.bursts import are_bursts, runs_in, thinned
from streamdens.anomaly.drift.changes import Change, Describer
from streamdens.anomaly.drift.cusum import SHORTEST_RUN
from streamdens.anomaly.drift.history import VALUES
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.samples import REACH
from streamdens.anomaly.drift.sides import Sides, surprise
from streamdens.compiled.fields import Floats

if TYPE_CHECKING:
    from streamdens.anomaly.drift.comparison import Comparison

ABSENT, PRESENT = range(2)

_ENOUGH_BEFORE, _MOST_STRETCHES = 24, 8  # values, and the like stretches that may supply them
_FEWEST_BEFORE = 5  # values of like stretches, or else all since then describe the change
_LONGEST_BURST = 200  # values
_BEYOND_BURSTS = 4.0  # standard errors, of a change with each burst as one value
_FEWEST_RETURNS = 5  # runs of one new category
_TAKES_OVER = 0.5  # a new category with this share, as each day's date has, is a change of level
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
        before = self._like_values(j, length, lag)
        if len(before) < _ENOUGH_BEFORE and lag + length > REACH:
            reach = min(REACH, events - int(self.history.changed_at[j, VALUES]))
            if nearer := self.history.level.like_lag_within(j, length, reach):
                before = self._like_values(j, length, nearer)
        if len(before) < _FEWEST_BEFORE:
            before = samples.between(j, events, start - length, events - 4 * length // 3)
        after = samples.between(j, events, events - length, events)
        if not (len(before) and len(after)):
            return None
        sides = Sides(before, after)
        change = self._newcomers(j, sides, length) or self._distribution(j, sides, length)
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

    def newcomer(self, j: int) -> Change | None:
        """Tell of a new category that keeps coming back, where hardly any used to be new."""
        if not self.history.had_settled(j, self.events):
            return None
        events, samples, line = self.events, self.state.samples, self.rows[j]
        for code in samples.newcomers(j, events, len(line)).tolist():
            since = line[np.argmax(line == code) :]
            after, start = _present(since), events - len(since)
            keeps_coming = np.sum(runs_in(after)[0] == code) >= _FEWEST_RETURNS
            is_untold = start >= self.history.changed_at[j, VALUES]
            is_minor = len(after) >= SHORTEST_RUN and np.mean(after == code) < _TAKES_OVER
            before = samples.between(j, events, start - 8 * len(line), start)
            if keeps_coming and is_untold and is_minor and len(before):
                return self.describe.newcomer(j, Sides(before, after), code)
        return None

    def burst_left(self, j: int, run: int) -> int:
        """Return how many more equal values would show that a burst under way is a stuck value."""
        after = _present(self.rows[j])[-max(run, SHORTEST_RUN) :]
        if not (len(after) and are_bursts(after)[-1]):
            return 0
        return max(self._stuck_from(j) - int(self.history.repeats.runs[j]), 0)

    def _stuck_from(self, j: int) -> int:
        return int(min(self.history.repeats.limit(j), _LONGEST_BURST))

    def _is_stuck(self, j: int) -> bool:
        return bool(self.history.repeats.runs[j] >= self._stuck_from(j))

    def _is_of_bursts(self, j: int, before: Floats, run: int) -> bool:
        """Tell whether there are bursts, and no clear change once each counts as one value."""
        after = _present(self.rows[j])[-max(run, SHORTEST_RUN) :]
        if self._is_stuck(j) or not are_bursts(after).any():
            return False
        sides = Sides(thinned(before), thinned(after))
        return sides.errors(self.state.layout.nominal[j]) < _BEYOND_BURSTS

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
        if change := self._newcomers(j, sides, run):
            return change
        return None if self._is_of_bursts(j, before, run) else self._distribution(j, sides, run)

    def _newcomers(self, j: int, sides: Sides, run: int) -> Change | None:
        """Tell of new categories if far more runs are of them than just before."""
        latest = _present(self.rows[j])[-len(sides.after) :]
        if not (self.state.layout.nominal[j] and len(latest)) or self._is_new(j, run):
            return None
        newcomers = self.state.samples.newcomers(j, self.events, len(latest))
        usual, runs = self.history.usual_novelty(j, run), len(runs_in(latest)[0])
        if math.isnan(usual):  # the stream is young, so the earlier values are its first
            usual = (len(np.unique(sides.before)) - 1) / len(runs_in(sides.before)[0])
        more = max(_MORE_NEW, _BEYOND_BURSTS * math.sqrt(usual * (1 - usual) / runs))
        if len(newcomers) < max(_FEWEST_NEWCOMERS, (usual + more) * runs):
            return None
        return self.describe.newcomers(j, Sides(sides.before, latest), newcomers)

    def _distribution(self, j: int, sides: Sides, run: int) -> Change | None:
        """Never tell of mere IDs, even if they come in bursts."""
        is_new = self._is_new(j, run)
        if self.state.layout.nominal[j] and not (is_new or self._is_stuck(j)):
            lines = sides.before, sides.after
            has_many = len(sides.values) > _FEWEST_NEWCOMERS
            if (Sides(*map(thinned, lines)) if has_many else sides).commonest() < _FEWEST_OF_ONE:
                return None
        return self.describe.distribution(j, sides, is_new)

    def _is_new(self, j: int, run: int) -> bool:
        met_after = self.state.met_after[j]
        return bool(met_after and self.events - met_after <= 2 * run)


def _present(line: Floats) -> Floats:
    return line[~np.isnan(line)]
