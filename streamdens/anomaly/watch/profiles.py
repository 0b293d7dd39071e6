"""What each measurement usually is in each half hour of the week and of the day."""

from __future__ import annotations

import math

from streamdens.anomaly.series.baseline import DAY_SLOTS, SLOT, WEEK_SLOTS, slot_of
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

VISITS = 6  # how many days or weeks are averaged
TRIMMED = 4  # of so many values or more, a first visit leaves out the highest and the lowest


class Profiles(State):
    """A cell for each half hour of the week, and then for each of the day.

    A half hour's values enter its cells when it is over, so that they cannot explain each other.
    A first visit takes them as they were. Later ones take them tamed, so an outage hardly counts.
    """

    means: Table = saved("profiles.means", "features", "calendar")
    spreads: Table = saved("profiles.spreads", "features", "calendar", low=0)  # of single values
    visits: Ints = saved("profiles.visits", "features", "calendar", low=0, high=VISITS)
    # The half hour under way.
    slot: Ints = saved("profiles.slot", "features", low=0, high=WEEK_SLOTS - 1)
    count: Ints = saved("profiles.count", "features", low=0, high=2**62)
    mean: Floats = saved("profiles.mean", "features")
    squares: Floats = saved("profiles.squares", "features", low=0)  # about that mean
    least: Floats = saved("profiles.least", "features")
    greatest: Floats = saved("profiles.greatest", "features")
    tamed_mean: Floats = saved("profiles.tamed_mean", "features")
    misfit: Floats = saved("profiles.misfit", "features", low=0)  # the mean squared error

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"calendar": (WEEK_SLOTS + DAY_SLOTS) * bool(layout.room)}

    @inner
    def cell(self, j: int, wall: float, is_daily: bool) -> int:
        """Return the week's cell, or else the day's, or -1 if neither has had a visit."""
        if math.isnan(wall):
            return -1
        slot = slot_of(wall)
        if self.visits[j, slot] and not is_daily:
            return slot
        cell = WEEK_SLOTS + slot % DAY_SLOTS
        return cell if self.visits[j, cell] else -1

    @inner
    def usual(self, j: int, cell: int, wall: float) -> float:
        """Tilt a cell's mean by the lesser slope to its neighbours, which keeps an edge sharp."""
        (before, after), mean = _neighbours(cell), self.means[j, cell]
        rise, next_rise = mean - self.means[j, before], self.means[j, after] - mean
        if not (self.visits[j, before] and self.visits[j, after]) or rise * next_rise <= 0:
            return mean
        slope = rise if abs(rise) < abs(next_rise) else next_rise
        return mean + slope * (wall / SLOT - math.floor(wall / SLOT) - 0.5)

    @inner
    def edge(self, j: int, cell: int) -> float:
        """Return a cell's spread, as far as a rise or a fall across it explains that."""
        before, after = _neighbours(cell)
        return min(self.spreads[j, cell], abs(self.means[j, after] - self.means[j, before]) / 2)

    @inner
    def add(self, j: int, wall: float, value: float, tamed: float, error: float) -> None:
        if slot_of(wall) != self.slot[j] and self.count[j]:
            self._enter(j, self.slot[j])
            self._enter(j, WEEK_SLOTS + self.slot[j] % DAY_SLOTS)
            self.count[j] = 0
        if not self.count[j]:
            self.slot[j], self.squares[j], self.misfit[j] = slot_of(wall), 0.0, 0.0
            self.mean[j] = self.least[j] = self.greatest[j] = value
            self.tamed_mean[j] = tamed
        self.count[j] = n = self.count[j] + 1
        offset = value - self.mean[j]
        self.mean[j] += offset / n
        self.squares[j] += offset * offset * (n - 1) / n
        self.least[j], self.greatest[j] = min(self.least[j], value), max(self.greatest[j], value)
        self.tamed_mean[j] += (tamed - self.tamed_mean[j]) / n
        self.misfit[j] += (error * error - self.misfit[j]) / n

    @inner
    def _enter(self, j: int, cell: int) -> None:
        self.visits[j, cell] = visits = min(self.visits[j, cell] + 1, VISITS)
        if visits > 1:
            move, spread = self.tamed_mean[j] - self.means[j, cell], math.sqrt(self.misfit[j])
            self.means[j, cell] += move / visits
            self.spreads[j, cell] += (spread - self.spreads[j, cell]) / visits
            return
        n, mean, squares = self.count[j], self.mean[j], self.squares[j]
        if n >= TRIMMED:
            low, high = self.least[j] - mean, self.greatest[j] - mean
            n -= 2
            mean -= (low + high) / n
            squares -= low * low + high * high + (low + high) ** 2 / n
        self.means[j, cell], self.spreads[j, cell] = mean, math.sqrt(max(squares, 0.0) / n)


@compiled
def _neighbours(cell: int) -> tuple[int, int]:
    first, size = (0, WEEK_SLOTS) if cell < WEEK_SLOTS else (WEEK_SLOTS, DAY_SLOTS)
    before = cell - 1 if cell > first else first + size - 1
    return before, cell + 1 if cell < first + size - 1 else first
