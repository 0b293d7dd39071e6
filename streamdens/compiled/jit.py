"""How functions are compiled, and where their machine code is kept."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.misc.appdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it needs no reference counts (`_nrt`). It holds the GIL.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}

_PACKAGE = Path(__file__).parent.parent
_NOT_COMPILED = {"cli", "integrations"}


def compiled(function: Function) -> Function:
    """Compile a function, with floating point exactly as it is written."""
    return dispatcher(function)


def vectorised(function: Function) -> Function:
    """Compile a loop whose sums may be taken in any order. Tests for NaN are kept."""
    return dispatcher(function, fastmath={"reassoc", "contract", "nsz"})


def fused(function: Function) -> Function:
    """Compile a function whose multiplications and additions may be fused, but not reordered."""
    return dispatcher(function, fastmath={"contract"})


def dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """Return Numba's dispatcher for `function`, cached on disk if there is anywhere to write."""
    result = numba.njit(**_OPTIONS | options)(function)
    if folder := _cache_folder():
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            result.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual
    return result


@functools.cache
def _cache_folder() -> Path | None:
    """Return a writable folder named after the source.

    Numba notices an edit only in a function's own file, not in what the function calls, and does
    not tell code with bounds checks from code without.
    """
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        if path.parent.name not in _NOT_COMPILED:
            digest.update(path.read_bytes())
    for root in numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache_dir("streamdens"):
        if root:
            folder = Path(root, f"compiled-{digest.hexdigest()[:16]}")
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError:
                continue
            if os.access(folder, os.W_OK):
                return folder
    return None


class _Notice(event.Listener):
    """Explains the wait, once, to someone who is watching a terminal."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("streamdens."):
            self.shown = True
            if sys.stderr is not None and sys.stderr.isatty():
                print("streamdens: compiling on first use (a few seconds)...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())
