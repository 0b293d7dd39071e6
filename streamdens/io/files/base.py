"""What files and pipes share, whatever their format."""

import io
import os
import stat
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from streamdens.io.errors import BadEvent, InputError, log
from streamdens.io.source import TOO_LONG, Fields, Records, Source

PREVIEW_RECORDS = 100

# Takes a message for the user.
Tell = Callable[[str], None]
Marked = TypeVar("Marked", bound=tuple)


class FileOptions(NamedTuple):
    wanted: Sequence[str]
    """The columns that the user named, which a header must hold."""
    encoding: str
    decimal: str
    has_header: bool
    may_grow: bool
    """Whether a later run will go on where this one ends."""


def is_regular(file: io.FileIO) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


class FileSource(Source):
    """A file or a pipe. Its position is a count of lines or rows, and a checksum of them."""

    always_resumes = False
    unit = "line"

    def __init__(self, file: io.FileIO, path: str, options: FileOptions) -> None:
        self.name, self.key = ("standard input", None) if path == "-" else (path, "file")
        self.is_live = not is_regular(file)
        self._file = file
        self._options = options

    @abstractmethod
    def _read(self, tell: Tell) -> Records:
        """Read from the top, and yield the records that come after `position`."""

    def records(self) -> Records:
        return self._read(log.warning)

    def preview(self) -> list[Fields]:
        sample: list[Fields] = []
        if self.is_live:
            return sample
        start, position, self.position = self._file.tell(), self.position, None
        with suppress(InputError):  # The run reports it, after the events that come before it.
            for _, _, fields in islice(filter(None, self._read(lambda _: None)), PREVIEW_RECORDS):
                if not isinstance(fields, BadEvent):
                    sample.append(fields)
                elif str(fields) == TOO_LONG:
                    break  # Finding the end of that line could take any time.
        self._file.seek(start)
        self.position = position
        return sample

    def _skip_to_position(self, marked: Iterator[Marked | None]) -> Iterator[Marked | None]:
        if self.position is None:
            return marked
        number, _ = self.position
        reached = next((each[0] for each in marked if each and each[0][0] >= number), None)
        if reached != self.position:
            raise InputError(
                f"cannot resume: {self.name} is a different file from the one that the state "
                f"was reading, or its first {number:,} {self.unit}s have changed; "
                "leave out --resume to learn it from the top"
            )
        return marked

    def place(self, mark: tuple[int, int]) -> str:
        return f"{self.unit} {mark[0]}"

    def fraction_read(self) -> float | None:
        if self.is_live:
            return None
        return self._file.tell() / max(os.fstat(self._file.fileno()).st_size, 1)

    def close(self) -> None:
        self._file.close()
