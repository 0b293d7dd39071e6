"""Lets a run drive a model from river, or any other with river's methods."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from river import base

from streamdens.base.model import Model


class Point(NamedTuple):
    """A regressor's answer that is only a number."""

    mean: float

    def interval(self, coverage: float) -> tuple[float, float]:
        return float("-inf"), float("inf")


class Foreign:
    """Gives a model the signatures of ours. It leaves out missing features, as river expects."""

    def __init__(self, model: Any, n_events: int = 0) -> None:
        self.inner, self.n_events = model, n_events
        self._learn = _passing_only_named(model.learn_one)
        last = getattr(model, "_last_step", model)
        self._is_regressor = isinstance(last, base.Regressor)
        self._has_probabilities = True

    def learn_one(self, x: dict[str, Any], *details: Any) -> None:
        """Learn from `x, w, t`, or from `x, y, w, t`."""
        *y, w, t = details
        self._learn(_present(x), *y, w=w, t=t)
        self.n_events += 1

    def predict_proba_one(self, x: dict[str, Any], t: Any = None) -> Any:
        if self._is_regressor:
            mean = self.inner.predict_one(_present(x))
            return _NO_ANSWER if mean is None else Point(float(mean))
        if self._has_probabilities:
            try:
                return self.inner.predict_proba_one(_present(x))
            except NotImplementedError:
                self._has_probabilities = False
        label = self.inner.predict_one(_present(x))
        return {} if label is None else {label: 1.0}

    def score_one(self, x: dict[str, Any], t: Any = None) -> float:
        return self.inner.score_one(_present(x))

    @property
    def is_binary(self) -> bool:
        """Whether it takes only the labels False and True, or 0 and 1."""
        last = getattr(self.inner, "_last_step", self.inner)
        return isinstance(last, base.Classifier) and not last._multiclass

    @property
    def nbytes(self) -> int:
        return getattr(self.inner, "_raw_memory_usage", 0)

    # What `inspection` asks of a model.
    def _arguments(self) -> dict[str, Any]:
        return {}

    def _known_features(self) -> Any:
        return SimpleNamespace(names=[], nominal=[])


class _NoAnswer(Point):
    def __bool__(self) -> bool:
        return False


_NO_ANSWER = _NoAnswer(float("nan"))


def adapted(model: Any) -> Any:
    return model if issubclass(type(model), Model) else Foreign(model)


def _present(x: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in x.items() if value is not None and value == value}


def _passing_only_named(method: Callable[..., Any]) -> Callable[..., Any]:
    """Pass a weight other than 1, and a time, if the method takes them."""
    parameters = inspect.signature(method).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    def call(*arguments: Any, w: float, t: Any) -> Any:
        more = {}
        if w != 1:
            if not (takes_any or "w" in parameters):
                raise TypeError("the model takes no weights")
            more["w"] = w
        if t is not None and (takes_any or "t" in parameters):
            more["t"] = t
        return method(*arguments, **more)

    return call
