"""A model's lock, and the gate that lets compiled code see that it need not take it.

A compiled call holds the GIL, so it is atomic as long as it runs no Python code. Taking and
releasing a model's lock was a fifth of a histogram's time for an event.

A gate is a list, which is open while it is not empty. The next thread to take the model's lock
empties it, for good. So if compiled code finds a gate open, whatever the caller has read from the
model after the gate, such as the classes' numbers, is still true.
"""

from __future__ import annotations

import _thread
import sys
import sysconfig

from streamdens.compiled.jit import compiled
from streamdens.compiled.objects import Object, address, list_size

Gate = list[bool]

HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")
UNLOCKED: Gate = [True]  # passed in place of a model's gate by the caller that holds its lock


class _CarefulLock(_thread.RLock):  # type: ignore[misc]
    """Python 3.14 looks for signals after a built-in `__enter__`, before `with` answers for it.

    It does not look after one that is written in Python.
    """

    def __enter__(self) -> bool:  # type: ignore[override]
        try:
            return self.acquire()
        except BaseException:
            try:  # noqa: SIM105
                self.release()
            except RuntimeError:  # it was interrupted while it waited for its turn
                pass
            raise


# A reentrant lock that Ctrl-C cannot leave held by a `with` statement.
Lock = _CarefulLock if sys.version_info >= (3, 14) else _thread.RLock


@compiled
def is_open(gate: Object) -> bool:
    return list_size(address(gate)) > 0
