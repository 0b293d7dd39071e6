"""What every source of events offers."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from streamdens.io.errors import BadEvent, Interrupted

SIZE_LIMIT = 2**20
TOO_LONG = "it is longer than the limit of 1 MiB"
# How long a source may block before it yields None.
POLL_SECONDS = 0.2

# The names of a record's columns, and its cells. A list of cells, unlike a tuple, holds no object.
Fields = tuple[Sequence[str], Sequence[Any]]
# One row of a source: a mark of the source's own that says where it is; its text; and either its
# fields, or the reason why it has none. Building a NamedTuple would cost as much as reading a row.
Record = tuple[Any, str, Fields | BadEvent]
# None is a pause, in which the reader can flush its output, save a checkpoint or stop.
Records = Iterator[Record | None]


class Outline(NamedTuple):
    """What a record is expected to look like."""

    names: Sequence[str]
    numeric: Collection[int]
    """The positions of the cells that are usually plain numbers."""


class RecordBatch(NamedTuple):
    """Many records that have the same names, as a column of cells for each name."""

    mark: Any
    """That of the last record."""
    columns: Sequence[Any]
    texts: Sequence[str]


class Source(ABC):
    """A stream of records that can go on from a saved position."""

    name: str
    """What messages call it. It never holds a password."""
    key: str | None
    """What its position is saved under, or how its positions' keys begin. None if it has none."""
    position: Any = None
    """How far the run has got, as data that a state file can hold."""
    is_live = True
    is_stopped = False
    """Whether `stop` has been called."""
    outage: str | None = None
    """Why it cannot be read just now, if it reports that."""
    header: Sequence[str] | None = None
    """The names of the columns, once they are known, if all records share them."""
    kinds: Mapping[str, str] = MappingProxyType({})
    """The kinds that it declares for its columns, once `records` has been called."""

    @abstractmethod
    def records(self) -> Records:
        """Yield the records that come after `position`, and None before each read that may wait.

        While nothing comes, a None follows every `POLL_SECONDS`. The call itself reads any header.
        """

    @abstractmethod
    def place(self, mark: Any) -> str:
        """Say where a record is, so that a person can find it."""

    @abstractmethod
    def close(self) -> None: ...

    def now(self) -> float | None:
        """Give the Unix time up to which a live source has passed on all that there was."""
        return time.time() if self.is_live else None

    @property
    def is_history(self) -> bool:
        """Whether its records come from before the first run, so that nobody is paged for them."""
        return False

    @property
    def is_returning(self) -> bool:
        """Whether it has just had a gap of its own, in which every key was silent."""
        return False

    def stop(self) -> None:
        """Ask for the reading to end. A signal handler or another thread may call this."""
        self.is_stopped = True

    def check_stop(self) -> None:
        """End a wait or a search that cannot yield None, if `stop` has been called."""
        if self.is_stopped:
            raise Interrupted

    def resume(self, positions: Mapping[str, Any]) -> None:
        """Go on from this source's own part of a state's positions."""
        self.position = positions.get(self.key) if self.key else None

    def positions(self) -> dict[str, Any]:
        """Give what a state must save, by key."""
        return {self.key: self.position} if self.key and self.position else {}

    def advance(self, mark: Any) -> None:
        """Move `position` past a record that has been dealt with."""
        self.position = mark

    @property
    def waiting(self) -> int:
        """How many records after `position` are at hand for `peek_block`."""
        return 0

    def peek_block(self, length: int, outline: Outline) -> RecordBatch | None:
        """Show so many of the waiting records, if they are all ordinary and fit the outline."""
        return None

    def advance_block(self, block: RecordBatch) -> None:
        """Move `position` past a block that has been dealt with. `records` goes on after it."""
        raise NotImplementedError

    def preview(self) -> list[Record]:
        """Give the first few records without consuming them, where that needs no waiting."""
        return []

    def fraction_read(self) -> float | None:
        return None
