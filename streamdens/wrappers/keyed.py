"""A bounded dict of models."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from typing import Any, Self

from streamdens.base.composite import Composite
from streamdens.base.model import Model
from streamdens.base.transactions import Steps, exclusive
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.values import NUMPY_SCALARS, check_id, is_missing, show
from streamdens.storage import Snapshot, Stack


class Keyed(Composite):
    """A bounded dict of models by key, which is saved, copied and merged as one model."""

    def __init__(self, model: Any, key: Hashable, key_limit: int = 10_000) -> None:
        if not issubclass(type(model), Model):
            arguments.refuse("model", model, "a model of streamdens")
        if is_missing(key) or not isinstance(key, Hashable):
            arguments.refuse("key", key, "a feature's name")
        self.model, self.key, self.key_limit = model, key, key_limit
        self._limit = arguments.count("key_limit", key_limit)
        self._models: OrderedDict[Hashable, Any] = OrderedDict()  # the last has learnt last
        self._dropped = self._dropped_events = 0
        self._empty = model.clone()
        self.__post_init__()
        self._empty._share_warnings(self._warned)

    def __getitem__(self, key: Hashable) -> Any:
        return self._current()[key]

    def __contains__(self, key: object) -> bool:
        return key in self._current()

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self._current())

    def __bool__(self) -> bool:
        return True

    def get(self, key: Hashable, default: Any = None) -> Any:
        """Return a key's model, or `default`."""
        return self._current().get(key, default)

    def keys(self) -> KeysView[Hashable]:
        """Return the keys as they are now, from the one that has learnt nothing for longest."""
        return self._copy().keys()

    def values(self) -> ValuesView[Any]:
        """Return the models, in the order of `keys`."""
        return self._copy().values()

    def items(self) -> ItemsView[Hashable, Any]:
        """Return each key with its model."""
        return self._copy().items()

    @property
    @exclusive
    def dropped(self) -> int:
        """How many keys have been dropped to make room."""
        return self._dropped

    @property
    @exclusive
    def n_events(self) -> int:
        """How many events all keys have learnt, the dropped ones included."""
        return self._dropped_events + sum(model.n_events for model in self._models.values())

    @property
    def nbytes(self) -> int:
        """The bytes that all the models hold in arrays, caches included."""
        return super().nbytes + sum(model.nbytes for model in self.values())

    @exclusive
    def _current(self) -> dict[Hashable, Any]:
        return self._models

    @exclusive
    def _copy(self) -> dict[Hashable, Any]:
        return dict(self._models)

    def _route(self, x: Event) -> tuple[Hashable, Any, dict[Any, Any]]:
        """Return an event's key, its model or else the empty one, and its other features.

        The caller holds the lock.
        """
        if self._undo is not None:
            self._recover()
        if type(x) is not dict and not hasattr(x, "items"):
            raise ValueError(f"x must be a dict with the key {show(self.key)}, but got {show(x)}")
        rest = {**x}
        key = rest.pop(self.key, None)
        if type(key) is not str and type(key) is not int:
            key = self._checked(key)
        return key, self._models.get(key, self._empty), rest

    def _checked(self, key: Any) -> Hashable:
        check_id(f"the key {show(self.key)}", key)
        return key.item() if isinstance(key, NUMPY_SCALARS) else key

    def _new_model(self) -> Any:
        model = self.model.clone()
        model._share_warnings(self._warned)
        return model

    def _keep_as_latest(self, key: Hashable, model: Any) -> None:
        if key in self._models:
            self._models.move_to_end(key)
        else:
            self._models[key] = model
            self._trim()

    def _trim(self) -> None:
        while len(self._models) > self._limit:
            self._drop(next(iter(self._models)))

    def _drop(self, key: Hashable) -> None:
        counts = self._dropped + 1, self._dropped_events + self._models[key].n_events
        del self._models[key]
        self._dropped, self._dropped_events = counts

    def _recover(self) -> None:
        super()._recover()
        self._trim()

    def _share_warnings(self, warned: set[type[Warning]]) -> None:
        super()._share_warnings(warned)
        for model in self._empty, *self._models.values():
            model._share_warnings(warned)

    def _known_features(self) -> Features:
        features = Features(limit=2**62)
        for model in self.values():
            own = model._known_features()
            kinds = zip(own.names, own.nominal, strict=True)
            features.admit({name: kind for name, kind in kinds if name not in features.columns})
        return features

    def _backup(self) -> Steps:
        return self._backup_of(self._models)

    def _backup_of(self, keys: Iterable[Hashable]) -> Steps:
        """Back up the dict, and the models of some keys."""
        models = self._models.copy()
        steps = [*super()._backup(), lambda: setattr(self, "_models", models.copy())]
        for key in filter(models.__contains__, keys):
            steps += models[key]._backup_from_outside()
        return steps

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        models = Stack({key: model._take_snapshot() for key, model in self._models.items()})
        snapshot.values = {"models": models, "dropped": [self._dropped, self._dropped_events]}
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._dropped, self._dropped_events = map(int, snapshot.values["dropped"])
        self._models = OrderedDict()
        if len(snapshot.values["models"]) > self._limit:
            raise ValueError("it has more keys than key_limit")
        for key, own in snapshot.values["models"].items():
            if own.estimator != self.model._public_class().__name__:
                raise ValueError(f"the model of key {show(key)} is of another class")
            self._models[key] = self._new_model()
            self._models[key]._restore(own)

    def _absorb(self, other: Self) -> None:
        """Merge key by key. Both streams end now, so a key keeps its later place in either."""
        places: dict[Hashable, float] = {}
        for side in self, other:
            for place, key in enumerate(side._models, start=1):
                places[key] = max(places.get(key, 0), place / len(side._models))
        models = OrderedDict()
        for key in sorted(places, key=places.__getitem__):
            mine, theirs = self._models.get(key), other._models.get(key)
            mine = self._new_model() if mine is None else mine
            if theirs is not None:
                mine._merge_copy(theirs)
            models[key] = mine
        self._models = models
        self._dropped += other._dropped
        self._dropped_events += other._dropped_events
        self._trim()
