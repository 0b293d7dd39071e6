"""The band in which each measurement is expected, whatever its last few values have done."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streamdens.anomaly.series.baseline import SLOT, WEEK_SLOTS
from streamdens.anomaly.watch.profiles import TRIMMED, Profiles
from streamdens.anomaly.watch.shifts import DEEPEST, HELD, Shifts
from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

WARM_UP = 100  # values, which are all learnt and never judged
STRANGE = 3.0  # spreads
SPREAD_PER_ERROR = math.sqrt(math.pi / 2)  # of normal noise
FLAT, SEASONAL = 0, 1
SLOWEST = 1 / 500  # the rate of a level that does not wander

_RATE = 1 / 500
_HOUR = 3600.0
_MISFIT_RATE = 1 / 24
_TOLERANCE, _SLACK = 1.5, 0.5  # a moved pattern counts while its misfit is within these
_INHERITED = 10  # values, which the flat error is worth to the seasonal one
_DOUBT = 0.5  # of the way that a level could have gone while it stood still
_UNSURE = 1  # visits, up to which a cell of the week may have met an exception
_PULL = 0.25  # of a level's centre, where ranges are so wide that two may hold the same value
_STRONG = 6.0  # mean errors, by which a strong pattern swings
_FINE = 300.0  # seconds: at shorter steps, the first Sunday would drag an anchor too
_LEAST_SHAPE, _MOST_SHAPE = 0.15, 4.0


class Bands(State):
    """Expects a level, or a level on top of the profile, whichever has lately missed by less.

    `look` leaves that in `centre`. The range from `low` to `high` also holds whatever else would
    explain a value: the profile of the day, one that the clocks have moved by an hour, and wherever
    the level may have wandered while a departure hid it.
    """

    profiles: Profiles = part()
    shifts: Shifts = part()
    count: Ints = saved("bands.count", "features", low=0, high=2**62)
    levels: Table = saved("bands.levels", "features", "models")
    age: Ints = saved("bands.age", "features", low=0, high=2**62)  # of the levels, in values
    doubt: Floats = saved("bands.doubt", "features", low=0, high=STRANGE)  # of them, in spreads
    anchors: Table = saved("bands.anchors", "features", "models")  # slow means of the levels
    errors: Table = saved("bands.errors", "features", "models", low=0)  # mean, absolute and tamed
    misses: Table = saved("bands.misses", "features", "models", low=0)  # the same, untamed
    # The regression of the error's size on the profile, as a quiet hour has less noise.
    known: Ints = saved("bands.known", "features", low=0, high=2**62)
    mean: Floats = saved("bands.mean", "features")
    variance: Floats = saved("bands.variance", "features", low=0)
    covariance: Floats = saved("bands.covariance", "features")
    misfits: Table = saved("bands.misfits", "features", "hours", low=0)  # an hour early, to late

    step: float = cached()  # the seconds between events, or 0
    cell: int = cached()
    model: int = cached()
    usual: float = cached()
    shape: float = cached()  # the noise here, against its mean
    guesses: Floats = cached("models")
    by_hour: Floats = cached("hours")
    likeliest: float = cached()  # the guess, or one an hour off that has lately fitted better
    is_moved: bool = cached()  # whether the pattern has lately fitted far better an hour off
    centre: float = cached()
    low: float = cached()
    high: float = cached()
    spread: float = cached()
    depth: int = cached()  # how many shifts the band has taken, to fit the value
    before: Floats = cached("shifted")  # the centre before each shift, and after the last

    def dimensions(self, layout: Layout) -> dict[str, int]:
        lengths = {"models": 2, "hours": 3, "shifted": DEEPEST + 1}
        return {name: length * bool(layout.room) for name, length in lengths.items()}

    @inner
    def look(self, j: int, value: float, wall: float, is_zoned: bool, least: float) -> None:
        """Find the band for a time. No spread is less than `least`."""
        profiles, level = self.profiles, self.levels[j, FLAT] if self.count[j] else value
        self.cell, self.model, self.shape = profiles.cell(j, wall, False), FLAT, 1.0
        self.guesses[FLAT] = self.guesses[SEASONAL] = self.low = self.high = level
        self.spread = SPREAD_PER_ERROR * self.errors[j, FLAT]
        self.is_moved = False
        if self.cell >= 0:
            self._look_at_profile(j, value, wall, is_zoned)
        self.centre = self.before[0] = self.guesses[self.model]
        self.spread, self.depth = max(self.spread, least), 0
        low, high, doubt = self.low, self.high, self.doubt[j] * self.spread
        self.low, self.high = low - doubt, high + doubt
        if self.shifts.depth[j]:
            self._shift(j, value, low, high)

    @inner
    def _look_at_profile(self, j: int, value: float, wall: float, is_zoned: bool) -> None:
        profiles, error = self.profiles, self.errors[j, SEASONAL]
        self.usual = profiles.usual(j, self.cell, wall)
        self.shape = self._shape_at(j, self.usual)
        level = self._level_at(j, self.shape)
        guess = self.guesses[SEASONAL] = self.usual + level
        if self.misses[j, SEASONAL] < self.misses[j, FLAT]:
            self.model, self.low, self.high = SEASONAL, guess, guess
            self.spread = max(SPREAD_PER_ERROR * error * self.shape, profiles.spreads[j, self.cell])
        if self.cell < WEEK_SLOTS and profiles.visits[j, self.cell] <= _UNSURE:
            self._include(profiles.usual(j, profiles.cell(j, wall, True), wall) + level)
        if self.model == SEASONAL:
            self._include_edges(j, wall, self.cell, guess, level)
        self.by_hour[0] = self.by_hour[1] = self.by_hour[2] = self.likeliest = guess
        if self.model == SEASONAL and not is_zoned:
            self._look_an_hour_off(j, 0, value, wall - _HOUR)
            self._look_an_hour_off(j, 2, value, wall + _HOUR)

    @inner
    def _include_edges(self, j: int, wall: float, own: int, guess: float, level: float) -> None:
        """An edge of the pattern may come a value early or late."""
        for near in wall - self.step, wall + self.step:
            cell = self.profiles.cell(j, near, own >= WEEK_SLOTS)
            if cell >= 0 and cell != own and self.step * TRIMMED <= SLOT:
                other = self.profiles.usual(j, cell, near) + level
                self._include(other if abs(other - guess) > STRANGE * self.spread else guess)

    @inner
    def _look_an_hour_off(self, j: int, k: int, value: float, wall: float) -> None:
        profiles, misfits = self.profiles, self.misfits[j]
        cell = profiles.cell(j, wall, self.cell >= WEEK_SLOTS)
        if cell < 0 or (k == 0 and profiles.visits[j, cell] == 1):  # that visit was an hour ago
            return
        usual = profiles.usual(j, cell, wall)
        guess = self.by_hour[k] = usual + self._level_at(j, self._shape_at(j, usual))
        if misfits[k] <= _TOLERANCE * misfits[1] + _SLACK:
            self._include(guess)
            self._include_edges(j, wall, cell, guess, guess - usual)
            width = profiles.edge(j, cell)
            if width > STRANGE * self.spread:
                self._include(clip(value, guess - width, guess + width))
            if misfits[k] < misfits[1]:
                self.likeliest = clip(value, min(self.likeliest, guess), max(self.likeliest, guess))
            self.is_moved |= misfits[1] > _TOLERANCE * misfits[k] + _SLACK
            if abs(value - guess) < abs(value - self.by_hour[1]):
                error = self.errors[j, SEASONAL] * self._shape_at(j, usual)
                self.spread = max(self.spread, SPREAD_PER_ERROR * error)

    @inner
    def _level_at(self, j: int, shape: float) -> float:
        """A recent change of level is larger where the noise is, as a change in proportion is."""
        anchor = self.anchors[j, SEASONAL]
        return anchor + (self.levels[j, SEASONAL] - anchor) * shape

    @inner
    def _shape_at(self, j: int, usual: float) -> float:
        if not self.variance[j] * self.errors[j, SEASONAL] > 0:
            return 1.0
        slope = self.covariance[j] / self.variance[j] / self.errors[j, SEASONAL]
        return clip(1 + slope * (usual - self.mean[j]), _LEAST_SHAPE, _MOST_SHAPE)

    @inner
    def _include(self, guess: float) -> None:
        self.low, self.high = min(self.low, guess), max(self.high, guess)

    @inner
    def _shift(self, j: int, value: float, low: float, high: float) -> None:
        """Move the band to whichever level lies nearest to the value."""
        shifts, spread = self.shifts, self.spread
        pull = _PULL if high - low >= STRANGE * spread else 0.0
        for k in range(shifts.depth[j]):
            low = min(shifts.moved(j, k, 0, low), shifts.moved(j, k, 1, low))
            high = max(shifts.moved(j, k, 0, high), shifts.moved(j, k, 1, high))
            spread = max(spread * shifts.widening(j, k), SPREAD_PER_ERROR * shifts.spreads[j, k])
            self.before[k + 1] = shifts.moved(j, k, 0, self.before[k])
            lead = abs(value - clip(value, self.low, self.high))
            lead -= abs(value - clip(value, low, high))
            if lead + pull * (abs(value - self.centre) - abs(value - self.before[k + 1])) > 0:
                self.low, self.high, self.spread = low, high, spread
                self.centre, self.depth = self.before[k + 1], k + 1

    @inner
    def departure(self, value: float) -> float:
        """Return how many spreads a value lies above the range, or less than 0 if below."""
        return (value - clip(value, self.low, self.high)) / self.spread

    @inner
    def wandering(self, j: int) -> float:
        """Return how many spreads the level has slowly moved, once it has a past to move from."""
        if self.count[j] * _RATE / 2 < 1:
            return 0.0
        return abs(self.levels[j, self.model] - self.anchors[j, self.model]) / self.spread

    @inner
    def learn(self, j: int, value: float, wall: float, is_strange: bool, rate: float) -> bool:
        """Learn a value after a `look`, with a rate for the levels. Tell if it has set a shift."""
        self.count[j] += 1
        shifts, expected, is_young = self.shifts, self.guesses[self.model], self.count[j] <= WARM_UP
        was_shifted, reach = shifts.depth[j] > 0, math.inf if is_young else STRANGE * self.spread
        plain, tamed = value, clip(value, self.low - reach, self.high + reach)
        if self.depth:  # the profile keeps to the level from before
            plain = expected + (plain - self.centre) / shifts.widening(j, 0) ** 2
            tamed = expected + (tamed - self.centre) / shifts.widening(j, 0) ** 2
        if was_shifted:
            shifts.learn(j, self.depth, value, self.before, self.spread)
        has_settled = shifts.follow(j, value, self.before, is_strange)
        if self.cell >= 0:
            self._compare(j, plain)
        if not math.isnan(wall):
            level = self.guesses[SEASONAL] - self.usual if self.cell >= 0 else 0.0
            # A day unlike the others, such as the first Saturday, drags the level before it is seen
            # to depart. Under a strong pattern, so does each slope that it does not share.
            is_away = shifts.run[j] + shifts.depth[j] > 0
            is_dragged = self.cell >= 0 and (is_away or self._is_strong(j))
            first = value - (self.anchors[j, SEASONAL] if is_dragged else level)
            self.profiles.add(j, wall, first, tamed - level, tamed - expected)
        if shifts.run[j] < HELD and not (was_shifted or self.is_moved):
            rate = max(rate, self.doubt[j] / (1 + self.doubt[j]))
            self.doubt[j] *= 1 - rate
            self._learn_levels(j, value, rate)
        else:
            self.doubt[j] = min(self.doubt[j] + _DOUBT * (rate - SLOWEST), STRANGE)
        return has_settled

    @inner
    def _is_strong(self, j: int) -> bool:
        return self.variance[j] > (_STRONG * self.errors[j, SEASONAL]) ** 2

    @inner
    def _compare(self, j: int, value: float) -> None:
        self.known[j] += 1
        rate = max(_RATE, 1 / self.known[j])
        for k in range(2):
            self.misses[j, k] += rate * (abs(value - self.guesses[k]) - self.misses[j, k])
        for k in range(3):
            misfit = min(abs(value - self.by_hour[k]) / self.spread, 2 * STRANGE)
            self.misfits[j, k] += _MISFIT_RATE * (misfit - self.misfits[j, k])

    @inner
    def _learn_levels(self, j: int, value: float, rate: float) -> None:
        youth = 3 / (self.count[j] + 2)  # the first values soon fade
        self.age[j] += 1
        if self.count[j] == 1:
            self.levels[j, FLAT] = value
        for k in range(2 if self.cell >= 0 else 1):
            size, reach = self.errors[j, k], math.inf
            if self.count[j] > WARM_UP:
                reach = STRANGE * max(self.spread, SPREAD_PER_ERROR * size)
            error = move = clip(value - self.guesses[k], -reach, reach)
            if k == SEASONAL:
                youth = 3 / (self.known[j] + _INHERITED)
                move = clip(value - self.likeliest, -reach, reach)
                self._learn_shape(j, abs(error) - size)
            self.levels[j, k] += max(rate, youth, 2 / (self.age[j] + 1)) * move
            slow = max(_RATE / 2, youth)
            if k == SEASONAL and self.cell >= WEEK_SLOTS and self._is_strong(j):
                slow *= min(self.step / _FINE, 1.0) ** 2
            self.anchors[j, k] += slow * (self.levels[j, k] - self.anchors[j, k])
            self.errors[j, k] += max(_RATE, youth) * (abs(error) - size)
        if not self.known[j]:
            self.errors[j, SEASONAL] = self.errors[j, FLAT]

    @inner
    def _learn_shape(self, j: int, excess: float) -> None:
        rate = max(_RATE / 4, 1 / self.known[j])
        self.mean[j] += rate * (self.usual - self.mean[j])
        offset = self.usual - self.mean[j]
        self.variance[j] += rate * (offset * offset - self.variance[j])
        self.covariance[j] += rate * (offset * excess - self.covariance[j])

    @inner
    def restart(self, j: int) -> None:
        """Forget a measurement. Its next value replaces each mean."""
        self.count[j] = self.known[j] = self.profiles.count[j] = 0
        self.shifts.depth[j] = self.shifts.run[j] = self.doubt[j] = 0
        fill(self.profiles.visits[j], 0)

    def accept(self, j: int) -> None:
        """Make the oldest shift part of what is usual."""
        shifts, profiles = self.shifts, self.profiles
        means = profiles.means[j]
        moved: Any = shifts.moved(j, 0, 0, means)
        # A cell that had its first visit during the shift is at the new level already.
        daily = np.resize(moved[WEEK_SLOTS:], len(means))
        is_new = (profiles.visits[j] == 1) & (abs(means - daily) < abs(moved - daily))
        profiles.means[j] = np.where(is_new, means, moved)
        self.levels[j, FLAT] = shifts.moved(j, 0, 0, self.levels[j, FLAT])
        self.mean[j] = shifts.moved(j, 0, 0, self.mean[j])
        self.levels[j, SEASONAL] *= shifts.gains[j, 0, 0]
        self.errors[j] = (self.errors[j] * shifts.widening(j, 0)).clip(min=shifts.spreads[j, 0])
        self.variance[j] *= shifts.gains[j, 0, 0] ** 2
        self.covariance[j] *= shifts.gains[j, 0, 0] * shifts.widening(j, 0)
        profiles.visits[j], profiles.count[j] = profiles.visits[j].clip(max=_UNSURE), 0
        self.anchors[j], self.age[j], self.doubt[j] = self.levels[j], 1, 0.0
        shifts.drop_oldest(j)
