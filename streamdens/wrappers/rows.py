"""The rows of a frame, split by their keys."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from streamdens.events.frames import Frame, as_column, as_objects
from streamdens.events.values import show


class KeyedRows:
    """A frame's keys, and its other columns in a form from which any rows can be taken."""

    def __init__(self, frame: Frame, key: Hashable, nominal: Collection[Hashable]) -> None:
        if frame.length and key not in frame.columns:
            raise ValueError(f"X has no column {show(key)}, which is the key")
        self.length = frame.length
        self.keys = as_column(frame.columns[key], exact=True).tolist() if frame.length else []
        self._columns = {
            name: as_column(data, exact=name in nominal)
            for name, data in frame.columns.items()
            if name != key
        }

    def groups(self) -> Iterable[tuple[Hashable, list[int]]]:
        groups: dict[Hashable, list[int]] = {}
        for row, key in enumerate(self.keys):
            groups.setdefault(key, []).append(row)
        return groups.items()

    def runs(
        self, rows: Iterable[int], present: Iterable[Hashable], limit: int
    ) -> Iterator[tuple[Hashable, list[int], bool]]:
        """Group the rows as a loop over them would, which drops the idlest key at the limit.

        Yields each key that is dropped, with True and its rows until then. Then come all that stay,
        from the idlest on.
        """
        waiting: dict[Hashable, list[int]] = {key: [] for key in present}
        for row in rows:
            key = self.keys[row]
            waiting[key] = waiting.pop(key, [])
            waiting[key].append(row)
            if len(waiting) > limit:
                idlest = next(iter(waiting))
                yield idlest, waiting.pop(idlest), True
        for key, own in waiting.items():
            yield key, own, False

    def take(self, rows: list[int]) -> Frame:
        return Frame.of_columns({name: c[rows] for name, c in self._columns.items()}, len(rows))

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
