"""Which points of rare classes are worth rehearsing: those with a region to themselves.

Rehearsing the others, such as frauds among honest orders, would only inflate their probability.
"""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.compiled.arithmetic import fill, total
from streamdens.compiled.fields import Singles
from streamdens.compiled.jit import compiled
from streamdens.summaries.reservoir import NOWHERE

_RARE = 0.01  # of all events
_NEAREST = 8  # this many nearest points must be of its own class, or all that the class has


@compiled
def secluded_point(memory: Memory, scratch: Singles) -> int:
    """Draw a point of a rare class, and return its slot if it is secluded, or else NOWHERE."""
    limit, candidates = _RARE * total(memory.counts), 0
    for k in range(len(memory.counts)):
        candidates += memory.members[k] * (memory.counts[k] < limit)
    to_skip = math.ceil(memory.rng.uniform() * candidates)
    for slot in range(memory.size if candidates else 0):
        to_skip -= memory.counts[memory.labels[slot]] < limit
        if to_skip == 0:
            return slot if _is_secluded(memory, slot, scratch[: memory.size]) else NOWHERE
    return NOWHERE


@compiled
def _is_secluded(memory: Memory, slot: int, distances: Singles) -> bool:
    """Go by the plain L1 distance, since the learnt one may have lost sight of the class."""
    fill(distances, 0.0)
    for j in range(len(memory.scores)):
        line, most = memory.scores[j], np.float32(1 if memory.nominal[j] else math.inf)
        x = line[slot]
        for i in range(len(distances)):
            difference = abs(line[i] - x)
            distances[i] += min(difference, most) if difference >= 0 else np.float32(1)
    label, nearest_other, nearer = memory.labels[slot], math.inf, 0
    for i in range(len(distances)):
        nearest_other = min(nearest_other, math.inf if memory.labels[i] == label else distances[i])
    for i in range(len(distances)):
        nearer += distances[i] < nearest_other
    if memory.members[label] == 1:
        return nearest_other > len(memory.scores)  # a spread away, on average
    return nearer >= min(memory.members[label], _NEAREST)
