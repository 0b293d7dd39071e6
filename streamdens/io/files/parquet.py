"""Parquet files, read by pyarrow a batch at a time."""

import io
import json
import re
import zlib
from datetime import timedelta
from typing import Any

from streamdens.io.errors import BadEvent, InputError, import_extra
from streamdens.io.files.base import FileSource, Tell, is_regular
from streamdens.io.files.compression import PARQUET
from streamdens.io.files.header import require_columns
from streamdens.io.reading.kinds import TEXT
from streamdens.io.source import SIZE_LIMIT, TOO_LONG, Records

BATCH_CELLS, BATCH_BYTES, BATCH_ROWS = 2**16, 2**22, 1024
# Without a buffer, pyarrow holds a whole row group, which may be the whole file.
BUFFER_BYTES = 2**16
# What pandas calls an index that has no name.
_INDEX = re.compile(r"__index_level_\d+__")


def is_parquet(file: io.FileIO) -> bool:
    if not is_regular(file):
        return False
    start = file.read(5)
    file.seek(-len(start), io.SEEK_CUR)
    return bool(re.match(PARQUET, start))


class ParquetSource(FileSource):
    """Each row is given as JSON would give it, which is also the text of its checksum."""

    unit = "row"
    _fraction = 0.0

    def _read(self, tell: Tell) -> Records:
        parquet = import_extra("pyarrow.parquet", "'streamdens[parquet]'")
        self._arrow = arrow = import_extra("pyarrow", "pyarrow")
        try:
            file = parquet.ParquetFile(
                self._file,
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            schema = file.schema_arrow
        except (arrow.ArrowException, OSError) as error:
            raise InputError(f"cannot read {self.name} as Parquet: {error}") from error
        self.header = names = tuple("" if _INDEX.fullmatch(name) else name for name in schema.names)
        self.kinds = {each.name: TEXT for each in schema if arrow.types.is_dictionary(each.type)}
        require_columns(self._options.wanted, names, self.name)
        return self._skip_to_position(self._rows(file, names))

    def _rows(self, file: Any, names: tuple[str, ...]) -> Records:
        batches = file.iter_batches(_batch_size(file.metadata), use_threads=False)
        number = checksum = 0
        while True:
            yield None
            self.check_stop()
            try:
                if (batch := next(batches, None)) is None:
                    return
                columns = [self._cells(column) for column in batch.columns]
            except (self._arrow.ArrowException, OSError, ValueError, OverflowError) as error:
                raise InputError(f"cannot read {self.name} after row {number}: {error}") from error
            self._fraction = number / max(file.metadata.num_rows, 1)
            for row in zip(*columns, strict=True):
                text = json.dumps(dict(zip(names, row, strict=True)))
                number, checksum = number + 1, zlib.crc32(text.encode(), checksum)
                if len(text) > SIZE_LIMIT:
                    yield (number, checksum), text[:200], BadEvent(TOO_LONG)
                else:
                    yield (number, checksum), text, (names, row)

    def _cells(self, column: Any) -> list[Any]:
        arrow, kind, types = self._arrow, column.type, self._arrow.types
        if types.is_dictionary(kind):
            return self._cells(column.dictionary_decode())
        if types.is_floating(kind):
            return [x if x == x else None for x in column.cast(arrow.float64()).to_pylist()]
        if types.is_timestamp(kind):
            # The values are in UTC whatever the zone, and Python's times end at microseconds.
            times = column.cast(arrow.timestamp("us"), safe=False).cast(arrow.string()).to_pylist()
            zone = "Z" if kind.tz else ""
            return [time and time.removesuffix(".000000") + zone for time in times]
        if types.is_integer(kind) or kind in (arrow.bool_(), arrow.string(), arrow.large_string()):
            return column.to_pylist()
        return json.loads(json.dumps(column.to_pylist(), default=_plain))

    def fraction_read(self) -> float:
        return self._fraction


def _batch_size(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = max((each.total_byte_size // max(each.num_rows, 1) for each in groups), default=0)
    limits = BATCH_ROWS, BATCH_CELLS // max(metadata.num_columns, 1), BATCH_BYTES // (row_bytes + 1)
    return max(min(limits), 1)


def _plain(value: object) -> object:
    """Give JSON a value for a type that it lacks. Dates and decimals read well as text."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
