"""Python values as JSON that keeps their types, with arrays set aside as raw bytes.

JSON's own values stand for themselves. Anything else is an object with one key, its type.
"""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping, Set
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdens.events.values import NUMPY_SCALARS, is_plain, show
from streamdens.smoothing.tabulated import TabulatedKernel
from streamdens.storage.migrations import upgrade
from streamdens.storage.snapshot import Snapshot

_DTYPES = ("<f8", "<i8", "|b1")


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
        for role, names in ("label", snapshot.labels), ("feature name", snapshot.features):
            for name in names:
                if not is_plain(name):
                    raise TypeError(
                        f"cannot save the {role} {show(name)}, a {type(name).__name__}: only str, "
                        "int, float, bool, Decimal and tuples of those are saved. Pickle takes any"
                    )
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

    def __init__(self, data: memoryview, version: int) -> None:
        self.data = data
        self.version = version

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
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
                return upgrade(self._snapshot(content), self.version)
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
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > len(self.data):
            raise ValueError("an array claims more bytes than there are")
        chunk, self.data = self.data[:size], self.data[size:]
        array = np.frombuffer(chunk, dtype).reshape(shape)
        return array.astype(array.dtype.newbyteorder("="), copy=False)
