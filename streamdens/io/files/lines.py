"""Numbered lines of bounded length, from a file or a pipe."""

import codecs
import io
import zlib
from collections.abc import Iterator
from itertools import chain

from streamdens.io.errors import BadEvent, InputError
from streamdens.io.files.chunks import LEAST_READ
from streamdens.io.files.compression import Damaged
from streamdens.io.source import SIZE_LIMIT, TOO_LONG

# The line's number and a checksum of the text up to its end; its text; what is wrong with it.
Line = tuple[tuple[int, int], str, BadEvent | None]
READ_BYTES = 2**18


class Unfinished(Exception):
    """The file ends in the middle of a record, whose writer may yet finish it."""


class Lines:
    """Iterating yields each line without its ending, once it is complete, and None in a pause.

    A last line that has no ending is `Unfinished` unless `waits_except` is None or its number.
    """

    def __init__(self, chunks: Iterator[bytes], encoding: str, waits_except: int | None) -> None:
        self.mark = 0, 0
        """That of the last line to be taken."""
        self._chunks, self._encoding, self._waits_except = chunks, encoding, waits_except
        self._texts: list[str] = []
        self._taken = 0

    def __iter__(self) -> Iterator[Line | None]:
        try:
            for texts, are_ended in self._arrivals():
                if texts is None:
                    yield None
                    continue
                if not are_ended:
                    self._check_last(texts[0])
                self._texts, self._taken = texts, 0
                while self._taken < len(self._texts):
                    yield self._take_one()
        except UnicodeError as error:
            raise InputError(
                f"after line {self.mark[0]}: {_undecodable(self._encoding)}"
            ) from error
        except Damaged as error:
            raise InputError(f"after line {self.mark[0]}: {error}") from error

    @property
    def waiting(self) -> int:
        """How many whole lines have arrived and not been taken."""
        return len(self._texts) - self._taken

    def peek(self, length: int) -> tuple[tuple[int, int], list[str]] | None:
        """Give the next lines' texts and the last one's mark, unless any of them needs care."""
        texts = self._texts[self._taken : self._taken + length]
        joined = "".join(texts)
        try:
            data = joined.encode()
        except UnicodeEncodeError:
            return None
        if len(data) > SIZE_LIMIT or "\ufeff" in joined:
            return None
        return (self.mark[0] + len(texts), zlib.crc32(data, self.mark[1])), texts

    def take_up_to(self, mark: tuple[int, int]) -> None:
        """Take the lines that `peek` has shown."""
        self._taken += mark[0] - self.mark[0]
        self.mark = mark

    def _take_one(self) -> Line:
        text, fault = self._texts[self._taken][: SIZE_LIMIT + 1], None
        self._taken += 1
        try:
            data = text.encode()
        except UnicodeEncodeError:
            data, fault = text.encode(errors="backslashreplace"), _undecodable(self._encoding)
        number, checksum = self.mark
        mark = self.mark = number + 1, zlib.crc32(data, checksum)
        if len(data) > SIZE_LIMIT:
            return mark, text[:200], BadEvent(TOO_LONG)
        return mark, text.removeprefix("\ufeff"), fault

    def _check_last(self, text: str) -> None:
        number = self.mark[0] + 1
        if self._waits_except not in (None, number) and text.strip():
            raise Unfinished(
                f"line {number} has no line end yet, so it waits for the next run; "
                "if it is complete, add one"
            )

    def _arrivals(self) -> Iterator[tuple[list[str] | None, bool]]:
        """Yield the lines that each chunk completes, or None for a pause, and whether they ended.

        A line that is too long is yielded as soon as that shows, and its rest is dropped.
        """
        # Undecodable bytes become surrogates, so that only the lines that hold them are refused.
        decoder = codecs.getincrementaldecoder(self._encoding)("surrogateescape")
        decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
        rest, is_dropping = "", False
        for data in chain(self._chunks, [None]):
            if data == b"":
                yield None, True
                continue
            texts = (rest + decode(data or b"", data is None)).split("\n")
            if is_dropping:
                del texts[0]
            rest, is_dropping = (texts.pop(), False) if texts else ("", True)
            if len(rest) > SIZE_LIMIT:
                texts, rest, is_dropping = [*texts, rest], "", True
            yield texts, True
        if rest:
            yield [rest], False


def read_size(encoding: str) -> int:
    """Give the most to read at a time. It is little in UTF-16, where a fault spoils a read."""
    try:
        return LEAST_READ if b"\0" in "\n".encode(encoding) else READ_BYTES
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a text encoding") from None


def _undecodable(encoding: str) -> BadEvent:
    return BadEvent(
        f"it is not {encoding} text; pass the right --encoding, such as cp1252 or utf-16"
    )
