"""Tells a row of values from a row of names, which may be numbers too, such as years."""

import re
from collections.abc import Sequence
from itertools import pairwise

from streamdens.events import times
from streamdens.io.reading import cells, units

# Brackets, a degree, a short ratio, a date's pattern, or the words of Campbell's loggers.
_UNIT = re.compile(
    r"\(.+\)|\[.+\]|(?i:°|deg).{0,9}|[^\W\d]{1,4}/[\w^]{1,4}|(?i:yy|hh:|dd\W).+|TS|RN|UTC"
)


def is_number(text: str) -> bool:
    return any(cells.to_number(text, decimal) is not None for decimal in ".,")


def is_value(text: str) -> bool:
    text = text.strip()
    return is_number(text) or cells.looks_like_date(text)


def is_measurement(text: str) -> bool:
    """Tell whether a tidy cell is a value, with or without a unit. As a name, 95% is no value."""
    quantities = (units.to_quantity(text, decimal) for decimal in ".,")
    return is_value(text) or any(each and not each.could_be_code for each in quantities)


def is_unit(text: str) -> bool:
    """Tell whether a tidy cell can hardly be anything but a unit. A lone letter can."""
    is_letter = len(text) == 1 and text.isalpha()
    return bool(_UNIT.fullmatch(text)) or (units.is_symbol(text) and not is_letter)


def is_event(row: Sequence[str], above: Sequence[Sequence[str]], wanted: Sequence[str]) -> bool:
    """Tell whether a row that holds the wanted names does so only by chance."""
    values = [cell for cell in row if is_value(cell)]
    if not values:
        return False
    if any(_has_values_like(row, other) for other in above):
        return True
    if not all(map(is_value, wanted)) or _is_numbering(values):
        return False
    if wanted:
        return any(name in map(str, range(1, len(row) + 1)) for name in wanted)
    return len(values) == len(row) or not (all(map(str.isdecimal, values)) or _is_series(values))


def could_be_event(row: Sequence[str], wanted: Sequence[str]) -> bool:
    """Tell whether a header is doubtful enough to mention."""
    return any(map(is_value, row)) and all(map(is_value, wanted))


def _has_values_like(row: Sequence[str], other: Sequence[str]) -> bool:
    if len(other) < len(row) or any(cell.strip() for cell in other[len(row) :]):
        return False
    alike = [is_value(twin) for cell, twin in zip(row, other, strict=False) if is_value(cell)]
    return sum(alike) >= len(alike) / 2


def _is_numbering(values: list[str]) -> bool:
    """pandas numbers columns from 0, and people from 1. A lone 1 is more likely a value."""
    starts = (0, 1) if len(values) > 1 else (0,)
    return any(values == [str(start + n) for n in range(len(values))] for start in starts)


def _is_series(values: list[str]) -> bool:
    """Wavelengths and days, as names, come in order."""
    steps = [_as_number(text) for text in values]
    return len(steps) > 2 and all(low < high for low, high in pairwise(steps))


def _as_number(text: str) -> float:
    date = cells.to_date(text)
    return times.split(date)[0] if date else cells.to_number(text) or 0
