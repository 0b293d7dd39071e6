"""Many rows of a table at once, where each line is plainly one row."""

import csv
import re
import struct
from collections.abc import Callable, Collection, Iterable
from itertools import chain, groupby, repeat
from typing import Any

import msgspec
import numpy as np

from streamdens.io.files.header import Header
from streamdens.io.files.quotes import SPACE
from streamdens.io.files.table import opens_totals
from streamdens.io.source import Outline

_MINUS_ZERO = re.compile(r"-0(?![.\deE])")


def table_columns(header: Header, texts: list[str], outline: Outline) -> list[Any] | None:
    """Give the cells that `table_records` would, or None if any line needs its care.

    A column is an array if it could be read as numbers on the way, and otherwise a list.
    """
    has_quotes = '"' in "".join(texts)
    if "" in texts or (has_quotes and (header.has_row_names or header.separator == SPACE)):
        return None
    if header.notes and not header.notes.isdisjoint(texts):
        return None
    if has_quotes:
        columns = _split_quoted(texts, header)
    else:
        columns = _split_around_numbers(texts, header, outline.numeric) or _split(texts, header)
    if not columns or len(columns[0]) != len(texts):
        return None
    pairs = zip(header.names, columns, strict=True)
    may_repeat_header = all(name in cells for name, cells in pairs if isinstance(cells, list))
    has_gaps = not all(all(cells) for cells in columns if isinstance(cells, list))
    firsts = set(columns[0]) if has_gaps and isinstance(columns[0], list) else ()
    may_have_totals = any(map(opens_totals, firsts))
    return None if may_repeat_header or may_have_totals else columns


def _split_around_numbers(
    texts: list[str], header: Header, numeric: Collection[int]
) -> list[Any] | None:
    """Read the longest run of numeric columns as JSON, in half the time of a string a cell."""
    separator, width = header.separator, len(header.names)
    runs = [list(run) for is_in, run in groupby(range(width), numeric.__contains__) if is_in]
    if not runs or separator == SPACE:
        return None
    run = max(runs, key=len)
    try:
        *before, rest = _cut(texts, str.split, separator, run[0])
        middle, *after = _cut(rest, str.rsplit, separator, width - 1 - run[-1])
        return [*before, *_numbers(middle, separator, len(run)), *after]
    except (ValueError, msgspec.DecodeError, struct.error):
        return None


def _cut(texts: list[str], split: Callable[..., Any], separator: str, cuts: int) -> list[list[str]]:
    if not cuts:
        return [texts]
    cells = list(chain.from_iterable(map(split, texts, repeat(separator), repeat(cuts))))
    if len(cells) != len(texts) * (cuts + 1):
        raise ValueError("a row is short")
    return [cells[at :: cuts + 1] for at in range(cuts + 1)]


def _numbers(texts: list[str], separator: str, width: int) -> Any:
    """Give what `float` would for each cell, as an array for each column."""
    if separator != "," and "," in "".join(texts):
        raise ValueError("a cell holds a comma")
    text = f"[{',null,'.join(texts)},null]".replace(separator, ",")  # a null ends each row
    cells = msgspec.json.decode(text, type=list[float | None])
    if cells[width :: width + 1] != [None] * len(texts):
        raise ValueError("the rows are uneven")
    del cells[width :: width + 1]
    table = np.empty((len(texts), width))
    struct.pack_into(f"{table.size}d", table.data, 0, *cells)  # twice as fast as NumPy's own ways
    if not table.all() and _MINUS_ZERO.search(text):
        raise ValueError("JSON would drop a sign")
    return table.T


def _split(texts: list[str], header: Header) -> list[Any] | None:
    separator = None if header.separator == SPACE else header.separator
    return _turned(map(str.split, texts, repeat(separator)), header)


def _split_quoted(texts: list[str], header: Header) -> list[Any] | None:
    rows = csv.reader(texts, delimiter=header.separator, skipinitialspace=True, strict=True)
    return _turned(rows, header)


def _turned(rows: Iterable[list[str]], header: Header) -> list[Any] | None:
    try:
        columns = list(map(list, zip(*rows, strict=True)))
    except (csv.Error, ValueError):
        return None
    return columns if len(columns) == len(header.names) else None
