"""Uses every estimator once, in each form that has machine code of its own."""

from __future__ import annotations

import datetime as dt
import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import streamdens
from streamdens import catalog
from streamdens.compiled import cache
from streamdens.evaluation.batch_trials import BatchTrial
from streamdens.evaluation.scores import ClassScores
from streamdens.events.frames import Frame

# The arguments that give an estimator other parts, and so other machine code.
_FORMS: dict[str, list[dict[str, Any]]] = {
    "bandwidth": [{"bandwidth": "scott"}],
    "index": [{"index": "kdtree"}, {"index": "sorted"}],
    "recency": [{"recency": False}],
    "joint": [{"bounds": [-3, 3]}],
}
_OWN_FORMS: dict[str, list[dict[str, Any]]] = {
    "KNNClassifier": [{"k": "auto"}, {"k": "auto", "index": "kdtree"}],
    "ParzenClassifier": [{"bandwidth": "record"}],
}
_QUESTIONS = ("predict_proba_one", "score_one", "causes_one", "debug_one", "pdf", "cdf")
_QUESTIONS_OF_MANY = ("predict_proba_many", "predict_interval_many", "score_many", "pdf")
_EVENTS = 600


def folders_used() -> list[str]:
    """Return where this process has found or left machine code, or nothing if any was lost."""
    return [] if None in cache.FOLDERS_USED else sorted(map(str, cache.FOLDERS_USED))


def _exercise_forms(cls: Any) -> None:
    taken = cls()._get_params()
    forms = [form for name in _FORMS if name in taken for form in _FORMS[name]]
    with warnings.catch_warnings(action="ignore"):
        for arguments in [{}, *forms, *_OWN_FORMS.get(cls.__name__, [])]:
            _exercise(cls(**arguments))
        if hasattr(cls, "pdf"):
            _exercise(catalog.DensityDetector(cls()))
        if "half_life" in taken:
            _exercise_times(cls(half_life=dt.timedelta(days=1)))
        if "label_delay" in taken:
            _exercise_times(cls())


def _exercise(model: Any) -> None:
    if hasattr(model, "forecast"):
        _exercise_forecaster(model)
        return
    values = np.random.default_rng(0).normal(size=_EVENTS)
    rows, other = Frame.of_columns({"x": values}), model.clone()
    targets = [(values > 0) * 1.0] if model._supervised else []
    learn = getattr(model, "learn_one", None) or model.update
    for value in values[:50].tolist():
        learn({"x": value}, *[1.0] * len(targets))
    if hasattr(model, "learn_many"):
        other.learn_many(rows, *targets)
    if hasattr(model, "predict_proba_many") and hasattr(model, "test_then_learn_many"):
        trial, labels = BatchTrial(other, ClassScores({})), targets[0].tolist()
        trial.score(trial.answer(rows.columns, labels), labels)
    model.merge(other)
    _ask(model, _QUESTIONS, {"x": 0.5})
    _ask(model, _QUESTIONS_OF_MANY, rows)
    _ask(model, ("quantile",), 0.5)
    if targets and hasattr(model, "logpdf"):
        model.logpdf({"x": 0.5}, 1.0)
        model.logpdf(rows, 1.0)
    if targets:
        catalog.LateLabels(model).answer_one(0, {"x": 0.5})
    catalog.from_bytes(model.to_bytes())


def _exercise_forecaster(model: Any) -> None:
    for hour in range(50):
        model.learn_one(hour % 24, {"x": hour % 5}, t=3600 * hour)
    model.forecast(1)
    model.forecast_proba(2)


def _exercise_times(model: Any) -> None:
    """Reach the code that only dates, or only a half-life in time, need."""
    dates = np.arange(3).astype("M8[D]")
    learn_many = functools.partial(model.learn_many, Frame.of_columns({"x": dates}), t=dates)
    learn_many(*[np.ones(3)] * model._supervised)
    _ask(model, ("predict_one",), {"x": dates[0]})


def _ask(model: Any, questions: tuple[str, ...], argument: Any) -> None:
    for name in filter(functools.partial(hasattr, model), questions):
        getattr(model, name)(argument)


EXERCISES: dict[str, Callable[[], None]] = {
    name: functools.partial(_exercise_forms, getattr(catalog, name))
    for name in streamdens.__all__
    if name[0].isupper() and name not in ("LateLabels", "PerKey")
}
