"""Python values as JSON that keeps their types, with arrays set aside as raw bytes.

JSON's own values stand for themselves. Anything else is an object with one key, its type.
"""

from __future__ import annotations

import datetime as dt
import itertools
import math
import uuid
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdens.events.values import NUMPY_SCALARS, is_plain, show
from streamdens.smoothing.tabulated import TabulatedKernel
from streamdens.storage import stack
from streamdens.storage.snapshot import Snapshot, Stack

_AS_THEY_ARE = {bool, int, str, type(None)}
_DTYPES = ("<f8", "<f4", "<i8", "|u1", "|b1")


class Encoder:
    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def encode(self, value: Any) -> Any:
        if isinstance(value, NUMPY_SCALARS):
            value = value.item()
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if type(value) is list and set(map(type, value)) <= _AS_THEY_ARE:
            return value
        if isinstance(value, (list, range, np.ndarray)):
            return [self.encode(item) for item in value]
        kind, content = self._tagged(value)
        return {kind: content}

    def _tagged(self, value: Any) -> tuple[str, Any]:
        match value:
            case tuple():
                return "tuple", self.encode(list(value))
            case Set():
                return "set", sorted(self.encode(list(value)), key=repr)
            case bytes():
                self.chunks.append(value)
                return "bytes", len(value)
            case uuid.UUID():
                return "uuid", str(value)
            case Stack():
                _check_names(value.values())
                joined = stack.join(list(value.values())) if value else None
                return "stack", self.encode([list(value), joined])
            case Mapping():
                return "dict", [self.encode(list(item)) for item in value.items()]
            case Decimal():
                return "decimal", str(value)
            case dt.datetime():
                return "datetime", value.isoformat()
            case dt.timedelta():
                return "timedelta", [value.days, value.seconds, value.microseconds]
            case TabulatedKernel():
                return "kernel", {"reach": value.reach, "heights": self._array(value.heights)}
            case Snapshot():
                return "model", self._snapshot(value)
        raise TypeError(f"cannot save the {type(value).__name__} {show(value)}: use pickle")

    def _snapshot(self, snapshot: Snapshot) -> dict[str, Any]:
        _check_names([snapshot])
        return {
            "estimator": snapshot.estimator,
            "arguments": {name: self.encode(value) for name, value in snapshot.arguments.items()},
            "features": self.encode(snapshot.features),
            "nominal": snapshot.nominal,
            "labels": self.encode(snapshot.labels),
            "arrays": {name: self._array(array) for name, array in snapshot.arrays.items()},
            "values": {name: self.encode(value) for name, value in snapshot.values.items()},
        }

    def _array(self, array: NDArray[Any]) -> list[Any]:
        dtype = array.dtype.newbyteorder("<")
        self.chunks.append(array.astype(dtype, copy=False).tobytes())
        return [dtype.str, *array.shape]


class Decoder:
    """Reads arrays as views of `data`, in the order in which they were written."""

    def __init__(self, data: memoryview) -> None:
        self.data = data

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            is_flat = set(map(type, value)).isdisjoint((list, dict))
            return value if is_flat else [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "set":
                return set(self.decode(content))
            case "bytes":
                return bytes(self._take(content))
            case "uuid":
                return uuid.UUID(content)
            case "stack":
                keys, joined = self.decode(content)
                return Stack(zip(keys, stack.split(joined) if keys else (), strict=True))
            case "dict":
                return dict(self.decode(content))
            case "decimal":
                return Decimal(content)
            case "datetime":
                return dt.datetime.fromisoformat(content)
            case "timedelta":
                return dt.timedelta(*content)
            case "kernel":
                return TabulatedKernel(content["reach"], self._array(*content["heights"]))
            case "model":
                return self._snapshot(content)
        raise ValueError(f"unknown type {show(kind)}")

    def _snapshot(self, content: dict[str, Any]) -> Snapshot:
        return Snapshot(
            estimator=content["estimator"],
            arguments={name: self.decode(value) for name, value in content["arguments"].items()},
            features=self.decode(content["features"]),
            nominal=content["nominal"],
            labels=self.decode(content["labels"]),
            arrays={name: self._array(*entry) for name, entry in content["arrays"].items()},
            values={name: self.decode(value) for name, value in content.get("values", {}).items()},
        )

    def _array(self, dtype: str, *shape: int) -> NDArray[Any]:
        if dtype not in _DTYPES or not all(type(n) is int and n >= 0 for n in shape):
            raise ValueError("an array has an unknown type or shape")
        chunk = self._take(math.prod(shape) * np.dtype(dtype).itemsize)
        array = np.frombuffer(chunk, dtype).reshape(shape)
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def _take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.data):
            raise ValueError("an array claims more bytes than there are")
        chunk, self.data = self.data[:size], self.data[size:]
        return chunk


def _check_names(snapshots: Iterable[Snapshot]) -> None:
    for snapshot in snapshots:
        for role, names in ("label", snapshot.labels), ("feature name", snapshot.features):
            for name in itertools.filterfalse(is_plain, names):
                raise TypeError(
                    f"cannot save the {role} {show(name)}, a {type(name).__name__}: only str, "
                    "int, float, bool, Decimal and tuples of those are saved. Pickle takes any"
                )
