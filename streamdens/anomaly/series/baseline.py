"""What a measurement usually is: lately, at this time of day, and at this time of week."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.series.views import LONGEST
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

SLOT = 1800.0  # seconds
DAY_SLOTS, WEEK_SLOTS = 48, 336  # slots
_NO_SLOT = -1
_VISITS, _JUDGED = 8, 1024  # how many days or weeks, and how many errors, are averaged
_SETTLED = 2 * LONGEST  # events with a better forecast, after which no view holds an older residual
_QUIET = 32  # a series of no more events than this takes no room for a calendar


class Baseline(State):
    """Blends three means, each weighted by the inverse square of its recent error.

    The calendar has a mean for each half hour of the week, and then for each of the day. A half
    hour's events enter it when that is over, so that they cannot explain each other.
    """

    constants: ClassVar = {"baseline.slot_seconds": SLOT, "baseline.slots": [WEEK_SLOTS, DAY_SLOTS]}

    count: Ints = saved("baseline.count", "features", low=0, high=_JUDGED)
    settled: Ints = saved("baseline.settled", "features", "periods", low=0, high=_SETTLED)
    level: Floats = saved("baseline.level", "features")  # the mean of the last 64 values
    errors: Table = saved("baseline.errors", "features", "forecasts", low=0)
    means: Table = saved("baseline.means", "features", "calendar")
    visits: Ints = saved("baseline.visits", "features", "calendar", low=0, high=_VISITS)
    slot: Ints = saved("baseline.slot", "features", low=0, high=WEEK_SLOTS - 1)
    slot_mean: Floats = saved("baseline.slot_mean", "features")
    slot_count: Ints = saved("baseline.slot_count", "features", low=0, high=2**62)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        calendar = WEEK_SLOTS + DAY_SLOTS if layout.room > _QUIET else 0
        return {"forecasts": 3, "periods": 2, "calendar": calendar}

    @inner
    def residual(self, j: int, value: float, time: float) -> float:
        if not self.count[j]:
            return 0.0
        errors, forecasts = self.errors[j], self._forecasts(j, time)
        least, total, mass = min(errors[0], errors[1], errors[2]), 0.0, 0.0
        for k in range(3):
            weight = 1.0 if errors[k] == least else (least / errors[k]) ** 2
            total += weight * (value - forecasts[k])
            mass += weight
        return total / mass

    @inner
    def _forecasts(self, j: int, time: float) -> tuple[float, float, float]:
        """Return the recent, the daily and the weekly mean.

        The recent mean replaces a daily one that has no data yet, and the daily one a weekly one.
        """
        lately = daily = weekly = self.level[j]
        slot = slot_of(time)
        if self._knows_day(j, slot):
            daily = self.means[j, WEEK_SLOTS + slot % DAY_SLOTS]
            weekly = self.means[j, slot] if self.visits[j, slot] else daily
        return lately, daily, weekly

    @inner
    def _knows_day(self, j: int, slot: int) -> bool:
        has_slot = slot != _NO_SLOT and self.visits.shape[1] > 0
        return has_slot and self.visits[j, WEEK_SLOTS + slot % DAY_SLOTS] > 0

    @inner
    def add(self, j: int, value: float, time: float, events: int) -> bool:
        """Learn a value, and tell whether the remembered residuals should be dropped.

        They should once the daily or the weekly mean has taken over, since it makes smaller errors.
        """
        slot, errors = slot_of(time), self.errors[j]
        knows_day = self._knows_day(j, slot)
        if knows_day and not self.settled[j, 0]:
            # The three errors are still equal, so their averages start again.
            self.count[j] = 1
        knows_week = self.count[j] > _SETTLED and errors[2] < errors[1] / 2
        has_settled = self._settle(j, 0, knows_day) | self._settle(j, 1, knows_week)
        self.count[j] = count = min(self.count[j] + 1, _JUDGED)
        if count > 1:
            forecasts = self._forecasts(j, time)
            for k in range(3):
                errors[k] += (abs(value - forecasts[k]) - errors[k]) / count
        if slot != _NO_SLOT:
            self._add_to_slot(j, value, slot, events)
        return has_settled

    @inner
    def _settle(self, j: int, period: int, is_known: bool) -> bool:
        """Count an event that the period's mean has served, and tell whether that settles it."""
        if is_known and self.settled[j, period] < _SETTLED:
            self.settled[j, period] += 1
            return self.settled[j, period] == _SETTLED
        return False

    @inner
    def _add_to_slot(self, j: int, value: float, slot: int, events: int) -> None:
        if slot != self.slot[j] and self.slot_count[j]:
            if events > _QUIET:
                self._enter(j, self.slot[j])
                self._enter(j, WEEK_SLOTS + self.slot[j] % DAY_SLOTS)
            self.slot_count[j], self.slot_mean[j] = 0, 0.0
        self.slot[j] = slot
        self.slot_count[j] += 1
        self.slot_mean[j] += (value - self.slot_mean[j]) / self.slot_count[j]

    @inner
    def _enter(self, j: int, slot: int) -> None:
        self.visits[j, slot] = min(self.visits[j, slot] + 1, _VISITS)
        self.means[j, slot] += (self.slot_mean[j] - self.means[j, slot]) / self.visits[j, slot]

    def absorb(self, other: Baseline, later: Ints) -> None:
        """Pool the calendars. `later` lists the features whose course goes on from `other`."""
        visits = self.visits + other.visits
        self.means += (other.means - self.means) * (other.visits / np.maximum(visits, 1))
        self.visits = np.minimum(visits, _VISITS)
        for name in self.fields.keys() - {"means", "visits"}:
            getattr(self, name)[later] = getattr(other, name)[later]


@compiled
def slot_of(time: float) -> int:
    return _NO_SLOT if math.isnan(time) else math.floor(time / SLOT) % WEEK_SLOTS
