"""Where a run starts in its source, so that no record is learnt twice."""

import zlib

from streamdens.io.errors import BadEvent, log
from streamdens.io.files.base import FileSource, Mark
from streamdens.io.source import Record, Source
from streamdens.run.state import State

FILE_LIMIT = 1000
# Looking for a learnt file under another title takes a pass over the source.
MOVED_LIMIT = 3


class LearntFiles:
    """Keeps a state's list of the files that it has learnt, each known by its content."""

    def __init__(self, source: Source, state: State, learning: bool) -> None:
        is_known = learning and not source.is_live
        self._file = source if is_known and isinstance(source, FileSource) else None
        self._state = state
        self._first: tuple[int, int, int] | None = None
        self._replaced: list[Mark] = []

    def find_start(self, sample: list[Record], from_start: bool) -> None:
        """Move the file's position past what was learnt from it, unless it has one already."""
        if not (self._file and sample):
            return
        file, ((count, checksum), text, fields) = self._file, sample[0]
        cells = text if isinstance(fields, BadEvent) else ",".join(map(str, fields[1]))
        self._first = count, checksum, zlib.crc32(cells.encode(errors="backslashreplace"))
        if file.position:
            self._replaced = [file.position]
            return
        files = [each for each in self._state.files if not each[0] or each[0][2] == self._first[2]]
        found = file.find([end for first, end in files if first in (None, self._first)])
        ends = {mark: mark for mark in found}
        for first, end in files[-MOVED_LIMIT:]:
            if first and first != self._first and (mark := file.find_moved(first[:2], end)):
                ends[end] = mark
        self._replaced = list(ends)
        if ends and not from_start:
            file.advance(last := max(ends.values()))
            log.warning(
                f"{file.name} has been learnt up to {file.place(last)}, so going on after "
                "it; pass --from-start to learn it again"
            )
        elif any(first for first, _ in files) and not from_start:
            log.warning(
                f"{file.name} begins like a file that has been learnt, but differs from it further "
                "down, so it is learnt from the top"
            )

    def note_position(self) -> None:
        if self._file and self._file.position:
            others = [marks for marks in self._state.files if marks[1] not in self._replaced]
            self._state.files = [*others, (self._first, self._file.position)][-FILE_LIMIT:]
            self._replaced = [self._file.position]
