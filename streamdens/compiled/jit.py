"""How functions are compiled."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from streamdens.compiled import interrupts
from streamdens.compiled.cache import CodeCache

if numba.config.DISABLE_JIT:
    raise ImportError("streamdens runs only as compiled code: unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it needs no reference counts (`_nrt`).
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}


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
        self._entry: Any = None
        self._callee: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @property
    def dispatcher(self) -> Any:
        """Numba's dispatcher for calls from Python."""
        if self._entry is None:
            with interrupts.deferred(), global_compiler_lock:
                entry = numba.njit(**self.options)(self.function)
                entry._compiler.pipeline_class = lambda *given: _pipeline().EntryCompiler(*given)
                entry._cache = CodeCache(self)
                entry.compile = interrupts.deferred()(entry.compile)
                self._entry = self._entry or entry
        return self._entry

    @property
    def _numba_type_(self) -> Any:
        """What compiled code sees when it names this function."""
        interrupts.deliver()  # Numba is inferring types, and can be left safely
        if self._callee is None:
            # Numba lets a function return an array only with its runtime on, even a mere view.
            returns_array = self.function.__annotations__["return"] in ("Ints", "Floats")
            options = self.options | {"no_cpython_wrapper": True, "_nrt": returns_array}
            callee = numba.njit(**options, pipeline_class=_pipeline().CalleeCompiler)
            self._callee = callee(self.function)
        return numba.types.Dispatcher(self._callee)


def _pipeline() -> Any:
    """Import the compiler only once the cache has missed, since that loads most of Numba."""
    from streamdens.compiled import pipeline

    return pipeline


class _Notice(event.Listener):
    """Explains the wait, once, to someone who is watching a terminal."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("streamdens."):
            self.shown = True
            if sys.stderr is not None and sys.stderr.isatty():
                print(
                    "streamdens: compiling on first use (up to half a minute)...", file=sys.stderr
                )

    def on_end(self, compilation: Any) -> None:
        pass


NOTICE = _Notice()
event.register("numba:compile", NOTICE)

if hasattr(os, "register_at_fork"):  # or a child could wait for a thread that it does not have
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
