"""Whether each column holds numbers, times or categories.

A model takes any text for a category, and keeps to what it first sees. So one stray word at the
top of a column of numbers would spoil the model without a sign. That is caught here.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from streamdens.events.spelling import TRUTH
from streamdens.io.errors import BadEvent, excerpt, log
from streamdens.io.reading import cells
from streamdens.io.reading.notation import Notation

NUMBER, TIME, TEXT = "number", "time", "text"
# A numeric feature of a model that was taught in Python: a number or a time, as its cells show.
NUMERIC = "numeric"
# A column that opens with text is on trial, and its kind is the count of texts that it has shown.
ColumnKind = str | int
TRIAL_LENGTH = 20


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
        self._mixed: set[str] = set()

    def adopt(self, name: str, kind: str) -> None:
        """Give a new column the kind that its file declares."""
        if len(self.known) < self.limit:
            self.known.setdefault(name, kind)

    def survey(self, sample: Iterable[tuple[str, object]]) -> None:
        """Give each new column the kind of most of its cells in a sample."""
        votes: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        for name, cell in sample:
            if name not in self.known and not cells.is_missing_number(cell):
                votes[name][self._kind_of(cell)] += 1
        for name, counts in votes.items():
            kind = max([NUMBER, TIME, None, TEXT], key=counts.__getitem__)
            if kind and len(self.known) < self.limit:
                self.known[name] = kind

    def convert(self, name: str, cell: object, is_category: bool) -> object:
        """Give the feature value of a tidy cell, or None for a missing one.

        If its file says that it `is_category`, it is one, though it may read 7 or None.
        """
        kind = self.known.get(name)
        if is_category and kind == TEXT:
            return str(cell)
        if name in self.declared:
            return _declared_category(cell)
        if kind == TEXT or isinstance(kind, int):
            return None if cells.is_missing(cell) else self._category(name, cell, kind)
        if cells.is_missing_number(cell):
            return None
        if kind is None:
            return self._first_value(name, cell)
        if kind == NUMERIC:
            self.proposed[name] = kind = TIME if self._notation.dates.is_date(cell) else NUMBER
        if kind == TIME:
            return self._notation.dates.to_feature(cell)
        if (value := self._notation.to_number(cell)) is None:
            raise self._not_a(kind, name, cell)
        return value

    def _kind_of(self, cell: object) -> str | None:
        """Give None for text that was meant as a number or a date but cannot be read as one."""
        if self._notation.dates.is_date(cell):
            return TIME
        if self._notation.to_number(cell) is not None:
            return NUMBER
        return None if self._notation.advice(cell) else TEXT

    def _first_value(self, name: str, cell: object) -> object:
        kind = self._kind_of(cell)
        if kind is None:
            raise self._not_a(TIME if cells.looks_like_date(str(cell)) else NUMBER, name, cell)
        if len(self.known) + len(self.proposed) >= self.limit:
            raise BadEvent(f"it is one column past feature_limit={self.limit}")
        self.proposed[name] = 1 if kind == TEXT else kind
        if kind == TEXT:
            return str(cell)
        return (
            self._notation.dates.to_date(cell) if kind == TIME else self._notation.to_number(cell)
        )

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
            self.proposed[name] = kind + 1 if kind + 1 < TRIAL_LENGTH else TEXT
        return text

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
