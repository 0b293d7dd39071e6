"""Machine code on disk.

Numba's own cache misses a change in a function's callees, trusts a damaged file, needs a writable
folder even to read, and has an index that two processes can race for. Here each entry is one file,
named after all that the code depends on, written whole, and checked before it is used.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import secrets
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from streamdens.compiled import targets
from streamdens.compiled.fingerprints import fingerprint

_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Where this process has found or left machine code, with None if some could not be kept.
FOLDERS_USED: set[Path | None] = set()


class CodeCache(NullCache):
    """The cache of one function, as Numba's dispatcher uses it."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def load_overload(self, signature: Any, context: Any) -> Any:
        # All that machine code needs. Numba's `context.refresh` would import the whole compiler.
        rtsys.initialize(context)
        name = self._file_name(signature, context)
        for folder in [targets.carried_folder(), *folders()]:
            with contextlib.suppress(OSError):
                data = (folder / name).read_bytes()
                code = data[_CHECKSUM_BYTES:]
                if data[:_CHECKSUM_BYTES] == _checksum(name, code):
                    FOLDERS_USED.add(folder)
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        name = self._file_name(signature, result.target_context)
        # Numba would also keep the LLVM code, of which loading needs only the entry's name, and a
        # listing of types, which holds this machine's paths.
        entry = result.fndesc.llvm_cpython_wrapper_name
        result.library._shared_module = llvm.parse_assembly(f'@"{entry}" = global i8 0')
        code = serialize.dumps(result._replace(type_annotation=None)._reduce())
        # Code with an address in it is only right in this process.
        for folder in [] if result.library.has_dynamic_globals else folders():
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
        target = targets.chosen(context.codegen())
        code = fingerprint(self._compiled, signature)
        key = repr((code, list(map(str, signature)), target, targets.toolchain()))
        name = self._compiled.__qualname__.replace("<", "").replace(">", "")
        return f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"


def folders() -> list[Path]:
    """Return where new machine code is kept. It is written to the first that will take it."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "streamdens")]
    return [Path(__file__).parents[1] / "__pycache__/compiled", Path(user_cache_dir("streamdens"))]


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
