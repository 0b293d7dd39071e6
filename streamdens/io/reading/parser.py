"""Turns records into events."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from streamdens.io.errors import BadEvent, excerpt, log
from streamdens.io.reading import cells
from streamdens.io.reading.columns import ColumnMap, Columns
from streamdens.io.reading.conversion import ColumnKinds
from streamdens.io.reading.dates import Time
from streamdens.io.reading.kinds import NUMBER, TARGET, TEXT
from streamdens.io.reading.labels import LabelSpellings, Verbatim
from streamdens.io.reading.nesting import flatten
from streamdens.io.reading.notation import Notation
from streamdens.io.reading.times import TimeColumn
from streamdens.io.source import Fields, Record

# Features, label, weight, time and ID. Building a NamedTuple would cost as much as reading a row.
Observation = tuple[dict[str, Any], Hashable | None, float, Time | None, object]
ByPosition = Sequence[Any] | Mapping[int, Any]

# How many cells of a column of categories are remembered, and up to what length.
FAMILIAR_COUNT, FAMILIAR_LENGTH = 256, 64
PLAN_COUNT = 256
INFINITIES = frozenset([math.inf, -math.inf])


class ReadingPlan(NamedTuple):
    """How to read the records that have certain columns, given what is known of their kinds."""

    column_map: ColumnMap
    numeric: list[tuple[str, int]]
    """The name and position of each feature that `float` alone can usually read."""
    other: list[tuple[str, int, dict[str, object]]]
    """The other features, each with the values of the cells that are familiar in it."""


class RecordParser:
    """Reads one record after another. Call `settle` when an event has been accepted or refused."""

    EXPECTED_WITHIN = 100
    """A named column that none of this many records had is worth a message."""

    def __init__(
        self,
        columns: Columns,
        kinds: ColumnKinds,
        labels: LabelSpellings,
        notation: Notation,
        learning: bool,
        spell_key: Callable[[tuple[Any, ...]], tuple[Any, ...]],
    ) -> None:
        self.kinds = kinds
        self.labels = labels
        self.unseen = columns.required(learning)
        self.unsettled = False
        self.key_has: Callable[[tuple[Any, ...], str], bool] = lambda key, name: True
        """Tells whether a key's model has met a feature."""
        self._columns = columns
        self._notation = notation
        self._gaps = INFINITIES if columns.infinity_is_gap else frozenset()
        self._codes = notation.missing_numbers | self._gaps
        self._stays_whole = lru_cache(PLAN_COUNT)(columns.stays_whole)
        self._categories: set[str] = set()
        self.times = TimeColumn(notation)
        self._learning = learning
        self._spell_key = spell_key
        self._has_told_of_unknown_columns = self._has_told_of_unseen = False
        self._surveyed: dict[str, None] = {}
        self._familiar: dict[str, dict[str, object]] = {}
        self._plans: dict[Sequence[str], ReadingPlan] = {}
        self._follow(())

    def survey(self, declared: Mapping[str, str], records: Sequence[Record]) -> None:
        """Settle the kinds of columns from what a file declares, and from its first records."""
        sample = self._sample(records)
        self._categories = {name for name in declared if declared[name] == TEXT}
        names = tuple(declared)
        with suppress(BadEvent):  # It is reported when the run gets there.
            for name, at in ColumnMap(names, self._columns, self._known_names).features:
                if self._learning:
                    self.kinds.adopt(name, declared[names[at]])
        self.kinds.survey(self._feature_cells(sample), has_keys=bool(self._columns.keys))
        self.survey_times(records)
        self._surveyed.clear()
        self._forget_plans()

    def survey_times(self, records: Sequence[Record]) -> None:
        self.times.survey(self._time_cells(self._sample(records)))
        self._forget_plans()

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
        at_time = column_map.time
        t = None if at_time is None else self._read(self.times.convert, row, at_time)
        return x, y, w, t, None if column_map.id is None else self._read(same, row, column_map.id)

    def key_and_time(self, names: Sequence[str], row: Sequence[Any]) -> tuple[Any, Time | None]:
        """Read only these. A record without features is a label, whose time does not count."""
        names, row = self._flat(names, row)
        self._follow(names)
        found, at = self._column_map, self._time_position
        key = tuple(place is not None and str(row[place]) for place in found.keys)
        if at is None or not found.features:
            return key, None
        return key, self._read(self.times.convert, row, at)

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

    def mention_unseen(self) -> None:
        """JSON has no header, so a mistyped name shows only as a column that never comes."""
        if not self._has_told_of_unseen:
            self._has_told_of_unseen = True
            for name in self.unseen:
                log.warning(f"no event so far has had a column {name!r}")

    @property
    def has_times(self) -> bool:
        return bool(self._columns.time or self._columns.time_feature)

    @property
    def _time_position(self) -> int | None:
        found = self._column_map
        return found.find(self._columns.time_feature) if found.time is None else found.time

    @property
    def _known_names(self) -> list[str]:
        return [*self.kinds.known, *self.kinds.declared, *self._surveyed]

    def _follow(self, names: Sequence[str]) -> None:
        """Switch to the plan for these columns. JSON events may each have different ones."""
        if names not in self._plans:
            if len(self._plans) >= PLAN_COUNT:
                self._plans.clear()
            self._plans[names] = self._make_plan(names)
        self._column_map, self._numeric, self._other = self._plans[names]

    def _make_plan(self, names: Sequence[str]) -> ReadingPlan:
        known, declared = self.kinds.known, self.kinds.declared
        plan = ReadingPlan(ColumnMap(names, self._columns, self._known_names), [], [])
        self.unseen = [name for name in self.unseen if not self._is_among(name, plan.column_map)]
        time_feature, features = self._columns.time_feature, plan.column_map.features
        if not self._learning:
            features = [pair for pair in features if pair[0] in known or pair[0] == time_feature]
        if plan.column_map.features and not features and not self._has_told_of_unknown_columns:
            self._has_told_of_unknown_columns = True
            log.warning(f"the model has learnt none of the columns {excerpt(list(names))}")
        for name, at in features:
            if name == time_feature:
                plan.other.append((name, at, {}))
            elif name in declared or known.get(name) == TEXT:
                plan.other.append((name, at, self._familiar.setdefault(name, {})))
            elif known.get(name) == NUMBER and self._notation.decimal == ".":
                plan.numeric.append((name, at))
            else:
                plan.other.append((name, at, {}))
        return plan

    def _is_among(self, name: str, found: ColumnMap) -> bool:
        is_ignored = name in self._columns.ignore
        return bool(found.find_all(name)) if is_ignored else found.find(name) is not None

    def _forget_plans(self) -> None:
        self._plans.clear()
        self._follow(())

    def _flat(self, names: Sequence[str], row: Sequence[Any]) -> Fields:
        return flatten(names, row, self._stays_whole) if dict in map(type, row) else (names, row)

    def _sample(self, records: Sequence[Record]) -> list[Fields]:
        sample = []
        for _, _, fields in records:
            with suppress(BadEvent):  # It is reported when the run gets there.
                sample += [] if isinstance(fields, BadEvent) else [self._flat(*fields)]
        return sample

    def _feature_cells(self, sample: Sequence[Fields]) -> Iterator[tuple[str, object]]:
        for names, row in sample:
            with suppress(BadEvent):  # It is reported when the run gets there.
                self._follow(names)
                for name, at, _ in self._other[: self.kinds.limit]:
                    if len(self._surveyed) < self.kinds.limit:
                        self._surveyed[name] = None
                    if not self._notation.means_missing(cell := self._read(same, row, at)):
                        yield name, cell
                if self._columns.is_numeric and (target := self._column_map.target) is not None:
                    yield TARGET, self._read(same, row, target)

    def _time_cells(self, sample: Sequence[Fields]) -> Iterator[object]:
        for names, row in sample:
            with suppress(BadEvent):
                self._follow(names)
                if (at := self._time_position) is not None:
                    yield self._read(same, row, at)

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
