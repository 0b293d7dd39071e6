"""One value at a time: numbers, categories, labels and weights."""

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

from streamdens.events import times

HEAVIEST = 1e100

# The codes of categories met lately, by any model, for compiled code to look up.
RECENT_CODES: dict[Hashable, float] = {}
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 4096, 100

NUMPY_SCALARS = (np.bool_, np.integer, np.floating, np.str_)

_MICROSECOND = dt.timedelta(microseconds=1)
_REAL = (numbers.Real, Decimal, np.bool_)
_TEMPORAL = (dt.date, dt.timedelta, np.datetime64, np.timedelta64)


class IntCategory(int):
    """A number from a column that its frame calls categorical. A new feature then is so too."""


class FloatCategory(float):
    """The same, for a number that is not an integer."""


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


def is_category(value: Any) -> bool:
    """Tell whether a value makes a new feature nominal."""
    return isinstance(value, (str, IntCategory, FloatCategory)) or _is_interval(value)


def as_category(value: Any) -> Any:
    """Mark a value of a categorical column, if its type alone would not make it a category."""
    if is_missing(value) or not isinstance(value, _REAL + _TEMPORAL):
        return value
    if isinstance(value, (int, np.integer)):
        return IntCategory(value)
    return FloatCategory(_as_float(value))


def _is_interval(value: Any) -> bool:
    return type(value).__name__ == "Interval" and hasattr(value, "closed_left")


def _interval_text(interval: Any) -> str:
    """Spell pandas's interval as it does. Its whole ends become floats if the column has a gap."""
    ends = interval.left, interval.right
    left, right = (int(end) if isinstance(end, float) and end.is_integer() else end for end in ends)
    opening, closing = "(["[interval.closed_left], ")]"[interval.closed_right]
    return f"{opening}{left}, {right}{closing}"


def is_plain(name: Any) -> bool:
    """Tell whether a label or a feature's name can be saved, and hashed without running Python."""
    if type(name) is tuple:
        return all(map(is_plain, name))
    return type(name) in (str, int, float, bool, Decimal) or isinstance(name, NUMPY_SCALARS)


def number(name: Hashable, value: Any) -> float:
    """Return the value of a numeric feature, with NaN for a missing one."""
    if type(value) is not float:
        if isinstance(value, str) or _is_interval(value):
            what = "text" if isinstance(value, str) else "category"
            raise ValueError(f"feature {show(name)} is numeric, but got the {what} {show(value)}")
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
    if _is_interval(value):
        return _interval_text(value)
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


def _as_float(value: Any) -> float:
    if times.is_date(value):
        return times.split(value)[0]
    if isinstance(value, np.timedelta64):
        return float(times.as_seconds(np.asarray(value)))
    if isinstance(value, dt.timedelta):
        return value // _MICROSECOND / 1e6
    try:
        return float(value)
    except OverflowError:
        return math.inf
