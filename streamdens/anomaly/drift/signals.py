"""Each feature's signals, and whether the latest stretch of one has left what it has done."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamdens.anomaly.drift.contrasts import LEVEL, PRESENCE, RATIO, RISE, SHARE, STRETCH, VALUES
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.repeats import Repeats
from streamdens.anomaly.drift.serial import Serial
from streamdens.anomaly.drift.shifts import Shifts
from streamdens.anomaly.drift.stretches import BLOCK, LEVEL_LAGS, SURE, Stretches, scales_ending
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Bytes, Ints, Table, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

# After two recent reports, a change is learnt as usual. After three, so is one in the size of the
# steps, and the changes count as time order.
_HABIT, ORDERLY_HABIT = 1.5, 2.5

_OTHER_LAGS = 3
_HINT_OF_ORDER = 2.5  # standard errors
_CODES = 2.0**52
_REPORT_MEMORY = 40_000  # events


class Finding(NamedTuple):
    """A stretch that is unlike its like."""

    length: int  # in events
    lag: int
    signal: Stretches
    is_sure: bool


class Signals(State):
    """Five signals of each feature: its level, magnitude, size of steps, gaps and new categories.

    A number's level is its signed root, which tames spikes and the noise that grows with a count.
    """

    interval_per_feature: float = fixed()
    level: Stretches = part("level.")
    magnitude: Stretches = part("magnitude.")
    steps: Stretches = part("steps.")
    gaps: Stretches = part("gaps.")
    firsts: Stretches = part("firsts.")
    repeats: Repeats = part()
    shifts: Shifts = part()
    serial: Serial = part()
    is_ordered: Ints = saved("history.is_ordered", "features", "aspects", low=0, high=1)
    changed_at: Ints = saved("history.changed_at", "features", "aspects", low=0, high=2**62)
    reports: Table = saved("history.reports", "features", "aspects", low=0)  # a count that fades

    def __init__(self, **values: object) -> None:
        super().__init__(
            level=Stretches(kind=LEVEL, lags=LEVEL_LAGS),
            magnitude=Stretches(kind=RATIO, lags=_OTHER_LAGS),
            steps=Stretches(kind=RATIO, lags=_OTHER_LAGS),
            gaps=Stretches(kind=SHARE, lags=_OTHER_LAGS),
            firsts=Stretches(kind=RISE, lags=_OTHER_LAGS),
            repeats=Repeats(),
            shifts=Shifts(),
            serial=Serial(),
            **values,
        )

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"aspects": 2 * (layout.room >= FEWEST)}

    def layout_of_parts(self, layout: Layout) -> Layout:
        return layout if layout.room >= FEWEST else Layout()

    @inlined
    def add(self, j: int, value: float, is_nominal: bool, is_first: bool, events: int) -> None:
        self.gaps.add(j, 1.0 * math.isnan(value))
        if math.isnan(value):
            return
        level = value / _CODES if is_nominal else math.copysign(math.sqrt(abs(value)), value)
        self.level.add(j, level)
        step = self.repeats.add(j, level)
        if not math.isnan(step):
            self.steps.add(j, 1.0 * (step != 0) if is_nominal else abs(step))
            self.shifts.jumps.add(j, step, events)
        if is_nominal:
            self.firsts.add(j, 1.0 * is_first)
        else:
            self.magnitude.add(j, abs(level))

    @inner
    def close(self, events: int, is_nominal: Bytes, is_tested: bool) -> bool:
        """End any blocks that this event fills, and tell whether a test has found a change."""
        features, strength = len(is_nominal), 0.0
        interval = is_tested * self.interval_per_feature * features
        for scale in range(scales_ending(events)):
            for j in range(features):
                if is_tested and scale == 0 and self.may_be_ordered(j):
                    self.test_run(j, events)
                self.close_signals(j, scale, events, is_nominal[j] > 0, interval)
            for j in range(features):
                if not is_nominal[j]:
                    self.shifts.test(self.level, j, scale, events, self.changed_at, interval)
                strength += self.level.strengths[j] + self.magnitude.strengths[j]
                strength += self.steps.strengths[j] + self.firsts.strengths[j]
                strength += self.gaps.strengths[j]
        return strength > 0

    @inner
    def may_be_ordered(self, j: int) -> bool:
        return self.is_ordered[j, VALUES] > 0 or self.serial.errors(j) > _HINT_OF_ORDER

    @inner
    def test_run(self, j: int, events: int) -> None:
        run = self.repeats.runs[j]
        is_fresh = self.steps.terms[j] > 0 and run < self.repeats.limit(j) + BLOCK
        if is_fresh and self.repeats.has_stuck(j, events - self.changed_at[j, VALUES]):
            self.steps.note(j, 1.0, run // STRETCH, run)

    @inner
    def close_signals(
        self, j: int, scale: int, events: int, is_nominal: bool, interval: float
    ) -> None:
        """Every signal is learnt. What the tests for random order find sooner is not tested."""
        age = (events - self.changed_at[j, VALUES]) // BLOCK >> scale
        reports = self.recent_reports(j, VALUES, events)
        is_habit, if_ordered = reports > _HABIT, interval * self.may_be_ordered(j)
        self.level.close(j, scale, events, age, is_habit, if_ordered)
        self.steps.close(j, scale, events, age, reports > ORDERLY_HABIT, if_ordered)
        if is_nominal:
            self.firsts.close(j, scale, events, age, is_habit, interval)
        else:
            self.magnitude.close(j, scale, events, age, is_habit, if_ordered)
        age = (events - self.changed_at[j, PRESENCE]) // BLOCK >> scale
        is_habit = self.recent_reports(j, PRESENCE, events) > _HABIT
        has_varied = self.is_ordered[j, PRESENCE] > 0 or self.gaps.sizes[j, 0] > 0
        self.gaps.close(j, scale, events, age, is_habit, interval * has_varied)

    def take_findings(self, aspect: int) -> dict[int, Finding]:
        """Return each feature's strongest finding, once."""
        findings = {}
        of_values = [self.level, self.magnitude, self.steps, self.firsts]
        signals = [self.gaps] if aspect == PRESENCE else of_values
        strengths = np.array([signal.strengths for signal in signals])
        for j in np.flatnonzero(strengths.any(axis=0)).tolist():
            signal = signals[strengths[:, j].argmax()]
            block, lag = signal.found[j].tolist()
            findings[j] = Finding(STRETCH * block, lag, signal, signal.strengths[j] >= SURE)
        for signal in signals:
            signal.strengths[:] = 0.0
        return findings

    @inner
    def recent_reports(self, j: int, aspect: int, events: int) -> float:
        age = events - self.changed_at[j, aspect]
        reports = self.reports[j, aspect]
        return reports * math.exp(-age / _REPORT_MEMORY) if reports else 0.0
