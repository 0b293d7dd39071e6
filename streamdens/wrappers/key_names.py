"""The features that make up a key, and how they are taken out of an event."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamdens.events import arguments
from streamdens.events.features import Event
from streamdens.events.frames import Frame, as_column
from streamdens.events.values import NUMPY_SCALARS, check_id, is_missing, show


class KeyNames:
    """One feature, whose value is the key, or a list of them, whose values make a tuple."""

    def __init__(self, key: Any) -> None:
        self._key, self._is_compound = key, isinstance(key, list)
        self.names: tuple[Hashable, ...] = tuple(key) if self._is_compound else (key,)
        are_names = all(isinstance(name, Hashable) and not is_missing(name) for name in self.names)
        if not (are_names and 0 < len(set(self.names)) == len(self.names)):
            arguments.refuse("key", key, "a feature's name, or a list of different ones")

    def split(self, x: Event) -> tuple[Hashable, dict[Any, Any]]:
        """Return an event's key, and its other features."""
        if type(x) is not dict and not hasattr(x, "items"):
            raise ValueError(f"x must be a dict with the key {show(self._key)}, but got {show(x)}")
        rest = {**x}
        if self._is_compound:
            return tuple([_checked(name, rest.pop(name, None)) for name in self.names]), rest
        key = rest.pop(self._key, None)
        return key if type(key) is str or type(key) is int else _checked(self._key, key), rest

    def of_rows(self, frame: Frame) -> list[Hashable]:
        """Return the key of each row."""
        if not frame.length:
            return []
        columns = []
        for name in self.names:
            if name not in frame.columns:
                raise ValueError(f"X has no column {show(name)}, which the key is read from")
            values = as_column(frame.columns[name], exact=True).tolist()
            columns.append([_checked(name, value) for value in values])
        return list(zip(*columns, strict=True)) if self._is_compound else columns[0]


def _checked(name: Hashable, value: Any) -> Hashable:
    if type(value) is str or type(value) is int:
        return value
    check_id(f"the key {show(name)}", value)
    return value.item() if isinstance(value, NUMPY_SCALARS) else value
