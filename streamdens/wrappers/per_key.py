"""One model for each key."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np

from streamdens.base.transactions import exclusive
from streamdens.events.features import Event, name_order
from streamdens.events.frames import Frame, as_labels, is_many
from streamdens.events.values import check_id, event_weight
from streamdens.storage import Snapshot
from streamdens.wrappers.batches import KeyedRows
from streamdens.wrappers.keyed import Keyed
from streamdens.wrappers.late_labels import LateLabels
from streamdens.wrappers.routing import Routes


class _Offered:
    """A method that a `PerKey` has only if its model has one of that name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, per_key: PerKey | None, owner: type) -> Any:
        if per_key is None:  # river's pipelines read the signature here
            return self.function
        if not hasattr(per_key._empty, self.name):
            raise AttributeError(f"{type(per_key.model).__name__} has no method {self.name!r}")
        bound = per_key.__dict__[self.name] = functools.partial(self.function, per_key, self.name)
        return bound


class PerKey(Keyed):
    """One copy of `model` for each value of the feature `key`, which is not passed on.

    It offers the methods of `model` that take events, and each key answers as if it were alone.
    `per_key["web-1"]`, `len`, `in`, iteration, `keys`, `values` and `items` work as on a dict. A
    query for an unknown key gets an empty model's answer, and creates nothing.

    Parameters
    ----------
    model
        Any model of streamdens. Only its arguments are used: each key starts empty.
    key
        The feature that tells which model an event is for. An event without it is refused.
    key_limit
        The most keys. At the limit, the one that has learnt nothing for longest is dropped.

    Examples
    --------
    >>> from streamdens import BinnedParzenDensity, PerKey
    >>> latency = PerKey(BinnedParzenDensity(), key="host")
    >>> for host, ms in [("web-1", 20.0), ("db-1", 900.0)] * 100:
    ...     latency.learn_one({"host": host, "ms": ms})
    >>> {host: round(model.quantile(0.5)) for host, model in latency.items()}
    {'web-1': 20, 'db-1': 900}
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._targets = int(self._supervised)  # how many arguments come between x and w
        is_late = type(self.model) is LateLabels
        self._routes = Routes(self.model.capacity if is_late else 1)

    def _teach(self, name: str, x: Event, *details: Any, **more: Any) -> Any:
        with self._lock:
            if self._undo is not None:
                self._recover()
            key, rest = self._split(x)
            is_new = (model := self._models.get(key)) is None
            model = self._new_model() if model is None else model
            result = getattr(model, name)(rest, *details, **more)
            weights = details[self._targets : self._targets + 1] if name == "learn_one" else ()
            if (weights or more) and 0 in (*weights, more.get("w")):
                return result
            if is_new:
                self._add(key, model)
            else:
                self._models.move_to_end(key)
            return result

    def _ask(self, name: str, x: Event, *details: Any, **more: Any) -> Any:
        with self._lock:
            if self._undo is not None:
                self._recover()
            key, rest = self._split(x)
            return getattr(self._models.get(key, self._empty), name)(rest, *details, **more)

    def _ask_one_or_many(self, name: str, x: Any, *details: Any, **more: Any) -> Any:
        is_event = type(x) is dict or not is_many(x, [self.key, *self.features])
        return (self._ask if is_event else self._ask_many)(name, x, *details, **more)

    @exclusive
    def _ask_many(self, name: str, X: Any, *details: Any, **more: Any) -> Any:
        frame = Frame.of(X)
        rows, classes = self._keyed_rows(frame), getattr(self, "classes_", [])
        columns = {"predict_proba_many": classes, "predict_interval_many": ["low", "high"]}.get(
            name
        )
        is_label = name == "predict_many" and hasattr(self, "classes_")
        shape = frame.length if columns is None else (frame.length, len(columns))
        answers = np.zeros(shape, object if is_label else float)
        for key, own in rows.groups():
            model = self._models.get(key, self._empty)
            answer = getattr(model, name)(rows.take(own), *details, **more)
            if name == "predict_proba_many":
                answers[np.c_[own], [classes.index(y) for y in model.classes_]] = answer
            else:
                answers[own] = answer
        if columns is not None:
            return frame.table(answers, columns)
        title = {"predict_many": "prediction", "score_many": "score"}.get(name, name)
        return frame.series(
            as_labels(list(answers)) if is_label and len(answers) else answers, title
        )

    @exclusive
    def _teach_many(self, name: str, X: Any, *details: Any, **more: Any) -> None:
        rows = self._keyed_rows(Frame.of(X))
        given = dict(zip("ywt" if self._supervised else "wt", details, strict=False)) | more
        columns = {n: rows.per_row(n, data) for n, data in given.items() if data is not None}
        weights = map(event_weight, columns["w"]) if "w" in columns else [1] * rows.length
        counted = [row for row, weight in enumerate(weights) if weight]

        def learn() -> None:
            for key, own, is_dropped in rows.runs(counted, list(self._models), self._limit):
                if own:
                    model = self._models[key] if key in self._models else self._new_model()
                    model.learn_many(
                        rows.take(own), **given | {n: c[own] for n, c in columns.items()}
                    )
                    self._models[key] = model
                self._models.move_to_end(key)
                if is_dropped:
                    self._drop(key)

        self._atomically(learn, backup=self._backup_of(set(rows.keys)))

    def _keyed_rows(self, frame: Frame) -> KeyedRows:
        rows = KeyedRows(frame, self.key, self._empty._known_features().nominal_attributes)
        for key in dict.fromkeys(rows.keys):
            self._checked(key)
        return rows

    @exclusive
    def _answer_by_id(self, name: str, id: Hashable, x: Event, t: Any = None) -> Any:
        check_id("the ID", id)
        key, rest = self._split(x)
        self._routes.add(id, key, self._models)
        model = self._models[key] if key in self._models else self._new_model()
        answer = model.answer_one(id, rest, t)
        if key not in self._models:
            self._add(key, model)
        if label := self._routes.unrouted.early.get(id):
            self._route_label(id, *label[:2])
            del self._routes.unrouted.early[id]
        return answer

    @exclusive
    def _label_by_id(self, name: str, id: Hashable, y: Any, w: float = 1.0) -> None:
        check_id("the ID", id)
        self._route_label(id, y, w)

    def _route_label(self, id: Hashable, y: Any, w: float) -> None:
        if (model := self._routes.find(id, self._models)) is not None:
            model.label_one(id, y, w)
            self._models.move_to_end(self._routes.key_of(id))
        else:
            self.model._model._check_target(y, ())
            self._routes.unrouted.label(id, y, event_weight(w))

    learn_one, update, learn_many = _Offered(_teach), _Offered(_teach), _Offered(_teach_many)
    predict_one, predict_proba_one, score_one = _Offered(_ask), _Offered(_ask), _Offered(_ask)
    causes_one, debug_one = _Offered(_ask), _Offered(_ask)
    predict_many, predict_proba_many = _Offered(_ask_many), _Offered(_ask_many)
    predict_interval_many, score_many = _Offered(_ask_many), _Offered(_ask_many)
    pdf, logpdf = _Offered(_ask_one_or_many), _Offered(_ask_one_or_many)
    cdf = _Offered(_ask_one_or_many)
    answer_one, label_one = _Offered(_answer_by_id), _Offered(_label_by_id)

    @property
    def classes_(self) -> list[Any]:
        """The classes of all keys, in the order of `predict_proba_many`'s columns."""
        classes = dict.fromkeys(y for m in (self._empty, *self.values()) for y in m.classes_)
        return sorted(classes, key=name_order)

    @property
    @exclusive
    def counts(self) -> dict[str, int]:
        """For a `LateLabels`, the sums of the keys' counts."""
        counts = Counter(self._empty.counts)
        for each in *(m.counts for m in self._models.values()), self._routes.unrouted.counts():
            counts.update(each)
        return dict(counts)

    @property
    def drift_detected(self) -> bool:
        """For a drift detector, whether the last event's key has drifted."""
        return self._latest().drift_detected

    @property
    def changes(self) -> list[Any]:
        """For a drift detector, the changes in the last event's key."""
        return self._latest().changes

    @exclusive
    def _latest(self) -> Any:
        return next(reversed(self._models.values()), self._empty)

    # To river, a model with a last step is of that step's kind: a classifier, say.
    @property
    def _last_step(self) -> Any:
        return self.model

    @property
    def _supervised(self) -> bool:
        return self.model._supervised

    @property
    def _multiclass(self) -> bool:
        return self.model._multiclass

    @property
    def _learns_late(self) -> bool:
        return self.model._learns_late

    @property
    def _is_timed(self) -> bool:
        return self.model._is_timed

    def _check_event(self, x: Event, t: Any) -> float:
        key, rest = self._split(x)
        with (model := self._current().get(key, self._empty))._lock:
            return model._check_event(rest, t)

    def _check_features(self, x: Event) -> None:
        self._empty._check_features(self._split(x)[1])

    def _check_target(self, y: Any, coming: Sequence[Any]) -> bool:
        self._empty._check_target(y, ())
        return False

    def _answer(self, x: Event, is_checked: bool) -> tuple[Any, bytes]:
        """A new key is made at once, so that its events are numbered, if there is room for it."""
        key, rest = self._split(x)
        if key not in self._models:
            self._empty._check_features(rest)
            if len(self._models) >= self._limit:
                return self._empty.predict_proba_one(rest), b""
            self._models[key] = self._new_model()
            self._models.move_to_end(key, last=False)
        with (model := self._models[key])._lock:
            return model._answer(rest, is_checked)

    def _learner_for(self, x: Event) -> tuple[Any, Event]:
        with self._lock:
            key, rest = self._split(x)
            if key not in self._models:
                self._add(key, self._new_model())
            self._models.move_to_end(key)
            return self._models[key]._learner_for(rest)

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        snapshot.values["unrouted"] = self._routes.unrouted.export()
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._routes = Routes(self._routes.unrouted.capacity)
        self._routes.unrouted.restore(snapshot.values["unrouted"])
        if type(self.model) is LateLabels:
            self._routes.rebuild(self._models)

    def _absorb(self, other: Self) -> None:
        super()._absorb(other)
        if type(self.model) is LateLabels:
            sides = self._routes.unrouted, other._routes.unrouted
            self._routes = Routes(self.model.capacity)
            self._routes.rebuild(self._models)
            self._routes.unrouted.dropped_labels = sum(side.dropped_labels for side in sides)
            for id, (y, w, _) in (label for side in sides for label in side.early.items()):
                self._route_label(id, y, w)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["extras"] = {n: v for n, v in state["extras"].items() if n not in vars(PerKey)}
        return state
