"""Turns records into events."""

from collections.abc import Hashable, Sequence
from typing import Any

from streamdens.io.reading.cell_reader import same
from streamdens.io.reading.dates import Time
from streamdens.io.reading.nesting import flatten
from streamdens.io.reading.survey import Surveyor

# Features, label, weight, time and ID. Building a NamedTuple would cost as much as reading a row.
Observation = tuple[dict[str, Any], Hashable | None, float, Time | None, object]


class RecordParser(Surveyor):
    """Reads one record after another. Call `settle` when an event has been accepted or refused."""

    def parse(self, names: Sequence[str], row: Sequence[Any]) -> Observation:
        if type(row) is not list and dict in map(type, row):
            names, row = flatten(names, row, self._stays_whole)
        if names is not self._column_map.names and names != self._column_map.names:
            self._follow(names)
        column_map = self._column_map
        x: dict[str, Any] = {}
        for name, at in self._numeric:
            try:
                x[name] = float(row[at])
            except (ValueError, TypeError, OverflowError):
                x[name] = self._feature(name, row, at)
        if self._codes:
            for name, at in self._numeric:
                if x[name] in self._codes:
                    x[name] = self._feature(name, row, at)
        for name, at, familiar in self._other:
            try:
                x[name] = familiar[row[at]]
            except (KeyError, TypeError):
                x[name] = self._feature(name, row, at)
        if column_map.keys:
            x.update(zip(self._columns.keys, self._key(row), strict=True))
        y = None if column_map.target is None else self._label(row, column_map.target)
        has_weight = column_map.weight is not None or self._columns.weight is not None
        w = self._weight(row, y) if has_weight else 1.0
        t, at_time = None, column_map.time
        if at_time is not None and (t := self.times.convert_plain(row[at_time])) is None:
            t = self._read(self.times.convert, row, at_time)
        return x, y, w, t, None if column_map.id is None else self._read(same, row, column_map.id)

    def key_and_time(self, names: Sequence[str], row: Sequence[Any]) -> tuple[Any, Time | None]:
        """Read only these. A record without features is a label, whose time does not count."""
        names, row = self._flat(names, row)
        self._follow(names)
        found, at = self._column_map, self._time_position
        key = tuple(place is not None and str(row[place]) for place in found.keys)
        if at is None or not found.features:
            return key, None
        return key, self.times.convert_plain(row[at]) or self._read(self.times.convert, row, at)

    def without_unused(self, names: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
        """Give a record that is read as this one is, with None in each column that is not read."""
        names, row = self._flat(names, row)
        self._follow(tuple(names))
        found = self._column_map
        used = {found.target, found.time, found.weight, found.id, *found.keys}
        used.update(at for _, at in found.features)
        return {name: row[at] if at in used else None for at, name in enumerate(names)}

    def settle(self, accepted: bool) -> None:
        """Keep, or forget, what the last event revealed about columns and classes."""
        if accepted:
            self.labels.accept()
            if self.kinds.proposed:
                self.kinds.known.update(self.kinds.proposed)
                self._forget_plans()
        self.kinds.proposed.clear()
        self.labels.proposed = None
        self.unsettled = False
