"""How the user says that numbers, dates and missing values are written."""

import math
import struct
from collections.abc import Iterable
from contextlib import suppress

from streamdens.events.spelling import TRUTH
from streamdens.io.errors import BadEvent, excerpt
from streamdens.io.reading import cells
from streamdens.io.reading.dates import Dates


class Notation:
    """What `--decimal`, `--missing` and the options for dates say about tidy cells."""

    def __init__(
        self,
        decimal: str = ".",
        missing: Iterable[str] = (),
        date_format: str | None = None,
        time_zone: str | None = None,
    ) -> None:
        self.decimal = decimal
        self.missing = {cells.tidy(text).casefold() for text in missing}
        self.missing_numbers = {n for text in self.missing for n in _codes(text, decimal)}
        self.dates = Dates(date_format, decimal, time_zone)

    def means_missing(self, cell: object) -> bool:
        """Tell whether the user named this spelling, or this number, as missing.

        >>> [Notation(missing=["-999"]).means_missing(cell) for cell in ("-999.0", -999, "999")]
        [True, True, False]
        """
        if not self.missing:
            return False
        text = str(cell).casefold()
        if text in self.missing:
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

    def advice(self, cell: object) -> str | None:
        """Say how to mend text that was meant as a number or a date. Plain text gives None."""
        if self.dates.format and cells.looks_like_date(str(cell)):
            return self.dates.advice(cell)
        return cells.number_advice(str(cell), self.decimal)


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
