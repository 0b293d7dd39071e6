"""The column that `--time` names."""

from collections.abc import Iterable

from streamdens.io.reading import cells
from streamdens.io.reading.notation import Notation


class TimeColumn:
    """Reads tidy cells as Unix seconds.

    A count of seconds passes through numbers such as 20240131, which are otherwise refused as
    dates. So the top of a file, or else the first number, decides for the whole column.
    """

    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._counts_seconds: bool | None = None

    def survey(self, sample: Iterable[object]) -> None:
        notation = self._notation
        numbers = (cell for cell in sample if notation.to_number(cell) is not None)
        if doubts := [
            notation.dates.could_be_date(cell) for cell in numbers if not self._is_gap(cell)
        ]:
            self._counts_seconds = sum(doubts) <= len(doubts) / 2

    def convert(self, cell: object) -> float | None:
        if self._is_gap(cell):
            return None
        if self._counts_seconds is None:
            self.survey([cell])
        return self._notation.dates.to_time(cell, bool(self._counts_seconds))

    def _is_gap(self, cell: object) -> bool:
        return cells.is_missing_number(cell) or self._notation.means_missing(cell)
