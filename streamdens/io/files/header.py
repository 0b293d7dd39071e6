"""Finds the header of a table, and with it the separator, reading no further than it must."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from streamdens.io.errors import InputError, excerpt
from streamdens.io.files.base import Tell
from streamdens.io.files.lookahead import Lookahead
from streamdens.io.files.quotes import SPACE, split_first_row, split_line
from streamdens.io.files.values import (
    could_be_event,
    is_event,
    is_measurement,
    is_number,
    is_unit,
    is_value,
)
from streamdens.io.reading import cells
from streamdens.io.reading.units import is_symbol

# A table of one column gets the first, which leaves a decimal comma in its cell.
SEPARATORS = "\t;,|"
SEARCHED_LINES = 50
NO_HEADER = "pass --no-header, and name the columns 1, 2, 3 and so on"
# As R's write.table gives them.
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+ *')
# The first line of a Campbell logger's table has eight cells, however many the header has.
_LOGGER_TITLE = re.compile(r'"?TOA5"?[,;\t]')


class Header(NamedTuple):
    line: int
    separator: str
    names: tuple[str, ...]
    cell_count: int
    """How many cells the header has, with empty ones at its end. 0 if the file has no header."""
    span: range = range(0)
    """Where its lines are among those that were looked at."""
    notes: frozenset[str] = frozenset()
    """The titles above it and the units below it, which come again where files were joined."""

    @property
    def has_row_names(self) -> bool:
        return 0 < self.cell_count < len(self.names)


def find_header(lines: Lookahead, wanted: Sequence[str], tell: Tell) -> Header:
    """Take the lines up to the first row that holds the wanted columns, and give that row.

    With none wanted, it is the first row that is mostly filled in, unless a wider row of names
    follows. A lone name may be a title, so there too the line below it decides.
    """
    passed: list[Header] = []
    header = _search(lines, wanted, passed) or _search_spaced(lines, wanted)
    if header is None:
        if not passed:
            lines.raise_ending()
        raise InputError(_not_found(passed, wanted))
    looked_at = islice(lines.peek(), header.span.start)
    above = [(mark[0], text) for mark, text, _ in looked_at if text.strip(SEPARATORS + SPACE)]
    _check(header, [split_line(text, header.separator) for _, text in above], wanted)
    if above:
        (first, text), (last, _) = above[0], above[-1]
        skipped = f"line {first}" if first == last else f"{len(above)} lines, {first} to {last},"
        tell(f"skipped {skipped} above the header on line {header.line}: {excerpt(text)}")
    if could_be_event(header.names, wanted):
        tell(f"line {header.line} is taken for the header; if it is an event, {NO_HEADER}")
    lines.drop(header.span.stop)
    titles = [text for _, text in above if _width(header) > 1]
    return header._replace(notes=frozenset(titles))


def require_columns(wanted: Sequence[str], names: Sequence[str], holder: str) -> None:
    if _absent(wanted, names):
        raise InputError(_lacks(wanted, names, holder))


def filled_lines(lines: Lookahead, start: int = 0) -> Iterator[tuple[int, str]]:
    """Yield the index and text of each line near the top that is not blank."""
    for index, ((number, _), text, fault) in enumerate(islice(lines.peek(start), SEARCHED_LINES)):
        if fault:
            raise InputError(f"line {number}: {fault}")
        if "\0" in text:
            raise InputError(
                f"line {number} is not text; if it is UTF-16, pass --encoding utf-16-le"
            )
        if text.strip() and not _LOGGER_TITLE.match(text):
            yield start + index, text


def _search(lines: Lookahead, wanted: Sequence[str], passed: list[Header]) -> Header | None:
    lone: Header | None = None
    for index, text in filled_lines(lines):
        readings = _readings(lines, index, text)
        fitting = [reading for reading in readings if _fits(reading.names, wanted)]
        widest = max(fitting or readings, key=_width)
        if lone and index < lone.span.stop:
            continue
        cell = cells.tidy(text).strip('"')
        if lone and (_is_lone_number(cell) or (wanted and not fitting)):
            return lone
        if lone and _width(widest) == 1 and not fitting and is_unit(cell):
            continue
        if fitting and _width(widest) > 1:
            return widest if wanted else _past_titles(widest, lines)
        lone = widest if _width(widest) == 1 and (fitting or not wanted) else None
        passed.append(widest)
    return lone if wanted else None


def _is_lone_number(text: str) -> bool:
    """Tell 7 and 980 MiB from a title's next line, such as a date or "3 sensors"."""
    if is_value(text):
        return is_number(text)
    return is_measurement(text) and (SPACE not in text or is_symbol(text.split()[-1]))


