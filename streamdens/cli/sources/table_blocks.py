"""Many rows of a table at once, where each line is plainly one row."""

import csv
from collections.abc import Collection
from typing import Any

from streamdens.cli.reading.parser import Outline
from streamdens.cli.sources.header import Header
from streamdens.cli.sources.quotes import SPACE
from streamdens.cli.sources.table import opens_totals


def table_columns(header: Header, texts: list[str], outline: Outline) -> list[Any] | None:
    """Give the cells that `table_records` would, or None if any line needs its care.

    A column is an array if it could be read as numbers on the way, and otherwise a list.
    """
    has_quotes = '"' in "".join(texts)
    if "" in texts or (has_quotes and (header.has_row_names or header.separator == SPACE)):
        return None
    if has_quotes:
        columns = _split_quoted(texts, header)
    else:
        columns = _split(texts, header, outline.numeric) or _split(texts, header, ())
    if not columns or len(columns[0]) != len(texts):
        return None
    pairs = zip(header.names, columns, strict=True)
    may_repeat_header = all(name in cells for name, cells in pairs if isinstance(cells, list))
    may_have_totals = isinstance(columns[0], list) and any(map(opens_totals, set(columns[0])))
    return None if may_repeat_header or may_have_totals else columns


def _split(texts: list[str], header: Header, numeric: Collection[int]) -> list[Any] | None:
    import numpy as np

    kinds = [(str(at), float if at in numeric else object) for at in range(len(header.names))]
    separator = None if header.separator == SPACE else header.separator
    try:
        table = np.loadtxt(texts, kinds, comments=None, delimiter=separator, ndmin=1)
    except ValueError:
        return None
    return [table[name] if kind is float else table[name].tolist() for name, kind in kinds]


def _split_quoted(texts: list[str], header: Header) -> list[Any] | None:
    rows = csv.reader(texts, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        columns = list(map(list, zip(*rows, strict=True)))
    except (csv.Error, ValueError):
        return None
    return columns if len(columns) == len(header.names) else None
