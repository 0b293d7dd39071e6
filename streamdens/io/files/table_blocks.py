"""Many rows of a table at once, where each line is plainly one row."""

import csv
from collections.abc import Collection, Iterable
from itertools import repeat
from typing import Any

import numpy as np

from streamdens.io.files.header import Header
from streamdens.io.files.quotes import SPACE
from streamdens.io.files.table import opens_totals
from streamdens.io.source import Outline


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
        columns = _load(texts, header, outline.numeric) or _split(texts, header)
    if not columns or len(columns[0]) != len(texts):
        return None
    pairs = zip(header.names, columns, strict=True)
    may_repeat_header = all(name in cells for name, cells in pairs if isinstance(cells, list))
    has_gaps = not all(all(cells) for cells in columns if isinstance(cells, list))
    firsts = set(columns[0]) if has_gaps and isinstance(columns[0], list) else ()
    may_have_totals = any(map(opens_totals, firsts))
    return None if may_repeat_header or may_have_totals else columns


def _load(texts: list[str], header: Header, numeric: Collection[int]) -> list[Any] | None:
    """Split rows whose numeric cells are all plain numbers, in half the time of a string a cell."""
    if not numeric or header.separator == SPACE:
        return None
    kinds = [float if at in numeric else object for at in range(len(header.names))]
    dtype = np.dtype([("", kind) for kind in kinds])
    try:
        table = np.loadtxt(texts, dtype, delimiter=header.separator, comments=None, ndmin=1)
    except ValueError:
        return None
    columns = (table[name] for name in dtype.names or ())
    return [each.tolist() if each.dtype == object else each.copy() for each in columns]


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
