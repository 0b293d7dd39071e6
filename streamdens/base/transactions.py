"""Keeps a model whole through threads, forks and exceptions, Ctrl-C among them.

A compiled call cannot be interrupted, so an ordinary event only needs to find the gate open. A
change that takes several steps in Python is a transaction: it is undone unless it finishes.
"""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from streamdens.compiled.locks import Gate, Lock
from streamdens.compiled.state import own_keys

Guarded = TypeVar("Guarded", bound=Callable[..., Any])
Steps = list[Callable[[], object]]

# A `WeakSet` runs Python code when an entry dies, and a Ctrl-C that landed there would be lost.
_ALIVE: set[weakref.ref[Transactional]] = set()


def exclusive(method: Guarded) -> Guarded:
    """Let a public method have the model to itself, with nothing left half done in it."""

    @functools.wraps(method)
    def guarded(self: Transactional, /, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            self._recover()
            return method(self, *arguments, **keywords)

    return guarded  # type: ignore[return-value]


class Transactional:
    """Take `_lock` by `with`, or within a `try`: an interrupt can come straight after `acquire`.

    Then call `_recover` first of all, unless `_undo` is None.
    """

    def _start_transactions(self) -> None:
        own_keys(self)
        self._make_lock()
        self._undo: Steps | None = None
        _ALIVE.add(weakref.ref(self, _ALIVE.discard))

    def _make_lock(self) -> None:
        # Compiled code shares one row and one set of scratch arrays, so calls take turns.
        self._lock = Lock()
        self._gate: Gate = []
        self._is_changing = False

    def _open_gate(self) -> Gate:
        """Let compiled calls go without the lock, until a thread takes it.

        Only the outermost holder of the lock may call this, and as its last step. Every holder
        begins by running any steps in `_undo`, so that is where the gate's closing is left.
        """
        if self._undo is None:
            self._undo = [self._close_gate]
            self._gate = [True]
        return self._gate

    def _close_gate(self) -> None:
        self._gate.clear()

    def _backup(self) -> Steps:
        """Return the steps that put the model back as it is now. They may be run many times."""
        attributes = {name: value for name, value in vars(self).items() if name not in _OWN}
        return [self._close_gate, functools.partial(vars(self).update, attributes)]

    @exclusive
    def _backup_from_outside(self) -> Steps:
        """Return the steps for the transaction of a model that contains this one."""
        return [self._roll_back, *self._backup()]

    def _atomically(
        self, change: Callable[..., Any], *arguments: Any, backup: Steps | None = None
    ) -> Any:
        """Make a change, whole or not at all. It must call no `exclusive` method of this model."""
        if self._is_changing:
            return change(*arguments)
        self._undo = backup or self._backup()
        try:
            self._close_gate()
            self._is_changing = True
            result = change(*arguments)
            self._is_changing = False
        except BaseException:
            self._is_changing = False
            self._roll_back()
            raise
        self._undo = None
        return result

    def _roll_back(self) -> None:
        for step in self._undo or ():
            step()
        self._undo = None

    def _recover(self) -> None:
        """Finish what an exception or a fork has cut short, such as a rollback."""
        if self._undo is not None:
            if self._is_changing:
                raise RuntimeError(
                    "the model is in the middle of a change, so a signal handler cannot use it: "
                    "set a flag there, and act on it between events"
                )
            self._roll_back()


_OWN = ("_lock", "_gate", "_is_changing", "_undo")


def _unlock_all() -> None:
    for reference in list(_ALIVE):
        if (model := reference()) is not None:
            model._close_gate()
            model._make_lock()


if hasattr(os, "register_at_fork"):  # a child has none of the threads that held its locks
    os.register_at_fork(after_in_child=_unlock_all)
