"""Compiles a callee only as far as LLVM's unoptimised form, for its caller to finish.

Numba optimises every function, and generates its machine code, together with all that it calls.
Code made of many small functions pays that again at each level: it was two thirds of the time to
compile the adaptive classifier. Here only the functions that Python calls pay it, once.
"""

from __future__ import annotations

import functools
from typing import Any

import numba
from llvmlite import binding as llvm


@functools.cache
def callee_options() -> dict[str, Any]:
    """Return Numba's options for a callee: the shortcut if it passes a trial, or else none."""
    try:
        options = {"pipeline_class": _callee_compiler(), "no_cpython_wrapper": True}
        callee = numba.njit(**options)(lambda n: n + 1)
        return options if numba.njit(lambda n: 2 * callee(n))(20) == 42 else {}
    except Exception:  # the shortcut rests on Numba's internals, which may fail in any way
        return {}


def _callee_compiler() -> type:
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler

    class Unfinished(JITCodeLibrary):
        def _optimize_final_module(self) -> None:
            self._shared_module = self._final_module.clone()  # what callers link with
            for function in self._shared_module.functions:
                if not function.is_declaration and function.linkage == llvm.Linkage.external:
                    function.linkage = llvm.Linkage.linkonce_odr
            for function in self._final_module.functions:  # no machine code is made for these
                if not function.is_declaration:
                    function.linkage = llvm.Linkage.available_externally

    class CalleeCompiler(Compiler):
        def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
            super().__init__(typing, target, Unfinished(target.codegen(), "callee"), *rest)

    return CalleeCompiler
