"""Writes answers and rejected events, as CSV, TSV or JSON Lines."""

import csv
import io
import json
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import atomicwrites

from streamdens.io import appending
from streamdens.io.errors import InputError, log, printable
from streamdens.io.reading.cells import to_number

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_UNWRITTEN = {
    **dict.fromkeys([".gz", ".bz2", ".xz", ".zip", ".zst"], "not compressed; pipe - into gzip"),
    **dict.fromkeys([".parquet", ".arff", ".xlsx"], "CSV, TSV or JSON Lines"),
}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class _Rows(list[str]):
    """Collects the rows of a `csv` writer, each ending in a bare line feed."""

    # The writer quotes only those line breaks that its own line end is made of.
    LINE_END = "\r\n"

    def write(self, row: str) -> None:
        self.append(row.removesuffix(self.LINE_END) + "\n")


class Output:
    """Rows on their way to a file, or to standard output for "-".

    Rows are held until `flush`, which writes them whole. So writing cannot fail halfway through
    an event, and neither a killed run nor a full disk leaves half a row.
    """

    def __init__(self, path: str, chosen_format: str | None = None) -> None:
        suffix = Path(path).suffix.lower()
        if suffix in _UNWRITTEN:
            raise InputError(f"cannot write {path}: output is {_UNWRITTEN[suffix]}")
        if chosen_format not in (None, *_FORMATS.values()):
            raise InputError(f"--output-format is csv or jsonl, not {chosen_format!r}")
        self.path = path
        self.format = chosen_format or _FORMATS.get(suffix)
        self._pending = _Rows()
        self._file: io.FileIO | None = None
        self._table: csv.DictWriter[str] | None = None
        self._written = self._kept = 0

    def open(self, default_format: str, append: bool, columns: Sequence[str]) -> None:
        """Open the file. A table that it appends to must have the `columns` that are known."""
        self.format = self.format or default_format
        if self.path == "-":
            self._file = io.FileIO(1, "w", closefd=False)
            return
        if append and os.path.isfile(self.path) and os.path.getsize(self.path):
            names = list(map(_inert, columns))
            if header := appending.prepare(self.path, _SEPARATORS.get(self.format), names):
                self._start_table(header)
        self._file = io.FileIO(self.path, "a" if append else "w")

    def _start_table(self, names: Sequence[str]) -> "csv.DictWriter[str]":
        separator = _SEPARATORS[str(self.format)]
        self._table = csv.DictWriter(
            self._pending, names, delimiter=separator, lineterminator=_Rows.LINE_END
        )
        return self._table

    def expect(self, names: Sequence[str]) -> None:
        """Give a table its header, or check the one that it has."""
        names = list(map(_inert, names))
        if self._table:
            appending.check_header(self.path, list(self._table.fieldnames), names)
        elif self.format != "jsonl":
            self._start_table(names).writeheader()

    def write(self, row: dict[str, Any]) -> None:
        if self.format == "jsonl":
            self._pending.append(json.dumps(row, ensure_ascii=False) + "\n")
            return
        if self._table is None:
            self.expect(list(row))
        assert self._table is not None
        cells = {_inert(name): _inert(value) for name, value in row.items()}
        try:
            self._table.writerow(cells)
        except ValueError:
            self._table.extrasaction = "ignore"
            self._table.writerow(cells)
            log.warning(
                f"some columns are not in the header of {self.path}; JSON Lines would keep them"
            )

    @property
    def is_terminal(self) -> bool:
        return self.path == "-" and os.isatty(1)

    @property
    def is_file(self) -> bool:
        return self.path != "-" and os.path.isfile(self.path)

    @property
    def size(self) -> int:
        """The bytes in its file, or 0 for a pipe."""
        return os.path.getsize(self.path) if self.is_file else 0

    def flush(self, durably: bool = False) -> None:
        """Write the rows that are held. `durably` waits until a file has them on its disk."""
        if self._file is None:
            return
        try:
            if self._pending:
                self._write_pending(self._file)
            if durably and stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
                atomicwrites.AtomicWriter(self.path).sync(self._file)
        except OSError as error:
            error.filename = "standard output" if self.path == "-" else self.path
            raise

    def _write_pending(self, file: io.FileIO) -> None:
        texts = map(_shown, self._pending) if file.isatty() else self._pending
        rows = [text.encode(errors="backslashreplace") for text in texts]
        self._pending.clear()
        data, start = memoryview(b"".join(rows)), self._written
        try:
            while (done := self._written - start) < len(data):
                self._written += os.write(file.fileno(), data[done:])
        except OSError:
            whole = max(end for end in accumulate(map(len, rows), initial=0) if end <= done)
            self._cut_back(start + whole)
            raise

    def keep(self) -> None:
        """Note that a checkpoint covers all the rows that are written."""
        self._kept = self._written

    def take_back(self) -> None:
        """Remove from a named file the rows that the next run will write again."""
        if self.path != "-":
            self._cut_back(self._kept)

    def _cut_back(self, written: int) -> None:
        if self._file is not None and written < self._written:
            with suppress(OSError):  # Only a regular file can be cut.
                self._file.truncate(self._file.seek(written - self._written, os.SEEK_CUR))
                self._written = written

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


def _shown(row: str) -> str:
    return "\n".join(printable(line.expandtabs()) for line in row.split("\n"))


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    is_risky = value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA_STARTS)
    if is_risky and all(to_number(value, decimal) is None for decimal in ".,"):
        return f"'{value}"
    return value
