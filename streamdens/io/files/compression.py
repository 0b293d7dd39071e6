"""Tells compressed data by its first bytes, and opens it with the standard library's readers."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from streamdens.io.errors import InputError, excerpt
from streamdens.io.files.base import Tell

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
_MAGIC_BYTES = 512


class Damaged(InputError):
    """Compressed data that cannot be read any further."""


def is_compressed(start: bytes) -> bool:
    return any(re.match(magic, start) for magic in (_ZIP, *_COMPRESSIONS))


def unpack(stream: io.BufferedReader, name: str, size: int, tell: Tell) -> Iterator[bytes]:
    """Yield the plain bytes of a stream, up to `size` at a time."""
    kind, plain, packed = "", stream, list[Any]()
    try:
        if stream.seekable() and re.match(_ZIP, stream.peek()):
            kind, plain = "zip", _open_member(stream, name, tell)
        for _ in range(LAYER_LIMIT):
            if layer := _match(_COMPRESSIONS, plain):
                packed.append(plain)
                kind, plain = layer[0], layer[1](plain)
        if what := _match(_UNREAD, plain):
            raise InputError(f"{name} is {what}")
        while data := plain.read1(size):
            yield data
        # bz2 and lzma stop silently at a later stream that they cannot read.
        if any(each.read(1) for each in packed):
            raise Damaged(f"the {kind} data is damaged: its end is followed by other bytes")
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise  # the system's own error, from reading the file
        raise Damaged(f"the {kind} data is damaged or cut short: {error}") from error


def _match(formats: dict[bytes, Any], stream: Any) -> Any:
    start = stream.peek(_MAGIC_BYTES)
    return next((formats[magic] for magic in formats if re.match(magic, start)), None)


def _open_member(file: io.BufferedReader, name: str, tell: Tell) -> Any:
    """Open an archive's only file, or its only file of data."""
    try:
        archive = zipfile.ZipFile(file)
        members = [member for member in archive.namelist() if not _is_clutter(member)]
        if {"[Content_Types].xml", "META-INF/manifest.xml"}.intersection(members):
            raise InputError(f"{name} is a workbook; save the sheet as CSV")
        data = [m for m in members if _DATA_SUFFIXES & set(PurePosixPath(m.lower()).suffixes)]
        if len(data or members) != 1:
            raise InputError(
                f"{name} holds {len(members)} files, {excerpt(members, width=200)}, not one; "
                "pipe in the one to read with unzip -p ARCHIVE FILE"
            )
        [member] = data or members
        if len(members) > 1:
            tell(f"reading {excerpt(member)}, of the {len(members)} files in {name}")
        return archive.open(member)
    except (zipfile.BadZipFile, RuntimeError, UnicodeError) as error:
        raise InputError(f"cannot open the zip archive {name}: {error}") from error


def _is_clutter(member: str) -> bool:
    """Tell folders, and the hidden files that macOS adds, from content."""
    return member.endswith("/") or PurePosixPath(member).name.startswith(".")
