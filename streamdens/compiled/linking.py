"""LLVM's part in compiling. A callee is left as LLVM code, for the function that Python calls.

Numba optimises every function three times, and generates its machine code, together with all that
it calls. Code made of many small functions pays that again at each level. Here a function that
Python calls is joined with all its callees, and the whole is optimised once.
"""

from __future__ import annotations

import functools
from typing import Any

from llvmlite import binding as llvm
from numba import config
from numba.core.codegen import JITCodeLibrary

from streamdens.compiled import targets


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only tidy the code, which leaves far less of it for each caller to copy."""
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()  # a function that returns a view counts references to nothing
        passes.run(module, _pass_builder(self._codegen))


class CalleeLibrary(_Library):
    """Code that is only ever linked into other code. It does not hold that of its own callees."""

    def finalize(self) -> None:
        self._finalized = True


class EntryLibrary(_Library):
    """The code of a function that Python calls, with that of all its callees."""

    def finalize(self) -> None:
        self._own = {function.name for function in _defined_in(self._final_module)}
        ours: list[Any] = [self]
        numbas: list[Any] = []
        for library in ours:
            for callee in library._linking_libraries:
                if callee not in (kind := ours if isinstance(callee, CalleeLibrary) else numbas):
                    kind.append(callee)
        _joined([self._final_module, *(callee._final_module.clone() for callee in ours[1:])])
        self._linking_libraries = numbas
        super().finalize()

    def _optimize_final_module(self) -> None:
        # Were the callees private from the start, LLVM would inline every one that has a single
        # caller, and take half as long again over the huge functions that result.
        self._set_linkage_of_callees(llvm.Linkage.linkonce_odr)
        builder = _pass_builder(self._codegen)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)
        # Or else a call could go to a namesake that was loaded earlier, from another compilation.
        self._set_linkage_of_callees(llvm.Linkage.internal)

    def _finalize_specific(self) -> None:
        """Numba only generates code for its host, but takes other code as it would from a cache."""
        if targets.chosen(self._codegen) == targets.host(self._codegen):
            super()._finalize_specific()
        else:
            self._compiled_object = code = _machine(self._codegen).emit_object(self._final_module)
            super()._finalize_specific()
            self._compiled_object = code

    def _set_linkage_of_callees(self, linkage: Any) -> None:
        for function in _defined_in(self._final_module):
            if function.name not in self._own:
                function.linkage = linkage


@functools.cache
def _machine(codegen: Any) -> Any:
    options: dict[str, Any] = {"opt": config.OPT}
    codegen._customize_tm_options(options)
    options |= targets.chosen(codegen)._asdict()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)


def _pass_builder(codegen: Any) -> Any:
    tuning = llvm.create_pipeline_tuning_options(speed_level=config.OPT)
    tuning.loop_vectorization = config.LOOP_VECTORIZE
    tuning.slp_vectorization = config.SLP_VECTORIZE
    return llvm.create_pass_builder(_machine(codegen), tuning)


def _joined(modules: list[Any]) -> Any:
    """Link into the first by halves, since each link reads all that its destination holds."""
    if half := len(modules) // 2:
        _joined(modules[:half]).link_in(_joined(modules[half:]))
    return modules[0]


def _defined_in(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]
