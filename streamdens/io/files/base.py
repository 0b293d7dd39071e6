"""What files and pipes share, whatever their format."""

import io
import os
import stat
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from streamdens.io.errors import BadEvent, InputError, log
from streamdens.io.files.reversal import Reversal, ReversedMark
from streamdens.io.source import TOO_LONG, Record, Records, Source

PREVIEW_RECORDS = 100

# Takes a message for the user.
Tell = Callable[[str], None]
# A count of lines or rows, and a checksum of them.
Mark = tuple[int, int]
Marked = TypeVar("Marked", bound=tuple)


class FileOptions(NamedTuple):
    wanted: Sequence[str]
    """The columns that the user named, which a header must hold."""
    encoding: str
    decimal: str
    has_header: bool
    may_grow: bool
    """Whether a later run will go on where this one ends."""
    is_unused: Callable[[str], bool] = lambda _: False
    """Tells whether nothing is read from a column."""


def is_regular(file: io.FileIO) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


class FileSource(Source):
    """A file or a pipe. Its position is a count of lines or rows, and a checksum of them."""

    unit = "line"

    def __init__(self, file: io.FileIO, path: str, options: FileOptions) -> None:
        self.name, self.key = ("standard input", None) if path == "-" else (path, "file")
        self.is_live = not is_regular(file)
        self._file = file
        self._options = options
        self._reversal: Reversal | None = None

    @abstractmethod
    def _read(self, tell: Tell) -> Records:
        """Read from the top, and yield the records that come after `position`."""

    def records(self) -> Records:
        if self._reversal:
            return self._skip_to_position(iter(self._reversal))
        return self._read(log.warning)

    def reverse(self) -> None:
        """Read a regular file from its end from now on."""
        position, self.position = self.position, None
        self._options = self._options._replace(may_grow=False)  # its last line is its oldest
        try:
            self._reversal = Reversal(filter(None, self._read(log.warning)))
        finally:
            self.position = position

    def advance(self, mark: Mark) -> None:
        self.position = tuple(mark)

    def preview(self) -> list[Record]:
        sample: list[Record] = []
        if not self.is_live:
            with self.from_top() as records:
                for record in islice(records, PREVIEW_RECORDS):
                    if isinstance(record[2], BadEvent) and str(record[2]) == TOO_LONG:
                        break  # Finding the end of that line could take any time.
                    sample.append(record)
        return sample

    @contextmanager
    def from_top(self) -> Iterator[Iterator[Record]]:
        """Read ahead silently, up to any error: the run reports that when it gets there."""

        def records() -> Iterator[Record]:
            with suppress(InputError):
                yield from filter(None, self._reversal or self._read(lambda _: None))

        start, position, self.position = self._file.tell(), self.position, None
        try:
            yield records()
        finally:
            self._file.seek(start)
            self.position = position

    def _skip_to_position(self, marked: Iterator[Marked | None]) -> Iterator[Marked | None]:
        if self.position is None:
            return marked
        number, _ = self.position
        reached = next((each[0] for each in marked if each and each[0][0] >= number), None)
        if reached != self.position:
            raise InputError(
                f"cannot resume: {self.name} is a different file from the one that the state "
                f"was reading, or its first {number:,} {self.unit}s have changed; "
                "leave out --resume to learn whatever is new in it"
            )
        return marked

    def place(self, mark: Mark) -> str:
        return f"{self.unit} {mark.number if isinstance(mark, ReversedMark) else mark[0]}"

    def fraction_read(self) -> float | None:
        if self._reversal:
            return self._reversal.fraction_read
        if self.is_live:
            return None
        return self._file.tell() / max(os.fstat(self._file.fileno()).st_size, 1)

    def close(self) -> None:
        self._file.close()
        if self._reversal:
            self._reversal.close()
