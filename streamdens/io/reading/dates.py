"""Dates and times, as cells spell them."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from streamdens.io.errors import BadEvent, InputError, excerpt
from streamdens.io.reading import cells

# The format that says that digits are Unix seconds, even if they could be a date.
SECONDS = "%s"
EARLIEST, LATEST = (each.replace(tzinfo=UTC).timestamp() for each in (datetime.min, datetime.max))

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE_IN_DIGITS = re.compile(
    rf"{_YEAR}{_MONTH}{_DAY}(([01]\d|2[0-3])([0-5]\d){{0,2}})?|({_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR}"
)


class Dates:
    def __init__(self, date_format: str | None, decimal: str) -> None:
        self._decimal = decimal
        self._takes_any_seconds = date_format == SECONDS
        self.format = None if date_format in (None, SECONDS) else _checked(str(date_format))

    def to_date(self, cell: object) -> float | None:
        """Read a date in the user's format or in ISO 8601, as Unix seconds. Else give None."""
        if self.format is None:
            return cells.to_seconds(cell)
        text = _digits(cell)
        with suppress(ValueError):
            moment = datetime.strptime(text, self.format)
            # With no separators, strptime has to guess: it takes 2024111 for 1 November.
            if not text.isdecimal() or moment.strftime(self.format) == text:
                return cells.seconds_of(moment)
        return None if self.format.startswith("%Y-%d") else cells.to_seconds(cell)

    def is_date(self, cell: object) -> bool:
        """Tell a feature's date from its number, which a short format such as %Y might fit."""
        if self.to_date(cell) is None:
            return False
        return cells.to_number(cell, self._decimal) is None or self.could_be_date(cell)

    def could_be_date(self, cell: object) -> bool:
        """Tell whether a number reads like 20240131."""
        text = _digits(cell)
        if self._takes_any_seconds or not _DATE_IN_DIGITS.fullmatch(text):
            return False
        return len(text) == 8 or int(text) > time.time()  # Today's Unix seconds have 10 digits.

    def to_time(self, cell: object, counts_seconds: bool = False) -> float:
        """Read a date or Unix seconds. `counts_seconds` settles the doubt about 20240131."""
        if (seconds := self.to_date(cell)) is not None:
            return seconds
        seconds = None if self.format else cells.to_number(cell, self._decimal)
        if seconds is None:
            raise BadEvent(f"{excerpt(cell)} is not a time; {self.advice(cell)}")
        if not counts_seconds and self.could_be_date(cell):
            raise BadEvent(
                f"{excerpt(cell)} could be a date or seconds; pass --date-format, such as "
                f"%Y%m%d for 20240131, or {SECONDS} for Unix seconds"
            )
        if not EARLIEST <= seconds <= LATEST:
            raise BadEvent(
                f"{excerpt(cell)} is no date; give Unix seconds, not milliseconds, "
                "or pass --date-format"
            )
        return seconds

    def advice(self, cell: object) -> str:
        if self.format:
            return f"it does not fit --date-format {self.format}"
        advice = cells.number_advice(str(cell), self._decimal)
        return advice or "give ISO 8601 or Unix seconds, or pass --date-format"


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
