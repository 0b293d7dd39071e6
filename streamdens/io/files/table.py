"""Records from the rows below a table's header."""

import csv
from collections.abc import Iterator
from itertools import islice

from streamdens.io.errors import BadEvent
from streamdens.io.files.base import Tell
from streamdens.io.files.header import Header
from streamdens.io.files.lines import Line, Unfinished
from streamdens.io.files.lookahead import Lookahead, Paused
from streamdens.io.files.quotes import SPACE, from_r, split_row, texts_of_row
from streamdens.io.files.values import is_value
from streamdens.io.source import Fields, Records

_TOTALS = frozenset(["total", "totals", "grand total", "subtotal", "sum"])


def table_records(
    lines: Iterator[Line | None], header: Header, may_grow: bool, tell: Tell
) -> Records:
    """Yield each row as soon as its last line has arrived."""
    names, width = header.names, len(header.names)
    separator = None if header.separator == SPACE else header.separator
    # Under a header of numbers, a row that equals it is an event.
    repeated_header = None if all(map(is_value, filter(None, names))) else list(names)
    if repeated_header and header.has_row_names:
        del repeated_header[0]
    ahead, notes, has_told = Lookahead(lines), header.notes, False
    for line in ahead:
        if line is None:
            yield None
            continue
        mark, text, fault = line
        if fault:
            yield mark, text, fault
            continue
        if notes and text in notes:
            continue
        if '"' not in text:
            row = text.split(separator)
        else:
            try:
                while (split := _split_quoted(line, ahead, header, may_grow)) is None:
                    yield None
            except csv.Error as error:
                # Only the line with the stray quote is in doubt: those after it are read as rows.
                yield mark, text, _row_with_stray_quote(text, header, error)
                continue
            row, spanned = split
            if spanned:
                if not has_told and _have_all_cells([text, spanned[0][1]], header):
                    has_told = True
                    tell(
                        f"lines {mark[0]} to {spanned[-1][0][0]} are read as one row, since a "
                        "quote spans them; if they are several rows, remove it"
                    )
                ahead.drop(len(spanned))
                mark, text = spanned[-1][0], "\n".join(each for _, each, _ in [line, *spanned])
        if row == repeated_header:
            continue
        if len(row) == width and row[-1].strip() and "" not in row:
            yield mark, text, (names, row)
        elif any(cell.strip() for cell in row):
            yield mark, text, _uneven_row(row, header)


def opens_totals(cell: str) -> bool:
    return cell.strip(" :").lower() in _TOTALS


def _split_quoted(
    line: Line, ahead: Lookahead, header: Header, may_grow: bool
) -> tuple[list[str], list[Line]] | None:
    """Split a line that has quotes, and give the further lines that a quoted cell spans.

    Give None if they have not all come yet.
    """
    (number, _), first, _ = line

    def below() -> Iterator[Line]:
        if header.separator == "\t" and _is_whole_row(first, header):
            raise csv.Error("a quote is still open at the end of the row")
        for other in ahead.peek(waits=False):
            if _are_two_rows(first, other[1], header):
                raise csv.Error(f"a quote is still open at line {other[0][0]}, which is a row too")
            yield other
            if other[2]:
                return
        ahead.raise_ending()
        if may_grow:
            raise Unfinished(
                f"line {number} opens a quote that is not closed yet, so it waits for the next run"
            )

    texts = texts_of_row(first, below())
    if header.has_row_names or header.separator == SPACE:
        texts = map(from_r, texts)
    try:
        row, length = split_row(texts, header.separator)
    except Paused:
        return None
    if length == 1:
        return row, []
    if len(row) < len(header.names) or any(cell.strip() for cell in row[len(header.names) :]):
        raise csv.Error(f"closing it on line {number + length - 1} gives {len(row)} cells")
    return row, list(islice(ahead.peek(), length - 1))


def _is_whole_row(text: str, header: Header) -> bool:
    """Tell whether all of a row's cells are there, though a quote is open in an earlier one."""
    last_cell = text.rpartition(header.separator)[2]
    return _have_all_cells([text], header) and not last_cell.lstrip().startswith('"')


def _have_all_cells(texts: list[str], header: Header) -> bool:
    return all(len(_split_plainly(t, header.separator)) == len(header.names) > 1 for t in texts)


def _are_two_rows(first: str, other: str, header: Header) -> bool:
    """Tell a stray quote from one that holds a line break.

    Text seldom holds tabs. It may hold as many commas as a row, but hardly a row's numbers too.
    """
    if not _have_all_cells([first, other], header):
        return False
    pairs = zip(*(_split_plainly(text, header.separator) for text in (first, other)), strict=True)
    return header.separator == "\t" or any(all(map(is_value, pair)) for pair in pairs)


def _split_plainly(text: str, separator: str) -> list[str]:
    """Split at every separator. Quotes are dropped only where they enclose a whole cell."""
    row = text.split(None if separator == SPACE else separator)
    return [
        cell[1:-1] if cell.count('"') == 2 and cell[0] == cell[-1] == '"' else cell for cell in row
    ]


def _row_with_stray_quote(text: str, header: Header, error: csv.Error) -> Fields | BadEvent:
    """Many programs write TSV with no quoting at all, so there a stray quote is only text."""
    if header.separator == "\t" and _have_all_cells([text], header):
        return header.names, _split_plainly(text, header.separator)
    return BadEvent(f"its quotes do not pair up ({error})")


def _uneven_row(row: list[str], header: Header) -> Fields | BadEvent:
    """Check a row that has empty cells, or too few or too many."""
    width = len(header.names)
    if len(row) < width or any(cell.strip() for cell in row[width:]):
        pattern = "the header" if header.cell_count else "the first row"
        also = ", with the row's name" if header.has_row_names else ""
        return BadEvent(
            f"{pattern} on line {header.line} has {width} cells{also}, but this row has {len(row)}"
        )
    row = row[:width]
    if opens_totals(row[0]) and "" in row:
        return BadEvent(f"it is a row of totals ({row[0]!r}), not an event; remove it")
    return header.names, row
