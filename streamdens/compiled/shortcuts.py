"""Chooses the short way to compile, if it works with the Numba that is installed."""

from __future__ import annotations

import functools
from typing import Any

import numba


def options(is_callee: bool) -> dict[str, Any]:
    """Return Numba's options for an entry or a callee: none, unless the shortcuts pass a trial."""
    return _tried().get(is_callee, {})


@functools.cache
def _tried() -> dict[bool, dict[str, Any]]:
    try:
        from streamdens.compiled.pipeline import CalleeCompiler, EntryCompiler

        of_entry = {"pipeline_class": EntryCompiler}
        of_callee = {"pipeline_class": CalleeCompiler, "no_cpython_wrapper": True}
        callee = numba.njit(**of_callee)(lambda n: n + 1)
        is_right = numba.njit(**of_entry)(lambda n: 2 * callee(n))(20) == 42
    except Exception:  # the shortcuts rest on Numba's internals, which may fail in any way
        return {}
    return {False: of_entry, True: of_callee} if is_right else {}
