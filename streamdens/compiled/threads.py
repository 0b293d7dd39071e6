"""Compiled methods that run without the GIL, each thread on its own copy of a state."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import numba

from streamdens.compiled.binding import Method
from streamdens.compiled.buffer import Buffer
from streamdens.compiled.jit import Function
from streamdens.compiled.locks import Lock
from streamdens.compiled.state import State

# The cores that this process may use, unless NUMBA_NUM_THREADS says otherwise.
CORES: int = numba.config.NUMBA_NUM_THREADS

# Held for a call on a state itself, as the GIL would be, so that no fork finds it half written.
_WHOLE = Lock()


def threaded(function: Function) -> Function:
    """Compile a `method` that changes no saved field and touches no Python object."""
    return _ThreadedMethod(function, nogil=True)  # type: ignore[return-value]


def on_copy(state: State, name: str) -> Callable[..., Any]:
    """Return a threaded method that is bound to a new copy of the state."""
    return functools.partial(getattr(type(state), name).entry(state), _copy(state))


class _ThreadedMethod(Method):
    def __get__(self, state: Any, owner: type) -> Any:
        if state is None:
            return self
        bound = functools.partial(_call_whole, self.entry(state), state.buffer)
        vars(state)[self.function.__name__] = bound
        return bound


def _call_whole(entry: Callable[..., Any], *arguments: Any) -> Any:
    with _WHOLE:
        return entry(*arguments)


def _copy(state: State) -> Buffer:
    buffer = state.buffer.twin()
    for name, inside in state.parts():
        buffer.attach(state.fields[name].position, _copy(inside))
    return buffer


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_WHOLE.acquire, after_in_parent=_WHOLE.release, after_in_child=_WHOLE.release
    )
