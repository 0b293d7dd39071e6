"""Lines that can be looked at before they are taken."""

from collections import deque
from collections.abc import Iterator
from itertools import count

from streamdens.io.errors import InputError
from streamdens.io.files.lines import Line, Unfinished
from streamdens.io.source import TOO_LONG


class Paused(Exception):
    """The next line may be slow to come."""


class Lookahead:
    """Iterating takes the lines, and `peek` leaves them."""

    def __init__(self, lines: Iterator[Line | None]) -> None:
        self._lines = lines
        self._held: deque[Line] = deque()
        self._ending: Exception | None = None

    def __iter__(self) -> Iterator[Line | None]:
        held = self._held
        while held:
            yield held.popleft()
        for line in self._lines:
            yield line
            while held:
                yield held.popleft()
        self.raise_ending()

    def peek(self, start: int = 0, waits: bool = True) -> Iterator[Line]:
        """Yield the lines from an index on, up to the first that is too long to get past.

        Unless it `waits`, a pause raises `Paused`, and a later call can try again.
        """
        for index in count(start):
            while index >= len(self._held):
                is_blocked = self._held and str(self._held[-1][2]) == TOO_LONG
                if is_blocked or not self._hold_one(waits):
                    return
            yield self._held[index]

    def _hold_one(self, waits: bool) -> bool:
        try:
            while (line := next(self._lines)) is None:
                if not waits:
                    raise Paused
        except StopIteration:
            return False
        except (Unfinished, InputError) as ending:
            self._ending = ending  # The lines before it come first.
            return False
        self._held.append(line)
        return True

    def raise_ending(self) -> None:
        """Say why there were no more lines to look at, unless the file simply ended."""
        if self._ending:
            raise self._ending

    def drop(self, number: int) -> None:
        for _ in range(number):
            self._held.popleft()
