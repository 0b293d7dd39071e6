"""One model for each key."""

from __future__ import annotations

from collections.abc import Hashable
from operator import methodcaller
from typing import Any

from streamdens.base.transactions import exclusive
from streamdens.events.features import Event
from streamdens.events.frames import is_many
from streamdens.events.times import NO_TIME
from streamdens.wrappers.forecasts import KeyedForecasts
from streamdens.wrappers.offered import offered
from streamdens.wrappers.routing import KeyedLate


class PerKey(KeyedForecasts, KeyedLate):
    """One copy of `model` for each value of the feature `key`, which is not passed on.

    It offers the methods of `model` that take events, and each key answers as if it were alone.
    `per_key["web-1"]`, `len`, `in`, iteration, `keys`, `values` and `items` work as on a dict. A
    query for an unknown key gets an empty model's answer, and creates nothing.

    Parameters
    ----------
    model
        Any model of streamdens. Only its arguments are used: each key starts empty.
    key
        The feature that tells which model an event is for. An event without it is refused. A list
        of features makes a compound key, which is the tuple of their values.
    key_limit
        The most keys. At the limit, a new key takes the place of one that has been silent for far
        longer than it ever was. If all are active, its events are skipped. Both give a warning.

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

    @offered
    def learn_one(self, x: Event, *details: Any, **more: Any) -> None:
        """Teach an event to its key's model, with the arguments that follow `x` in that."""
        with self._lock:
            key, model, rest = self._route(x)
            w, t = (more.get("w"), more.get("t")) if more else (None, None)
            if len(details) > self._targets:
                w, t = (*details, t)[self._targets : self._targets + 2]
            time = NO_TIME if t is None and self._time_feature is None else self._time_of(rest, t)
            if model is not self._empty or w == 0:
                model.learn_one(rest, *details, **more)
                if w != 0:
                    self._count(key, time)
            else:
                self._start(key, rest, time, methodcaller("learn_one", rest, *details, **more))

    @offered
    def update(self, x: Event, t: Any = None) -> Any:
        """Pass an event to its key's `Monitor` or `DensityDrift`, and return what that does."""
        with self._lock:
            key, model, rest = self._route(x)
            time = self._time_of(rest, t)
            if model is self._empty:
                return self._start(key, rest, time, methodcaller("update", rest, t))
            result = model.update(rest, t)
            self._count(key, time)
            return result

    @offered
    def predict_one(self, x: Event, t: Any = None) -> Any:
        """Return the prediction of the event's key."""
        with self._lock:
            _, model, rest = self._route(x)
            return model.predict_one(rest, t)

    @offered
    def predict_proba_one(self, x: Event, t: Any = None) -> Any:
        """Return the probabilities, the distribution or the density that the event's key gives."""
        with self._lock:
            _, model, rest = self._route(x)
            return model.predict_proba_one(rest, t)

    @offered
    def score_one(self, x: Event, t: Any = None) -> float:
        """Return how unusual an event is for its key."""
        with self._lock:
            _, model, rest = self._route(x)
            return model.score_one(rest, t)

    @offered
    def causes_one(self, x: Event, t: Any = None) -> dict[Hashable, float]:
        """Return each feature's share of an event's strangeness for its key."""
        with self._lock:
            _, model, rest = self._route(x)
            return model.causes_one(rest, t)

    @offered
    def expected_one(self, x: Event, t: Any = None) -> dict[Hashable, tuple[float, float]]:
        """Return the ranges that the `Monitor` of an event's key would judge it by."""
        with self._lock:
            _, model, rest = self._route(x)
            return model.expected_one(rest, t)

    @offered
    def check(self, t: Any) -> dict[Hashable, Any]:
        """Tell each key's `Monitor` that it is now `t`. Return the newest incidents, by key."""
        with self._lock:
            found = {key: model.check(t) for key, model in self.items()}
            return {key: incident for key, incident in found.items() if incident}

    @offered
    def debug_one(self, x: Event, t: Any = None) -> str:
        """Return the report of the event's key."""
        with self._lock:
            _, model, rest = self._route(x)
            return model.debug_one(rest, t)

    @offered
    def pdf(self, x: Any, **more: Any) -> Any:
        """Return the density of one event or of many, each within its key."""
        return self._ask_one_or_many("pdf", x, **more)

    @offered
    def logpdf(self, x: Any, *details: Any, **more: Any) -> Any:
        """Return the log density of one event or of many. A classifier also takes the class."""
        return self._ask_one_or_many("logpdf", x, *details, **more)

    @offered
    def cdf(self, x: Any, **more: Any) -> Any:
        """Return the rank of one event or of many, each within its key."""
        return self._ask_one_or_many("cdf", x, **more)

    @exclusive
    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change arguments as in river. `{"model": {"hold": 3}}` changes each key's model."""
        if new_attrs.keys() - {"model"}:
            raise ValueError("only the arguments of a PerKey's model can be changed")
        for model in self.model, self._empty, *self._models.values():
            model.mutate(new_attrs.get("model", {}))

    @property
    def drift_detected(self) -> bool:
        """For a drift detector, whether the last event's key has drifted."""
        return self._latest().drift_detected

    @property
    def changes(self) -> list[Any]:
        """For a drift detector, the changes in the last event's key."""
        return self._latest().changes

    def _ask_one_or_many(self, name: str, x: Any, *details: Any, **more: Any) -> Any:
        # One column cannot hold both the keys and a feature, so a series is one row.
        if is_many(x, ()) and getattr(x, "ndim", 2) != 1:
            return self._ask_many(name, x, *details, **more)
        with self._lock:
            _, model, rest = self._route(x)
            return getattr(model, name)(rest, *details, **more)

    @exclusive
    def _latest(self) -> Any:
        """Return the model that took the last event, or the empty one if that was skipped."""
        key = next(reversed(self._models), None)
        return self._models[key] if self._roster.had_last_event(key) else self._empty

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
        state["extras"] = {n: v for n, v in state["extras"].items() if not hasattr(PerKey, n)}
        return state
