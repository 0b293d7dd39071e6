"""Where a state's fields lie in memory."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64  # a long array starts on one, so that no vector load straddles two
_LONG = 16 * _CACHE_LINE
_WORDS = [struct.Struct(f"{n}Q") for n in range(10)]
_NO_MEMORY = bytearray()


class Placement(NamedTuple):
    """Where one array lies, and the word that tells compiled code so."""

    word: int
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Plan(NamedTuple):
    """Where all of a state's arrays lie. States of the same sizes share one."""

    arrays: dict[str, Placement]
    nbytes: int

    @classmethod
    def of(cls, arrays: Iterable[tuple[str, int, tuple[int, ...], np.dtype[Any]]]) -> Plan:
        placed, end = {}, 0
        for name, word, shape, dtype in arrays:
            size = math.prod(shape) * dtype.itemsize
            end += -end % (_CACHE_LINE if size >= _LONG else 8)
            placed[name] = Placement(word, end, shape, dtype)
            end += size
        return cls(placed, end)


_NO_PLAN = Plan({}, 0)


class Buffer(bytearray):
    """The 8-byte words of one state, which compiled code reads, and the memory that they point to.

    A scalar is one word, an array is its address followed by its shape, and a part is the address
    of the part's words. The arrays share one allocation, and get a NumPy view only when Python asks
    for one: an object for each would outweigh the data of a small model.
    """

    __slots__ = ("memory", "parts", "plan", "start", "views")

    def __init__(self, words: int) -> None:
        super().__init__(8 * max(words, 1))
        self.memory, self.start, self.plan = _NO_MEMORY, 0, _NO_PLAN
        self.views: dict[str, NDArray[Any]] | None = None
        self.parts: tuple[Buffer, ...] = ()

    def attach(self, word: int, part: Buffer) -> None:
        self.parts += (part,)
        struct.pack_into("Q", self, 8 * word, _address_of(part))

    def allocate(self, plan: Plan) -> None:
        """Give the arrays new memory, full of zeros."""
        alignment = _CACHE_LINE if plan.nbytes >= _LONG else 8
        memory = bytearray(plan.nbytes + alignment) if plan.nbytes else _NO_MEMORY
        address = _address_of(memory) if plan.nbytes else 0
        start = -address % alignment
        self.memory, self.start, self.plan, self.views = memory, start, plan, None
        for word, offset, shape, _ in plan.arrays.values():
            _WORDS[1 + len(shape)].pack_into(self, 8 * word, address + start + offset, *shape)

    def view(self, name: str) -> NDArray[Any]:
        _, offset, shape, dtype = self.plan.arrays[name]
        return np.ndarray(shape, dtype, self.memory, self.start + offset)

    def twin(self) -> Buffer:
        """Return a copy with memory of its own. Its parts have yet to be attached."""
        twin, size = Buffer(len(self) // 8), self.plan.nbytes
        twin[:] = self
        twin.allocate(self.plan)
        twin.memory[twin.start : twin.start + size] = self.memory[self.start : self.start + size]
        return twin

    def contents(self) -> tuple[Any, ...]:
        return bytes(self), self.memory.copy(), self.memory, self.start, self.plan

    def put_back(
        self, words: bytes, values: bytearray, memory: bytearray, start: int, plan: Plan
    ) -> None:
        """Take what `contents` gave."""
        self.memory, self.start, self.plan, self.views = memory, start, plan, None
        self[:], memory[:] = words, values


def _address_of(memory: bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))
