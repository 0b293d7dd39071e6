"""Decides which of the tests' findings are changes, and lets their new state be the reference."""

from __future__ import annotations

import numpy as np

from streamdens.anomaly.drift.changes import Change
from streamdens.anomaly.drift.clocks import is_clock
from streamdens.anomaly.drift.contrasts import PRESENCE, VALUES
from streamdens.anomaly.drift.cusum import Cusum, runs_of_changed
from streamdens.anomaly.drift.evidence import Evidence
from streamdens.anomaly.drift.measure import Measure
from streamdens.anomaly.drift.order import FIRST_TURNS
from streamdens.anomaly.drift.signals import Finding

_MOST_OF_A_CYCLE = 0.6  # a stretch so long counts as a whole one
# A change from a brief reference, or a slight one in a young stream, may be the slope of a cycle.
# It waits for a run that would show that.
_YOUNG, _LARGE, _LONG_RUN = 2000, 0.6, 200


class Review:
    """One look at the evidence. A finding counts if it is of the test that suits the order."""

    def __init__(self, state: Evidence) -> None:
        self.state, self.history, self.events = state, state.history, state.clock.events
        self.measure = Measure(state)
        self.rows, self.explanation = self.measure.rows, self.measure.explanation
        marginals = state.marginals
        self.cusums = {
            PRESENCE: [state.presence.cusum],
            VALUES: [marginals.shares.cusum, marginals.tilts.cusum, self.history.novelty.cusum],
        }

    def changes(self) -> list[Change]:
        """Once there is one change, list the others that have fair evidence too."""
        found: dict[tuple[int, int], Change | None] = {}
        for j in np.flatnonzero(self.state.has_newcomers).tolist():
            if change := self.measure.newcomers.few(j):
                found[j, VALUES] = self._accept(j, VALUES, len(change.after), change)
        for aspect, cusums in self.cusums.items():
            for j, finding in self.history.take_findings(aspect).items():
                if (j, aspect) in found:
                    continue
                if change := self._in_time_order(j, aspect, finding):
                    found[j, aspect] = change
            sure = set[int]().union(*(cusum.features_found() for cusum in cusums))
            found |= self._in_random_order(aspect, sure)
        has_parted = bool(self._parted(self.state.dependence.tilts.cusum))
        if not (has_parted or any(found.values())):
            return []
        for aspect in self.cusums:
            others = {j for j in range(len(self.rows)) if (j, aspect) not in found}
            found |= self._in_random_order(aspect, others)
        changed = [j for (j, _), change in found.items() if change]
        changes = [*filter(None, found.values()), *self._dependence(changed)]
        self.state.dependence.restart()
        self.state.met_after[changed] = 0
        return changes

    def _is_ordered(self, j: int, aspect: int, run: int) -> bool:
        if self.history.is_ordered[j, aspect] and self.history.is_resting(j, aspect, self.events):
            return True
        line, is_id = np.isnan(self.rows[j]) * 1.0, False
        if aspect == VALUES:
            kept = self.explanation.without_bursts(j)
            line = self.rows[j] if kept is None else kept
            is_id = kept is not None and j in self.explanation.ids
        was_ordered = self.history.is_ordered[j, aspect]
        is_ordered = self.history.judge_order(j, aspect, self.events, run, line, is_id)
        if is_ordered:
            for cusum in self.cusums[aspect]:
                cusum.restart(j)
        if aspect == VALUES and is_ordered != was_ordered:
            self.state.dependence.restart()
        return is_ordered

    def _in_time_order(self, j: int, aspect: int, finding: Finding) -> Change | None:
        """More new categories count in any order, as their CUSUM is slow while their rate falls."""
        length = finding.length
        if not (self._is_ordered(j, aspect, length) or finding.signal is self.history.firsts):
            return None
        if aspect == PRESENCE:
            return self._accept(j, aspect, length, self.measure.presence(j, length))
        if self.history.may_be_a_burst(j, finding, self.events) or is_clock(self.state, j, length):
            return None
        if finding.signal is self.history.level and not self._level_matters(j, finding):
            return None
        return self._accept(j, aspect, length, self.measure.stretch(j, finding))

    def _level_matters(self, j: int, finding: Finding) -> bool:
        """In a cycle's first turns a longer one may be beginning, as a weekend does.

        After them, a large change for a whole cycle need not be sure.
        """
        if not (cycle := self.history.cycle(j, self.events, self.rows[j])):
            return finding.is_sure
        is_whole = finding.length >= _MOST_OF_A_CYCLE * cycle
        return self.events > FIRST_TURNS * cycle and (finding.is_sure or is_whole)

    def _in_random_order(
        self, aspect: int, features: set[int]
    ) -> dict[tuple[int, int], Change | None]:
        found: dict[tuple[int, int], Change | None] = {}
        for j, run in runs_of_changed(*self.cusums[aspect]).items() if features else ():
            if j not in features or self.events < self.history.rests_until[j, aspect]:
                continue
            found[j, aspect] = change = None
            if self._is_ordered(j, aspect, self._events_in(j, aspect, run)):
                continue
            if aspect == VALUES and (left := self.explanation.run_wait(j, run)):
                self.history.rests_until[j, aspect] = self.events + left
                continue
            change = (
                self.measure.presence(j, run) if aspect == PRESENCE else self.measure.values(j, run)
            )
            if (
                change is None
                and aspect == VALUES
                and (wait := self.explanation.burst_wait(j, run))
            ):
                self.history.rests_until[j, aspect] = self.events + wait
            elif change is None:
                for cusum in self.cusums[aspect]:
                    cusum.restart(j)
            elif aspect == VALUES and self._is_early(j, change, run):
                self.history.rests_until[j, aspect] = self.events + _LONG_RUN - run
            else:
                found[j, aspect] = self._accept(j, aspect, run, change)
        return found

    def _events_in(self, j: int, aspect: int, run: int) -> int:
        """Return about how many events a run spans. One of values leaves out the gaps."""
        places = np.flatnonzero(~np.isnan(self.rows[j, ::-1]))[:run]
        return (
            run if aspect == PRESENCE or not len(places) else run * (places[-1] + 1) // len(places)
        )

    def _is_early(self, j: int, change: Change, run: int) -> bool:
        is_brief = self.state.marginals.counts[j] - run < _LONG_RUN and len({*change.before}) > 1
        is_slight = change.size < _LARGE and self.events < _YOUNG
        return (is_brief or is_slight) and change.kind != "new" and run < _LONG_RUN

    def _accept(self, j: int, aspect: int, run: int, change: Change | None) -> Change | None:
        if change is not None:
            self.history.note_report(j, aspect, self.events, run)
            if aspect == PRESENCE:
                self.state.presence.restart(j)
            else:
                self.state.marginals.restart(j, np.zeros(0))
        return change

    def _parted(self, cusum: Cusum) -> bool:
        """Tell whether a test of dependence has found a change among features in random order."""
        if not cusum.features_found():
            return False
        run = next(iter(runs_of_changed(cusum).values()))
        for j in np.flatnonzero(self.state.dependence.coefficients.any(axis=1)).tolist():
            self._is_ordered(j, VALUES, run)
        return bool(cusum.features_found())

    def _dependence(self, changed: list[int]) -> list[Change]:
        dependence = self.state.dependence
        if not (runs := runs_of_changed(dependence.tilts.cusum)):
            return []
        after = self.rows[:, -next(iter(runs.values())) :]
        blamed = dependence.blame(self.state.marginals.scores_of(after), runs, changed)
        return [self.measure.describe.dependence(*each, dependence.first, after) for each in blamed]
