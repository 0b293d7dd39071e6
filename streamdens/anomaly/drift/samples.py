"""The values that a change is described by."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

LATEST = 256
_STRIDES = (11, 121)  # no usual cycle is a multiple of 11 events
REACH = (LATEST - 1) * _STRIDES[0]  # events, of which every 11th is kept


class Samples(State):
    """Rings of the latest values, of every 11th and of every 121st."""

    constants: ClassVar = {"samples.latest": LATEST, "samples.strides": list(_STRIDES)}

    latest: Table = saved(
        "samples.latest", "features", "latest", fill=math.nan, low=-LARGEST, high=LARGEST
    )
    sparse: Table = saved(
        "samples.sparse", "features", "strides", "sparse", fill=math.nan, low=-LARGEST, high=LARGEST
    )

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {
            "latest": layout.up_to(LATEST),
            "strides": len(_STRIDES),
            "sparse": min(layout.room // _STRIDES[0], LATEST),
        }

    @inner
    def add(self, row: Floats, events: int) -> None:
        for j in range(len(row)):
            self.latest[j, (events - 1) % LATEST] = row[j]
        for ring in range(len(_STRIDES)):
            if events % _STRIDES[ring] == 0:
                for j in range(len(row)):
                    self.sparse[j, ring, (events // _STRIDES[ring] - 1) % LATEST] = row[j]

    def last(self, events: int) -> Table:
        """Return the latest values in their order, a line a feature."""
        return in_order(self.latest, events)

    def between(self, j: int, events: int, start: int, stop: int) -> Floats:
        """Return values from after event `start` up to `stop`, as densely as they are kept."""
        for stride, ring in zip((1, *_STRIDES), (self.latest[j], *self.sparse[j]), strict=True):
            oldest = events // stride - LATEST
            line = ring[_slots(max(start // stride, oldest), stop // stride)]
            if start // stride >= oldest:
                break
        return line[~np.isnan(line)]

    def recurring(self, j: int, events: int, stop: int) -> Floats:
        """Return the values that are kept more than once from up to event `stop`."""
        old, recent = (
            self.between(j, events, 0, events - REACH),
            self.between(j, events, events - REACH, stop),
        )
        values, counts = np.unique(np.r_[old, recent], return_counts=True)
        return values[counts > 1]

    def clear(self) -> None:
        self.latest[:] = self.sparse[:] = math.nan


def in_order(rings: NDArray[Any], events: int) -> NDArray[Any]:
    """Return what rings hold of the latest events, the oldest first."""
    return rings[..., _slots(events - LATEST, events)]


def _slots(start: int, stop: int) -> Ints:
    return np.arange(max(start, 0), stop) % LATEST
