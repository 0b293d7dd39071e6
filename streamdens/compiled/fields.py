"""The declaration of a state's fields: their role, key, dimensions and valid range."""

from __future__ import annotations

import dataclasses
import math
import struct
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# The annotations that fields and compiled methods may use, beside bool, int and float.
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
Table = NDArray[np.float64]

_DTYPES = {
    "Bytes": np.uint8,
    "Ints": np.int64,
    "Singles": np.float32,
    "Floats": np.float64,
    "Table": np.float64,
}
_SCALARS = {"bool": struct.Struct("?"), "int": struct.Struct("q"), "float": struct.Struct("d")}


def fixed() -> Any:
    """Declare a scalar that follows from the estimator's arguments."""
    return Field("fixed")


def saved(
    key: str, *dims: str, fill: float = 0, low: float = -math.inf, high: float | str = math.inf
) -> Any:
    """Declare a scalar, or an array along named dimensions, that only learning changes.

    `key` is its name in a file, and belongs to the format. New entries start at `fill`. Loaded
    values must be finite (or NaN, if `fill` is NaN), at least `low`, and at most `high`. A
    dimension's name as `high` means an index into that dimension.
    """
    return Field("saved", key, dims, fill, low, high)


def weight(key: str, *dims: str) -> Any:
    """Declare something saved that is an amount of event weight, and so fades with the rest."""
    return Field("saved", key, dims, low=0, high=1e250, fades=True)


def cached(*dims: str, fill: float = 0) -> Any:
    """Declare working space, or something that can be worked out from the saved fields."""
    return Field("cached", dims=dims, fill=fill)


def part(prefix: str = "") -> Any:
    """Declare a state held inside this one. A second one of a kind needs a prefix for its keys."""
    return Field("part", prefix)


@dataclasses.dataclass
class Field:
    """One declared field. Unless it is a part, it is a descriptor on the state's buffer."""

    role: Literal["fixed", "saved", "cached", "part"]
    key: str = ""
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
        if self.role != "part":
            self.dtype = np.dtype(_DTYPES.get(self.annotation, self.annotation))

    def __get__(self, state: Any, owner: type | None = None) -> Any:
        if state is None:
            return self
        if self.scalar:
            return self.scalar.unpack_from(state.buffer, 8 * self.position)[0]
        views = state.buffer.views
        if views is None:
            views = state.buffer.views = {}
        if self.name not in views:
            views[self.name] = state.buffer.view(self.name)
        return views[self.name]

    def __set__(self, state: Any, value: Any) -> None:
        if self.scalar:
            self.scalar.pack_into(state.buffer, 8 * self.position, value)
        else:
            self.__get__(state)[...] = value

    def shape(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple([sizes[dim] for dim in self.dims])

    def accepts(self, value: NDArray[Any], sizes: dict[str, int]) -> bool:
        """Tell whether a loaded array, with no dimensions for a scalar, fits the declaration."""
        if value.dtype != self.dtype or value.shape != self.shape(sizes):
            return False
        high = max(sizes[self.high] - 1, 0) if isinstance(self.high, str) else self.high
        if value.size <= 1:
            extremes = value.ravel().tolist()
        elif math.isnan(self.fill):
            extremes = [np.fmin.reduce(value, None), np.fmax.reduce(value, None)]
        else:
            extremes = [np.minimum.reduce(value, None), np.maximum.reduce(value, None)]
        return all(
            math.isnan(self.fill) if x != x else self.low <= x <= high and math.isfinite(x)
            for x in extremes
        )


class PartSetter:
    """Links a part to its owner's buffer. Having no `__get__`, it costs a reader nothing."""

    def __init__(self, field: Field) -> None:
        self.field = field

    def __set__(self, state: Any, value: Any) -> None:
        state.buffer.attach(self.field.position, value.buffer)
        state.__dict__[self.field.name] = value