def _search_spaced(lines: Lookahead, wanted: Sequence[str]) -> Header | None:
    """Try spaces last, since every title has them."""
    above: Header | None = None
    for index, text in filled_lines(lines):
        row = _reading(lines, index, SPACE)
        if above and _width(row) - _width(above) in (0, 1):
            return above
        is_spaced = not set(SEPARATORS).intersection(text)
        above = row if is_spaced and _fits(row.names, wanted) else None
    return None


def _past_titles(header: Header, lines: Lookahead) -> Header:
    """Pass over a title that has separators in it, as "Sensors, January" has."""
    start = header.span.stop
    for index, (_, text, fault) in enumerate(islice(lines.peek(start), SEARCHED_LINES), start):
        if index < header.span.stop or not (fault or text.strip(SEPARATORS + SPACE)):
            continue
        below = header if fault else max(_readings(lines, index, text), key=_width)
        is_wider = _width(below) > _width(header)
        if not is_wider or any(map(is_number, below.names)):
            break
        if _width(_reading(lines, index, header.separator)) == _width(header):
            break
        header = below
    return header


def _readings(lines: Lookahead, index: int, text: str) -> list[Header]:
    separators = SPACE if _QUOTED_NAMES.fullmatch(text) else SEPARATORS
    return [_reading(lines, index, separator) for separator in separators]


def _reading(lines: Lookahead, index: int, separator: str) -> Header:
    (number, _), _, _ = next(lines.peek(index))
    row, length = split_first_row(lines.peek(index), separator)
    names = [cells.tidy(name) for name in row]
    while names and not names[-1]:
        names.pop()
    return Header(number, separator, tuple(names), len(row), range(index, index + length))


def _width(header: Header) -> int:
    return len(header.names)


def _absent(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    keys = set(map(cells.option_key, names))
    return [name for name in wanted if cells.option_key(name) not in keys]


def _fits(names: Sequence[str], wanted: Sequence[str]) -> bool:
    if wanted:
        return not _absent(wanted, names)
    filled = sum(map(bool, names))
    return filled >= 2 and filled > len(names) / 2


def _check(header: Header, above: Sequence[Sequence[str]], wanted: Sequence[str]) -> None:
    if is_event(header.names, above, wanted):
        raise InputError(
            f"line {header.line} holds values, not column names; "
            f"put a header above the first event, or {NO_HEADER}"
        )
    [(commonest, count)] = Counter(filter(None, header.names)).most_common(1)
    if count > 1:
        raise InputError(
            f"line {header.line}: there are two columns named {excerpt(commonest)}; "
            f"rename one, or if there is no header, {NO_HEADER}"
        )


def _lacks(wanted: Sequence[str], names: Sequence[str], holder: str) -> str:
    absent = " or ".join(map(repr, _absent(wanted, names)))
    return f"there is no column {absent}; {holder} has {excerpt(list(names), width=400)}"


def _not_found(passed: Sequence[Header], wanted: Sequence[str]) -> str:
    advice = f". If there is no header, {NO_HEADER}"
    if not passed or not wanted:
        return f"no header of column names was found in the first {SEARCHED_LINES} lines{advice}"
    likeliest = min(passed, key=lambda row: (len(_absent(wanted, row.names)), -_width(row)))
    message = _lacks(wanted, likeliest.names, f"line {likeliest.line}")
    return message + advice if any(map(is_value, [*wanted, *likeliest.names])) else message
