"""What lets a model last: it is saved, copied and merged through one snapshot of its state."""

from __future__ import annotations

import abc
import copy
import dataclasses
import functools
import inspect
import os
import sys
import warnings
from collections.abc import Hashable
from typing import Any, Self

from river import base

from streamdens import storage
from streamdens.base.arguments import cloned, meaning, with_arguments
from streamdens.base.transactions import Transactional, exclusive
from streamdens.events.features import Features, name_order
from streamdens.events.values import show
from streamdens.storage import Snapshot

_BY_NAME: dict[str, type[Model]] = {}


@with_arguments
class Model(Transactional, base.Estimator):
    """The base of every streamdens model."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("streamdens."):
            _BY_NAME[cls.__name__] = cls

    def __post_init__(self) -> None:
        self._start_transactions()
        self._warned: set[type[Warning]] = set()

    @property
    @abc.abstractmethod
    def n_events(self) -> int:
        """How many events it has learnt. One of no weight does not count."""

    @property
    def nbytes(self) -> int:
        """The bytes that the model holds in arrays, caches included."""
        return 0

    @property
    @exclusive
    def features(self) -> list[Hashable]:
        """The features' names, in the order in which an array's columns are read."""
        return sorted(self._known_features().names, key=name_order)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `streamdens.load` opens.

        A crash, a full disk or a model that could not be loaded again leaves the old file whole.
        """
        self._save(path, notes=None)

    @exclusive
    def to_bytes(self) -> bytes:
        """Return what `save` writes, for `streamdens.from_bytes`."""
        return storage.pack(self._snapshot())

    def merge(self, other: Self) -> None:
        """Become the model of both streams, and leave `other` as it is.

        The two must be of one class and have the same arguments, apart from `seed`.
        """
        self._check_alike(other)
        self._merge_copy(copy.copy(other))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Return a model with the same arguments: empty, or else a copy of this one's state."""
        given = self._get_params() | (new_params or {})
        own = self._arguments()
        clone = type(self)(**{name: cloned(value, own.get(name)) for name, value in given.items()})
        if include_attributes:
            clone._restore(self._take_snapshot())
        return clone

    @property
    def _learns_late(self) -> bool:
        """Whether it has the methods of `Supervised`, through which `LateLabels` works."""
        return False

    @abc.abstractmethod
    def _known_features(self) -> Features: ...

    def _absorb(self, other: Self) -> None:
        """Merge in a model with the same arguments, which may be used up."""

    def _snapshot(self) -> Snapshot:
        """Return the model as data that shares nothing which learning changes."""
        return Snapshot(self._public_class().__name__, self._saved_arguments())

    def _restore(self, snapshot: Snapshot) -> None:
        """Take a snapshot's state, which is checked and copied. The arguments stay."""

    def _saved_arguments(self) -> dict[str, Any]:
        """Return the arguments as data."""
        return self._arguments()

    def _compared_arguments(self) -> dict[str, Any]:
        """Return the arguments as a merge compares them."""
        return self._saved_arguments()

    def _pickled_arguments(self) -> dict[str, Any]:
        return self._arguments()

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _argument_names(type(self))}

    @classmethod
    def _public_class(cls) -> type[Model]:
        return next(base for base in cls.__mro__ if base.__module__.startswith("streamdens."))

    @exclusive
    def _take_snapshot(self) -> Snapshot:
        return self._snapshot()

    @exclusive
    def _merge_copy(self, other: Self) -> None:
        self._atomically(self._absorb, other)

    def _warn_once(self, category: type[Warning], message: str) -> None:
        """Warn at the caller's own line. Call it before any change: a filter may make it raise."""
        if category not in self._warned:
            frame, level = sys._getframe(), 1
            while frame.f_back and frame.f_globals.get("__name__", "").startswith("streamdens."):
                frame, level = frame.f_back, level + 1
            warnings.warn(message, category, stacklevel=level)
            self._warned.add(category)

    def _share_warnings(self, warned: set[type[Warning]]) -> None:
        self._warned = warned

    def _check_alike(self, other: Self) -> None:
        if not issubclass(type(other), Model) or self._public_class() is not other._public_class():
            raise ValueError(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")
        mine, theirs = self._compared_arguments(), other._compared_arguments()
        for name in mine:
            if name != "seed" and meaning(name, mine[name]) != meaning(name, theirs[name]):
                raise ValueError(
                    f"cannot merge models that differ in {name}: "
                    f"{show(getattr(self, name))} and {show(getattr(other, name))}"
                )

    @property
    def _raw_memory_usage(self) -> int:
        """river's own measure would count each array twice."""
        return self.nbytes

    def _save(self, path: str | os.PathLike[str], notes: Any) -> None:
        storage.write_atomically(path, self._checked_bytes(notes), is_private=notes is not None)

    def _checked_bytes(self, notes: Any) -> bytes:
        snapshot = self._take_snapshot()
        data = storage.pack(snapshot, notes)
        try:
            revive(storage.unpack(storage.pack(storage.with_extremes_only(snapshot)))[0])
        except ValueError as error:
            raise ValueError(f"not saved, since it could not be loaded: {error}") from error
        return data

    def __dask_tokenize__(self) -> object:
        """Let Dask tell models apart by all that they hold."""
        from dask.tokenize import normalize_token

        return type(self).__qualname__, normalize_token(self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        snapshot = dataclasses.replace(self._take_snapshot(), arguments=self._pickled_arguments())
        own = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        extras = {name: value for name, value in own.items() if name not in snapshot.arguments}
        return {"version": storage.FORMAT_VERSION, "snapshot": vars(snapshot), "extras": extras}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot = storage.upgrade(Snapshot(**state["snapshot"]), state["version"])
        self._public_class().__init__(self, **snapshot.arguments)
        vars(self).update(state["extras"])
        self._restore(snapshot)


def revive(snapshot: Snapshot) -> Model:
    """Return the model of a snapshot from a file."""
    with storage.as_damage():
        model = _construct(snapshot)
        model._restore(snapshot)
        return model


def _construct(snapshot: Snapshot) -> Model:
    given: dict[str, Any] = {
        name: _construct(value) if isinstance(value, Snapshot) else value
        for name, value in snapshot.arguments.items()
    }
    return _BY_NAME[snapshot.estimator](**given)


@functools.cache
def _argument_names(cls: type[Model]) -> list[str]:
    return list(inspect.signature(cls._public_class()).parameters)
