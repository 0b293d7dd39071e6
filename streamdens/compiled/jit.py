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
from numba.core.compiler_lock import global_compiler_lock
from numba.misc.appdirs import user_cache_dir

from streamdens.compiled.linking import CalleeCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it needs no reference counts (`_nrt`). It holds the GIL.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}

_PACKAGE = Path(__file__).parent.parent
_NOT_COMPILED = {"cli", "integrations"}


def compiled(function: Function) -> Function:
    """Compile a function, with floating point exactly as it is written."""
    return Compiled(function)  # type: ignore[return-value]


def vectorised(function: Function) -> Function:
    """Compile a loop whose sums may be taken in any order. Tests for NaN are kept."""
    return Compiled(function, fastmath={"reassoc", "contract", "nsz"})  # type: ignore[return-value]


def fused(function: Function) -> Function:
    """Compile a function whose multiplications and additions may be fused, but not reordered."""
    return Compiled(function, fastmath={"contract"})  # type: ignore[return-value]


class Compiled:
    """A function that is compiled on first use: as an entry from Python, or as a callee."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.options = _OPTIONS | options

    def __call__(self, *arguments: Any) -> Any:
        return self.entry(*arguments)

    @functools.cached_property
    def entry(self) -> Any:
        """Numba's dispatcher, cached on disk if there is anywhere to write."""
        dispatcher = numba.njit(**self.options)(self.function)
        if folder := _cache_folder():
            with global_compiler_lock:
                usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
                try:
                    dispatcher.enable_caching()
                finally:
                    numba.config.CACHE_DIR = usual
        return dispatcher

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What compiled code sees when it names this function."""
        # Numba lets a function return an array only with its runtime on, even a mere view.
        returns_array = self.function.__annotations__["return"] in ("Ints", "Floats")
        options = self.options | {"no_cpython_wrapper": True, "_nrt": returns_array}
        self._callee = numba.njit(**options, pipeline_class=CalleeCompiler)(self.function)
        return numba.types.Dispatcher(self._callee)


@functools.cache
def _cache_folder() -> Path | None:
    """Return a writable folder named after the source.

    Numba notices an edit only in a function's own file, not in what the function calls, and does
    not tell code with bounds checks from code without.
    """
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        if path.relative_to(_PACKAGE).parts[0] not in _NOT_COMPILED:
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
