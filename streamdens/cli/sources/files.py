"""Files and pipes of CSV, TSV or JSON Lines."""

import csv
import io
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from streamdens.cli.errors import BadEvent, UserError
from streamdens.cli.reading.parser import Fields
from streamdens.cli.sources.base import SIZE_LIMIT, TOO_LONG, Pause, Record, Source
from streamdens.cli.sources.header import find_header
from streamdens.cli.sources.lines import Line, PausingReader, read_lines
from streamdens.cli.sources.objects import object_records
from streamdens.cli.sources.table import table_records

PREVIEW_RECORDS = 100
_JSON_NAME = re.compile(r".*\.(jsonl?|ndjson)(\.gz)?", re.IGNORECASE)
_JSON_START = re.compile(r"\s*(\{|\[\s*([\[{]|$))")


class FileSource(Source):
    """A file, or standard input for "-". Its position is a line number and a checksum."""

    always_resumes = False

    def __init__(self, path: str, wanted: Sequence[str], encoding: str) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise UserError(f"--encoding {encoding!r} is not a text encoding") from None
        csv.field_size_limit(SIZE_LIMIT + 1)
        self.name, self.key = ("standard input", None) if path == "-" else (path, "file")
        self._file = io.FileIO(0, closefd=False) if path == "-" else io.FileIO(path)
        self._status = os.fstat(self._file.fileno())
        self.is_live = not stat.S_ISREG(self._status.st_mode)
        self._wanted = wanted
        self._encoding = encoding

    def records(self, pause: Pause) -> Iterator[Record]:
        lines = read_lines(PausingReader(self._file, self.is_live, pause), self._encoding)
        first = next((line for line in lines if line[1].strip()), None)
        if first is None:
            raise UserError(f"{self.name} is empty")
        lines = chain([first], lines)
        if _JSON_NAME.fullmatch(self.name) or _JSON_START.match(first[1]):
            return object_records(self._skip_to_position(lines))
        header, lines = find_header(lines, self._wanted)
        self.header = header.names
        return table_records(self._skip_to_position(lines), header)

    def _skip_to_position(self, lines: Iterator[Line]) -> Iterator[Line]:
        if self.position is None:
            return lines
        number, _ = self.position
        reached = next((mark for mark, _, _ in lines if mark[0] >= number), None)
        if reached != self.position:
            raise UserError(
                f"cannot resume: {self.name} is a different file from the one that the state "
                f"was reading, or its first {number:,} lines have changed; "
                "leave out --resume to learn it from the top"
            )
        return lines

    def preview(self) -> list[Fields]:
        sample: list[Fields] = []
        if self.is_live:
            return sample
        start, position, self.position = self._file.tell(), self.position, None
        with suppress(UserError):  # The run reports it, after the events that come before it.
            for _, _, fields in islice(self.records(lambda: None), PREVIEW_RECORDS):
                if not isinstance(fields, BadEvent):
                    sample.append(fields)
                elif str(fields) == TOO_LONG:
                    break  # Finding the end of that line could take any time.
        self._file.seek(start)
        self.position = position
        return sample

    def place(self, mark: tuple[int, int]) -> str:
        return f"line {mark[0]}"

    def fraction_read(self) -> float | None:
        return None if self.is_live else self._file.tell() / max(self._status.st_size, 1)

    def close(self) -> None:
        self._file.close()
