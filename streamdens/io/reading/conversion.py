"""Finds the kind of each column, and holds its cells to it.

A model takes any text for a category, and keeps to what it first sees. So one stray word at the
top of a column of numbers would spoil the model without a sign. That is caught here.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from streamdens.events.spelling import TRUTH
from streamdens.io.errors import BadEvent, excerpt, log
from streamdens.io.reading import cells
from streamdens.io.reading.kinds import (
    NUMBER,
    NUMERIC,
    TARGET,
    TEXT,
    TIME,
    TRIAL_LENGTH,
    ColumnKind,
    called,
    kind_in,
    unit_of,
)
from streamdens.io.reading.measures import SEVERAL, Measures, commonest_unit
from streamdens.io.reading.notation import Notation
from streamdens.io.reading.symbols import PLAIN


class ColumnKinds:
    """Converts cells to feature values, each column keeping to one kind.

    What an event reveals is only `proposed` until the model has accepted that event.
    """

    def __init__(
        self,
        known: dict[str, ColumnKind],
        declared: Collection[str],
        notation: Notation,
        limit: int,
        takes_categories: bool,
    ) -> None:
        self.known = known
        self.declared = declared
        self.proposed: dict[str, ColumnKind] = {}
        self._notation = notation
        self.limit = limit
        self._takes_categories = takes_categories
        self._measures = Measures(notation)
        self._mixed: set[str] = set()
        self._opening_codes: dict[str, str] = {}

    def adopt(self, name: str, kind: str) -> None:
        """Give a new column the kind that its file declares."""
        if self._has_room:
            self.known.setdefault(name, kind)

    def survey(self, sample: Iterable[tuple[str, object]], has_keys: bool) -> None:
        """Give each new column the kind of most of its cells in a sample."""
        columns: defaultdict[str, list[object]] = defaultdict(list)
        for name, cell in sample:
            if self.known.get(name) in (None, NUMERIC) and not cells.is_missing_number(cell):
                columns[name].append(cell)
        for name, column in columns.items():
            is_known = name in self.known or name == TARGET
            kind = self._kind_of(column, is_known, has_keys)
            if kind and (is_known or self._has_room) and (name, kind) != (TARGET, TIME):
                self.known[name] = kind

    def convert(self, name: str, cell: object, is_category: bool) -> object:
        """Give the feature value of a tidy cell, or None for a missing one.

        If its file says that it `is_category`, it is one, though it may read 7 or None.
        """
        kind = self.known.get(name)
        if is_category and kind == TEXT and (isinstance(cell, str) or name not in self.declared):
            return str(cell)
        if name in self.declared:
            return _declared_category(cell)
        if kind == TEXT or isinstance(kind, int):
            return None if cells.is_missing(cell) else self._category(name, cell, kind)
        if cells.is_missing_number(cell):
            return None
        if kind in (None, NUMERIC) and math.isinf(number := self._notation.to_number(cell) or 0):
            return number  # It says nothing of the column's unit.
        if kind is None:
            kind = self._first_kind(name, cell)
            if kind == TEXT:
                return str(cell)
        if kind == NUMERIC:
            self.proposed[name] = kind = self._kind_of([cell], is_numeric=True) or NUMBER
        if kind == TIME:
            return self._notation.dates.to_feature(cell)
        if (quantity := self._measures.to_quantity(cell)) is None:
            raise self._not_a(NUMBER, name, cell)
        return self._measures.convert(called(name), cell, quantity, unit_of(kind) or PLAIN)

    def in_own_unit(self, name: str, cell: object) -> float | None:
        """Read a key's first cell in a column of numbers, whose other keys measure other things."""
        kind, quantity = self.known.get(name), self._measures.to_quantity(cell)
        if quantity is None or quantity.could_be_code or not (kind == NUMBER or unit_of(kind)):
            return None
        self.proposed[name] = kind_in(SEVERAL)
        return self._measures.convert(called(name), cell, quantity, SEVERAL)

    def to_target(self, cell: object) -> float | None:
        """Read the number that is to be predicted, or give None for a missing one."""
        kind, notation = self.known.get(TARGET), self._notation
        if notation.means_missing(cell) or cells.is_missing_number(cell):
            return None
        target = notation.to_number(cell) if kind == NUMBER else None
        if target is None and (quantity := self._measures.to_quantity(cell)):
            if kind is None:
                self.proposed[TARGET] = kind = kind_in(quantity.unit)
            target = self._measures.convert(called(TARGET), cell, quantity, unit_of(kind) or PLAIN)
            if target is None:
                return None
        if target is None or not math.isfinite(target):
            advice = notation.advice(cell) or "leave a missing target empty, or pass --missing"
            raise BadEvent(f"{excerpt(cell)} is not a finite number; {advice}")
        return target

    @property
    def _has_room(self) -> bool:
        return len(self.known) + len(self.proposed) - (TARGET in self.known) < self.limit

    def _kind_of(
        self, column: Sequence[object], is_numeric: bool, has_keys: bool = False
    ) -> str | None:
        """Give the kind of most cells, or None if they are numbers or dates that cannot be read."""
        votes: Counter[str | None] = Counter()
        quantities = []
        for cell in column:
            if self._notation.dates.is_date(cell):
                votes[TIME] += 1
            elif quantity := self._measures.to_quantity(cell):
                quantities.append(quantity)
            elif not is_numeric:
                votes[None if self._notation.advice(cell) else TEXT] += 1
        unit, numbers = commonest_unit(quantities, has_keys)
        votes[NUMBER] = len(quantities) if is_numeric else numbers
        votes[TEXT] += len(quantities) - votes[NUMBER]
        kind = max([NUMBER, TIME, None, TEXT], key=votes.__getitem__)
        return None if not votes[kind] else kind_in(unit) if kind == NUMBER else kind

    def _first_kind(self, name: str, cell: object) -> str:
        quantity = self._measures.to_quantity(cell)
        # Nothing is numbered 0B, but a count of bytes starts there.
        kind = self._kind_of([cell], is_numeric=bool(quantity and quantity.written == 0))
        if kind is None:
            raise self._not_a(TIME if cells.looks_like_date(str(cell)) else NUMBER, name, cell)
        if not self._has_room:
            raise BadEvent(f"it is one column past feature_limit={self.limit}")
        if kind == TEXT and quantity and len(self._opening_codes) < self.limit:
            self._opening_codes[name] = quantity.unit
        self.proposed[name] = 1 if kind == TEXT else kind
        return kind

    def _category(self, name: str, cell: object, kind: ColumnKind) -> str:
        text = str(cell)
        if text[-1].isdigit() and self._notation.to_number(cell) is not None:
            if isinstance(kind, int):
                raise BadEvent(
                    f"{excerpt(cell)} is a number, but the column began with text; mend that "
                    f"text, or pass --set nominal_attributes={name} if these are categories"
                )
            if name not in self._mixed:
                self._mixed.add(name)
                log.warning(
                    f"column {name!r} holds text, so numbers such as {text} are categories too"
                )
        if isinstance(kind, int):
            self._refuse_measurement(name, cell)
            self.proposed[name] = kind + 1 if kind + 1 < TRIAL_LENGTH else TEXT
        return text

    def _refuse_measurement(self, name: str, cell: object) -> None:
        """Notice that a live column which opened with 512B holds sizes, when 1.2kB comes."""
        quantity = name in self._opening_codes and self._measures.to_quantity(cell)
        if quantity and not quantity.could_be_code and self._opening_codes[name] in quantity.values:
            raise BadEvent(
                f"{excerpt(cell)} is a measurement, but the column began with a code; write a "
                f"space before each unit, or pass --set nominal_attributes={name}"
            )

    def _not_a(self, kind: str, name: str, cell: object) -> BadEvent:
        advice = self._notation.advice(cell) or "leave a missing value empty, or pass --missing"
        if self._takes_categories:
            advice += f" (for a column of categories, pass --set nominal_attributes={name})"
        return BadEvent(f"{excerpt(cell)} is not a {kind}; {advice}")


def _declared_category(cell: object) -> float | str | None:
    """Make "7", "7.0" and "true" the categories that 7 and True are in Python. "007" stays text."""
    if cells.is_missing(cell):
        return None
    text, number = str(cell), cells.to_number(cell)
    if number is None or not abs(number) < 2**53:
        return text
    is_plain = not isinstance(cell, str) or text in (str(number), str(int(number)))
    return number if is_plain or text.lower() in TRUTH else text
