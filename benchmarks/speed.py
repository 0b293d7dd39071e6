"""Time per event against the nearest peer, and the longest that one event takes."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from river import anomaly, base, forest, neighbors, preprocessing, sketch, tree

import streamdens as sd
from benchmarks.models import QUESTIONS, as_numbers, river_knn
from benchmarks.report import Tables, figure, table
from benchmarks.settings import Settings, Stream
from benchmarks.timing import predict_and_learn, race
from streamdens.integrations.river import NeighborEngine

STREAM = "elec2"  # or else the longest
Job = Callable[[], Any]


def score_and_learn(model: Any, stream: Stream) -> None:
    for x, _ in stream:
        model.score_one(x)
        model.learn_one(x)


def call_each(values: list[float], *functions: Callable[[float], Any]) -> None:
    for value in values:
        for function in functions:
            function(value)


def classifier_races(stream: Stream) -> dict[tuple[str, str], tuple[Job, Job]]:
    def job(make: Callable[[], Any]) -> Job:
        return lambda: predict_and_learn(make(), stream)

    def on(engine: Callable[[int], Any]) -> Job:
        return job(lambda: neighbors.KNNClassifier(engine=engine(1000)))

    knn = "`StandardScaler`, then `KNNClassifier` on `LazySearch(1000)`"
    return {
        ("`HistogramClassifier`", "`HoeffdingTreeClassifier`"): (
            job(sd.HistogramClassifier),
            job(tree.HoeffdingTreeClassifier),
        ),
        ("`ParzenClassifier`", knn): (job(sd.ParzenClassifier), job(river_knn)),
        ("`KNNClassifier(k=5)`", "The same"): (job(lambda: sd.KNNClassifier(k=5)), job(river_knn)),
        ("`AdaptiveClassifier`", "`ARFClassifier`"): (
            job(sd.AdaptiveClassifier),
            job(lambda: forest.ARFClassifier(seed=1)),
        ),
        ("river's `KNNClassifier` on `NeighborEngine(1000)`", "The same on `LazySearch(1000)`"): (
            on(NeighborEngine),
            on(neighbors.LazySearch),
        ),
    }


def unsupervised_races(stream: Stream) -> dict[tuple[str, str], tuple[Job, Job]]:
    values = np.random.default_rng(0).normal(size=len(stream)).tolist()
    scaler = preprocessing.MinMaxScaler()  # the trees need values in [0, 1], and get them free
    for x, _ in stream:
        scaler.learn_one(x)
    scaled = [(scaler.transform_one(x), y) for x, y in stream]

    def job(make: Callable[[], Any], *methods: str) -> Job:
        return lambda: call_each(values, *map(functools.partial(getattr, make()), methods))

    return {
        ("`DensityDetector`", "`HalfSpaceTrees`"): (
            lambda: score_and_learn(sd.DensityDetector(), stream),
            lambda: score_and_learn(anomaly.HalfSpaceTrees(seed=1), scaled),
        ),
        ("`BinnedParzenDensity.learn_one`", "`sketch.Histogram.update`"): (
            job(sd.BinnedParzenDensity, "learn_one"),
            job(sketch.Histogram, "update"),
        ),
        ("The same, then `pdf`", "The same, then `cdf`"): (
            job(sd.BinnedParzenDensity, "learn_one", "pdf"),
            job(sketch.Histogram, "update", "cdf"),
        ),
    }


def longest_event(kind: type, stream: Stream, repeats: int) -> float:
    """Return the slowest event's time. Each counts with its best run, which drops chance pauses."""
    if kind is sd.BinnedParzenDensity:
        stream = [({"value": max(x.values())}, y) for x, y in stream]
    times = np.empty((repeats, len(stream)))
    for run_times in times:
        model = kind()
        ask = getattr(model, QUESTIONS[kind.__name__])
        labels = isinstance(model, base.Classifier)
        for i, (x, y) in enumerate(stream):
            lesson = (x, y) if labels else (x,)
            started = time.perf_counter()
            ask(x)
            model.learn_one(*lesson)
            run_times[i] = time.perf_counter() - started
    return times.min(axis=0).max()


def run(settings: Settings) -> Tables:
    streams = settings.labelled_streams()
    name = STREAM if STREAM in streams else max(streams, key=lambda name: len(streams[name]))
    stream, rows = as_numbers(streams[name]), []
    for names, jobs in (classifier_races(stream) | unsupervised_races(stream)).items():
        ours, theirs = (1e6 * t / len(stream) for t in race(*jobs, repeats=settings.repeats))
        rows.append([*names, figure(ours), figure(theirs), f"{figure(theirs / ours)}×"])
    kinds = [getattr(sd, name) for name in sd.__all__ if name.endswith("Classifier")]
    stalls = [
        [f"`{kind.__name__}`", f"{1e3 * longest_event(kind, stream, 3):.1f} ms"]
        for kind in [*kinds, sd.DensityDetector, sd.BinnedParzenDensity]
    ]
    return {
        "speed": table([f"Ours, on {name}", "river's", "Our µs", "Their µs", "Speed"], rows, 2),
        "stalls": table(["Model", "Slowest event"], stalls),
    }
