"""How each feature has varied in time, and whether its latest stretch has left that."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamdens.anomaly.drift import order
from streamdens.anomaly.drift.contrasts import LEVEL, RATIO, RISE, SHARE, STRETCH
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.repeats import Repeats
from streamdens.anomaly.drift.serial import Serial
from streamdens.anomaly.drift.stretches import BLOCK, SURE, Stretches
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

PRESENCE, VALUES = range(2)  # the two aspects of a feature, which are judged apart

_LEVEL_LAGS, _OTHER_LAGS = 64, 3
_CODES = 2.0**52
_REST = 4096  # events until an aspect that is in time order is looked at again
_REPORT_MEMORY = 40_000  # events
# After two recent reports, a change is learnt as usual. After three, so is one in the size of the
# steps, and the changes count as time order.
_HABIT, _ORDERLY_HABIT = 1.5, 2.5
_RESCALED = 2.0  # a level whose steps have grown or shrunk by this factor is learnt anew
_SETTLED_SCALE, _SETTLED = 4, 0.002  # blocks of 128 events, and their share of new categories


class Finding(NamedTuple):
    """A stretch that is unlike its like."""

    length: int  # in events
    lag: int
    signal: Stretches
    is_sure: bool


class History(State):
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
    serial: Serial = part()
    # The shortest cycle in events, or 0, and the event after which it is looked for again.
    cycles: Floats = saved("history.cycles", "features", low=0)
    cycles_until: Ints = saved("history.cycles_until", "features", low=0)
    is_ordered: Ints = saved("history.is_ordered", "features", "aspects", low=0, high=1)
    # Until this event, the tests for events in random order are not heard.
    rests_until: Ints = saved("history.rests_until", "features", "aspects", low=0)
    changed_at: Ints = saved("history.changed_at", "features", "aspects", low=0, high=2**62)
    reports: Table = saved("history.reports", "features", "aspects", low=0)  # a count that fades

    def __init__(self, interval_per_feature: float) -> None:
        super().__init__(
            interval_per_feature=interval_per_feature,
            repeats=Repeats(),
            serial=Serial(),
            level=Stretches(kind=LEVEL, lags=_LEVEL_LAGS),
            magnitude=Stretches(kind=RATIO, lags=_OTHER_LAGS),
            steps=Stretches(kind=RATIO, lags=_OTHER_LAGS),
            gaps=Stretches(kind=SHARE, lags=_OTHER_LAGS),
            firsts=Stretches(kind=RISE, lags=_OTHER_LAGS),
        )

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"aspects": 2 * (layout.room >= FEWEST)}

    def layout_of_parts(self, layout: Layout) -> Layout:
        return layout if layout.room >= FEWEST else Layout()

    @inner
    def is_resting(self, j: int, aspect: int, events: int) -> bool:
        return events >= FEWEST and events < self.rests_until[j, aspect]

    @inner
    def is_in_time_order(self, j: int, aspect: int, events: int) -> bool:
        return events >= FEWEST and self.is_ordered[j, aspect] > 0

    @inner
    def add(self, j: int, value: float, is_nominal: bool, is_first: bool) -> None:
        self.gaps.add(j, 1.0 * math.isnan(value))
        if math.isnan(value):
            return
        level = value / _CODES if is_nominal else math.copysign(math.sqrt(abs(value)), value)
        self.level.add(j, level)
        step = self.repeats.add(j, level)
        if not math.isnan(step):
            self.steps.add(j, 1.0 * (step > 0) if is_nominal else step)
        if is_nominal:
            self.firsts.add(j, 1.0 * is_first)
        else:
            self.magnitude.add(j, abs(level))

    @inner
    def close(self, events: int, is_tested: bool) -> bool:
        """End any blocks that this event fills, and tell whether a test has found a change."""
        is_due, interval = False, is_tested * self.interval_per_feature * len(self.cycles)
        for j in range(len(self.cycles) if events % BLOCK == 0 else 0):
            age = events - self.changed_at[j, VALUES]
            reports = self.recent_reports(j, VALUES, events)
            is_habit = reports > _HABIT
            run = self.repeats.runs[j]
            is_fresh = self.steps.terms[j] > 0 and run < self.repeats.limit(j) + BLOCK
            if is_tested and is_fresh and self.repeats.has_stuck(j, age):
                self.steps.note(j, 1.0, run // STRETCH, run)
            is_due |= self.magnitude.close(j, events, age, is_habit, interval)
            is_due |= self.level.close(j, events, age, is_habit, interval)
            is_due |= self.steps.close(j, events, age, reports > _ORDERLY_HABIT, interval)
            is_due |= self.firsts.close(j, events, age, is_habit, interval)
            age = events - self.changed_at[j, PRESENCE]
            is_habit = self.recent_reports(j, PRESENCE, events) > _HABIT
            is_due |= self.gaps.close(j, events, age, is_habit, interval)
        return is_due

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

    def judge_order(self, j: int, aspect: int, events: int, run: int, line: Floats) -> bool:
        """Tell whether an aspect is in time order, and if so let the other tests rest.

        `line` has its latest values. A change about `run` events ago is no sign of order, so the
        two sides of it are judged apart. Once in time order, it must clearly cease to be.
        """
        if self.is_ordered[j, aspect] and events < self.rests_until[j, aspect]:
            return True
        is_habit = self.recent_reports(j, aspect, events) > _ORDERLY_HABIT
        age = events - self.changed_at[j, aspect] * (not is_habit)
        scales = (self.gaps if aspect == PRESENCE else self.level).means[j]
        sides = [
            side
            for means, block in order.lines(line, scales)
            for side in (
                means[: 2 * run // 3 // block],
                means[(3 * run // 2 + BLOCK) // block + 1 : max(age // block - 1, 0)],
            )
        ]
        stays = self.is_ordered[j, aspect] and not order.is_shuffled(sides[1])
        is_serial = aspect == VALUES and self.serial.errors(j) > order.SURE
        is_ordered = bool(stays or is_serial or any(map(order.is_serial, sides)))
        self.is_ordered[j, aspect] = is_ordered
        if is_ordered:
            self.rests_until[j, aspect] = events + _REST
        return is_ordered

    def cycle(self, j: int, events: int, line: Floats) -> float:
        """Return the events in a feature's shortest cycle, or 0. `line` has its latest values."""
        if events >= self.cycles_until[j] and not self.layout.nominal[j]:
            self.cycles[j] = order.shortest_cycle(line, self.level.means[j], events)
            self.cycles_until[j] = events + min(events // 16, _REST)
        return float(self.cycles[j])

    def may_be_a_burst(self, j: int, finding: Finding, events: int) -> bool:
        """Tell whether one run of equal values, of no unheard-of length, may explain a finding."""
        if self.repeats.has_stuck(j, events - self.changed_at[j, VALUES]):
            return False
        is_of_a_run = finding.signal is self.steps or 2 * self.repeats.runs[j] >= finding.length
        return bool(is_of_a_run) and self.repeats.is_brief(j, finding.length)

    def counts_up(self, j: int) -> bool:
        return not self.layout.nominal[j] and order.counts_up(self.level.means[j])

    def note_report(self, j: int, aspect: int, events: int, run: int) -> None:
        """Begin again from a change that lies about `run` events back."""
        self.reports[j, aspect] = self.recent_reports(j, aspect, events) + 1
        self.changed_at[j, aspect] = events
        if self.is_ordered[j, aspect]:
            self.rests_until[j, aspect] = events + _REST
        if aspect == VALUES:
            for signal in self.level, self.magnitude, self.steps:
                signal.counts[j][signal.spreads[j] == 0] = 0
            if self.reports[j, aspect] <= _ORDERLY_HABIT and self._is_rescaled(j, run):
                self.level.counts[j], self.level.spreads[j] = 0, 0.0

    def usual_novelty(self, j: int, run: int) -> float:
        """Return the share of runs that were of new categories before the latest `run`, or NaN."""
        firsts, steps = self.firsts.sides(j, run)[1], self.steps.sides(j, run)[1]
        return min(firsts / steps, 1.0) if steps > 0 else firsts

    def had_settled(self, j: int, events: int) -> bool:
        """Tell whether hardly any category was new in the 1,000 events before the last 256."""
        scales = self.firsts.means[j]
        if len(scales) <= _SETTLED_SCALE or self.recent_reports(j, VALUES, events) > _ORDERLY_HABIT:
            return False
        shares = scales[_SETTLED_SCALE, 2:]
        shares = shares[~np.isnan(shares)]
        return len(shares) >= 2 * STRETCH and bool(shares.mean() < _SETTLED)

    def _is_rescaled(self, j: int, run: int) -> bool:
        now, was = self.steps.sides(j, run)
        return now > _RESCALED * was or was > _RESCALED * now

    @inner
    def recent_reports(self, j: int, aspect: int, events: int) -> float:
        age = events - self.changed_at[j, aspect]
        return self.reports[j, aspect] * math.exp(-age / _REPORT_MEMORY)

    def pool(self, other: History) -> None:
        for name in "level", "magnitude", "steps", "gaps", "firsts":
            getattr(self, name).pool(getattr(other, name))
        self.is_ordered |= other.is_ordered
        self.repeats.usual = np.maximum(self.repeats.usual, other.repeats.usual)
        self.repeats.longest = np.maximum(self.repeats.longest, other.repeats.longest)
        self.repeats.counts = np.maximum(self.repeats.counts, other.repeats.counts)
        self.serial.last[:] = self.serial.steps[:] = self.serial.sums[:] = self.serial.squares[
            :
        ] = 0.0
        self.repeats.last[:], self.repeats.runs[:] = math.nan, 0
        self.cycles[:] = self.reports[:] = 0.0
        self.cycles_until[:] = self.rests_until[:] = self.changed_at[:] = 0
