"""A batch as single events, for models that must take them one by one in Python."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from streamdens.events.frames import Frame, as_column, is_categorical


def events_of(frame: Frame) -> Iterator[dict[Hashable, Any]]:
    columns = [as_column(data, exact=not is_categorical(data)) for data in frame.columns.values()]
    return (dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True))


def for_each_row(name: str, data: Any, frame: Frame) -> list[Any]:
    """Take a value for each row, or one for all."""
    column = as_column(data, exact=True)
    if column.ndim == 0:
        return [column[()]] * frame.length
    if column.shape != (frame.length,):
        raise ValueError(f"{name} must have one value for each of the {frame.length} rows of X")
    return list(column)
