"""A `PerKey` of forecasters, which take the value first and find the key in `x`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from streamdens.base.transactions import exclusive
from streamdens.events import arguments
from streamdens.events.features import Event
from streamdens.events.frames import Frame
from streamdens.events.looping import events_of
from streamdens.events.values import show
from streamdens.forecasters.inputs import dates_in_index
from streamdens.wrappers.batches import KeyedBatches
from streamdens.wrappers.offered import offered


class KeyedForecasts(KeyedBatches):
    """Takes the arguments of `learn_one` and `learn_many` in a forecaster's order."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if hasattr(self._empty, "forecast"):
            vars(self).update(learn_one=self._learn_value, learn_many=self._learn_values)

    @offered
    def forecast(self, horizon: int, xs: Sequence[Event] | None = None) -> list[Any]:
        """Return a mean for each step. Each of `xs` has a key, and stands for its next step.

        For a forecast that needs nothing but the key, one `x` is enough.
        """
        return self._forecast("forecast", horizon, xs)

    @offered
    def forecast_proba(self, horizon: int, xs: Sequence[Event] | None = None) -> list[Any]:
        """Return a distribution for each step, with `xs` as for `forecast`."""
        return self._forecast("forecast_proba", horizon, xs)

    def _learn_value(self, y: Any, x: Any = None, t: Any = None) -> None:
        with self._lock:
            key, model, rest = self._route(x)
            time = self._time_of(rest, t)
            if model is self._empty:
                self._start(key, rest, time, lambda new: new.learn_one(y, rest or None, t))
            else:
                model.learn_one(y, rest or None, t)
                self._count(key, time)

    def _learn_values(self, y: Any, X: Any = None, t: Any = None) -> None:
        if X is None:
            raise ValueError(f"X must be a data frame with the key {show(self.key)}")

        if t is None and self._time_feature is None:
            t = dates_in_index(y)

        def teach(model: Any, rows: Any, own: dict[str, Any]) -> None:
            model.learn_many(own["y"], rows if rows.columns else None, own["t"])

        self._teach_many(X, {"y": y, "t": t}, teach)

    @exclusive
    def _forecast(self, name: str, horizon: int, xs: Sequence[Event] | None) -> list[Any]:
        if xs is None or not len(xs):
            raise ValueError(f"xs must be a list of dicts with the key {show(self.key)}")
        xs = list(events_of(Frame.of(xs))) if hasattr(xs, "columns") else xs
        split = [self._key_names.split(x) for x in xs]
        if len(split) == 1 and not split[0][1]:
            split *= arguments.count("horizon", horizon, low=0)
        if len(split) != horizon:
            raise ValueError(f"xs must have a dict for each of {horizon} steps, not {len(split)}")
        steps: dict[Hashable, list[Event]] = {}
        for key, rest in split:
            steps.setdefault(key, []).append(rest)
        answers = {}
        for key, own in steps.items():
            ask = getattr(self._models.get(key, self._empty), name)
            answers[key] = iter(ask(len(own), own if any(own) else None))
        return [next(answers[key]) for key, _ in split]
