"""Where a run starts in its file, so that no row is learnt twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from streamdens.io.errors import InputError, log
from streamdens.io.files.base import FileSource, Mark
from streamdens.io.source import Record, Source
from streamdens.run.imprints import HASH_BYTES, TAIL_ROWS, Imprint, hashes_of

FILE_LIMIT = 1000
# So many rows in a row show an overlap, if a file's last rows nearly all differ from each other.
TELLING_ROWS, DISTINCT_SHARE = 16, 0.9
# The search for learnt rows goes on for so many times the length of the longest learnt file.
REACH = 4


class LearntFiles:
    """Keeps a state's list of the files that it has learnt, each known by its rows."""

    def __init__(self, source: Source, learnt: list[Imprint], is_kept: bool) -> None:
        is_known = is_kept and not source.is_live
        self._file = source if is_known and isinstance(source, FileSource) else None
        self._others, self._own = learnt, Imprint()
        self._texts: list[str] = []

    def find_start(self, from_start: bool) -> None:
        """Move the file's position past what was learnt from it, unless it has one already."""
        file, learnt = self._file, self._others
        if file is None or from_start or not (learnt or file.position):
            return
        if file.position:
            resumed = [each for each in learnt if each.mark == file.position and each.rows]
            self._own = resumed[-1] if resumed else _imprint_to(file, file.position)
            self._others = [each for each in learnt if each.mark != file.position]
            return
        with file.from_top() as records:
            self._own, doubt, first = _search(_imprints(records), learnt)
        if doubt.rows > self._own.rows:
            raise InputError(
                f"{file.name} has rows that were learnt, down to {file.place(doubt.mark)}, but "
                "above them it differs from the file that had them. Keep only its new rows, or "
                "pass --from-start to learn all of it"
            )
        if self._own.rows:
            file.advance(self._own.mark)
            log.warning(
                f"{file.name} has been learnt up to {file.place(self._own.mark)}, so going on "
                "after it; pass --from-start to learn it again"
            )
        elif any(each.first == first for each in learnt if first):
            log.warning(
                f"{file.name} begins like a file that has been learnt, but differs from it further "
                "down, so it is learnt from the top"
            )

    def take(self, texts: Iterable[str]) -> None:
        """Note the records that the file's position has just moved past."""
        if self._file:
            self._texts += texts
            if len(self._texts) >= TAIL_ROWS:
                self._catch_up(self._file)

    def learnt(self) -> list[Imprint]:
        """Give the list as a state that is saved now must have it."""
        if self._file is None or not self._file.position:
            return self._others
        self._catch_up(self._file)
        others = [each for each in self._others if each.content != self._own.content]
        return [*others, self._own][-FILE_LIMIT:]

    def _catch_up(self, file: FileSource) -> None:
        hashes, self._texts = hashes_of(self._texts) if self._texts else b"", []
        self._own = self._own.extended(hashes, file.position)


def _imprints(records: Iterable[Record]) -> Iterator[Imprint]:
    own = Imprint()
    for mark, text, _ in records:
        yield (own := own.extended(hashes_of([text]), mark))


def _imprint_to(file: FileSource, position: Mark) -> Imprint:
    with file.from_top() as records:
        return next((each for each in _imprints(records) if each.mark >= position), Imprint())


def _search(imprints: Iterable[Imprint], learnt: list[Imprint]) -> tuple[Imprint, Imprint, bytes]:
    """Give how far a file was learnt, its last learnt row below unknown ones, and its first row."""
    # A state of format 2 has only the mark of its file.
    contents, marks = {each.content for each in learnt}, {each.mark for each in learnt}
    reach = REACH * max(each.rows or each.mark[0] for each in learnt)
    endings, own = _Endings(learnt), Imprint()
    known = doubt = own
    for own in imprints:
        if own.content in contents or own.mark in marks:
            known = own
        for other, rows_left in endings.follow(own):
            if _is_covered(own, other, rows_left, known.rows):
                known = own
            else:
                doubt = own
        if own.rows > known.rows + reach:
            break
    return known, doubt, own.first


def _is_covered(own: Imprint, other: Imprint, rows_left: int, known: int) -> bool:
    """Tell whether all was learnt down to a row that `other` has too, with `rows_left` below."""
    start = own.rows - (other.rows - rows_left)  # how many rows lie above the other's first
    if start == 0 or own.first == other.first:
        return own.checksum() == other.checksum(rows_left)
    return start <= known


class _Endings:
    """Finds the last rows of learnt files in a new one, even if the very last has changed."""

    def __init__(self, learnt: Sequence[Imprint]) -> None:
        self._places: defaultdict[bytes, list[tuple[Imprint, int]]] = defaultdict(list)
        self._runs: dict[tuple[Imprint, int], int] = {}
        for each in learnt:
            hashes = each.last_hashes()
            if len(set(hashes)) >= max(TELLING_ROWS, DISTINCT_SHARE * len(hashes)):
                for rows_left, row in enumerate(hashes):
                    self._places[row].append((each, rows_left))

    def follow(self, own: Imprint) -> list[tuple[Imprint, int]]:
        """Take the next row. Give the files that have it, with the number of rows below it."""
        places, before = self._places.get(own.tail[-HASH_BYTES:], ()), self._runs
        self._runs = {(each, left): before.get((each, left + 1), 0) + 1 for each, left in places}
        # At the top of a file there is less to go by, and one row must be the other's very last.
        return [
            (each, left)
            for (each, left), run in self._runs.items()
            if run >= min(own.rows, TELLING_ROWS) and (run > 1 or not left)
        ]
