"""A forecast of each measurement's next value, from its last few and its band."""

from __future__ import annotations

import math

from streamdens.anomaly.series.baseline import DAY_SLOTS, slot_of
from streamdens.anomaly.watch.bands import SPREAD_PER_ERROR, STRANGE, WARM_UP
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.forecasters.ridge import Ridge

_LAGS = 6
_TERMS = _LAGS + 1
_RATE, _POWER_RATE, _HOURLY_RATE = 1 / 500, 1 / 2000, 1 / 32
_EVEN_SHARE = 0.25  # of the spread, which does not depend on the time of day
_PENALTY, _KEEP, _SOLVING = 10.0, 0.9995, 32
_WIDEST = 10.0  # spreads: an example with a larger term is scaled down


class _Regressions(Ridge):
    """One for each feature."""

    def __init__(self) -> None:
        State.__init__(self)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        terms = _TERMS * bool(layout.room)
        return {"regressions": len(layout.names), "terms": terms, "pairs": terms * (terms + 1) // 2}


class Steps(State):
    """The forecaster's ridge regression, of the change. A lone surprise enters the lags tamed.

    A jump's unit is the root mean square error, spikes included, so a spiky series has a wide one.
    """

    ridge: Ridge = part()
    lags: Table = saved("steps.lags", "features", "lags")  # the latest first
    last_centre: Floats = saved("steps.last_centre", "features")
    surprise: Ints = saved("steps.surprise", "features", low=-1, high=1)  # the last value's side
    error: Floats = saved("steps.error", "features", low=0)  # mean, absolute and tamed
    power: Floats = saved("steps.power", "features", low=0)  # the mean squared error
    factors: Table = saved("steps.factors", "features", "half_hours", fill=1, low=0)  # of both
    row: Floats = cached("terms")
    forecast: float = cached()
    spread: float = cached()  # of the noise at this time of day, spikes aside
    unit: float = cached()  # of a jump

    def __init__(self) -> None:
        super().__init__(ridge=_Regressions())

    def dimensions(self, layout: Layout) -> dict[str, int]:
        lengths = {"lags": _LAGS, "terms": _TERMS, "half_hours": DAY_SLOTS}
        return {name: length * bool(layout.room) for name, length in lengths.items()}

    @inner
    def look(self, j: int, wall: float, centre: float, least: float) -> None:
        """Fill the forecast and its spreads, given the centre of the band."""
        row, lags, factor = self.row, self.lags[j], 1.0
        row[0], row[_LAGS] = centre - lags[0], centre - self.last_centre[j]
        for k in range(1, _LAGS):
            row[k] = lags[k] - lags[0]
        if not math.isnan(wall):
            hourly = self.factors[j, slot_of(wall) % DAY_SLOTS]
            factor = _EVEN_SHARE + (1 - _EVEN_SHARE) * hourly
        self.forecast = lags[0] + self.ridge.predict(j, row)
        self.spread = max(SPREAD_PER_ERROR * self.error[j] * factor, least)
        self.unit = max(self.spread, math.sqrt(self.power[j]) * factor)

    @inner
    def learn(
        self, j: int, value: float, wall: float, centre: float, count: int, is_fair: bool
    ) -> None:
        """Learn a measurement's `count`-th value, after a `look`.

        The forecast has had no fair chance just after a departure.
        """
        lags, error, reach = self.lags[j], value - self.forecast, STRANGE * self.spread
        tamed = clip(error, -reach, reach) if count > WARM_UP // 4 else error
        side = int(error > tamed) - int(error < tamed)
        if count > 1:
            self._learn_error(j, wall, tamed, count)
        if count > 1 and is_fair:  # one error, however absurd, adds at most half to the power
            rate, most = max(_POWER_RATE, 2 / count), self.unit * self.unit / 2
            self.power[j] += min(rate * error * error, most) - rate * self.power[j]
        newest = value if side == self.surprise[j] or not side else self.forecast + tamed
        for k in range(_LAGS - 1, 0, -1):
            lags[k] = lags[k - 1] if count > 1 else value
        lags[0], self.surprise[j], self.last_centre[j] = newest, side, centre

    @inner
    def _learn_error(self, j: int, wall: float, tamed: float, count: int) -> None:
        row, youth = self.row, 3 / (count + 1)
        self.error[j] += max(_RATE, youth) * (abs(tamed) - self.error[j])
        unit = max(self.spread, self.error[j])
        for k in range(_TERMS):
            unit = max(unit, abs(row[k]) / _WIDEST)
        self.ridge.add(j, row, self.forecast + tamed - self.lags[j, 0], unit, _KEEP)
        if count % _SOLVING == 0 or count < WARM_UP:
            self.ridge.solve(j, _PENALTY)
        if not math.isnan(wall) and self.error[j]:
            slot = slot_of(wall) % DAY_SLOTS
            factor = min(abs(tamed) / self.error[j], 1 / _HOURLY_RATE)
            self.factors[j, slot] += _HOURLY_RATE * (factor - self.factors[j, slot])
