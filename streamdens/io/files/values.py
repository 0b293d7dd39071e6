"""Tells a row of values from a row of names, which may be numbers too, such as years."""

import re
from collections.abc import Sequence
from itertools import pairwise

from streamdens.events import times
from streamdens.io.reading import cells, units

# A degree, a date's pattern, a rule, a unit by name, a type, or the words of Campbell's loggers.
_UNIT = re.compile(
    r"""(?i: °.{0,9} | deg(rees?)?[\ _]?([cfkenws]|true|celsius|east|north)? | (yy|hh:|dd\W).+
    | [-=]{3,} | (milli|centi|kilo)?(volt|amp|ampere|watt|metre|meter|gram|litre|liter|ohm)s?
    | celsius | fahrenheit | kelvin | percent | %?rh | counts? | knots? | mph | psi | ppb | lux
    | [^\W\d]{1,4}\ (.+\ )?[a-z]{1,3}-[123] | ft | lbs? | unitless | (float|u?int)\d* | double )
    | TS|RN|UTC|Avg|Smp|Tot|Min|Max|Std|Med|WVc|TMx|TMn""",
    re.VERBOSE,
)
# Events may hold these too: (not set), N/D.
_LIKE_UNIT = re.compile(r"\(.+\)|\[.+\]|[^\W\d]{1,4}/[\w^]{1,4}")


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
    return bool(_LIKE_UNIT.fullmatch(text)) or (is_known_unit(text) and not is_letter)


def is_known_unit(text: str) -> bool:
    """Tell whether a tidy cell is a unit, bare or in brackets, or a ratio that starts with one."""
    name = text.strip("()[]# ")
    top, is_ratio, bottom = name.partition("/")
    if is_ratio and top.isupper() and len(top) == len(bottom) == 1:
        return False
    return any(_UNIT.fullmatch(each) or units.is_symbol(each) for each in (name, top))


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
