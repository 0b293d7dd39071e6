"""LLVM's part in compiling. A callee is left as LLVM code, for its caller to finish.

Numba optimises every function, and generates its machine code, together with all that it calls.
Code made of many small functions pays that again at each level: it was two thirds of the time to
compile the adaptive classifier. Here only the functions that Python calls pay it, once.
"""

from __future__ import annotations

from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary


class EntryLibrary(JITCodeLibrary):
    """The code of a function that Python calls, with that of all its callees."""

    def _optimize_functions(self, module: Any) -> None:
        """Numba would also build its passes anew for each mere declaration."""
        module.data_layout = self._codegen._data_layout
        for function in _defined_in(module):
            passes, builder = self._codegen._function_pass_manager()
            passes.run(function, builder)


class CalleeLibrary(EntryLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        for function in _defined_in(self._final_module):
            if function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr  # callers may share a callee

    def _finalize_final_module(self) -> None:
        self._shared_module, self._finalized = self._final_module, True


def _defined_in(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]
