"""Uses every estimator once, in each form that has machine code of its own."""

from __future__ import annotations

import datetime as dt
import functools
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np

import streamdens
from streamdens import catalog
from streamdens.compiled import cache, jit, threads
from streamdens.evaluation.batch_trials import BatchTrial
from streamdens.evaluation.scores import ClassScores
from streamdens.events.frames import Frame
from streamdens.events.pace import Pace
from streamdens.neighbors.ball import INDICES

# The arguments that give an estimator other parts, and so other machine code.
_FORMS: dict[str, list[dict[str, Any]]] = {
    "bandwidth": [{"bandwidth": "scott"}],
    "index": [{"index": index} for index in INDICES],
    "recency": [{"recency": False}],
    "joint": [{"bounds": [-3, 3]}],
}
_OWN_FORMS: dict[str, list[dict[str, Any]]] = {
    "KNNClassifier": [{"k": "auto", "index": index} for index in INDICES],
    "ParzenClassifier": [{"bandwidth": "record"}],
    "ParzenDensity": [{"keep": "latest"}],
}
_QUESTIONS = ("predict_proba_one", "score_one", "causes_one", "debug_one", "pdf", "cdf")
_QUESTIONS_OF_MANY = ("predict_proba_many", "predict_interval_many", "score_many", "pdf")
_EVENTS = 600
_MOST_PROCESSES = 4  # each takes up to a gigabyte

ESTIMATORS = [
    name
    for name in streamdens.__all__
    if name[0].isupper() and name not in ("LateLabels", "PerKey")
]


def compile_all() -> Iterator[tuple[str, float, set[Path | None]]]:
    """Compile on several cores. Yield each estimator's name, its seconds, and `FOLDERS_USED`."""
    count, context = min(threads.CORES, _MOST_PROCESSES), multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(count, context, _start_worker)
    try:
        for done in as_completed([pool.submit(_compile, name) for name in ESTIMATORS]):
            yield done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Let a worker end at once with Ctrl-C, or with its parent. Files are only written whole."""

    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    jit.NOTICE.shown = True
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _compile(name: str) -> tuple[str, float, set[Path | None]]:
    started = time.perf_counter()
    exercise(name)
    return name, time.perf_counter() - started, cache.FOLDERS_USED


def forms_of(cls: Any) -> list[dict[str, Any]]:
    taken = cls()._get_params()
    forms = [form for name in _FORMS if name in taken for form in _FORMS[name]]
    return [{}, *forms, *_OWN_FORMS.get(cls.__name__, [])]


def exercise(estimator: str) -> None:
    cls = getattr(catalog, estimator)
    taken = cls()._get_params()
    with warnings.catch_warnings(action="ignore"):
        for arguments in forms_of(cls):
            _exercise(cls(**arguments))
            if hasattr(cls, "pdf"):
                _exercise(catalog.DensityDetector(cls(**arguments)))
            if cls is catalog.KNNDensity:
                _exercise_search(cls(**arguments))
        if cls is catalog.Monitor:
            _exercise_silence(cls(catalog.DensityDetector()))
            _exercise_pace(Pace())
        if cls is catalog.DensityDrift:
            _exercise_drift(cls())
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
    if hasattr(model, "predict_interval_many"):
        model.test_then_learn_many(rows, values)
        answer = model.predict_proba_one({"x": 0.5})
        answer.cdf(0.5)
        answer.quantile(0.5)
    if targets:
        late = catalog.LateLabels(model)
        late.answer_one(0, {"x": 0.5})
        late.answer_one(0, {"x": 0.5})
        late.label_one(0, 1.0)
    catalog.from_bytes(model.to_bytes())


def _exercise_forecaster(model: Any) -> None:
    for hour in range(50):  # mostly zeros, and an absurd value that is found with hindsight
        model.learn_one(1e9 if hour == 1 else hour % 3 // 2, {"x": hour % 5}, t=3600 * hour)
    model.forecast(1)
    model.forecast_proba(2)


def _exercise_times(model: Any) -> None:
    """Reach the code that only dates, or only a half-life in time, need."""
    dates = np.arange(3).astype("M8[D]")
    learn_many = functools.partial(model.learn_many, Frame.of_columns({"x": dates}), t=dates)
    learn_many(*[np.ones(3)] * model._supervised)
    _ask(model, ("predict_one",), {"x": dates[0]})


def _exercise_search(density: Any) -> None:
    """Reach the code of river's `NeighborEngine`."""
    density.learn_one({"x": 0.0})
    density._summary.list_nearest(1)


def _exercise_drift(detector: Any) -> None:
    """Reach the code that describes a change in a stream that is in time order."""
    steps = np.arange(10 * _EVENTS)
    values = np.sin(steps / 8) + np.random.default_rng(0).normal(0, 0.1, len(steps))
    detector.update_many(Frame.of_columns({"x": values + 9 * (steps > 7 * _EVENTS)}))


def _exercise_silence(monitor: Any) -> None:
    for minute in range(3):
        monitor.update({"x": 0.0}, t=60 * minute)
    monitor.check(600)


def _exercise_pace(pace: Pace) -> None:
    """Reach the code with which wrappers and jobs follow a stream's time."""
    pace.advance(0.0)
    pace.is_leap(1.0)
    pace.reach()


def _ask(model: Any, questions: tuple[str, ...], argument: Any) -> None:
    for name in filter(functools.partial(hasattr, model), questions):
        getattr(model, name)(argument)
