"""Finds the header of a table, and with it the separator, without reading ahead of it."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from streamdens.cli.errors import UserError, excerpt
from streamdens.cli.reading import cells
from streamdens.cli.sources.lines import Line

# A table of one column gets the first, which leaves a decimal comma in its cell.
SEPARATORS = "\t;,|"
SEARCHED_LINES = 50


class Header(NamedTuple):
    line: int
    separator: str
    names: tuple[str, ...]


def find_header(lines: Iterator[Line], wanted: Sequence[str]) -> tuple[Header, Iterator[Line]]:
    """Give the first row that holds the wanted columns, and the lines below it.

    With none wanted, it is the first row that is mostly filled in, unless a wider row of names
    follows. A lone name may be a title, so there too the line below it decides.
    """
    passed: list[Header] = []
    lone: Header | None = None
    for line in islice(lines, SEARCHED_LINES):
        (number, _), text, fault = line
        if fault:
            raise UserError(f"line {number}: {fault}")
        if "\0" in text:
            raise UserError(
                f"line {number} is not text; if it is UTF-16, pass --encoding utf-16-le"
            )
        if not text.strip():
            continue
        readings = _readings(number, text)
        fitting = [reading for reading in readings if _fits(reading.names, wanted)]
        widest = max(fitting or readings, key=_width)
        if lone and (_is_number(text.strip()) or (wanted and not fitting)):
            return _checked(lone, wanted), chain([line], lines)
        if fitting and _width(widest) > 1:
            if not wanted:
                widest, lines = _past_titles(widest, lines)
            return _checked(widest, wanted), lines
        lone = widest if _width(widest) == 1 and (fitting or not wanted) else None
        passed.append(widest)
    if lone and wanted:
        return lone, lines
    raise UserError(_not_found(passed, wanted))


def _past_titles(header: Header, lines: Iterator[Line]) -> tuple[Header, Iterator[Line]]:
    """Pass over a title that has separators in it, as "Sensors, January" has."""
    for line in lines:
        (number, _), text, fault = line
        if not fault and not text.strip(SEPARATORS + " "):
            continue
        below = header if fault else max(_readings(number, text), key=_width)
        is_wider = _width(below) > _width(header) != len(_split(text, header.separator))
        if not is_wider or any(map(_is_number, below.names)):
            return header, chain([line], lines)
        header = below
    return header, lines


def _readings(number: int, text: str) -> list[Header]:
    return [Header(number, mark, _split(text, mark)) for mark in SEPARATORS]


def _split(text: str, separator: str) -> tuple[str, ...]:
    row = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    names = [cells.tidy(name) for name in row]
    while names and not names[-1]:
        names.pop()
    return tuple(names)


def _width(header: Header) -> int:
    return len(header.names)


def _is_number(text: str) -> bool:
    return any(cells.to_number(text, decimal) is not None for decimal in ".,")


def _absent(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    keys = {cells.name_key(name) for name in names}
    return [name for name in wanted if cells.name_key(name) not in keys]


def _fits(names: Sequence[str], wanted: Sequence[str]) -> bool:
    if wanted:
        return not _absent(wanted, names)
    filled = sum(map(bool, names))
    return filled >= 2 and filled > len(names) / 2


def _checked(header: Header, wanted: Sequence[str]) -> Header:
    names = [name for name in header.names if name]
    [(commonest, count)] = Counter(names).most_common(1)
    is_numbering = any(names == [str(n + k) for n in range(len(names))] for k in (0, 1))
    if not wanted and all(map(_is_number, names)) and not is_numbering:
        raise UserError(f"line {header.line} holds numbers; put a header of column names above it")
    if count > 1:
        raise UserError(f"line {header.line}: there are two columns named {excerpt(commonest)}")
    return header


def _not_found(passed: Sequence[Header], wanted: Sequence[str]) -> str:
    if not passed or not wanted:
        return f"no header of column names was found in the first {SEARCHED_LINES} lines"
    likeliest = min(passed, key=lambda row: (len(_absent(wanted, row.names)), -_width(row)))
    absent = " or ".join(map(repr, _absent(wanted, likeliest.names)))
    found = excerpt(list(likeliest.names), width=400)
    return f"there is no column {absent}; line {likeliest.line} has {found}"
