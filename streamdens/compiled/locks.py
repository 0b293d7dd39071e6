"""Lets compiled code see that it has a model to itself, so that it need not take the lock.

A compiled call holds the GIL, so it is atomic as long as it runs no Python code. Taking and
releasing a model's lock was a fifth of a histogram's time for an event.

A gate is a list, which is open while it is not empty. The next thread to take the model's lock
empties it, for good. So if compiled code finds a gate open, whatever the caller has read from the
model after the gate, such as the classes' numbers, is still true.
"""

from __future__ import annotations

import sysconfig

from streamdens.compiled.jit import compiled
from streamdens.compiled.objects import Object, address, list_size

Gate = list[bool]

HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")
UNLOCKED: Gate = [True]  # passed in place of a model's gate by the caller that holds its lock


@compiled
def is_open(gate: Object) -> bool:
    return list_size(address(gate)) > 0
