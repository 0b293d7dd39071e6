"""Late labels and keys together, with either wrapper outermost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

from streamdens.base.transactions import exclusive
from streamdens.events.features import Event
from streamdens.events.values import check_id, event_weight
from streamdens.storage import Snapshot
from streamdens.wrappers.join import Join
from streamdens.wrappers.keyed import Keyed
from streamdens.wrappers.late_labels import LateLabels
from streamdens.wrappers.offered import offered


class Routes:
    """The key of each waiting event, and the labels that have outrun their events."""

    def __init__(self, capacity: int) -> None:
        self.unrouted = Join(capacity, wait=None)
        self._keys: dict[Hashable, Hashable] = {}  # with some whose events have gone
        self._prune_at = 0

    def add(self, id: Hashable, key: Hashable, models: Mapping[Hashable, LateLabels]) -> None:
        if len(self._keys) >= self._prune_at:
            self.rebuild(models)
        self._keys[id] = key

    def find(self, id: Hashable, models: Mapping[Hashable, LateLabels]) -> LateLabels | None:
        model = models.get(self._keys.get(id))
        return model if model is not None and model._join.is_waiting(id) else None

    def key_of(self, id: Hashable) -> Hashable:
        return self._keys[id]

    def rebuild(self, models: Mapping[Hashable, LateLabels]) -> None:
        self._keys = {id: key for key, model in models.items() for id in model._join.events}
        self._prune_at = 2 * (len(self._keys) + len(models)) + 64


class KeyedLate(Keyed):
    """Around a `LateLabels`, it finds the key of a label that has only an ID.

    Within one, it passes the methods of `Supervised` on to the key's model.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        is_late = isinstance(self.model, LateLabels)
        self._routes = Routes(self.model.capacity if is_late else 1)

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
        model = self._new_model() if model is self._empty else model
        answer = model.answer_one(id, rest, t)
        if key not in self._models:
            self._keep_as_latest(key, model)
        if label := self._routes.unrouted.early.get(id):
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
            self._models.move_to_end(self._routes.key_of(id))
        else:
            self._empty._check_label(y)
            self._routes.unrouted.label(id, y, event_weight(w))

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

    def _answer(self, x: Event, is_checked: bool) -> tuple[Any, bytes]:
        """A new key is made at once, so that its events are numbered, if there is room for it."""
        key, model, rest = self._route(x)
        if model is self._empty:
            self._empty._check_features(rest)
            if len(self._models) >= self._limit:
                return self._empty.predict_proba_one(rest), b""
            model = self._models[key] = self._new_model()
            self._models.move_to_end(key, last=False)
        with model._lock:
            return model._answer(rest, is_checked)

    def _learner_for(self, x: Event) -> tuple[Any, Event]:
        with self._lock:
            key, model, rest = self._route(x)
            model = self._new_model() if model is self._empty else model
            self._keep_as_latest(key, model)
            return model._learner_for(rest)

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        snapshot.values["unrouted"] = self._routes.unrouted.export()
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._routes = Routes(self._routes.unrouted.capacity)
        self._routes.unrouted.restore(snapshot.values["unrouted"])
        if isinstance(self.model, LateLabels):
            self._routes.rebuild(self._models)

    def _absorb(self, other: Self) -> None:
        super()._absorb(other)
        if isinstance(self.model, LateLabels):
            sides = self._routes.unrouted, other._routes.unrouted
            self._routes = Routes(self.model.capacity)
            self._routes.rebuild(self._models)
            self._routes.unrouted.dropped_labels = sum(side.dropped_labels for side in sides)
            for id, (y, w, _) in (label for side in sides for label in side.early.items()):
                self._route_label(id, y, w)
