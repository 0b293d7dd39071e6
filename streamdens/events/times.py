"""The spellings of a time, and what they have in common: seconds, and perhaps a UTC offset.

A time that names no offset is naive. Its seconds are its wall clock's reading, counted as in UTC.
"""

from __future__ import annotations

import datetime as dt
import functools
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_TIME = math.nan  # test for it with `math.isnan`
NAIVE = math.nan  # in place of an offset
FIRST_SECOND, LAST_SECOND = -62_135_596_800.0, 253_402_300_800.0  # the years 1 to 9999
DAY, WEEK = 86_400.0, 604_800.0

DATES = np.dtype([("seconds", np.float64), ("offset", np.float64)])
"""A column of times that keep their offsets, which NumPy's own datetimes cannot."""

EPOCH, UTC_EPOCH = dt.datetime(1970, 1, 1), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_PERIOD = re.compile(r"([0-9]{4})(?:-([0-9]{2})|[- ]?Q([1-4]))")
_since = dt.datetime.__sub__  # pandas's own subtraction is slow, and overflows after 292 years


def is_date(value: Any) -> bool:
    return isinstance(value, (dt.date, np.datetime64))


def split(date: dt.date | np.datetime64) -> tuple[float, float]:
    """Return the seconds and the offset of a date, to the microsecond."""
    if isinstance(date, dt.datetime):
        if date != date:  # pandas's NaT
            return NO_TIME, NAIVE
        if date.tzinfo is None or (offset := date.utcoffset()) is None:
            return _since(date, EPOCH).total_seconds(), NAIVE
        return _since(date, UTC_EPOCH).total_seconds(), offset.total_seconds()
    if isinstance(date, dt.date):
        return (date.toordinal() - EPOCH.toordinal()) * DAY, NAIVE
    return float(as_seconds(np.asarray(date))), NAIVE


def join(seconds: float, offset: float = NAIVE) -> dt.datetime:
    """Return the datetime that `split` takes apart. Beyond the years 1 to 9999, the nearest one."""
    epoch, wall = (EPOCH, seconds) if math.isnan(offset) else (_epoch_at(offset), seconds + offset)
    return epoch + dt.timedelta(0, min(max(wall, FIRST_SECOND), LAST_SECOND - 1e-3))


@functools.lru_cache(64)
def _epoch_at(offset: float) -> dt.datetime:
    return EPOCH.replace(tzinfo=dt.timezone(dt.timedelta(seconds=offset)))


def parse(text: str) -> dt.datetime | None:
    """Read ISO 8601, or return None."""
    if len(text) > 8 and text[:9].isdigit():  # Python would find a date in some Unix numbers
        return None
    try:
        return dt.datetime.fromisoformat(text)
    except ValueError:
        return start_of_period(text)


def start_of_period(text: str) -> dt.datetime | None:
    """Read a month such as 2020-01, or a quarter such as 2020-Q1, or return None."""
    if not (found := _PERIOD.fullmatch(text)):
        return None
    year, month = int(found[1]), int(found[2]) if found[2] else 3 * int(found[3]) - 2
    return dt.datetime(year, month, 1) if year and 1 <= month <= 12 else None


def units_a_second(number: float) -> float:
    """Tell from its size whether a Unix number counts seconds, or milli-, micro- or nanoseconds.

    That is right for any time from March 1973 to the year 5138, and for seconds before those.
    """
    size = abs(number)
    return 1.0 if size < 1e11 else 1e3 if size < 1e14 else 1e6 if size < 1e17 else 1e9


def as_seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Convert NumPy's datetimes or durations, to the microsecond."""
    microseconds = times.astype(f"{times.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(times), NO_TIME, microseconds / 1e6)


def dates(seconds: Any, offsets: Any = NAIVE) -> NDArray[Any]:
    """Return a column of `DATES`."""
    column = np.empty(len(seconds), DATES)
    column["seconds"], column["offset"] = seconds, offsets
    return column


def show_time(seconds: float) -> str:
    return f"{join(seconds):%Y-%m-%d %H:%M:%S} UTC"
