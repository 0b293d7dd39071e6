"""What a state's arrays are sized for."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

_LEAST_ROOM = 32


class Layout(NamedTuple):
    """The features and classes met so far, and how many events there is room for."""

    names: tuple[Hashable, ...] = ()  # of each column's feature: only a date has several columns
    nominal: tuple[bool, ...] = ()
    # What each feature is when it is absent, and so what it was in events before its first.
    defaults: tuple[float, ...] = ()
    classes: int = 0
    room: int = 0

    def columns_by_name(self) -> dict[Hashable, list[int]]:
        columns: dict[Hashable, list[int]] = {}
        for j, name in enumerate(self.names):
            columns.setdefault(name, []).append(j)
        return columns

    def up_to(self, limit: int) -> int:
        """Return the length of a dimension that an event can add one entry to, up to a limit."""
        return min(limit, self.room)

    def with_room_after(self, events: int) -> Layout:
        """Return the layout for one more event than these. The room doubles when it is used up."""
        return self._replace(room=max(1 << events.bit_length(), _LEAST_ROOM) if self.classes else 0)
