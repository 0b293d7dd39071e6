"""The declaration of a state's fields: their role, their dimensions and their valid range."""

from __future__ import annotations

import dataclasses
import math
import struct
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# The annotations that fields and compiled methods may use, beside bool, int and float.
Ints = NDArray[np.int64]
Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
Table = NDArray[np.float64]

_DTYPES = {"Ints": np.int64, "Singles": np.float32, "Floats": np.float64, "Table": np.float64}
_SCALARS = {"bool": struct.Struct("?"), "int": struct.Struct("q"), "float": struct.Struct("d")}


def fixed() -> Any:
    """Declare a scalar that follows from the estimator's arguments."""
    return Field("fixed")


def saved(*dims: str, fill: float = 0, low: float = -math.inf, high: float | str = math.inf) -> Any:
    """Declare a scalar, or an array along named dimensions, that only learning changes.

    New entries start at `fill`. Loaded values must be finite (or NaN, if `fill` is NaN), at least
    `low`, and at most `high`. A dimension's name as `high` means an index into that dimension.
    """
    return Field("saved", dims, fill, low, high)


def weight(*dims: str) -> Any:
    """Declare something saved that is an amount of event weight, and so fades with the rest."""
    return Field("saved", dims, low=0, high=1e250, fades=True)


def cached(*dims: str, fill: float = 0) -> Any:
    """Declare working space, or something that can be worked out from the saved fields."""
    return Field("cached", dims, fill)


def part() -> Any:
    """Declare a state held inside this one."""
    return Field("part")


@dataclasses.dataclass
class Field:
    """One declared field. As a descriptor, it keeps the state's block of words up to date."""

    role: Literal["fixed", "saved", "cached", "part"]
    dims: tuple[str, ...] = ()
    fill: float = 0
    low: float = -math.inf
    high: float | str = math.inf
    fades: bool = False
    position: int = 0

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.annotation: str = owner.__annotations__[name]
        self.scalar = _SCALARS.get(self.annotation)

    def __get__(self, state: Any, owner: type) -> Any:
        if state is None:
            return self
        if self.scalar:
            return self.scalar.unpack_from(state.block, 8 * self.position)[0]
        return state.block.targets.get(self.name) if self.dims else vars(state)[self.name]

    def __set__(self, state: Any, value: Any) -> None:
        if self.scalar:
            self.scalar.pack_into(state.block, 8 * self.position, value)
            return
        if self.dims:
            target = _aligned(np.asarray(value, _DTYPES[self.annotation]))
            words = [target.ctypes.data, *target.shape]
        else:
            vars(state)[self.name], target = value, value.block
            words = [np.frombuffer(target, np.uint8).ctypes.data]
        struct.pack_into(f"{len(words)}Q", state.block, 8 * self.position, *words)
        state.block.targets[self.name] = target

    def shape(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple(sizes[dim] for dim in self.dims)

    def blank(self, sizes: dict[str, int]) -> NDArray[Any]:
        return np.full(self.shape(sizes), self.fill, _DTYPES[self.annotation])

    def accepts(self, value: NDArray[Any], sizes: dict[str, int]) -> bool:
        """Tell whether a loaded array, with no dimensions for a scalar, fits the declaration."""
        dtype = _DTYPES.get(self.annotation) or np.dtype(self.annotation)
        if value.dtype != dtype or value.shape != self.shape(sizes):
            return False
        high = max(sizes[self.high] - 1, 0) if isinstance(self.high, str) else self.high
        valid = np.isfinite(value) & (value >= self.low) & (value <= high)
        return bool(np.all(valid | np.isnan(value) if math.isnan(self.fill) else valid))


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """Return a copy that starts on a cache line, so that no vector load straddles two."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
