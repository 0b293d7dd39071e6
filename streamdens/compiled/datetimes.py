"""Reads Python's dates in place, as the macros of `datetime.h` do.

After an object's header and its hash come these bytes: whether it has a `tzinfo`, the year in two,
the month and the day. A datetime goes on with the hour, the minute, the second and, in three, the
microsecond. The next word is its `tzinfo`. A number of several bytes starts with the highest.
"""

from __future__ import annotations

from streamdens.compiled.jit import compiled
from streamdens.compiled.objects import word_at

_FIELDS = object.__basicsize__ + 8
_DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0


@compiled
def year_of(date: int) -> int:
    word = word_at(date + _FIELDS)
    return _byte(word, 1) << 8 | _byte(word, 2)


@compiled
def days_of(date: int) -> int:
    """Return the days since 1970. Years are counted from March, so that a leap day ends one."""
    word = word_at(date + _FIELDS)
    month, day = _byte(word, 3), _byte(word, 4)
    year = year_of(date) - (month < 3)
    day_of_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + day_of_year - _DAYS_BEFORE_1970


@compiled
def microseconds_of(datetime: int) -> int:
    """Return what the datetime's own clock shows, counted from 1970."""
    first, second = word_at(datetime + _FIELDS), word_at(datetime + _FIELDS + 8)
    minutes = (days_of(datetime) * 24 + _byte(first, 5)) * 60 + _byte(first, 6)
    microseconds = _byte(second, 0) << 16 | _byte(second, 1) << 8 | _byte(second, 2)
    return (minutes * 60 + _byte(first, 7)) * 1_000_000 + microseconds


@compiled
def tzinfo_of(datetime: int) -> int:
    """Return the address of the datetime's `tzinfo`, or 0 if it is naive."""
    return word_at(datetime + _FIELDS + 16) if _byte(word_at(datetime + _FIELDS), 0) else 0


@compiled
def microseconds_in(timedelta: int) -> int:
    """A timedelta has its days, its seconds and its microseconds in four bytes each."""
    first, second = word_at(timedelta + _FIELDS), word_at(timedelta + _FIELDS + 8)
    return ((first << 32 >> 32) * 86_400 + (first >> 32)) * 1_000_000 + (second & 0xFFFF_FFFF)


@compiled
def _byte(word: int, place: int) -> int:
    return word >> 8 * place & 255
