"""Numbered lines of bounded length, from a file or a pipe."""

import io
import zlib
from collections import deque
from collections.abc import Iterator
from itertools import count

from streamdens.cli.errors import BadEvent, UserError
from streamdens.cli.sources.base import SIZE_LIMIT, TOO_LONG
from streamdens.cli.sources.compression import Damaged

# The line's number and a checksum of the text up to its end; its text; what is wrong with it.
Line = tuple[tuple[int, int], str, BadEvent | None]


class Unfinished(Exception):
    """The file ends in the middle of a record, whose writer may yet finish it."""


def read_lines(
    stream: io.BufferedReader, encoding: str, waits_except: int | None
) -> Iterator[Line]:
    """Yield each line without its ending, as soon as it is complete.

    A last line that has no ending is `Unfinished` unless `waits_except` is None or its number.
    """
    try:
        # Undecodable bytes become surrogates, so that only the lines that hold them are refused.
        readline = io.TextIOWrapper(stream, encoding, errors="surrogateescape").readline
    except LookupError:
        raise UserError(f"--encoding {encoding!r} is not a text encoding") from None
    number = checksum = 0
    try:
        while line := readline(SIZE_LIMIT + 1):
            number += 1
            text, fault = line.removesuffix("\n"), None
            is_last = len(text) == len(line) <= SIZE_LIMIT
            if is_last and waits_except not in (None, number) and text.strip():
                raise Unfinished(
                    f"line {number} has no line end yet, so it waits for the next run; "
                    "if it is complete, add one"
                )
            try:
                data = text.encode()
            except UnicodeEncodeError:
                data, fault = text.encode(errors="backslashreplace"), _undecodable(encoding)
            checksum = zlib.crc32(data, checksum)
            if len(data) <= SIZE_LIMIT:
                yield (number, checksum), text.removeprefix("\ufeff"), fault
            else:
                yield (number, checksum), text[:200], BadEvent(TOO_LONG)
                while not is_last and not line.endswith("\n"):
                    is_last = not (line := readline(SIZE_LIMIT))
            if is_last:
                return  # Whatever is appended now is the rest of this line, not a new one.
    except UnicodeError as error:
        raise UserError(f"after line {number}: {_undecodable(encoding)}") from error
    except Damaged as error:
        raise UserError(f"after line {number}: {error}") from error


def _undecodable(encoding: str) -> BadEvent:
    return BadEvent(
        f"it is not {encoding} text; pass the right --encoding, such as cp1252 or utf-16"
    )


class Lookahead:
    """Lines that can be looked at before they are taken. Iterating takes them."""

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
