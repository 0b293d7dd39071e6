"""Many models of one kind, with each of their arrays joined end to end.

Ten thousand models then take one header, and are written in a tenth of the time.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamdens.storage.snapshot import Snapshot, Stack

_SHAPES = ":shapes"
_LISTED = ("features", "nominal", "labels", "values")
_FEW = 50  # models: a stack of no more is checked whole


def join(snapshots: list[Snapshot]) -> Snapshot:
    """Return one snapshot for all, which must have the same arguments."""
    first = snapshots[0]
    joined = Snapshot(first.estimator, dict(first.arguments))
    for name, value in first.arguments.items():
        if isinstance(value, Snapshot):
            joined.arguments[name] = join([each.arguments[name] for each in snapshots])
    for key, array in first.arrays.items():
        arrays = [each.arrays[key] for each in snapshots]
        if array.ndim:
            joined.arrays[key] = np.concatenate(arrays, axis=None)
            joined.arrays[f"{key}{_SHAPES}"] = np.array([a.shape for a in arrays], np.int64)
        else:
            joined.arrays[key] = np.array(arrays)
    joined.values = {name: [getattr(each, name) for each in snapshots] for name in _LISTED}
    return joined


def split(joined: Snapshot) -> Iterator[Snapshot]:
    arrays = {key: _pieces(joined, key) for key in joined.arrays if not key.endswith(_SHAPES)}
    inner = {n: split(each) for n, each in joined.arguments.items() if isinstance(each, Snapshot)}
    for own in zip(*(joined.values[name] for name in _LISTED), strict=True):
        try:
            yield Snapshot(
                joined.estimator,
                joined.arguments | {name: next(each) for name, each in inner.items()},
                arrays={key: next(pieces) for key, pieces in arrays.items()},
                **dict(zip(_LISTED, own, strict=True)),
            )
        except StopIteration:
            raise ValueError("a stack has too few models") from None


def _pieces(joined: Snapshot, key: str) -> Iterator[Any]:
    array, shapes, start = joined.arrays[key], joined.arrays.get(f"{key}{_SHAPES}"), 0
    for shape in [[]] * len(array) if shapes is None else shapes.tolist():
        yield array[start : (start := start + math.prod(shape))].reshape(shape)


def with_extremes_only(snapshot: Snapshot) -> Snapshot:
    """Keep, of each stack within, the models that hold a least, greatest or missing value.

    If any value is out of range, one of those is. So it can be checked without loading them all.
    """

    def thinned(value: Any) -> Any:
        if isinstance(value, Stack) and len(value) > _FEW:
            keys = list(value)
            return Stack({keys[i]: value[keys[i]] for i in _extremes(join(list(value.values())))})
        return with_extremes_only(value) if isinstance(value, Snapshot) else value

    return dataclasses.replace(
        snapshot,
        arguments={name: thinned(value) for name, value in snapshot.arguments.items()},
        values={name: thinned(value) for name, value in snapshot.values.items()},
    )


def _extremes(joined: Snapshot) -> set[int]:
    found = {0}
    for each in joined.walk():
        for key, array in each.arrays.items():
            if array.size and not key.endswith(_SHAPES):
                shapes = each.arrays.get(f"{key}{_SHAPES}", np.ones((len(array), 1), int))
                ends = [np.fmin.reduce(array), np.fmax.reduce(array)]
                places = [(array != array).argmax(), *((array == end).argmax() for end in ends)]
                found.update(np.searchsorted(shapes.prod(1).cumsum(), places, "right").tolist())
    return found
