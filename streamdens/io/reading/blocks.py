"""Turns many records into events at once, where none of them reveals anything new."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamdens.events import times
from streamdens.io.errors import BadEvent
from streamdens.io.reading.cell_reader import same
from streamdens.io.reading.kinds import TIME
from streamdens.io.reading.parser import RecordParser
from streamdens.io.reading.times import iso_column
from streamdens.io.source import Outline

_GAPS = dict.fromkeys(["", None])


class Observations(NamedTuple):
    """Labelled events of weight 1, without keys."""

    features: dict[Hashable, Any]
    """An array for each: of floats with NaN for a gap, of objects with None, or of `DATES`."""
    labels: list[Hashable]
    times: Any
    """A column of `DATES`, or None."""
    ids: Sequence[object]


class BlockParser(RecordParser):
    """Also reads columns of records like the last one, by what single records have taught it."""

    def outline(self) -> Outline | None:
        """Describe the last record, if others like it can be read in blocks."""
        found, named = self._column_map, self._columns
        if found.target is None or found.weight is not None or named.weight or named.keys:
            return None
        return Outline(found.names, {at for _, at in self._numeric})

    def parse_block(self, columns: Sequence[Any]) -> Observations | None:
        """Give what `parse` would for each record, or None if they must go through it."""
        target, at_time, at_id = self._column_map.target, self._column_map.time, self._column_map.id
        assert target is not None
        try:
            labels = list(map(self.labels.by_spelling.__getitem__, columns[target]))
            features = {name: self._numbers(name, at, columns[at]) for name, at in self._numeric}
            for name, at, familiar in self._other:
                if name == self._columns.time_feature:
                    features[name] = self._times(at, columns[at])
                elif self.kinds.known.get(name) == TIME and name not in self.kinds.declared:
                    features[name] = self._dates(name, at, columns[at])
                else:
                    features[name] = _look_up(familiar, columns[at])
            t = None if at_time is None else self._times(at_time, columns[at_time])
            ids = [None] * len(labels) if at_id is None else self._ids(at_id, columns[at_id])
        except (KeyError, BadEvent):
            return None
        return Observations(features, labels, t, ids)  # type: ignore[arg-type]

    def _numbers(self, name: str, at: int, cells: Any) -> Any:
        numbers: Any
        try:
            numbers = cells if isinstance(cells, np.ndarray) else np.fromiter(cells, float)
        except (ValueError, OverflowError):
            numbers = np.array([self._number(name, at, cell) for cell in cells], float)
        if self._codes:
            for row in np.flatnonzero(np.isin(numbers, list(self._codes))):
                numbers[row] = self._number(name, at, cells[row], is_plain=False)
        return numbers

    def _number(self, name: str, at: int, cell: Any, is_plain: bool = True) -> object:
        try:
            return float(cell) if is_plain else self._feature(name, {at: cell}, at)
        except (ValueError, TypeError, OverflowError):
            return self._feature(name, {at: cell}, at)

    def _times(self, at: int, cells: Sequence[object]) -> Any:
        if (column := self.times.convert_many(cells)) is not None:
            return column
        return _as_dates([self._read(self.times.convert, {at: cell}, at) for cell in cells])

    def _dates(self, name: str, at: int, cells: Sequence[object]) -> Any:
        notation = self._notation
        if not notation.missing and (column := iso_column(cells, notation.dates)) is not None:
            return column
        return _as_dates([self._feature(name, {at: cell}, at) for cell in cells])

    def _ids(self, at: int, cells: Sequence[object]) -> list[object]:
        return [self._read(same, {at: cell}, at) for cell in cells]


def _as_dates(values: list[Any]) -> Any:
    """Make a column of datetimes, Unix seconds and Nones."""
    pairs = (
        times.split(t) if times.is_date(t) else (times.NO_TIME if t is None else t, 0.0)
        for t in values
    )
    return np.fromiter(pairs, times.DATES, len(values))


def _look_up(familiar: dict[str, object], cells: Sequence[Any]) -> Any:
    return np.fromiter(map((_GAPS | familiar).__getitem__, cells), object, len(cells))
