"""Writes answers and rejected events, as CSV, TSV or JSON Lines."""

import csv
import io
import json
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from streamdens.cli.errors import UserError
from streamdens.cli.reading.cells import to_number
from streamdens.cli.terminal import printable, say

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Output:
    """Rows on their way to a file, or to standard output for "-".

    Rows are held until `flush`, which writes them whole. So writing cannot fail halfway through
    an event, and a killed run leaves no half row.
    """

    def __init__(self, path: str, chosen_format: str | None = None) -> None:
        if path.lower().endswith(".gz"):
            raise UserError(f"cannot write {path}: output is not compressed; pipe - into gzip")
        self.path = path
        self.format = chosen_format or _FORMATS.get(Path(path).suffix.lower())
        self._pending = io.StringIO()
        self._file: BinaryIO | None = None
        self._table: csv.DictWriter[str] | None = None

    def open(self, default_format: str, append: bool) -> None:
        self.format = self.format or default_format
        if self.path == "-":
            self._file = open(1, "wb", closefd=False)  # noqa: SIM115
            return
        if append and os.path.isfile(self.path) and os.path.getsize(self.path):
            self._continue_file()
        self._file = open(self.path, "ab" if append else "wb")  # noqa: SIM115

    def _continue_file(self) -> None:
        with open(self.path, "rb") as file:
            header = file.readline().decode("utf-8-sig", errors="replace")
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                self._pending.write("\n")
        if self.format != "jsonl":
            self._start_table(next(csv.reader([header], delimiter=self._separator)))

    @property
    def _separator(self) -> str:
        return "\t" if self.format == "tsv" else ","

    def _start_table(self, names: Sequence[str]) -> "csv.DictWriter[str]":
        self._table = csv.DictWriter(
            self._pending, names, delimiter=self._separator, lineterminator="\n"
        )
        return self._table

    def expect(self, names: Sequence[str]) -> None:
        """Give a table its header, unless it has one."""
        if self.format != "jsonl" and self._table is None:
            self._start_table([_inert(name) for name in names]).writeheader()

    def write(self, row: dict[str, Any]) -> None:
        if self.format == "jsonl":
            self._pending.write(json.dumps(row, ensure_ascii=False) + "\n")
            return
        self.expect(list(row))
        assert self._table is not None
        cells = {_inert(name): _inert(value) for name, value in row.items()}
        try:
            self._table.writerow(cells)
        except ValueError:
            self._table.extrasaction = "ignore"
            self._table.writerow(cells)
            say(f"some columns are not in the header of {self.path}; JSON Lines would keep them")

    @property
    def is_terminal(self) -> bool:
        return self.path == "-" and os.isatty(1)

    def flush(self, durably: bool = False) -> None:
        """Write the rows that are held. `durably` waits until a file has them on its disk."""
        if self._file is None:
            return
        if text := self._pending.getvalue():
            if self._file.isatty():
                text = "\n".join(printable(line.expandtabs()) for line in text.split("\n"))
            self._pending.seek(0)
            self._pending.truncate()
            self._file.write(text.encode(errors="backslashreplace"))
            self._file.flush()
        if durably and stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    is_risky = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
    if is_risky and all(to_number(value, decimal) is None for decimal in ".,"):
        return f"'{value}"
    return value


class Rejects:
    """Where bad events go: into a file if the user gave one, or else they end the run."""

    def __init__(self, path: str | None) -> None:
        self.output = None if path is None else Output(path)
        self.count = 0

    def add(self, place: str, reason: Exception, text: str) -> None:
        if self.output is None:
            raise UserError(f"{place}: {reason}. To set such events aside, pass --rejects FILE")
        if not self.count:
            say(f"{place}: {reason}. This and later bad events go to {self.output.path}")
        self.count += 1
        self.output.write({"where": place, "reason": str(reason), "event": text})
