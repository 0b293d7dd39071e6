"""What a run must know of an output file before it adds rows to it."""

import csv
import os
from collections.abc import Sequence

from streamdens.io.errors import InputError, excerpt, log
from streamdens.io.source import SIZE_LIMIT

_REMEDY = "so the new rows do not fit it; move it away, or name another file"


def prepare(path: str, separator: str | None, columns: Sequence[str]) -> list[str] | None:
    """Check that a file can take these columns, and give its header. JSON has no separator."""
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        first = file.readline(SIZE_LIMIT)
        file.seek(0)
        header = None
        if separator and first.endswith("\n"):
            try:
                header = next(csv.reader(file, delimiter=separator))
            except csv.Error:
                header = []
            check_header(path, header, columns)
        elif not (separator or first.lstrip().startswith("{")):
            raise InputError(f"{path} is not JSON Lines, {_REMEDY}")
    if cut := _remove_cut_row(path, is_table=bool(separator)):
        log.warning(f"removed an unfinished row, {excerpt(cut)}, from the end of {path}")
    return header if os.path.getsize(path) else None


def check_header(path: str, header: Sequence[str], columns: Sequence[str]) -> None:
    if absent := [name for name in columns if name not in header]:
        raise InputError(
            f"the header of {path} is {excerpt(list(header), 200)} and lacks "
            f"{excerpt(absent, 200)}, {_REMEDY}"
        )


def _remove_cut_row(path: str, is_table: bool) -> str:
    """Remove what a crash left after the last whole row, and give the start of it."""
    with open(path, "r+b") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() == b"\n":
            return ""
        file.seek(0)
        whole = quotes = 0
        for line in file:
            quotes += line.count(b'"') if is_table else 0
            if line.endswith(b"\n") and quotes % 2 == 0:
                whole = file.tell()
        file.seek(whole)
        cut = file.read(200)
        file.truncate(whole)
    return cut.decode(errors="replace")
