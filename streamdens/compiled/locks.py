"""Lets compiled code see that nobody holds a lock, so that it need not take it.

A compiled call holds the GIL, so it is atomic as long as it runs no Python code. Taking and
releasing a model's lock was a fifth of a histogram's time for an event.
"""

from __future__ import annotations

import ctypes
from _thread import RLock

from streamdens.compiled.jit import compiled
from streamdens.compiled.objects import Object, address, word_at

UNLOCKED = RLock()  # passed in place of a model's lock by the caller that holds it


def _find_owner() -> int:
    """Return the offset of the word in which a lock notes its owner. It varies with CPython."""
    lock = RLock()
    words = (ctypes.c_uint64 * (RLock.__basicsize__ // 8)).from_address(id(lock))
    free = list(words)
    with lock:
        return 8 * next(i for i, word in enumerate(words) if word and not free[i])


_OWNER = _find_owner()


@compiled
def is_held(lock: Object) -> bool:
    return word_at(address(lock) + _OWNER) != 0
