"""Dates and times, as cells spell them."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from streamdens.events import times
from streamdens.events.calendars import Calendar
from streamdens.io.errors import BadEvent, InputError, excerpt
from streamdens.io.reading import cells

# A datetime, or Unix seconds where the cell was a number.
Time = datetime | float

# The formats for numbers: Unix time, whatever else it could be; and a spreadsheet's count of days.
UNIX, SERIAL = "%s", "excel"
_SERIAL_1970, _SERIAL_2100 = 25_569, 73_051
_FIRST_YEAR, _LAST_YEAR = 1500, 2200

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE_IN_DIGITS = re.compile(
    rf"{_YEAR}{_MONTH}{_DAY}(([01]\d|2[0-3])([0-5]\d){{0,2}})?|({_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR}"
    rf"|{_YEAR}(0[1-9]|[1-4]\d|5[0-3])"  # a month or a week
)

_combine = datetime.combine  # quicker than `replace`


class Dates:
    """What `--date-format` and `--time-zone` say about tidy cells.

    Without a zone a date keeps its own offset, or stays naive. With one, it gets the zone's offset.
    """

    def __init__(self, date_format: str | None, decimal: str, time_zone: str | None) -> None:
        self._decimal = decimal
        self._is_unix, self._is_serial = date_format == UNIX, date_format == SERIAL
        self.format = None if date_format in (None, UNIX, SERIAL) else _checked(str(date_format))
        try:
            self.calendar = Calendar(time_zone)
        except ValueError as error:
            raise InputError(f"--time-zone: {error}") from None

    @property
    def is_plain(self) -> bool:
        """Whether every date is ISO 8601, and every number is Unix time."""
        return not (self.format or self._is_serial)

    def to_date(self, cell: object) -> datetime | None:
        """Read a date in the user's format or in ISO 8601. Else give None."""
        date = cells.to_date(cell) if self.format is None else self._in_format(cell, self.format)
        return self.in_zone(date) if date and self.calendar.zone else date

    def to_time(self, cell: object, counts_seconds: bool = False) -> Time:
        """Read a date or a number. `counts_seconds` settles the doubt about 20240131 and 1990."""
        if date := self.to_date(cell):
            return date
        if isinstance(cell, str) and (date := times.start_of_period(cell)):
            return self.in_zone(date) if self.calendar.zone else date
        number = None if self.format else cells.to_number(cell, self._decimal)
        if number is None:
            raise BadEvent(f"{excerpt(cell)} is not a time; {self.advice(cell)}")
        if not counts_seconds:
            self._refuse_doubtful(cell)
        if self._is_serial:
            seconds = round((number - _SERIAL_1970) * times.DAY, 3)
        else:
            seconds = number / times.units_a_second(number)
        if not times.FIRST_SECOND <= seconds <= times.LAST_SECOND:
            raise BadEvent(f"{excerpt(cell)} is no date within the years 1 to 9999")
        t: Time = times.join(seconds) if self._is_serial else seconds
        return self.in_zone(t) if self.calendar.zone else t

    def to_feature(self, cell: object) -> datetime:
        """Read a cell of a column of dates, where a number too is given as a date."""
        t = self.to_time(cell)
        return t if isinstance(t, datetime) else times.join(t, 0.0)

    def in_zone(self, t: Time) -> datetime:
        """Give a time as the zone's clocks show it, or else in UTC."""
        offsets, date = (
            self.calendar.offsets,
            t if isinstance(t, datetime) else times.UTC_EPOCH + timedelta(0, t),
        )
        if offsets and (zone := offsets.fixed_on(date.toordinal())):
            return date.astimezone(zone) if date.tzinfo else _combine(date, date.time(), zone)
        instant, wall = self.calendar.read(t)
        return times.join(instant, round(wall - instant) if self.calendar.zone else 0.0)

    def is_date(self, cell: object) -> bool:
        """Tell a feature's date from its number, which a short format such as %Y might fit."""
        if self.to_date(cell) is None:
            return False
        return cells.to_number(cell, self._decimal) is None or self.could_be_date(cell)

    def could_be_date(self, cell: object) -> bool:
        """Tell whether a number reads like 20240131 or 202401."""
        text = _digits(cell)
        if self._is_unix or not _DATE_IN_DIGITS.fullmatch(text):
            return False
        return len(text) <= 8 or int(text) > time.time()  # Today's Unix seconds have 10 digits.

    def could_be_serial(self, cell: object) -> bool:
        """Tell whether a number that is taken for seconds reads like a spreadsheet's date."""
        number = cells.to_number(cell, self._decimal) or 0
        return not (self._is_unix or self._is_serial) and _SERIAL_1970 <= number < _SERIAL_2100

    def could_be_year(self, cell: object) -> bool:
        number = cells.to_number(cell, self._decimal) or 0
        return not (self._is_unix or self._is_serial) and _FIRST_YEAR <= number < _LAST_YEAR

    def advice(self, cell: object) -> str:
        if self.format:
            return f"it does not fit --date-format {self.format}"
        advice = cells.number_advice(str(cell), self._decimal)
        return advice or "give ISO 8601 or Unix time, or pass --date-format"

    def _in_format(self, cell: object, date_format: str) -> datetime | None:
        text = _digits(cell)
        with suppress(ValueError):
            date = datetime.strptime(text, date_format)
            # With no separators, strptime has to guess: it takes 2024111 for 1 November.
            if not text.isdecimal() or date.strftime(date_format) == text:
                return date
        return None if date_format.startswith("%Y-%d") else cells.to_date(cell)

    def _refuse_doubtful(self, cell: object) -> None:
        if self.could_be_date(cell):
            raise BadEvent(
                f"{excerpt(cell)} could be a date or seconds; pass --date-format, such as "
                f"%Y%m%d for 20240131 or %Y%m for 202401, or {UNIX} for Unix seconds"
            )
        if self.could_be_year(cell):
            raise BadEvent(
                f"{excerpt(cell)} could be a year or seconds; pass --date-format %Y for whole "
                f"years, or {UNIX} for seconds"
            )
        if self.could_be_serial(cell):
            raise BadEvent(
                f"{excerpt(cell)} could be a spreadsheet's serial date, which counts days, or "
                f"seconds; pass --date-format {SERIAL} for the one, or {UNIX} for the other"
            )


def _digits(cell: object) -> str:
    """Spell 20240131 as it was before a data frame with gaps made it 20240131.0."""
    text = str(cell)
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def _checked(date_format: str) -> str:
    example = "write it for strptime, as in %d/%m/%Y or '%Y%m%d %H:%M'"
    if "%" not in date_format:
        raise InputError(f"--date-format {date_format}: {example}")
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(date_format), date_format)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format {date_format}: {error}; {example}") from None
    return date_format
