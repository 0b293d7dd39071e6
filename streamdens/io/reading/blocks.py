"""Turns many records into events at once, where none of them reveals anything new."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from streamdens.io.errors import BadEvent
from streamdens.io.reading.parser import RecordParser, same
from streamdens.io.source import Outline

_GAPS = dict.fromkeys(["", None])


class Observations(NamedTuple):
    """Labelled events of weight 1, without times or keys."""

    features: dict[Hashable, Any]
    """An array for each feature: of floats with NaN for a gap, or of objects with None."""
    labels: list[Hashable]
    ids: Sequence[object]


class BlockParser(RecordParser):
    """Also reads columns of records like the last one, by what single records have taught it."""

    def outline(self) -> Outline | None:
        """Describe the last record, if others like it can be read in blocks."""
        found = self._column_map
        if found.target is None or (found.weight, found.time, found.key) != (None, None, None):
            return None
        if (self._columns.weight, self._columns.time, self._columns.key) != (None, None, None):
            return None
        return Outline(found.names, {at for _, at in self._numeric})

    def parse_block(self, columns: Sequence[Any]) -> Observations | None:
        """Give what `parse` would for each record, or None if they must go through it."""
        target, at_id = self._column_map.target, self._column_map.id
        assert target is not None
        try:
            labels = list(map(self.labels.by_spelling.__getitem__, columns[target]))
            features = {name: self._numbers(name, at, columns[at]) for name, at in self._numeric}
            features |= {name: _look_up(known, columns[at]) for name, at, known in self._other}
            ids = [None] * len(labels) if at_id is None else self._ids(at_id, columns[at_id])
        except (KeyError, BadEvent):
            return None
        return Observations(features, labels, ids)  # type: ignore[arg-type]

    def _numbers(self, name: str, at: int, cells: Any) -> Any:
        import numpy as np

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

    def _ids(self, at: int, cells: Sequence[object]) -> list[object]:
        return [self._read(same, {at: cell}, at) for cell in cells]


def _look_up(familiar: dict[str, object], cells: Sequence[Any]) -> Any:
    import numpy as np

    return np.fromiter(map((_GAPS | familiar).__getitem__, cells), object, len(cells))
