"""The rows between a logger's header and its first event, which give units and the like."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from streamdens.io.errors import excerpt
from streamdens.io.files.base import PREVIEW_RECORDS, Tell
from streamdens.io.files.header import SEARCHED_LINES, SEPARATORS, Header
from streamdens.io.files.lines import Line
from streamdens.io.files.lookahead import Lookahead, Paused
from streamdens.io.files.quotes import SPACE, split_line
from streamdens.io.files.values import is_known_unit, is_measurement, is_unit
from streamdens.io.reading import cells

MOST_ROWS = 5

Row = list[str]


def without_unit_rows(header: Header, lines: Lookahead, is_live: bool, tell: Tell) -> Header:
    """Take the rows below the header that have words where the events have numbers."""
    near = _near(header, lines, is_live)
    rows = [row for _, _, row in near]
    top = list(takewhile(_has_no_values, rows[: MOST_ROWS + 1]))
    if not top or len(top) > MOST_ROWS:
        return header
    if len(rows) == len(top):  # A logger writes its header before it has anything to log.
        count = len(top) if all(map(_are_mostly_units, top)) else 0
    else:
        events = [row for row in rows[len(top) :] if len(row) >= len(header.names)]
        events = [row for row in events if not _has_no_values(row)]
        verdicts = [_describes(row, events, header) for row in top]
        possible = list(takewhile(lambda verdict: verdict is not False, verdicts))
        count = max((n for n, verdict in enumerate(possible, 1) if verdict), default=0)
    if not count:
        return header
    (_, ((first, _), text, _), _), (index, ((last, _), _, _), _) = near[0], near[count - 1]
    skipped = f"line {first}" if first == last else f"lines {first} to {last}"
    tell(f"skipped {skipped} below the header, as units and not events: {excerpt(text)}")
    lines.drop(index + 1)
    return header._replace(notes=header.notes | {line[1] for _, line, _ in near[:count]})


def _near(header: Header, lines: Lookahead, is_live: bool) -> list[tuple[int, Line, Row]]:
    """Give the first rows. A live table of text is kept waiting only if it opens with units."""
    near = list(islice(_rows(header, lines, waits=True), 1))
    if not near or not _has_no_values(near[0][2]):
        return near
    if not is_live:
        return list(islice(_rows(header, lines, waits=True), PREVIEW_RECORDS))
    if _are_mostly_units(near[0][2]):
        for _, _, row in islice(_rows(header, lines, waits=True), MOST_ROWS + 1):
            if not _has_no_values(row):
                break
    near = []
    with suppress(Paused):
        for each in islice(_rows(header, lines, waits=False), PREVIEW_RECORDS):
            near.append(each)
    return near


def _rows(header: Header, lines: Lookahead, waits: bool) -> Iterator[tuple[int, Line, Row]]:
    for index, line in enumerate(islice(lines.peek(waits=waits), SEARCHED_LINES + PREVIEW_RECORDS)):
        _, text, fault = line
        if fault or text.count('"') % 2:
            return
        if text.strip(SEPARATORS + SPACE + '"'):
            yield index, line, list(map(cells.tidy, split_line(text, header.separator)))


def _has_no_values(row: Row) -> bool:
    """The unit of a ratio is written 1."""
    values = set(filter(is_measurement, row))
    return not values or (values == {"1"} and any(map(is_unit, row)))


def _are_mostly_units(row: Row) -> bool:
    words = [cell for cell in row if not cells.is_missing_number(cell)]
    return sum(map(is_unit, words)) > len(words) / 2


def _describes(row: Row, events: Sequence[Row], header: Header) -> bool | None:
    """Tell units from an event whose numbers are missing or spoilt.

    None is for words that could be either, such as longer names. They go only if units follow.
    """
    if not events or len(row) <= len(header.names) / 2 or any(row[len(header.names) :]):
        return False
    if len(row) > 1 and {*row} - {""} == {"-"}:
        return True  # No column has a unit.
    words, has_text, is_like_events = set(), False, False
    for cell, column in zip(row, zip(*events, strict=False), strict=False):
        if cells.is_missing_number(cell) or cell == "1":
            continue
        filled = [each for each in column if not cells.is_missing_number(each)]
        if sum(map(is_measurement, filled)) > len(filled) / 2:
            words.add(cell)
        elif not (is_unit(cell) and is_known_unit(cell)):
            has_text = True
            is_like_events |= bool(filled and re.search(r"\d", cell))  # such as a time
        is_like_events |= cell in filled
    known = sum(map(is_known_unit, words))
    if is_like_events or not words:
        return known > 1
    is_undated = len(words) > 1 and any(map(cells.looks_like_date, events[0]))
    return bool(known or (not has_text and (is_undated or any(map(is_unit, words))))) or None
