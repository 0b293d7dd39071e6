"""What lets a model last: it is saved, copied and merged through one snapshot of its state."""

from __future__ import annotations

import copy
import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from streamdens import storage
from streamdens.base.learner import Learner, with_arguments
from streamdens.events import arguments
from streamdens.events.values import show
from streamdens.storage import Snapshot


@with_arguments
class Estimator(Learner):
    """The base of every streamdens model."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `streamdens.load` opens.

        The write is atomic: a crash or a full disk leaves the previous file whole.
        """
        storage.write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        """Return what `save` writes, for `streamdens.from_bytes`."""
        with self._lock:
            return storage.pack(self._snapshot())

    def merge(self, other: Self) -> None:
        """Become the model of both streams, and leave `other` as it is.

        The two must be of one class and have the same arguments, apart from `seed`.
        """
        self._check_alike(other)
        theirs = copy.copy(other)
        with self._lock:
            if not theirs._events:
                return
            merged = theirs
            if self._events:
                merged = copy.copy(self)
                merged._meet(theirs)
                theirs._meet(merged)
                theirs._line_up_with(merged)
                merged._summary.merge(theirs._summary)
            self._restore(merged._snapshot())

    def _check_alike(self, other: Self) -> None:
        if not isinstance(other, Estimator) or self._public_class() is not other._public_class():
            raise ValueError(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")
        mine, theirs = self._saved_arguments(), other._saved_arguments()
        for name in mine:
            if name != "seed" and _meaning(name, mine[name]) != _meaning(name, theirs[name]):
                raise ValueError(
                    f"cannot merge models that differ in {name}: "
                    f"{show(getattr(self, name))} and {show(getattr(other, name))}"
                )

    def _meet(self, other: Self) -> None:
        """Make room for the features and classes that only `other` has."""
        mine, new = self._features, {}
        for name, nominal in zip(other._features.names, other._features.nominal, strict=True):
            if name not in mine.columns:
                new[name] = nominal
            elif mine.nominal[mine.columns[name]] != nominal:
                raise ValueError(
                    f"cannot merge: feature {show(name)} is numeric in one model and nominal in "
                    "the other. List it in nominal_attributes"
                )
        new_labels = self._labels.newcomers(other._labels.names)
        self._check_room(new)
        self._admit(new, new_labels)

    def _line_up_with(self, other: Self) -> None:
        features = np.array([self._features.columns[name] for name in other._features.names], int)
        classes = np.array([self._labels.index[label] for label in other._labels.names], int)
        self._summary.reorder(other._layout(), features, classes)

    @classmethod
    def _public_class(cls) -> type[Estimator]:
        return next(base for base in cls.__mro__ if base.__module__.startswith("streamdens."))

    def _arguments(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self._public_class())}

    def _saved_arguments(self) -> dict[str, Any]:
        """Return the arguments as data."""
        return self._arguments()

    def _snapshot(self) -> Snapshot:
        return Snapshot(
            estimator=self._public_class().__name__,
            arguments=self._saved_arguments(),
            features=list(self._features.names),
            nominal=list(self._features.nominal),
            labels=list(self._labels.names),
            arrays=self._summary.export(),
        )

    def _restore(self, snapshot: Snapshot) -> None:
        """Take a snapshot's state, which is checked and copied. The arguments stay."""
        self._features, self._labels = self._make_features(), self._make_labels()
        features = dict(zip(snapshot.features, map(bool, snapshot.nominal), strict=True))
        labels = self._labels.newcomers(snapshot.labels)
        if len(features) != len(snapshot.features) or len(labels) != len(snapshot.labels):
            raise ValueError("a feature or a class is listed twice")
        self._check_room(features)
        self._features.admit(features)
        self._labels.admit(labels)
        self._summary.restore(snapshot.arrays, self._layout())
        self._attach()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            snapshot = self._snapshot()
            snapshot.arguments = self._arguments()
            snapshot.arrays = {name: array.copy() for name, array in snapshot.arrays.items()}
        own = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        extras = {name: value for name, value in own.items() if name not in snapshot.arguments}
        return {"version": storage.FORMAT_VERSION, "snapshot": vars(snapshot), "extras": extras}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot = storage.upgrade(Snapshot(**state["snapshot"]), state["version"])
        self._public_class().__init__(self, **snapshot.arguments)
        vars(self).update(state["extras"])
        self._restore(snapshot)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Return a model with the same arguments: empty, or else a copy of this one's state."""
        clone = super().clone(new_params)
        if include_attributes:
            with self._lock:
                clone._restore(self._snapshot())
        return clone


def _meaning(name: str, value: Any) -> Any:
    """Return an argument in a form that is equal whenever it means the same."""
    if name == "nominal_attributes":
        return frozenset(() if value is None else value)
    if isinstance(value, Snapshot):  # its own merge compares its arguments
        return value.estimator
    if isinstance(value, Mapping):
        return {key: _meaning("", item) for key, item in value.items()}
    return list(value) if arguments.is_list(value) else value
