"""A model as plain data."""

from __future__ import annotations

import dataclasses
from typing import Any

from numpy.typing import NDArray


@dataclasses.dataclass
class Snapshot:
    """Everything that a model is. Files, pickles and copies all go through one.

    A model within a model is a snapshot among the `arguments`. `values` is for what fits no array.
    """

    estimator: str
    arguments: dict[str, Any]
    features: list[Any] = dataclasses.field(default_factory=list)
    nominal: list[bool] = dataclasses.field(default_factory=list)
    labels: list[Any] = dataclasses.field(default_factory=list)
    arrays: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    values: dict[str, Any] = dataclasses.field(default_factory=dict)

    def walk(self) -> list[Snapshot]:
        """Return this snapshot and all that lie within it."""
        inside = [each for each in self.arguments.values() if isinstance(each, Snapshot)]
        for stack in (each for each in self.values.values() if isinstance(each, Stack)):
            inside += stack.values()
        return [self, *(each for snapshot in inside for each in snapshot.walk())]


class Stack(dict[Any, Snapshot]):
    """Models of one class and the same arguments, by key."""

    digest: Any = None
    """If set, each model's count of events, and all their features with whether each is nominal.

    The models need then not be made until they are used. It is no part of a model's file.
    """
