"""A forecast of each measurement's next value, from its last few and its band."""

from __future__ import annotations

import math

from streamdens.anomaly.series.baseline import DAY_SLOTS, slot_of
from streamdens.anomaly.watch.bands import SPREAD_PER_ERROR, STRANGE, WARM_UP
from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.calendars import time_of_day
from streamdens.events.times import DAY
from streamdens.forecasters.ridge import Ridge

_LAGS = 6
_TERMS = _LAGS + 2
_MINUTES = 288  # cells of five minutes in a day
_RATE, _RECENT_RATE, _HOURLY_RATE, _MINUTE_RATE = 1 / 500, 1 / 8, 1 / 32, 1 / 6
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
    """A ridge regression of the change. A lone surprise enters the lags tamed."""

    ridge: Ridge = part()
    lags: Table = saved("steps.lags", "features", "lags")  # the latest first
    last_centre: Floats = saved("steps.last_centre", "features")
    surprise: Ints = saved("steps.surprise", "features", low=-1, high=1)  # the last value's side
    error: Floats = saved("steps.error", "features", low=0)  # mean, absolute and tamed
    recent: Floats = saved("steps.recent", "features", low=0)
    factors: Table = saved("steps.factors", "features", "half_hours", fill=1, low=0)  # of that
    bumps: Table = saved("steps.bumps", "features", "minutes")  # the mean error at a time of day
    row: Floats = cached("terms")
    forecast: float = cached()
    spread: float = cached()

    def __init__(self) -> None:
        super().__init__(ridge=_Regressions())

    def dimensions(self, layout: Layout) -> dict[str, int]:
        lengths = {"lags": _LAGS, "terms": _TERMS, "half_hours": DAY_SLOTS, "minutes": _MINUTES}
        return {name: length * bool(layout.room) for name, length in lengths.items()}

    @inner
    def look(self, j: int, wall: float, centre: float, least: float) -> None:
        """Fill `forecast` and `spread`, given the centre of the band."""
        row, lags, factor = self.row, self.lags[j], 1.0
        row[0], row[_LAGS], row[_LAGS + 1] = centre - lags[0], centre - self.last_centre[j], 0.0
        for k in range(1, _LAGS):
            row[k] = lags[k] - lags[0]
        if not math.isnan(wall):
            row[_LAGS + 1] = self.bumps[j, self._minute(wall)]
            factor = self.factors[j, slot_of(wall) % DAY_SLOTS]
        self.forecast = lags[0] + self.ridge.predict(j, row)
        error = self.error[j] * (_EVEN_SHARE + (1 - _EVEN_SHARE) * factor)
        error += max(self.recent[j] - error, 0.0) / 2
        self.spread = max(SPREAD_PER_ERROR * error, least)

    @inner
    def _minute(self, wall: float) -> int:
        return min(int(time_of_day(wall) / DAY * _MINUTES), _MINUTES - 1)

    @inner
    def learn(self, j: int, value: float, wall: float, centre: float, count: int) -> None:
        """Learn a measurement's `count`-th value, after a `look`."""
        lags, error, reach = self.lags[j], value - self.forecast, STRANGE * self.spread
        tamed = clip(error, -reach, reach) if count > WARM_UP // 4 else error
        side = int(error > tamed) - int(error < tamed)
        if count == 1:
            fill(self.bumps[j], 0.0)
        else:
            self._learn_error(j, wall, tamed, count)
        newest = value if side == self.surprise[j] or not side else self.forecast + tamed
        for k in range(_LAGS - 1, 0, -1):
            lags[k] = lags[k - 1] if count > 1 else value
        lags[0], self.surprise[j], self.last_centre[j] = newest, side, centre

    @inner
    def _learn_error(self, j: int, wall: float, tamed: float, count: int) -> None:
        row, youth = self.row, 3 / (count + 1)
        self.error[j] += max(_RATE, youth) * (abs(tamed) - self.error[j])
        self.recent[j] += _RECENT_RATE * (abs(tamed) - self.recent[j])
        unit = max(self.spread, self.error[j])
        for k in range(_TERMS):
            unit = max(unit, abs(row[k]) / _WIDEST)
        self.ridge.add(j, row, self.forecast + tamed - self.lags[j, 0], unit, _KEEP)
        if count % _SOLVING == 0 or count < WARM_UP:
            self.ridge.solve(j, _PENALTY)
        if not math.isnan(wall) and self.error[j]:
            slot, minute = slot_of(wall) % DAY_SLOTS, self._minute(wall)
            factor = min(abs(tamed) / self.error[j], 1 / _HOURLY_RATE)
            self.factors[j, slot] += _HOURLY_RATE * (factor - self.factors[j, slot])
            bump = tamed + self.ridge.weights[j, _LAGS + 1] * row[_LAGS + 1]
            self.bumps[j, minute] += _MINUTE_RATE * (bump - self.bumps[j, minute])
