"""Splits a table's lines into cells, where quotes may hold separators and line breaks."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice

from streamdens.io.files.lines import Line
from streamdens.io.source import SIZE_LIMIT

SPACE = " "
# A quote that is still open after this many lines was never meant to be.
QUOTED_LINES = 100


def from_r(text: str) -> str:
    """Double the quotes that R's write.table puts a backslash before."""
    return text.replace('\\"', '""')


def split_line(text: str, separator: str) -> list[str]:
    """Split one line, however its quotes fall."""
    text = text.strip() if separator == SPACE else text
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def split_row(texts: Iterable[str], separator: str) -> tuple[list[str], int]:
    """Split the row that starts in the first text, and count the texts that it spans.

    Quotes that do not pair up are a `csv.Error`.
    """
    lines = (f"{text}\n" for text in texts)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    return next(reader), reader.line_num


def texts_of_row(first: str, below: Iterator[Line]) -> Iterator[str]:
    """Yield a line's text, and then those that a quote which opens in it may reach."""
    yield first
    size = len(first)
    for _, text, fault in islice(below, QUOTED_LINES - 1):
        size += len(text)
        if fault or size > SIZE_LIMIT:
            return
        yield text


def split_first_row(lines: Iterator[Line], separator: str) -> tuple[list[str], int]:
    """Split a row whose width is not yet known. A quote that never closes is overlooked."""
    _, text, _ = next(lines)
    if text.count('"') % 2:
        try:
            return split_row(texts_of_row(text, lines), separator)
        except csv.Error:
            pass
    return split_line(text, separator), 1
