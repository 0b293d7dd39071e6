"""A file's records from the last to the first, by way of a temporary file."""

import pickle
import tempfile
import zlib
from collections.abc import Iterable
from typing import Self

from streamdens.io.source import Record, Records

PART_RECORDS, PART_CHARACTERS = 2000, 2**20


class ReversedMark(tuple[int, int]):
    """Counts and sums from the file's end, so that it holds when the file grows at its top."""

    number: int
    """The record's own line or row."""

    @classmethod
    def of(cls, count: int, checksum: int, number: int) -> Self:
        mark = cls((count, checksum))
        mark.number = number
        return mark


class Reversal:
    """Holds one part of the records in memory at a time, and can be iterated again."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._starts: list[int] = []
        self.fraction_read = 0.0
        part, size = list[Record](), 0
        for record in records:
            part.append(record)
            size += len(record[1])
            if len(part) == PART_RECORDS or size >= PART_CHARACTERS:
                self._write(part)
                part, size = [], 0
        self._write(part)

    def __iter__(self) -> Records:
        count = checksum = 0
        for done, start in enumerate(reversed(self._starts)):
            self.fraction_read = done / len(self._starts)
            yield None
            self._file.seek(start)
            for (number, _), text, fields in reversed(pickle.load(self._file)):
                count += 1
                checksum = zlib.crc32(text.encode(errors="backslashreplace"), checksum)
                yield ReversedMark.of(count, checksum, number), text, fields

    def close(self) -> None:
        self._file.close()

    def _write(self, part: list[Record]) -> None:
        self._starts.append(self._file.tell())
        pickle.dump(part, self._file)
