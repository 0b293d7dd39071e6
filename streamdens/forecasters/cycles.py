"""What a series usually is at each point of its cycles, such as the day and the week."""

from __future__ import annotations

import enum
import itertools
import math

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Bytes, Floats, Ints, Table, cached, saved
from streamdens.forecasters.plan import Plan, Sized, is_multiple


class Profile(enum.IntEnum):
    LATEST = 0  # the value one cycle ago
    FAST = 1  # the mean of about three cycles
    SLOW = 2  # the level of the last cycle, plus the mean deviation in about twelve
    SMOOTH = 3  # the same, averaged with the cells nearby


_PROFILES = len(Profile)
_FAST, _SLOW, _SPREAD = 0.3, 0.08, 0.1  # rates, for each visit
STEADY = 0.05  # the rate of the level that stands in while no cycle has one
_VISITS = 16  # after so many, those rates hold
_UNCLIPPED = 3  # visits
_CLIP = 2.0  # in spreads: the most that one visit pulls the slow mean
_NOISE_SHARE = 0.3  # of the series' noise, which is added to a spread that may be 0
_SMOOTHED, _WIDEST = 24, 6  # cells to each side: one for every so many of the cycle, up to a limit


class Cycles(Sized):
    """Means in the cells of each cycle.

    A cell changes once a cycle, and then by a bounded amount. So an outage, however slowly it
    comes on, does not drag `usual` along, but for its share in the level of a whole cycle.
    """

    periods: Floats = saved("cycles.periods", "cycles", low=2)
    levels: Floats = saved("cycles.levels", "cycles")  # the mean of `latest`
    seen: Ints = saved("cycles.seen", "cycles", low=0, high=2**20)  # cells
    # Until a cycle has come round, it has no level, and so no slow profile.
    has_level: Ints = saved("cycles.has_level", "cycles", low=0, high=1)
    # A cell's steps enter it together, when it is over.
    open_cells: Ints = saved("cycles.open_cells", "cycles", low=0, high="cells")
    open_means: Floats = saved("cycles.open_means", "cycles")
    open_counts: Ints = saved("cycles.open_counts", "cycles", low=0, high=2**62)
    visits: Bytes = saved("cycles.visits", "cells", low=0, high=_VISITS)
    latest: Floats = saved("cycles.latest", "cells")
    fast: Floats = saved("cycles.fast", "cells")
    slow: Floats = saved("cycles.slow", "cells")
    spreads: Floats = saved("cycles.spreads", "cells", low=0)  # mean |value − slow profile|

    frequencies: Floats = cached("cycles")
    starts: Ints = cached("cycles")
    sizes: Ints = cached("cycles")
    is_chained: Ints = cached("cycles")  # whether it learns what the cycle before leaves over
    # What `look` has found.
    profiles: Table = cached("cycles", "profiles")
    bases: Floats = cached("cycles")  # the part of a profile that is due to the cycles before
    spread: Floats = cached("cycles")

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        lengths = {"cycles": len(plan.periods), "cells": sum(plan.cells), "profiles": _PROFILES}
        super().__init__(lengths)
        self.periods, self.open_cells = plan.periods, self.starts  # type: ignore[assignment]

    def rebuild(self) -> None:
        periods, self.sizes[:] = self.plan.periods, self.plan.cells
        self.frequencies[:] = [1 / period for period in periods]
        self.starts[:] = self.sizes.cumsum() - self.sizes
        self.is_chained[1:] = [not is_multiple(b, a) for a, b in itertools.pairwise(periods)]

    @inlined
    def place(self, k: int, position: int) -> float:
        """Return how far a position lies into cycle k, in cells."""
        turns = (position + 0.5) * self.frequencies[k]
        return min((turns - np.floor(turns)) * self.sizes[k], self.sizes[k] - 1e-6)

    @inlined
    def cell(self, k: int, position: int) -> int:
        return self.starts[k] + int(self.place(k, position))

    @inner
    def usual(self, position: int, level: float) -> float:
        """Return the slow profile of the last cycle that knows a position, or else `level`."""
        shape = 0.0
        for k in range(len(self.periods)):
            cell = self.cell(k, position)
            if self.visits[cell] and self.has_level[k]:
                level = self.levels[k] + self.slow[cell] + shape * self.is_chained[k]
                shape = level - self.levels[k]
        return level

    @inner
    def routine(self, position: int, level: float) -> float:
        """Return `usual` without the chained cycles: what the week expects, but not the year."""
        for k in range(len(self.periods)):
            cell = self.cell(k, position)
            if self.visits[cell] and self.has_level[k] and not self.is_chained[k]:
                level = self.levels[k] + self.slow[cell]
        return level

    @inner
    def level_rate(self) -> float:
        """Return about what share of a lasting change `usual` takes up with each step."""
        rate = STEADY
        for k in range(len(self.periods)):
            rate = min(2 / self.periods[k], 0.3) if self.has_level[k] else rate
        return rate

    @inner
    def usual_spread(self, position: int, noise: float) -> float:
        """Return how far values lie from `usual` there. `noise` is the mean one-step error."""
        spread = noise
        for k in range(len(self.periods)):
            cell = self.cell(k, position)
            spread = self.spreads[cell] if self.visits[cell] > 1 else spread
        return spread + _NOISE_SHARE * noise

    @inner
    def look(self, position: int, level: float, noise: float) -> None:
        """Fill `profiles` and `spread`. An empty cell takes those of the cycle before."""
        shape, profiles = 0.0, self.profiles
        for k in range(len(self.periods)):
            place = self.place(k, position)
            cell, base = self.starts[k] + int(place), shape * self.is_chained[k]
            self.bases[k] = base
            noise = self.spread[k] = self.spreads[cell] if self.visits[cell] > 1 else noise
            if self.visits[cell] and self.has_level[k]:
                profiles[k, Profile.LATEST] = base + self.latest[cell]
                profiles[k, Profile.FAST] = base + self.fast[cell]
                profiles[k, Profile.SLOW] = base + self.levels[k] + self.slow[cell]
                profiles[k, Profile.SMOOTH] = base + self.levels[k] + self._smooth(k, place)
                shape = base + self.slow[cell]
            else:
                for kind in range(_PROFILES):
                    profiles[k, kind] = profiles[k - 1, kind] if k else level

    @inlined
    def _smooth(self, k: int, place: float) -> float:
        size, total, mass = self.sizes[k], 0.0, 0.0
        reach = max(min(size // _SMOOTHED, _WIDEST), 1)
        for i in range(int(place) - reach, int(place) + reach + 1):
            cell = self.starts[k] + (i + size if i < 0 else i - size if i >= size else i)
            weight = reach + 1 - abs(i + 0.5 - place) if self.visits[cell] else 0.0
            total += weight * self.slow[cell]
            mass += weight
        return total / mass

    @inner
    def come_round(self, position: int, value: float) -> int:
        """After a `look`, give a level to a cycle that has just come round. Return which, or -1."""
        for k in range(len(self.periods)):
            if not self.has_level[k] and self.visits[self.cell(k, position)]:
                cell = self.cell(k, position)
                self._measure_level(k)
                self._take_shape(k, cell, value - self.bases[k] - self.latest[cell])
                return k
        return -1

    @inner
    def learn(self, position: int, value: float, noise: float, is_late: bool) -> None:
        """Learn a value, after a `look` at its position. A late one needs a cell of its own."""
        for k in range(len(self.periods)):
            cell, own = self.cell(k, position), value - self.bases[k]
            if is_late:
                if self.periods[k] < self.sizes[k] + 1:
                    self._enter(k, cell, own, noise)
                continue
            if cell != self.open_cells[k]:
                self._close(k, noise)
            self.open_cells[k] = cell
            self.open_counts[k] += 1
            self.open_means[k] += (own - self.open_means[k]) / self.open_counts[k]
            if cell != self.cell(k, position + 1):
                self._close(k, noise)

    @inner
    def _close(self, k: int, noise: float) -> None:
        if self.open_counts[k]:
            self._enter(k, self.open_cells[k], self.open_means[k], noise)
        self.open_counts[k], self.open_means[k] = 0, 0.0

    @inner
    def _enter(self, k: int, cell: int, value: float, noise: float) -> None:
        n = self.visits[cell] = min(self.visits[cell] + 1, _VISITS)
        if n == 1:
            self.seen[k] += 1
            self.levels[k] += (value - self.levels[k]) / self.seen[k]
            self.latest[cell] = self.fast[cell] = value
            self.slow[cell] = value - self.levels[k]
            return
        if cell == self.starts[k]:
            self._measure_level(k)
        self.levels[k] += (value - self.latest[cell]) / self.seen[k]
        self.latest[cell] = value
        error = value - self.levels[k] - self.slow[cell]
        most = _CLIP * (self.spreads[cell] + _NOISE_SHARE * noise) if n > _UNCLIPPED else math.inf
        believed = value - error + clip(error, -2 * most, 2 * most)
        self.slow[cell] += max(_SLOW, 1 / n) * clip(error, -most, most)
        self.fast[cell] += max(_FAST, 1 / n) * (believed - self.fast[cell])
        rate = max(_SPREAD, 1 / (n - 1))
        self.spreads[cell] += rate * (min(abs(error), 2 * most) - self.spreads[cell])

    @inner
    def _measure_level(self, k: int) -> None:
        """Take the mean afresh, since a running one keeps the rounding error of a huge value."""
        start, stop, total, seen = self.starts[k], self.starts[k] + self.sizes[k], 0.0, 0
        for cell in range(start, stop):
            total += self.latest[cell]
            seen += self.visits[cell] > 0
        self.levels[k], self.seen[k] = total / seen, seen

    @inner
    def _take_shape(self, k: int, first: int, rise: float) -> None:
        """Take the deviations of the first turn, without the rise in it, which would not repeat."""
        for i in range(self.sizes[k]):
            cell = self.starts[k] + (first - self.starts[k] + i) % self.sizes[k]
            level = self.levels[k] - rise * (1 - (i + 1) / self.sizes[k])
            self.slow[cell] = self.latest[cell] - level if self.visits[cell] else 0.0
        self.has_level[k] = 1
