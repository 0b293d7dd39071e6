"""Which cells of a record are read, and how, for each set of columns that records have."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from streamdens.io.errors import excerpt, log
from streamdens.io.reading.columns import ColumnMap, Columns
from streamdens.io.reading.conversion import ColumnKinds
from streamdens.io.reading.kinds import NUMBER, TEXT
from streamdens.io.reading.nesting import flatten
from streamdens.io.reading.notation import Notation
from streamdens.io.source import Fields

PLAN_COUNT = 256


class ReadingPlan(NamedTuple):
    """How to read the records that have certain columns, given what is known of their kinds."""

    column_map: ColumnMap
    numeric: list[tuple[str, int]]
    """The name and position of each feature that `float` alone can usually read."""
    other: list[tuple[str, int, dict[str, object]]]
    """The other features, each with the values of the cells that are familiar in it."""


class Planner:
    """Has the plan for the record in hand."""

    EXPECTED_WITHIN = 100
    """A named column that none of this many records had is worth a message."""

    def __init__(
        self, columns: Columns, kinds: ColumnKinds, notation: Notation, learning: bool
    ) -> None:
        self.kinds = kinds
        self.unseen = columns.required(learning)
        self._columns, self._notation, self._learning = columns, notation, learning
        self._stays_whole = lru_cache(PLAN_COUNT)(columns.stays_whole)
        self._has_told_of_unknown_columns = self._has_told_of_unseen = False
        self._surveyed: dict[str, None] = {}
        self._familiar: dict[str, dict[str, object]] = {}
        self._plans: dict[Sequence[str], ReadingPlan] = {}
        self._follow(())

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
