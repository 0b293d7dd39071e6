"""Columns of numbers, each held in one unit however its cells are written."""

import math
from collections import Counter
from collections.abc import Sequence

from streamdens.io.errors import BadEvent, excerpt, log
from streamdens.io.reading.notation import Notation
from streamdens.io.reading.symbols import KILO, PLAIN
from streamdens.io.reading.units import Quantity, to_quantity

# The unit of a column in which each key has a measurement of its own.
SEVERAL = "several units"


class Measures:
    """Reads the tidy cells of numeric columns. 250 ms is 0.25 in a column of seconds."""

    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._scaled: set[str] = set()

    def to_quantity(self, cell: object) -> Quantity | None:
        """Read a number, with a unit or without."""
        if (number := self._notation.to_number(cell)) is not None:
            return Quantity(number, {PLAIN: number})
        return to_quantity(cell, self._notation.decimal)

    def convert(self, name: str, cell: object, quantity: Quantity, unit: str) -> float | None:
        """Give a cell's value in its column's unit, or None if `--missing` names its number."""
        written, values, _ = quantity
        if written in self._notation.missing_numbers and not quantity.is_plain:
            return None
        if unit == SEVERAL:
            unit = PLAIN if PLAIN in values else quantity.unit
        if unit in values:
            value = values[unit]
        elif PLAIN in values and (unit == KILO or _needs_no_unit(written)):
            value = values[PLAIN] / 1000
        else:
            raise BadEvent(_mismatch(cell, quantity.unit, unit))
        if abs(value - written) > 0 and name not in self._scaled:
            self._scaled.add(name)
            log.warning(f"in {name}, {excerpt(cell)} is read as {f'{value:,.12g} {unit}'.strip()}")
        return value


def commonest_unit(quantities: Sequence[Quantity], has_keys: bool) -> tuple[str, int]:
    """Give the unit that fits most of a column's sample, and how many of these are surely numbers.

    Codes such as 0A and 12A count only beside a cell such as 1.5A.
    """
    telling = [q for q in quantities if PLAIN not in q.values or not _needs_no_unit(q.written)]
    votes = Counter(unit for each in telling for unit in each.values)
    unit = max(votes, key=votes.__getitem__, default=PLAIN)
    sure = [each for each in quantities if not each.could_be_code]
    if has_keys and sum(unit not in q.values and not q.could_be_code for q in telling) > 1:
        return SEVERAL, len(sure)
    if any(unit in each.values and not each.is_plain for each in sure):
        return unit, sum(unit in each.values or not each.could_be_code for each in quantities)
    return unit, len(sure)


def _needs_no_unit(number: float) -> bool:
    return number == 0 or not math.isfinite(number)


def _mismatch(cell: object, own: str, unit: str) -> str:
    has = "has no unit" if own == PLAIN else f"measures {own}"
    holds = "has held plain numbers" if unit == PLAIN else f"is in {unit}"
    return f"{excerpt(cell)} {has}, but the column {holds}; write all its cells alike"
