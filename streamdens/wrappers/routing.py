"""Late labels and keys together, with either wrapper outermost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from operator import methodcaller
from typing import Any, Self

from streamdens.base.transactions import exclusive
from streamdens.events.features import Event
from streamdens.events.times import NO_TIME
from streamdens.events.values import check_id, event_weight
from streamdens.storage import Snapshot
from streamdens.wrappers import join_state
from streamdens.wrappers.join import Join
from streamdens.wrappers.keyed_state import KeyedState
from streamdens.wrappers.late_labels import LateLabels
from streamdens.wrappers.offered import offered
from streamdens.wrappers.recent_ids import RecentIds


class Routes:
    """The key of each waiting event, and the labels that have outrun their events."""

    def __init__(self, capacity: int, gone: RecentIds) -> None:
        self.unrouted = Join(capacity, wait=None, has_default=False, gone=gone)
        self._keys: dict[Hashable, Hashable] = {}  # with some whose events have gone
        self._prune_at = 0

    def add(self, id: Hashable, key: Hashable, models: Mapping[Hashable, LateLabels]) -> None:
        if len(self._keys) >= self._prune_at:
            self.rebuild(models)
        self._keys[id] = key

    def find(self, id: Hashable, models: Mapping[Hashable, LateLabels]) -> LateLabels | None:
        model = models.get(self._keys.get(id))
        return model if model is not None and id in model._join.events else None

    def rebuild(self, models: Mapping[Hashable, LateLabels]) -> None:
        self._keys = {id: key for key, model in models.items() for id in model._join.events}
        self._prune_at = 2 * (len(self._keys) + len(models)) + 64


class KeyedLate(KeyedState):
    """Around a `LateLabels`, it finds the key of a label that has only an ID.

    Within one, it passes the methods of `Supervised` on to the key's model.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._is_late = isinstance(self.model, LateLabels)
        self._capacity = self.model.capacity if self._is_late else 1
        self._routes = Routes(self._capacity, RecentIds(self._capacity))

    @property
    @exclusive
    def counts(self) -> dict[str, int]:
        """For a `LateLabels`, the sums of the keys' counts."""
        counts = Counter(self._empty.counts)
        for each in *(m.counts for m in self._models.values()), self._routes.unrouted.counts():
            counts.update(each)
        return dict(counts)

    @offered
    @exclusive
    def answer_one(self, id: Hashable, x: Event, t: Any = None) -> Any:
        """Answer an event with its key's `LateLabels`, which holds it."""
        check_id("the ID", id)
        key, model, rest = self._route(x)
        self._routes.add(id, key, self._models)
        time = self._time_of(rest, t)
        if model is not self._empty:
            answer = model.answer_one(id, rest, t)
            self._count(key, time)
        else:
            answer = self._start(key, rest, time, methodcaller("answer_one", id, rest, t))
        if answer is None:  # the key has found no room
            self._routes.unrouted.gone.add(id)
            return self._empty.predict_proba_one(rest, t)
        if label := self._routes.unrouted.early_label(id):
            self._route_label(id, label.y, label.w)
            del self._routes.unrouted.early[id]
        return answer

    @offered
    @exclusive
    def label_one(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Give an event its label. The ID is enough to find its key."""
        check_id("the ID", id)
        self._route_label(id, y, w)

    def _route_label(self, id: Hashable, y: Any, w: float) -> None:
        if (model := self._routes.find(id, self._models)) is not None:
            model.label_one(id, y, w)
        else:
            self._empty._check_label(y)
            self._routes.unrouted.label(id, y, event_weight(w))
            if self._routes.unrouted.has_overflowed:
                self._empty._warn_of_overflow(self._routes.unrouted)

    def _new_model(self, snapshot: Snapshot | None = None) -> Any:
        model = super()._new_model(snapshot)
        if self._is_late:
            model._share_gone(self._routes.unrouted.gone)
        return model

    def _drop(self, key: Hashable) -> None:
        for id in self._models[key]._join.events if self._is_late and key in self._models else ():
            self._routes.unrouted.gone.add(id)
        super()._drop(key)

    @property
    def nbytes(self) -> int:
        """The bytes that all the models hold in arrays, caches included."""
        unrouted = self._routes.unrouted
        return super().nbytes + unrouted.nbytes + unrouted.gone.nbytes

    @property
    def _learns_late(self) -> bool:
        return self.model._learns_late

    @property
    def _is_timed(self) -> bool:
        return self.model._is_timed

    def _check_event(self, x: Event, t: Any) -> float:
        _, model, rest = self._route(x)
        with model._lock:
            return model._check_event(rest, t)

    def _check_features(self, x: Event) -> None:
        self._empty._check_features(self._route(x)[2])

    def _check_target(self, y: Any, coming: Sequence[Any]) -> bool:
        self._empty._check_target(y, ())
        return False

    def _has_key_of(self, x: Event) -> bool:
        return self._key_names.split(x)[0] in self._models

    def _answer(self, x: Event, is_checked: bool, time: float = NO_TIME) -> tuple[Any, bytes]:
        """A key is active when it is asked, however late its labels are."""
        key, model, rest = self._route(x)

        def answer(model: Any) -> tuple[Any, bytes]:
            with model._lock:
                return model._answer(rest, is_checked, time)

        if model is self._empty:
            return self._start(key, rest, time, answer) or (model.predict_proba_one(rest), b"")
        result = answer(model)
        self._count(key, time)
        return result

    def _learner_for(self, x: Event) -> tuple[Any, Event]:
        """Return None for the learner if the event's key has no model, and no place is free."""
        with self._lock:
            key, model, rest = self._route(x)
            if model is self._empty:
                if self._roster.is_full_for(key):
                    return None, rest
                self._seat(key, model := self._new_model(), NO_TIME, idle=None)
            return model._learner_for(rest)

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        unrouted = self._routes.unrouted
        snapshot.values["unrouted"] = join_state.export(unrouted) | {"gone": unrouted.gone.export()}
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        values, gone = snapshot.values["unrouted"], RecentIds(self._capacity)
        gone.restore(values["gone"])
        self._routes = Routes(self._capacity, gone)
        join_state.restore(self._routes.unrouted, values)
        super()._restore(snapshot)
        if self._is_late:
            self._routes.rebuild(self._models)

    def _absorb(self, other: Self) -> None:
        super()._absorb(other)
        if self._is_late:
            mine, theirs = self._routes.unrouted, other._routes.unrouted
            self._routes = Routes(self._capacity, mine.gone)
            self._routes.rebuild(self._models)
            unrouted = join_state.restore(self._routes.unrouted, join_state.export(mine))
            labels = [*unrouted.take_labels(), *theirs.take_labels()]
            unrouted.dropped_labels += theirs.dropped_labels
            for id, label in labels:
                self._route_label(id, label.y, label.w)
            mine.gone.absorb(theirs.gone)
