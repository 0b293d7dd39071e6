"""Where a run starts in its source, so that no record is learnt twice."""

from streamdens.io.errors import log
from streamdens.io.files.base import FileSource, Mark
from streamdens.io.source import Record, Source
from streamdens.run.state import State

FILE_LIMIT = 1000


class LearntFiles:
    """Keeps a state's list of the files that it has learnt, each known by its content."""

    def __init__(self, source: Source, state: State, learning: bool) -> None:
        is_known = learning and not source.is_live
        self._file = source if is_known and isinstance(source, FileSource) else None
        self._state = state
        self._first: Mark | None = None
        self._replaced: list[Mark] = []

    def find_start(self, sample: list[Record], from_start: bool) -> None:
        """Move the file's position past what was learnt from it, unless it has one already."""
        if not (self._file and sample):
            return
        file, (count, checksum) = self._file, sample[0][0]
        self._first = count, checksum
        if file.position:
            self._replaced = [file.position]
            return
        alike = {end: first for first, end in self._state.files if first in (None, self._first)}
        self._replaced = file.find(alike)
        if self._replaced and not from_start:
            file.advance(last := self._replaced[-1])
            log.warning(
                f"{file.name} has been learnt up to {file.place(last)}, so going on after "
                "it; pass --from-start to learn it again"
            )
        elif any(alike.values()) and not from_start:
            log.warning(
                f"{file.name} begins like a file that has been learnt, but differs from it further "
                "down, so it is learnt from the top"
            )

    def note_position(self) -> None:
        if self._file and self._file.position:
            others = [marks for marks in self._state.files if marks[1] not in self._replaced]
            self._state.files = [*others, (self._first, self._file.position)][-FILE_LIMIT:]
            self._replaced = [self._file.position]
