"""The column that holds each event's time."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np

from streamdens.events import times
from streamdens.io.reading import cells
from streamdens.io.reading.dates import Dates, Time
from streamdens.io.reading.notation import Notation

_SHAPE = re.compile(rb"(0000-00-00(?:[T ]00:00(?::00(?:\.0{1,6})?)?)?)(Z|[-+]00:00)?\n")
_ISO_MARKS = frozenset(["--", "--T:", "-- :"])  # every third character, from the fifth
_PLAIN_KINDS, _MOST_SECONDS = (str, int, float), 1e11
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class TimeColumn:
    """Reads tidy cells as times.

    A count of seconds passes through numbers such as 1990, 45719 and 20240131, which are otherwise
    refused as dates. So the top of a file, or else the first number, decides for the whole column.
    """

    def __init__(self, notation: Notation) -> None:
        self._notation, self._dates = notation, notation.dates
        self.counts_seconds: bool | None = None
        self._is_plain = self._dates.is_plain and not notation.missing
        self._has_zone, self._has_point = bool(self._dates.calendar.zone), notation.decimal == "."

    def convert_plain(self, cell: Any) -> Time | None:
        """Do as `convert` for any cell that is plainly ISO 8601 or Unix time, or else give None."""
        kind = type(cell)
        try:
            if kind is str and cell[4:14:3] in _ISO_MARKS:
                t: Time = datetime.fromisoformat(cell)
            elif self.counts_seconds and kind in _PLAIN_KINDS and self._has_point:
                t = float(cell)
                if not 0 <= t < _MOST_SECONDS:
                    t /= times.units_a_second(t)
                    if not 0 <= t < _MOST_SECONDS:
                        return None
            else:
                return None
        except (ValueError, OverflowError):
            return None
        if not self._is_plain:
            return None
        return self._dates.in_zone(t) if self._has_zone else t

    def survey(self, sample: Iterable[object]) -> None:
        to_number, dates = self._notation.to_number, self._dates
        if found := [c for c in sample if to_number(c) is not None and not self._is_gap(c)]:
            # A spreadsheet gives 0 for a date that it takes from an empty cell.
            found = [cell for cell in found if to_number(cell)] or found
            # A count from 0 has at most two thirds of its numbers in the range of serial dates.
            are_serial = sum(map(dates.could_be_serial, found)) >= 0.9 * len(found)
            are_years = sum(map(dates.could_be_year, found)) >= 0.9 * len(found)
            are_dates = sum(map(dates.could_be_date, found)) > len(found) / 2
            self.counts_seconds = not (are_serial or are_years or are_dates)

    def convert(self, cell: object) -> Time | None:
        if self._is_gap(cell):
            return None
        if self.counts_seconds is None:
            self.survey([cell])
        return self._dates.to_time(cell, bool(self.counts_seconds))

    def convert_many(self, column: Sequence[Any]) -> Any:
        """Give `DATES` for cells that are all plain numbers or all plain dates, or else None."""
        if not self._is_plain:
            return None
        if self.counts_seconds and self._has_point:
            with suppress(ValueError, TypeError, OverflowError):
                return _unix_column(np.fromiter(column, float), self._dates)
        return iso_column(column, self._dates)

    def _is_gap(self, cell: object) -> bool:
        return cells.is_missing_number(cell) or self._notation.means_missing(cell)


def iso_column(column: Sequence[Any], dates: Dates) -> Any:
    """Give `DATES` for cells that are all ISO 8601, and all aware or all naive, or else None.

    It gives what `times.split` would for each. Mapping built-in methods takes a third of the time.
    """
    try:
        if not (dates.is_plain and cells.ISO_TIME.fullmatch(column[0])):
            return None
        if (even := _of_one_shape(column)) is not None:
            return _in_zone(even, dates)
        if not all(map(cells.ISO_TIME.fullmatch, column)):
            return None
        found = list(map(datetime.fromisoformat, column))
        is_aware = found[0].tzinfo is not None
        epoch = times.join(0.0, 0.0 if is_aware else times.NAIVE)
        seconds = _seconds(map(sub, found, repeat(epoch)))
    except (TypeError, ValueError):
        return None
    offsets = _seconds(map(datetime.utcoffset, found)) if is_aware else times.NAIVE
    return _in_zone(times.dates(seconds, offsets), dates)


def _of_one_shape(column: Sequence[str]) -> Any:
    """Have NumPy read times that differ only in their digits, as a program writes them."""
    data = "\n".join([*column, ""]).encode()
    shapes = data.translate(_ZEROS)
    if not (shape := _SHAPE.match(shapes)) or shapes != shape[0] * len(column):
        return None
    parts = np.frombuffer(data, f"S{shape.end(1)},S{shape.end() - shape.end(1)}")
    micros, offsets = parts["f0"].astype("M8[us]").astype(np.int64), times.NAIVE
    if shape[2]:
        starts = np.flatnonzero(np.r_[True, parts["f1"][1:] != parts["f1"][:-1]])
        zones, which = np.unique(parts["f1"][starts], return_inverse=True)
        which = which.repeat(np.diff(starts, append=len(parts)))
        midnights = (datetime.fromisoformat(f"1970-01-01T00:00{z.decode()[:-1]}") for z in zones)
        offsets = _seconds(map(datetime.utcoffset, midnights))[which]
        micros -= (offsets * 10**6).astype(np.int64)
    # A float holds the microseconds exactly within 285 years of 1970.
    return times.dates(micros / 1e6, offsets) if np.abs(micros).max() < 2**53 else None


def _seconds(durations: Iterable[Any]) -> Any:
    return np.fromiter(map(timedelta.total_seconds, durations), float)


def _unix_column(numbers: Any, dates: Dates) -> Any:
    sizes = np.abs(numbers)
    unit = times.units_a_second(sizes.min())
    if unit != times.units_a_second(sizes.max()) or not sizes.max() / unit < -times.FIRST_SECOND:
        return None
    return _in_zone(times.dates(numbers / unit, 0.0), dates)


def _in_zone(column: Any, dates: Dates) -> Any:
    if not dates.calendar.zone:
        return column
    instants, walls = dates.calendar.read_many(column)
    return times.dates(np.round(instants, 6), np.rint(walls - instants))
