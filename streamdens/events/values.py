"""One value at a time: numbers, categories, labels, weights and times."""

from __future__ import annotations

import datetime as dt
import math
import numbers
import reprlib
import zlib
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

HEAVIEST = 1e100
FIRST_SECOND, LAST_SECOND = -62_135_596_800.0, 253_402_300_800.0  # the years 1 to 9999

# The codes of categories met lately, by any model, for compiled code to look up.
RECENT_CODES: dict[Hashable, float] = {}
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 4096, 100

NUMPY_SCALARS = (np.bool_, np.integer, np.floating, np.str_)

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
_REAL = (numbers.Real, Decimal, np.bool_)
_TEMPORAL = (dt.date, dt.timedelta, np.datetime64, np.timedelta64)


class _Brief(reprlib.Repr):
    def repr1(self, x: Any, level: int) -> str:
        is_scalar = isinstance(x, np.generic) and not isinstance(x, _TEMPORAL)
        return super().repr1(x.item() if is_scalar else x, level)


_brief = _Brief()
_brief.maxstring = _brief.maxother = 80
show = _brief.repr  # a user's value in a message or a report: short, and without NumPy's wrapping


def is_missing(value: Any) -> bool:
    """Tell None, NaN and their kin in NumPy and pandas from everything else."""
    if value is None or type(value).__name__ == "NAType":
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return isinstance(value, (float, np.generic, dt.datetime)) and bool(value != value)


def is_plain(name: Any) -> bool:
    """Tell whether a label or a feature's name can be saved, and hashed without running Python."""
    if type(name) is tuple:
        return all(map(is_plain, name))
    return type(name) in (str, int, float, bool, Decimal) or isinstance(name, NUMPY_SCALARS)


def number(name: Hashable, value: Any) -> float:
    """Return the value of a numeric feature, with NaN for a missing one."""
    if type(value) is not float:
        if isinstance(value, str):
            raise ValueError(f"feature {show(name)} is numeric, but got the text {show(value)}")
        if is_missing(value):
            return math.nan
        if not isinstance(value, _REAL + _TEMPORAL):
            raise TypeError(
                f"feature {show(name)} must be a number, a string or a datetime, "
                f"but got the {type(value).__name__} {show(value)}"
            )
        value = _as_float(value)
    if math.isinf(value):
        raise ValueError(f"feature {show(name)} must be finite, but got {value}")
    return value


def category_text(name: Hashable, value: Any) -> str | None:
    """Spell a category, or return None if it is missing. 1, 1.0, True and "1" are all "1"."""
    if isinstance(value, str):
        return value
    real = number(name, value)
    if math.isnan(real):
        return None
    is_whole = isinstance(value, (int, np.integer, Decimal)) and value == int(value)
    return str(int(value if is_whole else real)) if real.is_integer() else repr(real)


def category(name: Hashable, value: Any) -> float:
    """Return a category's code: 52 bits of hash, the same in every process, or NaN if missing."""
    if (text := category_text(name, value)) is None:
        return math.nan
    data = text.encode(errors="surrogatepass")
    code = float(zlib.crc32(data) << 20 | zlib.adler32(data) % 1_048_573)
    if type(value) in (str, int, float, bool) and len(data) <= _LONGEST_REMEMBERED:
        if len(RECENT_CODES) >= _MOST_REMEMBERED:
            RECENT_CODES.clear()
        RECENT_CODES[value] = code
    return code


def check_id(role: str, value: Any) -> None:
    """Check what tells things apart: a label, an ID or a key."""
    if is_missing(value):
        raise ValueError(f"{role} must not be missing, but got {show(value)}")
    try:
        hash(value)
    except TypeError:
        raise TypeError(f"{role} must be hashable, but got {show(value)}") from None


def event_weight(w: Any) -> float:
    if not isinstance(w, _REAL) or is_missing(w) or not 0 <= _as_float(w) <= HEAVIEST:
        raise ValueError(f"the weight w must be a number from 0 to {HEAVIEST}, but got {show(w)}")
    return float(w)


def event_time(name: Hashable, t: Any) -> float:
    """Return a time in Unix seconds, with NaN for a missing one."""
    if type(t) in (float, int) and FIRST_SECOND <= t <= LAST_SECOND:
        return float(t)
    if is_missing(t):
        return math.nan
    is_time = isinstance(t, (*_REAL, dt.date, np.datetime64))
    if not is_time or not FIRST_SECOND <= (seconds := _as_float(t)) <= LAST_SECOND:
        raise ValueError(
            f"the time {show(name)} must be a datetime or Unix seconds (not milliseconds) "
            f"within the years 1 to 9999, but got {show(t)}"
        )
    return seconds


def show_time(seconds: float) -> str:
    moment = _EPOCH + dt.timedelta(seconds=min(seconds, LAST_SECOND - 1))
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def as_seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Convert NumPy's datetimes or durations, to the microsecond."""
    microseconds = times.astype(f"{times.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(times), np.nan, microseconds / 1e6)


def _as_float(value: Any) -> float:
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return float(as_seconds(np.asarray(value)))
    if isinstance(value, dt.date):
        if not isinstance(value, dt.datetime):
            value = dt.datetime.combine(value, dt.time())
        value = (value if value.tzinfo else value.replace(tzinfo=dt.UTC)) - _EPOCH
    if isinstance(value, dt.timedelta):
        return value // _MICROSECOND / 1e6
    try:
        return float(value)
    except OverflowError:
        return math.inf
