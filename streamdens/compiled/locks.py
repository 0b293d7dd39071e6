"""Lets compiled code see that it has a model to itself, so that it need not take the lock.

A compiled call holds the GIL, so it is atomic as long as it runs no Python code. Taking and
releasing a model's lock was a fifth of a histogram's time for an event.

A gate is a list that holds the model's lock. Any transaction empties it, for good. So if compiled
code finds a gate open, whatever was read from the model along with it, such as the classes'
numbers, is still true, however the threads have taken turns.
"""

from __future__ import annotations

import ctypes
import sysconfig
from _thread import RLock

from streamdens.compiled.jit import compiled
from streamdens.compiled.objects import Object, address, list_get, list_size, word_at

Gate = list[RLock]

HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")
UNLOCKED: Gate = [RLock()]  # passed in place of a model's gate by the caller that holds its lock


def _find_owner() -> int:
    """Return the offset of the word in which a lock notes its owner. It varies with CPython."""
    lock = RLock()
    words = (ctypes.c_uint64 * (RLock.__basicsize__ // 8)).from_address(id(lock))
    free = list(words)
    with lock:
        return 8 * next(i for i, word in enumerate(words) if word and not free[i])


_OWNER = _find_owner()


@compiled
def is_open(gate: Object) -> bool:
    """Tell whether a gate still has its lock, and no thread holds that."""
    return list_size(address(gate)) > 0 and word_at(list_get(address(gate), 0) + _OWNER) == 0
