"""Reads one cell by the role of its column, and names the column if that fails."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from streamdens.io.errors import BadEvent, excerpt
from streamdens.io.reading import cells
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.conversion import ColumnKinds
from streamdens.io.reading.labels import LabelSpellings, Verbatim
from streamdens.io.reading.notation import Notation
from streamdens.io.reading.plans import Planner
from streamdens.io.reading.times import TimeColumn

ByPosition = Sequence[Any] | Mapping[int, Any]

# How many cells of a column of categories are remembered, and up to what length.
FAMILIAR_COUNT, FAMILIAR_LENGTH = 256, 64
INFINITIES = frozenset([math.inf, -math.inf])


class CellReader(Planner):
    """The careful way to read a cell, for one that a plan's shortcuts cannot take."""

    def __init__(
        self,
        columns: Columns,
        kinds: ColumnKinds,
        labels: LabelSpellings,
        notation: Notation,
        learning: bool,
        spell_key: Callable[[tuple[Any, ...]], tuple[Any, ...]],
    ) -> None:
        super().__init__(columns, kinds, notation, learning)
        self.labels, self.times = labels, TimeColumn(notation)
        self.unsettled = False
        self.key_has: Callable[[tuple[Any, ...], str], bool] = lambda key, name: True
        """Tells whether a key's model has met a feature."""
        self._gaps = INFINITIES if columns.infinity_is_gap else frozenset()
        self._codes = notation.missing_numbers | self._gaps
        self._categories: set[str] = set()
        self._spell_key = spell_key

    def _read(self, convert: Callable[[Any], Any], row: ByPosition, at: int) -> Any:
        """Convert one cell with care, naming its column if that fails."""
        cell = row[at]
        self.unsettled = True
        try:
            if isinstance(cell, str):
                return convert(str(cell) if type(cell) is Verbatim else cells.tidy(cell))
            if isinstance(cell, list):
                raise BadEvent("it holds a list; give each item a name, or pass --ignore")
            if isinstance(cell, dict):
                member = f"{self._column_map.names[at]}.{next(iter(cell), 'NAME')}"
                raise BadEvent(f"it holds an object; name a member, such as {excerpt(member)}")
            return convert(cell)
        except BadEvent as error:
            raise BadEvent(f"column {excerpt(self._column_map.names[at])}: {error}") from None

    def _feature(self, name: str, row: ByPosition, at: int) -> object:
        cell = row[at]
        try:
            value = self._read(partial(self._to_feature, name, at), row, at)
        except BadEvent:
            is_first = self._column_map.keys and not self.key_has(self._key(row), name)
            value = self._read(partial(self.kinds.in_own_unit, name), row, at) if is_first else None
            if value is None:
                raise
        familiar = self._familiar.get(name)
        is_short_text = isinstance(cell, str) and len(cell) <= FAMILIAR_LENGTH
        if familiar is not None and is_short_text and len(familiar) < FAMILIAR_COUNT:
            familiar[cell] = value
        return value

    def _label(self, row: Sequence[Any], at: int) -> Hashable | None:
        try:
            return self.labels.by_spelling[row[at]]
        except (KeyError, TypeError):
            return self._read(partial(self._to_label, at, type(row[at]) is Verbatim), row, at)

    def _weight(self, row: Sequence[Any], y: Hashable | None) -> float:
        if not self._learning or (self._columns.target is not None and y is None):
            return 1.0
        if self._column_map.weight is None:
            if self._columns.weight in self._columns.optional:
                return 1.0
            raise BadEvent(f"column {self._columns.weight!r}: the weight is missing")
        return self._read(self._notation.to_weight, row, self._column_map.weight)

    def _to_feature(self, name: str, at: int, cell: object) -> object:
        if cell is None or self._notation.means_missing(cell):
            return None
        if name == self._columns.time_feature:
            return self.times.convert(cell)
        value = self.kinds.convert(name, cell, self._column_map.names[at] in self._categories)
        return None if value in self._gaps else value

    def _key(self, row: ByPosition) -> tuple[Any, ...]:
        places = self._column_map.keys
        key = [None if at is None else self._read(self._to_key, row, at) for at in places]
        return self._spell_key(tuple(key))

    def _to_key(self, cell: object) -> object:
        return None if cell in (None, "") or self._notation.means_missing(cell) else cell

    def _to_label(self, at: int, is_verbatim: bool, cell: Hashable) -> Hashable | None:
        if self._columns.is_numeric:
            return self.kinds.to_target(cell)
        is_declared = cell is not None and self._column_map.names[at] in self._categories
        if self._notation.means_missing(cell) or (cells.is_missing(cell) and not is_declared):
            return None
        return self.labels.convert(cell, is_verbatim)


def same(cell: object) -> object:
    return cell
