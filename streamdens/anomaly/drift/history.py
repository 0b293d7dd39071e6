"""What each feature's past has shown: whether it is in time order, its cycle, and its bursts."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.drift import order
from streamdens.anomaly.drift.contrasts import PRESENCE, STRETCH, VALUES
from streamdens.anomaly.drift.cusum import Cusum, Tilts
from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.signals import ORDERLY_HABIT, Finding, Signals
from streamdens.anomaly.drift.stretches import BLOCK
from streamdens.compiled.binding import inlined
from streamdens.compiled.fields import Floats, Ints, part, saved

_REST = 4096  # events until an aspect that is in time order is looked at again
_NOVELTY_TILTS = (0.7, 0.0), (2.5, 0.0)  # odds of a new category 2 and 12 times as high
_RESCALED = 2.0  # a level whose steps have grown or shrunk by this factor is learnt anew
_SETTLED_SCALE, _SETTLED = 4, 0.002  # blocks of 128 events, and their share of new categories


class History(Signals):
    """The signals, with what the reviews of their findings have concluded."""

    novelty: Tilts = part("novelty.")  # of new categories in random order
    longest_burst: float = saved("history.longest_burst", low=0)  # of one ID, in events
    # The shortest cycle in events, or 0, and the event after which it is looked for again.
    cycles: Floats = saved("history.cycles", "features", low=0)
    cycles_until: Ints = saved("history.cycles_until", "features", low=0)
    # Until this event, the tests for events in random order are not heard.
    rests_until: Ints = saved("history.rests_until", "features", "aspects", low=0)

    def __init__(self, interval_per_feature: float) -> None:
        cusum = Cusum(tests=len(_NOVELTY_TILTS), threshold_per_feature=interval_per_feature)
        super().__init__(interval_per_feature=interval_per_feature, novelty=Tilts(cusum=cusum))

    @inlined
    def add_novelty(self, j: int, is_first: bool, is_tested: bool) -> bool:
        return self.novelty.add(j, 1.0 * is_first, _NOVELTY_TILTS, 0.0, is_tested)

    @inlined
    def is_resting(self, j: int, aspect: int, events: int) -> bool:
        return events >= FEWEST and events < self.rests_until[j, aspect]

    @inlined
    def is_in_time_order(self, j: int, aspect: int, events: int) -> bool:
        return events >= FEWEST and self.is_ordered[j, aspect] > 0

    def judge_order(
        self, j: int, aspect: int, events: int, run: int, line: Floats, is_id: bool
    ) -> bool:
        """Tell whether an aspect is in time order, and if so let the other tests rest.

        `line` has its latest values. The order of IDs is judged by those alone, without bursts.
        A change about `run` events ago is no sign of order, so the two sides of it are judged
        apart. Once in time order, it must clearly cease to be.
        """
        is_habit = self.recent_reports(j, aspect, events) > ORDERLY_HABIT
        age = events - self.changed_at[j, aspect] * (not is_habit)
        scales = (self.gaps if aspect == PRESENCE else self.level).means[j]
        sides = [
            (
                means[: 2 * run // 3 // block],
                means[(3 * run // 2 + BLOCK) // block + 1 : max(age // block - 1, 0)],
            )
            for means, block in order.lines(line, scales[:0] if is_id and not is_habit else scales)
        ]
        stays = self.is_ordered[j, aspect] and not order.is_shuffled(sides[0][1])
        is_serial = aspect == VALUES and not is_id and self.serial.errors(j) > order.SURE
        is_ordered = bool(stays or is_serial or any(map(order.is_serial, sides)))
        self.is_ordered[j, aspect] = is_ordered
        if is_ordered:
            self.rests_until[j, aspect] = events + _REST
        return is_ordered

    def cycle(self, j: int, events: int, line: Floats) -> float:
        """Return the events in a feature's shortest cycle, or 0. `line` has its latest values."""
        if events >= self.cycles_until[j] and not self.layout.nominal[j]:
            self.cycles[j] = order.shortest_cycle(line, self.level.means[j], events)
            is_settled = events > order.FIRST_TURNS * self.cycles[j] > 0
            self.cycles_until[j] = events + events // (2 if is_settled else 8)
        return float(self.cycles[j])

    def may_be_a_burst(self, j: int, finding: Finding, events: int) -> bool:
        """Tell whether one run of equal values, of no unheard-of length, may explain a finding."""
        if self.repeats.has_stuck(j, events - self.changed_at[j, VALUES]):
            return False
        is_of_a_run = finding.signal is self.steps or 2 * self.repeats.runs[j] >= finding.length
        return bool(is_of_a_run) and self.repeats.is_brief(j, finding.length)

    def note_report(self, j: int, aspect: int, events: int, run: int) -> None:
        """Begin again from a change that lies about `run` events back."""
        self.reports[j, aspect] = self.recent_reports(j, aspect, events) + 1
        self.changed_at[j, aspect] = events
        if self.is_ordered[j, aspect]:
            self.rests_until[j, aspect] = events + _REST
        if aspect == VALUES:
            self.serial.restart(j)
            self.novelty.restart(j)
            for signal in self.level, self.magnitude, self.steps:
                signal.counts[j][signal.spreads[j] == 0] = 0
            if self.reports[j, aspect] <= ORDERLY_HABIT and self._is_rescaled(j, run):
                self.level.counts[j], self.level.spreads[j] = 0, 0.0

    def usual_novelty(self, j: int, run: int) -> float:
        """Return the share of runs that were of new categories before the latest `run`, or NaN."""
        firsts, steps = self.firsts.sides(j, run)[1], self.steps.sides(j, run)[1]
        return min(firsts / steps, 1.0) if steps > 0 else firsts

    def had_settled(self, j: int, events: int) -> bool:
        """Tell whether hardly any category was new in the 1,000 events before the last 256."""
        scales = self.firsts.means[j]
        if len(scales) <= _SETTLED_SCALE or self.recent_reports(j, VALUES, events) > ORDERLY_HABIT:
            return False
        shares = scales[_SETTLED_SCALE, 2:]
        shares = shares[~np.isnan(shares)]
        return len(shares) >= 2 * STRETCH and bool(shares.mean() < _SETTLED)

    def _is_rescaled(self, j: int, run: int) -> bool:
        now, was = self.steps.sides(j, run)
        return now > _RESCALED * was or was > _RESCALED * now

    def pool(self, other: History) -> None:
        for name in "level", "magnitude", "steps", "gaps", "firsts":
            getattr(self, name).pool(getattr(other, name))
        self.is_ordered |= other.is_ordered
        self.longest_burst = max(self.longest_burst, other.longest_burst)
        self.shifts.jumps.pool(other.shifts.jumps)
        self.repeats.usual = np.maximum(self.repeats.usual, other.repeats.usual)
        self.repeats.longest = np.maximum(self.repeats.longest, other.repeats.longest)
        self.repeats.counts = np.maximum(self.repeats.counts, other.repeats.counts)
        self.serial.restart(slice(None))
        self.novelty.restart(slice(None))
        self.repeats.last[:], self.repeats.runs[:] = math.nan, 0
        self.cycles[:] = self.reports[:] = 0.0
        self.cycles_until[:] = self.rests_until[:] = self.changed_at[:] = 0
