"""One model for each key."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from streamdens.base.transactions import exclusive
from streamdens.events.features import Event, name_order
from streamdens.events.frames import is_many
from streamdens.wrappers.batches import KeyedBatches
from streamdens.wrappers.routing import KeyedLate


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


class PerKey(KeyedBatches, KeyedLate):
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

    learn_one = _Offered(_teach)
    update = _Offered(_teach)
    predict_one = _Offered(_ask)
    predict_proba_one = _Offered(_ask)
    score_one = _Offered(_ask)
    causes_one = _Offered(_ask)
    debug_one = _Offered(_ask)
    pdf = _Offered(_ask_one_or_many)
    logpdf = _Offered(_ask_one_or_many)
    cdf = _Offered(_ask_one_or_many)
    learn_many = _Offered(KeyedBatches._teach_many)
    update_many = _Offered(KeyedBatches._teach_many)
    predict_many = _Offered(KeyedBatches._ask_many)
    predict_proba_many = _Offered(KeyedBatches._ask_many)
    predict_interval_many = _Offered(KeyedBatches._ask_many)
    score_many = _Offered(KeyedBatches._ask_many)
    answer_one = _Offered(KeyedLate._answer_by_id)
    label_one = _Offered(KeyedLate._label_by_id)

    @property
    def classes_(self) -> list[Any]:
        """The classes of all keys, in the order of `predict_proba_many`'s columns."""
        classes = dict.fromkeys(y for m in (self._empty, *self.values()) for y in m.classes_)
        return sorted(classes, key=name_order)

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

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["extras"] = {n: v for n, v in state["extras"].items() if n not in vars(PerKey)}
        return state
