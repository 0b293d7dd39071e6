"""The file: a prefix, a JSON header, the arrays, and a checksum of all those."""

from __future__ import annotations

import contextlib
import functools
import glob
import hashlib
import json
import os
import secrets
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import atomicwrites

from streamdens.storage.codec import Decoder, Encoder
from streamdens.storage.migrations import upgrade
from streamdens.storage.schema import FORMAT_VERSION, NewerFile, check_version
from streamdens.storage.snapshot import Snapshot

_MAGIC = b"\x89STRDENS"
PICKLE_MAGIC = b"\x89STRPICK"  # the state of a run with a model from another library
_NAME_LENGTH = 50  # characters of a file's name that fit in its draft's, at four bytes each
_PREFIX = struct.Struct("<8sIQQ")  # magic, version, bytes of header, bytes of arrays
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def pack(snapshot: Snapshot, notes: Any = None) -> bytes:
    """Return the bytes of a model, and of any notes that a program keeps with it."""
    encoder = Encoder()
    content = encoder.encode(snapshot) | {"notes": encoder.encode(notes)}
    header = json.dumps(content, separators=(",", ":")).encode()
    prefix = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(header), sum(map(len, encoder.chunks)))
    body = b"".join([prefix, header, *encoder.chunks])
    return body + hashlib.sha256(body).digest()


def unpack(data: bytes) -> tuple[Snapshot, Any]:
    view = memoryview(data).cast("B")
    version, header_bytes = _check_prefix(bytes(view[: _PREFIX.size]), len(view))
    body = view[:-_CHECKSUM_BYTES]
    with as_damage():
        if hashlib.sha256(body).digest() != view[-_CHECKSUM_BYTES:]:
            raise ValueError("its checksum does not match")
        arrays_start = _PREFIX.size + header_bytes
        content = json.loads(bytes(body[_PREFIX.size : arrays_start]))
        decoder = Decoder(body[arrays_start:])
        snapshot = upgrade(decoder.decode({"model": content["model"]}), version)
        return snapshot, decoder.decode(content["notes"])


@contextlib.contextmanager
def as_damage() -> Iterator[None]:
    """Report whatever goes wrong in making sense of a file as damage to the file."""
    try:
        yield
    except NewerFile:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ValueError(f"the saved model is damaged: {error}") from error


def _check_prefix(prefix: bytes, length: int) -> tuple[int, int]:
    """Check the start of a file against its whole length. Return its version and header's size."""
    if prefix.startswith(PICKLE_MAGIC):
        raise ValueError("it holds a pickled model, which only a Runner with such a model opens")
    if not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise ValueError("not a streamdens model: this is a foreign file")
    if len(prefix) < _PREFIX.size:
        raise ValueError(f"the saved model is truncated: it has only {length} bytes")
    _, version, header_bytes, array_bytes = _PREFIX.unpack(prefix)
    check_version(version)
    expected = _PREFIX.size + header_bytes + array_bytes + _CHECKSUM_BYTES
    if length < expected:
        raise ValueError(f"the saved model is truncated: it has {length} of {expected} bytes")
    if length > expected:
        raise ValueError(f"the saved model is damaged: it has {length} bytes, not {expected}")
    return version, header_bytes


def read(path: str | os.PathLike[str]) -> bytes:
    """Return a saved model's bytes. A foreign file is refused before it is read whole."""
    with open(path, "rb") as file:
        prefix = file.read(_PREFIX.size)
        return prefix + file.read() if prefix.startswith(_MAGIC) else prefix


def is_model(path: str | os.PathLike[str]) -> bool:
    """Tell by its first bytes whether a file is a saved model or a state."""
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) in (_MAGIC, PICKLE_MAGIC)


def write_atomically(path: str | os.PathLike[str], data: bytes, is_private: bool = False) -> None:
    """Write beside the file and then rename, so that a failure leaves the old file whole.

    A file keeps its permissions. A new one that `is_private` is for its owner only.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot save to {os.fspath(path)!r}: it is not a regular file")
    draft = target.with_name(f"{_draft_stem(target.name)}.{secrets.token_hex(4)}.tmp")
    mode = 0o600 if is_private or target.exists() else 0o666
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            # `os.fsync` stops at the drive's cache on macOS, and cannot take a folder on Windows.
            atomicwrites.AtomicWriter(target).sync(file)
        _rename(draft, target)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Clear up after saves that were killed. No save of this file may be under way."""
    target = path.resolve()
    for stem in {_draft_stem(target.name), f".{target.name[:_NAME_LENGTH]}"}:
        for draft in target.parent.glob(f"{glob.escape(stem)}.{'[0-9a-f]' * 8}.tmp"):
            draft.unlink(missing_ok=True)


def _draft_stem(name: str) -> str:
    """Shorten a long name, with a hash that tells it from others that begin alike."""
    if len(name) < _NAME_LENGTH:
        return f".{name}"
    return f".{name[:_NAME_LENGTH]}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"


def _rename(draft: Path, target: Path) -> None:
    try:
        atomicwrites.replace_atomic(draft, target)
    except OSError:
        # Once the draft is renamed the save has happened, though some mounts cannot sync a folder.
        if draft.exists() or not target.exists():
            raise
