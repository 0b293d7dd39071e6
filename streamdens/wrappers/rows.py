"""The rows of a frame, split by their keys."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from streamdens.events.frames import Frame, as_column, as_objects
from streamdens.wrappers.key_names import KeyNames


class KeyedRows:
    """A frame's keys, and its other columns in a form from which any rows can be taken."""

    def __init__(self, frame: Frame, key: KeyNames, nominal: Collection[Hashable]) -> None:
        self.length, self.keys = frame.length, key.of_rows(frame)
        self.columns = {
            name: as_column(data, exact=name in nominal)
            for name, data in frame.columns.items()
            if name not in key.names
        }

    def groups(self) -> Iterable[tuple[Hashable, list[int]]]:
        groups: dict[Hashable, list[int]] = {}
        for row, key in enumerate(self.keys):
            groups.setdefault(key, []).append(row)
        return groups.items()

    def take(self, rows: list[int]) -> Frame:
        return Frame.of_columns({name: c[rows] for name, c in self.columns.items()}, len(rows))

    def per_row(self, name: str, data: Any) -> Any:
        """Return labels, weights or times as an array with a value for each row."""
        column = (
            as_objects(data) if isinstance(data, list | tuple) else as_column(data, name == "y")
        )
        if column.ndim and column.shape != (self.length,):
            raise ValueError(
                f"{name} must have one value for each of the {self.length} rows of X, "
                f"but has shape {column.shape}"
            )
        return np.broadcast_to(column, self.length)
