"""The stored points that the discriminant and the forest may not learn from.

Both remember a point well enough to look wiser on it than they are. So the pool must judge them on
points that they have not seen, or it would believe them too much.
"""

from __future__ import annotations

from streamdens.adaptive.memory import Memory
from streamdens.compiled.jit import compiled

_SHARE = 0.25
_GOLDEN = 0.6180339887498949  # its multiples fall in step with no period of a stream


@compiled
def is_held_out(memory: Memory, born: float, lag: int) -> bool:
    """Hold out the last `lag` events or, if events are only ever tested in rehearsal, a quarter."""
    if memory.ring:
        return lag > 0 and memory.now - born < lag
    turns = born * _GOLDEN
    return turns - int(turns) < _SHARE
