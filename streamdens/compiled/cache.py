"""Machine code on disk.

Numba's own cache misses a change in a function's callees, trusts a damaged file, needs a writable
folder even to read, and has an index that two processes can race for. Here each entry is one file,
named after all that the code depends on, written whole, and checked before it is used.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

_IMPORT = re.compile(rb"^from (streamdens\S*) import (\([^)]*\)|.*)", re.MULTILINE)
_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Where this process has found or left machine code, with None if some could not be kept.
FOLDERS_USED: set[Path | None] = set()


class CodeCache(NullCache):
    """The cache of one function, as Numba's dispatcher uses it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__qualname__.replace("<", "").replace(">", "")
        self._fingerprint = fingerprint(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # All that machine code needs. Numba's `context.refresh` would import the whole compiler.
        rtsys.initialize(context)
        name = self._file_name(signature, context)
        for folder in folders():
            with contextlib.suppress(OSError):
                data = (folder / name).read_bytes()
                code = data[_CHECKSUM_BYTES:]
                if data[:_CHECKSUM_BYTES] == _checksum(name, code):
                    FOLDERS_USED.add(folder)
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        name = self._file_name(signature, result.target_context)
        code = serialize.dumps(result._reduce())
        for folder in folders():
            draft = folder / f"{secrets.token_hex(8)}.tmp"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(name, code) + code)
                os.replace(draft, folder / name)
                FOLDERS_USED.add(folder)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
        FOLDERS_USED.add(None)

    def _file_name(self, signature: Any, context: Any) -> str:
        kinds = [(str(kind), getattr(kind, "fingerprint", "")) for kind in signature]
        target = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = repr((self._fingerprint, kinds, target, _VERSIONS))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"


def folders() -> list[Path]:
    """Return where machine code is looked for. It is written to the first that will take it."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "streamdens")]
    return [Path(__file__).parents[1] / "__pycache__/compiled", Path(user_cache_dir("streamdens"))]


@functools.cache
def fingerprint(module: str) -> str:
    """Hash a module's source, and that of all that it imports from the package.

    It is first asked for while the module is imported, so a later edit cannot be mistaken for it.
    """
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    digest = hashlib.sha256(source)
    for found in _IMPORT.finditer(source):
        origin, names = found[1].decode(), re.findall(r"\w+", found[2].decode())
        for imported in [origin, *(f"{origin}.{name}" for name in names)]:
            if imported in sys.modules and not hasattr(sys.modules[imported], "__path__"):
                digest.update(fingerprint(imported).encode())
    return digest.hexdigest()


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
