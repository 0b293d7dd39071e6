"""The IDs of the events that have gone lately, which tell a repeated label from an early one."""

from __future__ import annotations

import numbers
import zlib
from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

_FEWEST, _MOST = 512, 131_072  # a search of the most takes about as long as an event
_ONE = array("q", [0])


class RecentIds:
    """A ring with a hash of 8 bytes for each ID. Only a label that meets no event searches it."""

    def __init__(self, capacity: int) -> None:
        self.size = min(max(capacity, _FEWEST), _MOST)
        self.total = 0  # how many have ever been added
        self._codes = array("q")

    def add(self, id: Hashable) -> None:
        code, total = hash(id) if type(id) is int else _code(id), self.total
        if total < self.size:
            self._codes += _ONE  # unlike a call of `append`, this cannot be interrupted
        self._codes[total % self.size], self.total = code, total + 1

    def __contains__(self, id: Hashable) -> bool:
        return _code(id) in np.frombuffer(self._codes, np.int64)

    @property
    def nbytes(self) -> int:
        return 8 * len(self._codes)

    def export(self) -> list[Any]:
        return [self.total, np.array(self._codes, "<i8").tobytes()]

    def restore(self, values: list[Any]) -> None:
        total, codes = int(values[0]), np.frombuffer(values[1], "<i8")
        if len(codes) != min(total, self.size):
            raise ValueError("the recent IDs do not match their count")
        self.total, self._codes = total, array("q", codes.tolist())

    def absorb(self, other: RecentIds) -> None:
        """Keep the latest of both in turns."""
        sides = [np.roll(np.array(each._codes, np.int64), -each.total) for each in (self, other)]
        ages = np.concatenate([np.arange(-len(side), 0) for side in sides])
        codes = np.concatenate(sides)[np.argsort(ages, kind="stable")][-self.size :]
        total = self.total + other.total
        self.total, self._codes = total, array("q", np.roll(codes, total).tolist())


def _code(id: Hashable) -> int:
    """Return a hash that is the same in every process, as Python's own is only for numbers."""
    if type(id) is not str:
        if isinstance(id, tuple):
            return hash(tuple(map(_code, id)))
        if isinstance(id, numbers.Number):
            return hash(id)
    data = str(id).encode("utf-8", "surrogatepass")
    return zlib.crc32(data) << 31 ^ zlib.crc32(data[::-1])
