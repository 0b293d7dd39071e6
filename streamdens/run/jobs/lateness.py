"""Notices a series that is in no time order, from which a forecaster can learn little."""

from collections import defaultdict
from collections.abc import Hashable

from streamdens.events.pace import Pace
from streamdens.io.errors import log
from streamdens.io.files.base import FileSource
from streamdens.io.order import NewestFirst
from streamdens.io.source import Source

_FEWEST, _FEWEST_AT_END = 40, 3  # late values
_HARMFUL, _RUINOUS = 1 / 3, 2 / 3  # shares of all values


class Lateness:
    """Counts the values that are older than one before them. One wrong date does not make many."""

    def __init__(self, source: Source) -> None:
        self._source, self._count, self._late, self._has_warned = source, 0, 0, False
        self._paces: defaultdict[Hashable, Pace] = defaultdict(Pace)

    def take(self, key: Hashable, instant: float) -> None:
        pace = self._paces[key]
        pace.advance(instant)
        self._count += 1
        if instant < pace.now:
            self._late += 1
            if self._late >= _FEWEST and self._late > _RUINOUS * self._count:
                # A broker's partitions and a program's threads may mix their times for a while.
                if isinstance(self._source, FileSource):
                    raise NewestFirst(self._message())  # after which nothing is saved
                self._warn()

    def forget(self, key: Hashable) -> None:
        self._paces.pop(key, None)

    def finish(self) -> None:
        if self._late >= _FEWEST_AT_END and self._late > _HARMFUL * self._count:
            self._warn()

    def _warn(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning(self._message())

    def _message(self) -> str:
        return (
            f"{self._source.name} is not in time order: {self._late} of {self._count} values are "
            "older than one before them, and forecasts learn little from those. Sort the rows by "
            "time, oldest first, or pass --by if they belong to several series"
        )
