"""How the user says that numbers, dates and missing values are written."""

import math
import re
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from streamdens.cli.errors import BadEvent, UserError, excerpt
from streamdens.cli.reading import cells
from streamdens.events.spelling import TRUTH

# The format that says that digits are Unix seconds, even if they could be a date.
SECONDS = "%s"
EARLIEST, LATEST = (each.replace(tzinfo=UTC).timestamp() for each in (datetime.min, datetime.max))

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE_IN_DIGITS = re.compile(
    rf"{_YEAR}{_MONTH}{_DAY}(([01]\d|2[0-3])([0-5]\d){{0,2}})?|({_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR}"
)


class Notation:
    """What `--decimal`, `--missing` and `--date-format` say about tidy cells."""

    def __init__(
        self, decimal: str = ".", missing: Iterable[str] = (), date_format: str | None = None
    ) -> None:
        self.decimal = decimal
        self._missing = {cells.tidy(text).casefold() for text in missing}
        self.missing_numbers = {n for text in self._missing for n in _codes(text, decimal)}
        self._takes_any_seconds = date_format == SECONDS
        self._format = None if date_format in (None, SECONDS) else _checked(str(date_format))

    def means_missing(self, cell: object) -> bool:
        """Tell whether the user named this spelling, or this number, as missing.

        >>> [Notation(missing=["-999"]).means_missing(cell) for cell in ("-999.0", -999, "999")]
        [True, True, False]
        """
        if not self._missing:
            return False
        text = str(cell).casefold()
        if text in self._missing:
            return True
        return text not in TRUTH and self.to_number(cell) in self.missing_numbers

    def to_number(self, cell: object) -> float | None:
        return cells.to_number(cell, self.decimal)

    def to_weight(self, cell: object) -> float:
        weight = self.to_number(cell)
        if weight is None or not 0 <= weight < math.inf:
            advice = self.advice(cell) or "give a number, 0 or more"
            raise BadEvent(f"{excerpt(cell)} is not a weight; {advice}")
        if self.means_missing(cell):
            raise BadEvent(f"{excerpt(cell)} is not a weight, since --missing names it")
        return weight

    def to_target(self, cell: object) -> float | None:
        """Read the number that is to be predicted, or give None for a missing one."""
        if self.means_missing(cell) or cells.is_missing_number(cell):
            return None
        target = self.to_number(cell)
        if target is None or not math.isfinite(target):
            advice = self.advice(cell) or "leave a missing target empty, or pass --missing"
            raise BadEvent(f"{excerpt(cell)} is not a finite number; {advice}")
        return target

    def to_date(self, cell: object) -> float | None:
        """Read a date in the user's format or in ISO 8601, as Unix seconds. Else give None."""
        if self._format is None:
            return cells.to_seconds(cell)
        text = _digits(cell)
        with suppress(ValueError):
            moment = datetime.strptime(text, self._format)
            # With no separators, strptime has to guess: it takes 2024111 for 1 November.
            if not text.isdecimal() or moment.strftime(self._format) == text:
                return cells.seconds_of(moment)
        return None if self._format.startswith("%Y-%d") else cells.to_seconds(cell)

    def is_date(self, cell: object) -> bool:
        """Tell a feature's date from its number, which a short format such as %Y might fit."""
        if self.to_date(cell) is None:
            return False
        return self.to_number(cell) is None or self.could_be_date(cell)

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
        seconds = None if self._format else self.to_number(cell)
        if seconds is None:
            raise BadEvent(f"{excerpt(cell)} is not a time; {self._time_advice(cell)}")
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

    def advice(self, cell: object) -> str | None:
        """Say how to mend text that was meant as a number or a date. Plain text gives None."""
        if self._format and cells.looks_like_date(str(cell)):
            return self._time_advice(cell)
        return cells.number_advice(str(cell), self.decimal)

    def _time_advice(self, cell: object) -> str:
        if self._format:
            return f"it does not fit --date-format {self._format}"
        advice = cells.number_advice(str(cell), self.decimal)
        return advice or "give ISO 8601 or Unix seconds, or pass --date-format"


def _codes(text: str, decimal: str) -> list[float]:
    """Give the number that a text spells, and what a column of 32-bit floats makes of it."""
    numbers = (cells.to_number(text, mark) for mark in (decimal, "."))
    code = next((number for number in numbers if number is not None), None)
    if code is None or text in TRUTH:
        return []
    # A whole number would be rounded to another, which may be a true value.
    is_exact = code.is_integer() and abs(code) < 2**53
    with suppress(OverflowError):
        return [code] if is_exact else [code, *struct.unpack("<f", struct.pack("<f", code))]
    return [code]


def _digits(cell: object) -> str:
    """Spell 20240131 as it was before a data frame with gaps made it 20240131.0."""
    text = str(cell)
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def _checked(date_format: str) -> str:
    example = "write it for strptime, as in %d/%m/%Y or '%Y%m%d %H:%M'"
    if "%" not in date_format:
        raise UserError(f"--date-format {date_format}: {example}")
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(date_format), date_format)
    except (ValueError, re.error) as error:
        raise UserError(f"--date-format {date_format}: {error}; {example}") from None
    return date_format
