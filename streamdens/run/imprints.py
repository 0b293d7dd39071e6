"""What a state keeps of a file's rows, so as to know them when they are exported again."""

import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

from streamdens.io.files.base import Mark

TAIL_ROWS, HASH_BYTES = 64, 4
_TAIL_BYTES = TAIL_ROWS * HASH_BYTES
_COMMAS = bytes.maketrans(b";\t|", b",,,")


def hashes_of(texts: Sequence[str]) -> bytes:
    """Hash each row. Quotes, spaces, the separator, empty last cells and a `.0` do not count."""
    data = (",\0".join(texts) + ",").encode(errors="backslashreplace")
    rows = data.translate(_COMMAS, b'" ').replace(b".0,", b",").split(b"\0")
    if len(rows) != len(texts):  # a row has a NUL of its own
        return hashes_of([text.replace("\0", "") for text in texts])
    return struct.pack(f"<{len(rows)}I", *[zlib.crc32(row.rstrip(b",")) for row in rows])


class Imprint(NamedTuple):
    """A file's rows, from its top down to `mark`. Its title and its header are no rows."""

    rows: int = 0
    first: bytes = b""
    """The first row's hash."""
    head: int = 0
    """A checksum of the hashes that come before `tail`."""
    tail: bytes = b""
    """The last rows' hashes."""
    mark: Mark = (0, 0)

    def extended(self, hashes: bytes, mark: Mark) -> Self:
        tail = self.tail + hashes
        rows, first = self.rows + len(hashes) // HASH_BYTES, self.first or hashes[:HASH_BYTES]
        head = zlib.crc32(tail[:-_TAIL_BYTES], self.head)
        return type(self)(rows, first, head, tail[-_TAIL_BYTES:], mark)

    @property
    def content(self) -> tuple[int, int, bytes]:
        """Is equal for equal rows, however they were written."""
        return self.rows, self.head, self.tail

    def checksum(self, rows_left_out: int = 0) -> int:
        return zlib.crc32(self.tail[: len(self.tail) - rows_left_out * HASH_BYTES], self.head)

    def last_hashes(self) -> list[bytes]:
        """Give the hashes in `tail`, from the last row upwards."""
        return [self.tail[at - HASH_BYTES : at] for at in range(len(self.tail), 0, -HASH_BYTES)]
