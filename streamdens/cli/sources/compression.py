"""The bytes of a file or a pipe as they arrive, decompressed."""

import bz2
import gzip
import io
import lzma
import re
import select
import sys
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from streamdens.cli.errors import UserError, excerpt
from streamdens.cli.sources.base import POLL_SECONDS, Pause
from streamdens.cli.sources.files import Tell, is_regular

# What a format's first bytes look like. A header may well begin with PAR1 or BZh.
PARQUET = rb"PAR1[\0-\x08\x0e-\x1f]"
_ZIP = rb"PK(\x03\x04|\x05\x06)"
_COMPRESSIONS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": ("bzip2", bz2.open),
    rb"\xfd7zXZ\0": ("xz", lzma.open),
}
_WHOLE_FILE = "which is read from its end: give it as a plain file, not piped or compressed"
_UNREAD = {
    PARQUET: f"Parquet, {_WHOLE_FILE}",
    _ZIP: f"a zip archive, {_WHOLE_FILE}",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive; unpack it, or pipe in one file with tar -xOf",
    rb"\(\xb5/\xfd": "compressed with Zstandard; pipe it in with zstd -dc",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive; unpack it",
    rb"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    rb"ARROW1\0": "an Arrow or Feather file; save it as Parquet",
    rb"SQLite format 3\0": "a database; pipe in a query's rows with sqlite3 -csv -header",
}
_DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".data", ".dat", ".arff", ".json", ".jsonl", ".ndjson"}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# A gzipped file in a zip archive has two layers.
LAYER_LIMIT = 3
# A read of this much shows that a pipe's writer is ahead, and will bring more in a moment.
_BACKLOG_BYTES, _MOMENT_SECONDS = 2**14, 0.001


class Damaged(UserError):
    """Compressed data that cannot be read any further."""


class _Pausing(io.RawIOBase):
    """Hands over whatever bytes one read gives, after giving the run a turn."""

    def __init__(self, read: Callable[[int], bytes], pause: Pause) -> None:
        self._read = read
        self._pause = pause

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pause()
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_bytes(file: io.FileIO, name: str, pause: Pause, tell: Tell) -> io.BufferedReader:
    # Windows can select only on sockets, so there a pipe gives the run no turn while it is idle.
    waits = not is_regular(file) and sys.platform != "win32"
    read = partial(_read_when_ready, file, pause) if waits else file.read
    stream: io.BufferedReader = io.BufferedReader(_Pausing(read, pause))
    if is_regular(file) and re.match(_ZIP, stream.peek()):
        read = partial(_decompress, _open_member(file, name, tell), "zip", io.BytesIO())
        stream = io.BufferedReader(_Pausing(read, pause))
    for _ in range(LAYER_LIMIT):
        for magic, (kind, open_layer) in _COMPRESSIONS.items():
            if re.match(magic, stream.peek()):
                read = partial(_decompress, open_layer(stream), kind, stream)
                stream = io.BufferedReader(_Pausing(read, pause))
                break
    for magic, what in _UNREAD.items():
        if re.match(magic, stream.peek()):
            raise UserError(f"{name} is {what}")
    return stream


def _read_when_ready(file: io.FileIO, pause: Pause, size: int) -> bytes:
    while True:
        ready, _, _ = select.select([file], [], [], POLL_SECONDS)
        # Ctrl-C also ends the writer. Pausing first keeps its half-written line unread.
        pause()
        if ready:
            break
    data = piece = file.read(size)
    while len(piece) >= _BACKLOG_BYTES and len(data) < size:
        if not select.select([file], [], [], _MOMENT_SECONDS)[0]:
            break
        data += (piece := file.read(size - len(data)))
    return data


def _decompress(layer: Any, kind: str, packed: io.BufferedIOBase, size: int) -> bytes:
    try:
        data = layer.read1(size)
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise  # The system's own error, from reading the file or writing the output.
        raise Damaged(f"the {kind} data is damaged or cut short: {error}") from error
    # bz2 and lzma stop without a word at a later stream that they cannot read, leaving its rest.
    if not data and packed.read(1):
        raise Damaged(f"the {kind} data is damaged: its end is followed by other bytes")
    return data


def _open_member(file: io.FileIO, name: str, tell: Tell) -> Any:
    """Open an archive's only file, or its only file of data."""
    try:
        archive = zipfile.ZipFile(file)
        members = [member for member in archive.namelist() if not _is_clutter(member)]
        if {"[Content_Types].xml", "META-INF/manifest.xml"}.intersection(members):
            raise UserError(f"{name} is a workbook; save the sheet as CSV")
        data = [m for m in members if _DATA_SUFFIXES & set(PurePosixPath(m.lower()).suffixes)]
        if len(data or members) != 1:
            raise UserError(
                f"{name} holds {len(members)} files, {excerpt(members, width=200)}, not one; "
                "pipe in the one to read with unzip -p ARCHIVE FILE"
            )
        [member] = data or members
        if len(members) > 1:
            tell(f"reading {excerpt(member)}, of the {len(members)} files in {name}")
        return archive.open(member)
    except (zipfile.BadZipFile, RuntimeError, UnicodeError) as error:
        raise UserError(f"cannot open the zip archive {name}: {error}") from error


def _is_clutter(member: str) -> bool:
    """Tell folders, and the hidden files that macOS adds, from content."""
    return member.endswith("/") or PurePosixPath(member).name.startswith(".")
