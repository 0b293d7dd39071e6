"""Numbered lines of bounded length, from a file or a pipe."""

import gzip
import io
import select
import zlib
from collections.abc import Iterator
from typing import Any

from streamdens.cli.errors import BadEvent, UserError
from streamdens.cli.sources.base import POLL_SECONDS, SIZE_LIMIT, TOO_LONG, Pause

GZIP_MAGIC = b"\x1f\x8b"

# The line's number and a checksum of the text up to its end; its text; what is wrong with it.
Line = tuple[tuple[int, int], str, BadEvent | None]


class PausingReader(io.RawIOBase):
    """Hands over whatever bytes have arrived, and gives the run a turn while there are none."""

    def __init__(self, file: io.FileIO, is_live: bool, pause: Pause) -> None:
        self._file = file
        self._is_live = is_live
        self._pause = pause

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._pause()
        while self._is_live:
            ready, _, _ = select.select([self._file], [], [], POLL_SECONDS)
            # Ctrl-C also ends the writer. Pausing first keeps its half-written line unread.
            self._pause()
            if ready:
                break
        return self._file.readinto(buffer)


def read_lines(raw: io.RawIOBase, encoding: str) -> Iterator[Line]:
    """Yield each line without its ending, as soon as it is complete."""
    buffered = io.BufferedReader(raw)
    stream: Any = gzip.open(buffered) if buffered.peek().startswith(GZIP_MAGIC) else buffered  # noqa: SIM115
    # Undecodable bytes become surrogates, so that only the lines that hold them are refused.
    readline = io.TextIOWrapper(stream, encoding, errors="surrogateescape").readline
    number = checksum = 0
    try:
        while line := readline(SIZE_LIMIT + 1):
            number += 1
            text, fault = line.removesuffix("\n"), None
            try:
                data = text.encode()
            except UnicodeEncodeError:
                data, fault = text.encode(errors="backslashreplace"), _undecodable(encoding)
            checksum = zlib.crc32(data, checksum)
            if len(data) <= SIZE_LIMIT:
                yield (number, checksum), text.removeprefix("\ufeff"), fault
                continue
            yield (number, checksum), text[:200], BadEvent(TOO_LONG)
            while line and not line.endswith("\n"):
                line = readline(SIZE_LIMIT)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"the gzip data is damaged after line {number}: {error}") from error
    except UnicodeError as error:
        raise UserError(f"after line {number}: {_undecodable(encoding)}") from error


def _undecodable(encoding: str) -> BadEvent:
    return BadEvent(
        f"it is not {encoding} text; pass the right --encoding, such as cp1252 or utf-16"
    )
