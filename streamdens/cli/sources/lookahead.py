"""Lines that can be looked at before they are taken."""

from collections import deque
from collections.abc import Iterator
from itertools import count

from streamdens.cli.errors import UserError
from streamdens.cli.sources.base import TOO_LONG
from streamdens.cli.sources.lines import Line, Unfinished


class Lookahead:
    """Iterating takes the lines, and `peek` leaves them."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._held: deque[Line] = deque()
        self._ending: Exception | None = None

    def __iter__(self) -> Iterator[Line]:
        held, lines = self._held, self._lines
        while line := held.popleft() if held else next(lines, None):
            yield line
        self.raise_ending()

    def peek(self, start: int = 0) -> Iterator[Line]:
        """Yield the lines from an index on, up to the first that is too long to get past."""
        for index in count(start):
            while index >= len(self._held):
                if (self._held and str(self._held[-1][2]) == TOO_LONG) or not self._hold_one():
                    return
            yield self._held[index]

    def _hold_one(self) -> bool:
        try:
            self._held.append(next(self._lines))
        except StopIteration:
            return False
        except (Unfinished, UserError) as ending:
            self._ending = ending  # The lines before it come first.
            return False
        return True

    def raise_ending(self) -> None:
        """Say why there were no more lines to look at, unless the file simply ended."""
        if self._ending:
            raise self._ending

    def drop(self, number: int) -> None:
        for _ in range(number):
            self._held.popleft()
