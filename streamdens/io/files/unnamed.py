"""Columns that no header names: all those of a bare table, and R's column of row names."""

import re
from itertools import islice

from streamdens.io.errors import excerpt
from streamdens.io.files.base import PREVIEW_RECORDS, FileOptions, Tell
from streamdens.io.files.header import (
    SEARCHED_LINES,
    SEPARATORS,
    Header,
    filled_lines,
    require_columns,
)
from streamdens.io.files.lookahead import Lookahead
from streamdens.io.files.quotes import SPACE, from_r, split_first_row, split_line
from streamdens.io.files.values import is_number, is_unit, is_value

_QUOTED_ROW_NAME = re.compile(r'"[^"]*"([ ,;|])\S')


def numbered_columns(lines: Lookahead, options: FileOptions) -> Header:
    """Name the columns 1, 2, 3 and so on. The first row says how many there are."""
    index, text = next(filled_lines(lines))
    (number, _), _, _ = next(lines.peek(index))
    rows = {mark: split_first_row(lines.peek(index), mark)[0] for mark in SEPARATORS + SPACE}
    if options.decimal == "," and '"' not in text:
        del rows[","]
    has_unit = len(rows[SPACE]) == 2 and is_unit(rows[SPACE][1])
    if (has_unit or not any(map(is_number, rows[SPACE]))) and '"' not in text:
        del rows[SPACE]  # They are the spaces in a name, before a unit, or before a time of day.
    split = [mark for mark in rows if len(rows[mark]) > 1]
    separator = max(split, key=lambda mark: _fitness(rows[mark], mark), default=SEPARATORS[0])
    names = tuple(str(n + 1) for n in range(len(rows[separator])))
    require_columns(options.wanted, names, f"with --no-header, line {number}")
    return Header(number, separator, names, cell_count=0)


def _fitness(row: list[str], separator: str) -> tuple[float, bool, bool]:
    """Prefer the split that leaves no other separators in its cells, bar decimal commas."""
    clean = sum(is_value(cell) or not set(SEPARATORS).intersection(cell) for cell in row)
    return clean / len(row), separator != SPACE, any(map(is_value, row))


def with_row_names(header: Header, lines: Lookahead, is_live: bool, tell: Tell) -> Header:
    """Put a column with no name first, if the rows have one cell more than their header."""
    width = len(header.names)
    near = islice(lines.peek(), SEARCHED_LINES + PREVIEW_RECORDS)
    texts = (from_r(text) for _, text, _ in near if text.strip(SEPARATORS + SPACE))
    if width != header.cell_count or (first := next(texts, None)) is None:
        return header
    separator = header.separator
    if width == 1 and (match := _QUOTED_ROW_NAME.match(first)):
        separator = match[1]
    if len(split_line(first, separator)) != width + 1:
        return header
    sample = [first] if is_live else [first, *texts]
    rows = [split_line(text, separator) for text in sample]
    longer = [row for row in rows if len(row) == width + 1 and row[-1].strip()]
    if len(longer) <= len(rows) / 2:
        return header
    if not first.startswith('"') and not _are_names(longer, separator):
        return header
    tell(
        f"the rows have one cell more than the header on line {header.line}, so the first, "
        f"such as {excerpt(longer[0][0])}, is taken for the row's name and is not a feature"
    )
    return header._replace(separator=separator, names=("", *header.names))


def _are_names(rows: list[list[str]], separator: str) -> bool:
    """Tell row names from measurements, and from the halves of numbers with decimal commas."""
    names = [row[0].strip() for row in rows]
    if len(set(names)) < len(names):
        return False
    if any(is_number(name) and not name.isdecimal() for name in names):
        return False
    could_be_halves = separator == "," and all((row[0] + row[1]).isdecimal() for row in rows)
    return not could_be_halves or names == [str(n + 1) for n in range(len(names))]
