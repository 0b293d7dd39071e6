"""Parquet files, read by pyarrow a batch at a time."""

import base64
import io
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from streamdens.io.errors import BadEvent, InputError, import_extra
from streamdens.io.files.base import FileSource, Tell, is_regular
from streamdens.io.files.compression import PARQUET
from streamdens.io.files.header import require_columns
from streamdens.io.reading.cells import option_key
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


class Leaf(NamedTuple):
    """A column, or a field of a struct, which is named as in `data.value`."""

    name: str
    path: tuple[int, ...]
    declared: Any
    """Its type as it was written."""
    is_used: bool


class ParquetSource(FileSource):
    """Each row is given as JSON would give it, which is also the text of its checksum."""

    unit = "row"
    _fraction = 0.0

    def _read(self, tell: Tell) -> Records:
        parquet = import_extra("pyarrow.parquet", "'streamdens[parquet]'")
        self._arrow = arrow = import_extra("pyarrow", "pyarrow")
        self._failures = arrow.ArrowException, OSError, ValueError, OverflowError
        try:
            file = parquet.ParquetFile(
                self._file,
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # Nanoseconds reach only from 1677 to 2262.
            )
            schema = self._written_schema(file)
            categories = _pandas_categories(schema)
        except self._failures as error:
            raise InputError(f"cannot read {self.name} as Parquet: {error}") from error
        self._leaves = leaves = list(self._leaves_of(schema, "", ()))
        self.header = tuple(leaf.name for leaf in leaves)
        categories += [leaf.name for leaf in leaves if arrow.types.is_dictionary(leaf.declared)]
        self.kinds = {name: TEXT for name in self.header if name in categories}
        # The keys of a map show only in the rows.
        maps = tuple(f"{option_key(x.name)}." for x in leaves if arrow.types.is_map(x.declared))
        wanted = [name for name in self._options.wanted if not option_key(name).startswith(maps)]
        require_columns(wanted, self.header, self.name)
        return self._skip_to_position(self._rows(file, tuple(map(_name, schema.names))))

    def _written_schema(self, file: Any) -> Any:
        """pyarrow restores only dictionaries of text, and the zones of times that are not INT96."""
        read, stored = file.schema_arrow, (file.metadata.metadata or {}).get(b"ARROW:schema")
        if stored is None:
            return read
        written = self._arrow.ipc.read_schema(self._arrow.py_buffer(base64.b64decode(stored)))
        return written if written.names == read.names else read

    def _leaves_of(self, fields: Any, prefix: str, path: tuple[int, ...]) -> Iterator[Leaf]:
        for at, field in enumerate(fields):
            name = prefix + _name(field.name)
            is_used = not self._options.is_unused(name)
            if is_used and self._arrow.types.is_struct(field.type):
                yield from self._leaves_of(field.type, f"{name}.", (*path, at))
            else:
                yield Leaf(name, (*path, at), field.type, is_used)

    def _rows(self, file: Any, names: tuple[str, ...]) -> Records:
        batches = file.iter_batches(_batch_size(file.metadata), use_threads=False)
        header, number, checksum = tuple(leaf.name for leaf in self._leaves), 0, 0
        while True:
            yield None
            self.check_stop()
            try:
                if (batch := next(batches, None)) is None:
                    return
                values, cells = self._columns(batch)
            except self._failures as error:
                raise InputError(f"cannot read {self.name} after row {number}: {error}") from error
            self._fraction = number / max(file.metadata.num_rows, 1)
            for whole, row in zip(zip(*values, strict=True), zip(*cells, strict=True), strict=True):
                text = json.dumps(dict(zip(names, whole, strict=True)))
                number, checksum = number + 1, zlib.crc32(text.encode(), checksum)
                if len(text) > SIZE_LIMIT:
                    used = zip(self._leaves, row, strict=True)
                    text = json.dumps({leaf.name: cell for leaf, cell in used if leaf.is_used})
                if len(text) > SIZE_LIMIT:
                    yield (number, checksum), text[:200], BadEvent(TOO_LONG)
                else:
                    yield (number, checksum), text, (header, row)

    def _columns(self, batch: Any) -> tuple[list[list[Any]], list[list[Any]]]:
        """Give the values of each of the file's columns, and the cells of each leaf."""
        from streamdens.io.files.arrow_cells import as_cells, as_json

        def values_of(column: Any, is_needed: bool) -> list[Any]:
            try:
                return as_json(column)
            except self._failures:
                if is_needed:
                    raise
                return [None] * len(column)

        needed = {leaf.path for leaf in self._leaves if leaf.is_used}
        values = [values_of(column, (at,) in needed) for at, column in enumerate(batch.columns)]
        cells = []
        for _, (at, *inner), declared, is_used in self._leaves:
            column = batch.column(at)
            for field in inner:
                column = column.flatten()[field]
            own = values_of(column, is_used) if inner else values[at]
            cells.append(as_cells(column, declared, own) if is_used else own)
        return values, cells

    def fraction_read(self) -> float:
        return self._fraction


def _name(name: str) -> str:
    return "" if _INDEX.fullmatch(name) else name


def _pandas_categories(schema: Any) -> list[str]:
    """fastparquet marks its categorical columns only in the notes that it leaves for pandas."""
    match schema.pandas_metadata:
        case {"columns": list(columns)}:
            described = (each for each in columns if isinstance(each, dict))
            return [
                str(c.get("field_name")) for c in described if c.get("pandas_type") == "categorical"
            ]
    return []


def _batch_size(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = max((each.total_byte_size // max(each.num_rows, 1) for each in groups), default=0)
    limits = BATCH_ROWS, BATCH_CELLS // max(metadata.num_columns, 1), BATCH_BYTES // (row_bytes + 1)
    return max(min(limits), 1)
