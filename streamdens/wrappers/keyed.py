"""A bounded dict of models, and how a key gets its place in it."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from streamdens.base.model import Model
from streamdens.base.transactions import exclusive
from streamdens.events import arguments
from streamdens.events.calendars import Calendar
from streamdens.events.features import Event, Features
from streamdens.events.times import NO_TIME
from streamdens.events.values import show
from streamdens.exceptions import DroppedKeyWarning, KeyLimitWarning
from streamdens.storage import Snapshot
from streamdens.wrappers.dormant import as_they_are
from streamdens.wrappers.key_dict import KeyDict
from streamdens.wrappers.key_names import KeyNames
from streamdens.wrappers.roster import Roster

CALENDAR = Calendar()


class Keyed(KeyDict):
    """Makes a model for each new key that the roster has room for.

    The roster may list a key that has no model, after an interrupt, but never the other way round.
    """

    on_drop: Callable[[Hashable, Any], object] | None = None
    """Is called with each key that has been dropped, and its model. It is not saved."""

    def __init__(self, model: Any, key: Hashable | list[Any], key_limit: int = 10_000) -> None:
        if not issubclass(type(model), Model):
            arguments.refuse("model", model, "a model of streamdens")
        self.model, self.key, self.key_limit = model, key, key_limit
        self._key_names = KeyNames(key)
        self._roster = Roster(arguments.count("key_limit", key_limit))
        self._models = OrderedDict()
        self._dropped = 0, 0  # keys, and their events
        self._unreported: tuple[tuple[Hashable, Any], ...] = ()  # to `on_drop`
        self._empty = model.clone()
        self._time_feature = self._empty._known_features().time_feature
        self.__post_init__()
        self._empty._share_warnings(self._warned)

    @property
    @exclusive
    def dropped(self) -> int:
        """How many keys have been dropped to make room."""
        return self._dropped[0]

    @property
    @exclusive
    def skipped(self) -> int:
        """How many events no model has taken, because their keys found no room."""
        return self._roster.skipped

    @property
    @exclusive
    def n_events(self) -> int:
        """How many events all keys have learnt, the dropped ones included."""
        return self._dropped[1] + sum(model.n_events for model in self._entries())

    @property
    def nbytes(self) -> int:
        """The bytes that all the models hold in arrays, caches included."""
        return super().nbytes + sum(model.nbytes for model in self._entries())

    def _entries(self) -> list[Any]:
        """Return the models, without making those that are dormant."""
        with self._lock:
            return list(as_they_are(self._models).values())

    def _route(self, x: Event) -> tuple[Hashable, Any, dict[Any, Any]]:
        """Return an event's key, its model or else the empty one, and its other features.

        The caller holds the lock.
        """
        if self._undo is not None or self._unfinished is not None:
            self._recover()
        key, rest = self._key_names.split(x)
        return key, self._models.get(key, self._empty), rest

    def _time_of(self, x: Event, t: Any) -> float:
        if t is not None:
            return CALENDAR.read(t)[0]
        name = self._time_feature
        return NO_TIME if name is None else CALENDAR.read(x.get(name), name)[0]

    def _count(self, key: Hashable, time: float) -> None:
        """Count an event that a key's model has taken."""
        self._roster.count(key, time)
        self._models.move_to_end(key)

    def _start(self, key: Hashable, x: Event, time: float, give: Callable[[Any], Any]) -> Any:
        """Give a key's first event to a new model, and return the result. Without room, skip it."""
        has_room, idle = self._find_room(key)
        if not has_room:
            self._check_skipped(x)
            self._roster.skip(time)
            return None
        result = give(model := self._new_model())
        self._unfinished = functools.partial(self._seat, key, model, time, idle)
        self._recover()
        self._report_drops()
        return result

    def _check_skipped(self, x: Event) -> None:
        """Refuse a bad value, although no model will take it."""
        self._empty._known_features().newcomers(x)

    def _find_room(self, key: Hashable) -> tuple[bool, Hashable | None]:
        """Tell whether a new key can have a place, and which idle key must then go."""
        if not self._roster.is_full_for(key):
            return True, None
        if (idle := self._roster.idle_key(key)) is None:
            self._warn_at_limit(KeyLimitWarning, key)
        else:
            self._warn_at_limit(DroppedKeyWarning, idle)
        return idle is not None, idle

    def _warn_at_limit(self, category: type[Warning], key: Hashable) -> None:
        if category not in self._warned:
            outcome = (
                f"the model of {show(key)}, which has been silent for long, is dropped"
                if category is DroppedKeyWarning
                else f"all are active, so the events of {show(key)} and of other new keys are "
                "skipped until one falls idle: raise key_limit"
            )
            self._warn_once(
                category, f"there are {self.key_limit:,} keys, the limit, and {outcome}"
            )

    def _seat(self, key: Hashable, model: Any, time: float, idle: Hashable | None) -> None:
        """Put a new model in its place. If this is interrupted, it can be done again."""
        if idle is not None:
            self._drop(idle)
        if key not in self._models:
            self._roster.count(key, time)
            self._models[key] = model

    def _drop(self, key: Hashable) -> None:
        if (model := self._models.get(key)) is not None:
            counts = self._dropped[0] + 1, self._dropped[1] + model.n_events
            unreported = (*self._unreported, (key, model)) if self.on_drop else ()
            del self._models[key]
            self._dropped, self._unreported = counts, unreported
        if key in self._roster.activity:
            self._roster.drop(key)

    def _report_drops(self) -> None:
        """Call `on_drop` outside any transaction, so that it may use this model."""
        while self._unreported and self.on_drop:
            dropped, self._unreported = self._unreported[0], self._unreported[1:]
            self.on_drop(*dropped)

    def _new_model(self, snapshot: Snapshot | None = None) -> Any:
        model = self.model.clone()
        model._share_warnings(self._warned)
        if snapshot is not None:
            model._restore(snapshot)
        return model

    def _share_warnings(self, warned: set[type[Warning]]) -> None:
        super()._share_warnings(warned)
        for model in self._empty, *self._entries():
            model._share_warnings(warned)

    def _known_features(self) -> Features:
        features = Features(limit=2**62, time_feature=self._time_feature)
        for model in self._entries():
            own = model._known_features()
            kinds = zip(own.names, own.nominal, strict=True)
            features.admit({name: kind for name, kind in kinds if name not in features.columns})
        return features
