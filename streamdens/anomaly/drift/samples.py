"""The values that a change is described by."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

LATEST = 256
_STRIDES = (11, 121)  # no usual cycle is a multiple of 11 events
REACH = (LATEST - 1) * _STRIDES[0]  # events, of which every 11th is kept
_SEEN_BITS = 2**16
_FEW_NEWCOMERS = 7
_MIXER = 0x2545F4914F6CDD1D  # odd. The codes of similar texts are not independent until multiplied


class Samples(State):
    """Rings of the latest values, of every 11th and of every 121st, and the categories seen."""

    constants: ClassVar = {
        "samples.latest": LATEST,
        "samples.strides": list(_STRIDES),
        "samples.seen_bits": _SEEN_BITS,
    }

    latest: Table = saved(
        "samples.latest", "features", "latest", fill=math.nan, low=-LARGEST, high=LARGEST
    )
    sparse: Table = saved(
        "samples.sparse", "features", "strides", "sparse", fill=math.nan, low=-LARGEST, high=LARGEST
    )
    seen: Ints = saved("samples.seen", "features", "seen")  # a Bloom filter
    is_first: Ints = saved("samples.is_first", "features", "flags", low=0, high=1)  # as `latest`

    def dimensions(self, layout: Layout) -> dict[str, int]:
        has_categories = any(layout.nominal)
        return {
            "latest": layout.up_to(LATEST),
            "strides": len(_STRIDES),
            "sparse": min(layout.room // _STRIDES[0], LATEST),
            "seen": _SEEN_BITS // 64 * has_categories,
            "flags": layout.up_to(LATEST) * has_categories,
        }

    @inner
    def add(self, row: Floats, events: int) -> None:
        for j in range(len(row)):
            self.latest[j, (events - 1) % LATEST] = row[j]
        for ring in range(len(_STRIDES)):
            if events % _STRIDES[ring] == 0:
                for j in range(len(row)):
                    self.sparse[j, ring, (events // _STRIDES[ring] - 1) % LATEST] = row[j]

    @inner
    def meet(self, j: int, code: float, events: int) -> bool:
        """Note a category, and tell whether it surely comes for the first time."""
        is_first = False
        if not math.isnan(code):
            for shift in 32, 48:
                word, bit = divmod((int(code) * _MIXER >> shift) % _SEEN_BITS, 64)
                is_first |= self.seen[j, word] >> bit & 1 == 0
                self.seen[j, word] |= 1 << bit
        self.is_first[j, (events - 1) % LATEST] = is_first
        return is_first

    @inner
    def has_few_newcomers(self, j: int) -> bool:
        """Tell whether some of the latest values, but only a few, came for the first time."""
        count = 0
        for slot in range(self.is_first.shape[1]):
            count += self.is_first[j, slot]
        return 0 < count <= _FEW_NEWCOMERS

    def last(self, events: int) -> Table:
        """Return the latest values in their order, a line a feature."""
        return self.latest[:, _slots(events - LATEST, events)]

    def newcomers(self, j: int, events: int, values: int) -> Floats:
        """Return the categories that were first seen among a feature's last so many values."""
        slots = _slots(events - LATEST, events)
        slots = slots[~np.isnan(self.latest[j, slots])][-values:]
        return self.latest[j, slots[self.is_first[j, slots] > 0]]

    def between(self, j: int, events: int, start: int, stop: int) -> Floats:
        """Return values from after event `start` up to `stop`, as densely as they are kept."""
        for stride, ring in zip((1, *_STRIDES), (self.latest[j], *self.sparse[j]), strict=True):
            oldest = events // stride - LATEST
            line = ring[_slots(max(start // stride, oldest), stop // stride)]
            if start // stride >= oldest:
                break
        return line[~np.isnan(line)]

    def pool(self, other: Samples) -> None:
        self.seen |= other.seen
        self.latest[:], self.sparse[:], self.is_first[:] = math.nan, math.nan, 0


def _slots(start: int, stop: int) -> Ints:
    return np.arange(max(start, 0), stop) % LATEST
