"""Looks at a file's first records before any is read, to settle what its columns hold."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from streamdens.io.errors import BadEvent
from streamdens.io.reading.cell_reader import CellReader, same
from streamdens.io.reading.columns import ColumnMap
from streamdens.io.reading.kinds import TARGET, TEXT
from streamdens.io.source import Fields, Record


class Surveyor(CellReader):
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
