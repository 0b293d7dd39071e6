"""The plain bytes of a file or a pipe, as they arrive."""

import io
import select
import sys
from collections.abc import Callable, Iterator
from typing import Any

from streamdens.io.files.base import Tell, is_regular
from streamdens.io.files.compression import is_compressed, unpack
from streamdens.io.source import POLL_SECONDS

# No read asks for less, so the first one empties the buffer and `select` sees all that is left.
LEAST_READ = 2**13
# A read of this much shows that a pipe's writer is ahead, and will bring more in a moment.
_BACKLOG_BYTES, _MOMENT_SECONDS = 2**14, 0.001


def read_chunks(
    file: io.FileIO, name: str, size: int, tell: Tell, check_stop: Callable[[], None]
) -> Iterator[bytes]:
    """Yield up to `size` bytes at a time, with b"" between them and while a pipe is idle."""
    # Windows can select only on sockets, so there an idle pipe blocks.
    is_pipe = not is_regular(file) and sys.platform != "win32"
    raw = _Pipe(file, check_stop) if is_pipe else io.FileIO(file.fileno(), closefd=False)
    stream: io.BufferedReader = io.BufferedReader(raw, LEAST_READ)
    # A decompressor may hold data that `select` cannot see.
    is_polled = is_pipe and not is_compressed(stream.peek())
    for data in unpack(stream, name, size, tell):
        yield data
        yield b""
        check_stop()
        while is_polled and not _is_ready(file, POLL_SECONDS):
            yield b""
            check_stop()


class _Pipe(io.RawIOBase):
    """A pipe whose reads can be stopped, and take in a backlog at once."""

    def __init__(self, file: io.FileIO, check_stop: Callable[[], None]) -> None:
        self._file, self._check_stop = file, check_stop

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not _is_ready(self._file, POLL_SECONDS):
            self._check_stop()
        # Ctrl-C also ends the writer, whose half-written last line must stay unread.
        self._check_stop()
        view = memoryview(buffer)
        filled = piece = self._file.readinto(view)
        while piece >= _BACKLOG_BYTES and filled < len(view):
            piece = _is_ready(self._file, _MOMENT_SECONDS) and self._file.readinto(view[filled:])
            filled += piece
        return filled


def _is_ready(file: io.FileIO, seconds: float) -> bool:
    return bool(select.select([file], [], [], seconds)[0])
