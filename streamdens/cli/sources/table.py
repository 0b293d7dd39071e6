"""Records from the rows below a table's header."""

import csv
from collections import deque
from collections.abc import Iterator

from streamdens.cli.errors import BadEvent
from streamdens.cli.reading.parser import Fields
from streamdens.cli.sources.base import SIZE_LIMIT, Record
from streamdens.cli.sources.header import Header
from streamdens.cli.sources.lines import Line

# A quote that is still open after this many lines was never meant to be.
QUOTED_LINES = 100
_TOTALS = frozenset(["total", "totals", "grand total", "subtotal", "sum"])


def table_records(lines: Iterator[Line], header: Header) -> Iterator[Record]:
    """Yield each row as soon as its last line has arrived."""
    names, separator = header.names, header.separator
    width, repeated_header = len(names), list(names)
    returned: deque[Line] = deque()
    while line := returned.popleft() if returned else next(lines, None):
        mark, text, fault = line
        if fault:
            yield mark, text, fault
            continue
        if '"' not in text:
            row = text.split(separator)
        else:
            taken = [line]
            try:
                row = _split_quoted(taken, returned, lines, separator)
            except csv.Error as error:
                # Only the line with the stray quote is lost: those after it are read again.
                returned.extendleft(reversed(taken[1:]))
                yield mark, text, BadEvent(f"its quotes do not pair up ({error})")
                continue
            mark, text = taken[-1][0], "\n".join(text for _, text, _ in taken)
        if len(row) == width and row[-1].strip() and "" not in row:
            if row != repeated_header:
                yield mark, text, (names, row)
        elif any(cell.strip() for cell in row):
            yield mark, text, _uneven_row(row, header)


def _split_quoted(
    taken: list[Line], returned: deque[Line], lines: Iterator[Line], separator: str
) -> list[str]:
    """Split the line in `taken`, adding to it the further lines that a quoted cell spans."""

    def texts() -> Iterator[str]:
        size = 0
        while not taken[-1][2] and len(taken) <= QUOTED_LINES:
            size += len(taken[-1][1])
            if size > SIZE_LIMIT:
                return
            yield taken[-1][1] + "\n"
            if not (line := returned.popleft() if returned else next(lines, None)):
                return
            taken.append(line)

    return next(csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True))


def _uneven_row(row: list[str], header: Header) -> Fields | BadEvent:
    """Judge a row that has empty cells, or too few or too many."""
    width = len(header.names)
    if len(row) < width or any(cell.strip() for cell in row[width:]):
        return BadEvent(
            f"the header on line {header.line} has {width} cells, but this row has {len(row)}"
        )
    row = row[:width]
    if row[0].strip(" :").lower() in _TOTALS and "" in row:
        return BadEvent(f"it is a row of totals ({row[0]!r}), not an event; remove it")
    return header.names, row
