"""Numba's part in compiling, without the work that the package's code has no use for."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Hashable, Iterator
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager
from numba.core.targetconfig import ConfigStack
from numba.core.types import BaseFunction

from streamdens.compiled.linking import CalleeLibrary, EntryLibrary

# Left out are the passes for closures, `with`, dead branches, inlining and listings, and the one
# that releases each variable after its last use: no compiled function owns any memory.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)

_resolve: Any = BaseFunction.get_call_type
_resolved: dict[Hashable, tuple[Any, Any]] = {}


class EntryCompiler(CompilerBase):
    """Compiles a function that Python calls."""

    library_class = EntryLibrary

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = self.library_class(target.codegen(), "streamdens")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("nopython")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        with _hurried():
            return super().compile_extra(function)

    # CPython keeps frames in blocks of 16 KiB, and maps and unmaps one for each call that crosses
    # the end of a block, as Numba's deep recursion does all the time. A frame of just over 256 KiB
    # gets a block of 512 KiB, with room for all the calls within it.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**15)


class CalleeCompiler(EntryCompiler):
    """Compiles a function that only compiled code calls."""

    library_class = CalleeLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Numba knows a function by its entry point, which may be any built-in method.
        self.state.targetctx.get_executable = lambda *_: object().__sizeof__


@contextlib.contextmanager
def _hurried() -> Iterator[None]:
    """Pause the garbage collector, and remember resolved calls. Numba's lock is held."""
    was_collecting, before = gc.isenabled(), BaseFunction.get_call_type
    try:
        gc.disable()
        BaseFunction.get_call_type = _resolve_once  # type: ignore[method-assign, assignment]
        yield
    finally:
        BaseFunction.get_call_type = before  # type: ignore[method-assign]
        if was_collecting:
            gc.enable()


def _resolve_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba tries dozens of meanings of `a[i]` or `a + b`, thrice for each one in the source."""
    if keywords or not ConfigStack():
        return _resolve(function, context, arguments, keywords)
    flags = ConfigStack().top()
    rounding = frozenset(flags.fastmath.flags if flags.fastmath else ())
    key = function, tuple(arguments), flags.nrt, rounding
    if key not in _resolved:
        signature = _resolve(function, context, arguments, keywords)
        _resolved[key] = signature, function._impl_keys[signature.args]
    signature, implementation = _resolved[key]
    function._impl_keys[signature.args] = implementation
    return signature
