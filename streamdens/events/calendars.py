"""The one reader of times. It gives each time's instant, and what the wall clock showed then.

Both are seconds since 1970. The instant orders events and measures waits. The wall time is the
instant plus the UTC offset, and gives the time of day and the day of the week.
"""

from __future__ import annotations

import datetime as dt
import math
import numbers
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled
from streamdens.events import arguments, times
from streamdens.events.frames import as_column
from streamdens.events.times import DATES, DAY, EPOCH, FIRST_SECOND, LAST_SECOND, NO_TIME, WEEK
from streamdens.events.values import is_missing, show
from streamdens.events.zones import offsets_of

_FIRST_MONDAY = 4 * DAY
_combine = dt.datetime.combine  # the quickest way to drop a zone


class Calendar:
    """Reads times in a zone, which converts aware times and numbers, and is that of naive times.

    Without a zone, an aware time keeps its own offset, and all others are in UTC.
    """

    def __init__(self, time_zone: str | None = None) -> None:
        try:
            self.offsets = None if time_zone is None else offsets_of(time_zone)
        except (KeyError, ValueError, TypeError, OSError):
            arguments.refuse("time_zone", time_zone, "the name of a zone, such as 'Europe/Berlin'")
        self.zone = None if self.offsets is None else self.offsets.info

    def read(self, t: Any, name: Hashable = "t") -> tuple[float, float]:
        """Return the instant and the wall time. Both are NO_TIME for a missing one."""
        kind = type(t)
        if kind is dt.datetime:  # as `times.split` does, in half the time
            if is_naive := (zone := t.tzinfo) is None or (shift := zone.utcoffset(t)) is None:
                seconds = wall = (t - EPOCH).total_seconds()
            else:
                seconds = (_combine(t, t.time()) - EPOCH - shift).total_seconds()
                wall = seconds + shift.total_seconds()
        elif (kind is float or kind is int) and FIRST_SECOND <= t <= LAST_SECOND:
            seconds = wall = float(t)
            is_naive = False
        else:
            seconds, offset = _split_any(t, name)
            is_naive = offset != offset
            wall = seconds if is_naive else seconds + offset
        if self.offsets is None or seconds != seconds:
            return seconds, wall
        if is_naive:
            return seconds - self.offsets.at(seconds, is_wall=True), seconds
        return seconds, seconds + self.offsets.at(seconds)

    def read_many(self, data: Any, name: Hashable = "t") -> tuple[Floats, Floats]:
        """Read a series, a 1-D array or a list, as `read` would read each of its values."""
        column = _split_column(data, name)
        seconds, is_naive = column["seconds"].copy(), np.isnan(column["offset"])
        if self.offsets is None:
            return seconds, np.where(is_naive, seconds, seconds + column["offset"])
        wall = seconds.copy()
        seconds[is_naive] -= self.offsets.at_each(wall[is_naive], is_wall=True)
        wall[~is_naive] += self.offsets.at_each(seconds[~is_naive])
        return seconds, wall


@compiled
def time_of_day(wall: float) -> float:
    """Return the seconds since midnight."""
    return wall % DAY


@compiled
def time_of_week(wall: float) -> float:
    """Return the seconds since the midnight at which Monday began."""
    return (wall - _FIRST_MONDAY) % WEEK


@compiled
def day_of_week(wall: float) -> float:
    """Return 0 for Monday, and so on to 6 for Sunday."""
    return (wall - _FIRST_MONDAY) % WEEK // DAY


def _split_any(t: Any, name: Hashable) -> tuple[float, float]:
    """Return seconds and an offset as `times.split` does. A number is in UTC."""
    if is_missing(t):
        return NO_TIME, times.NAIVE
    value: Any = times.parse(t) if isinstance(t, str) else t
    seconds, offset = math.inf, 0.0
    if times.is_date(value):
        seconds, offset = times.split(value)
    elif isinstance(t, (numbers.Real, Decimal)) and not isinstance(t, np.timedelta64):
        seconds = float(t) if FIRST_SECOND <= value <= LAST_SECOND else math.inf
    if not FIRST_SECOND - DAY <= seconds <= LAST_SECOND + DAY:
        raise ValueError(
            f"the time {show(name)} must be a datetime, ISO 8601 or Unix seconds (not "
            f"milliseconds) within the years 1 to 9999, but got {show(t)}"
        )
    return seconds, offset


def _split_column(data: Any, name: Hashable) -> Any:
    """Return a column of `DATES`."""
    column = as_column(data)
    if column.dtype == DATES:
        return column
    if column.dtype.kind not in "iufM":
        return np.fromiter((_split_any(t, name) for t in column), DATES, len(column))
    is_date = column.dtype.kind == "M"
    result = times.dates(times.as_seconds(column)) if is_date else times.dates(column, 0.0)
    for row in np.flatnonzero(
        (result["seconds"] < FIRST_SECOND) | (result["seconds"] > LAST_SECOND)
    ):
        _split_any(column[row], name)  # raises the error that names it
    return result
