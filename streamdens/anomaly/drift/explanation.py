"""Tells whether bursts explain a finding."""

from __future__ import annotations

import functools

import numpy as np

from streamdens.anomaly.drift.bursts import Bursts, are_ids, in_bursts, in_long_runs, thinned
from streamdens.anomaly.drift.cusum import SHORTEST_RUN
from streamdens.anomaly.drift.evidence import Evidence
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.samples import LATEST
from streamdens.anomaly.drift.sides import Sides
from streamdens.compiled.fields import Floats, Table

BEYOND_BURSTS = 4.0  # standard errors, of a change without the bursts

_FEWEST_EVENTS = 8  # of a burst, for it to explain a finding in another feature
_SHORTEST_STAY, _STAY = 224, 4  # events, and times the longest burst so far
_RUN_WAIT, _BURST_WAIT = 8, 32  # events until one that is under way is looked at again


class Explanation:
    """The bursts among the latest events. A user's burst moves the other features too."""

    def __init__(self, state: Evidence, rows: Table) -> None:
        self.state, self.rows, self.history = state, rows, state.history
        self._bursts = functools.cache(self._find_bursts)

    @functools.cached_property
    def ids(self) -> dict[int, Floats]:
        """Return a sample of the earlier values of each feature that may name a user."""
        state, events, ids = self.state, self.state.clock.events, {}
        for j in np.flatnonzero(~(self.rows % 1 > 0).any(axis=1)).tolist():
            first = state.marginals.sample(j)[: max(state.marginals.counts[j] - LATEST, FEWEST)]
            usual = np.r_[first, state.samples.between(j, events, 0, events - LATEST)]
            if are_ids(usual, state.layout.nominal[j]) and not self.history.repeats.is_stuck(j):
                ids[j] = usual
        return ids

    def _find_bursts(self, run: int) -> dict[int, Bursts]:
        may_stay = run >= max(_SHORTEST_STAY, _STAY * self.history.longest_burst)
        window = min(max(run, SHORTEST_RUN), LATEST)
        return {j: in_bursts(self.rows[j], old, window, may_stay) for j, old in self.ids.items()}

    def _bearing_on(self, j: int, run: int) -> list[Bursts]:
        found = self._bursts(run).items()
        return [each for k, each in found if k == j or each.marks[-run:].sum() >= _FEWEST_EVENTS]

    def explains(self, j: int, before: Floats, run: int, is_ordered: bool) -> bool:
        """Tell whether there are bursts, and no clear change without them.

        In time order, `run` counts events rather than values, and long runs are judged elsewhere.
        """
        is_present = ~np.isnan(self.rows[j])
        length = is_present[-run:].sum() if is_ordered else max(run, SHORTEST_RUN)
        marks = np.zeros(len(is_present), bool)
        for bursts in self._bearing_on(j, run):
            marks |= bursts.marks
        after, marks = self.rows[j, is_present][-length:], marks[is_present][-length:]
        kept = thinned(before)
        if not is_ordered:
            marks |= in_long_runs(after)
        if j in self.ids:
            kept = kept[~in_bursts(kept, after[~marks], len(kept), may_stay=True).marks]
        has_bursts = marks.any() or (j in self.ids and len(kept) < len(before))
        if not has_bursts or self.history.repeats.is_stuck(j):
            return False
        if marks.all() or not len(kept):
            return True
        return Sides(kept, after[~marks]).errors(self.state.layout.nominal[j]) < BEYOND_BURSTS

    def run_wait(self, j: int, run: int) -> int:
        """Return the events to wait for a long run that is under way to end, or to have stuck."""
        after = self.rows[j, ~np.isnan(self.rows[j])][-max(run, SHORTEST_RUN) :]
        is_in_one = len(after) > 0 and bool(in_long_runs(after)[-1])
        return is_in_one * min(self.history.repeats.left_until_stuck(j), _RUN_WAIT)

    def burst_wait(self, j: int, run: int) -> int:
        """Return the events to wait for a burst that is under way. Note the length of others."""
        found, history = self._bearing_on(j, run), self.history
        history.longest_burst = max([history.longest_burst, *(each.longest for each in found)])
        return _BURST_WAIT * any(each.goes_on for each in found)

    def without_bursts(self, j: int) -> Floats | None:
        """Return the values with NaN for those in bursts, unless few are distinct."""
        line = self.rows[j]
        if 2 * len(np.unique(line)) < len(line):
            return None
        marks = in_long_runs(line)
        if j in self.ids:
            marks |= in_bursts(line, self.ids[j], LATEST, may_stay=False).marks
        return np.where(marks, np.nan, line)
