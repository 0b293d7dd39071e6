"""Time per event against the nearest peer, and the longest that one event takes."""

from __future__ import annotations

import functools
import gc
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from river import anomaly, base, datasets, forest, neighbors, preprocessing, sketch, tree

import streamdens as sd
from benchmarks.models import QUESTIONS, as_numbers, river_knn
from benchmarks.report import Tables, figure, table
from benchmarks.settings import QUICK_EVENTS, Settings, Stream
from benchmarks.timing import Pass, predict_and_learn, race_passes
from streamdens.integrations.river import NeighborEngine

STREAM = "elec2"  # or else the longest
EVENTS = 10_000  # in a pass that is not over the whole stream
ROUNDS = 5


class Contest(NamedTuple):
    """Rows of the table that share a peer. A round has the peer's pass, and then one for each."""

    peer: str
    ours: list[str]
    rounds: list[list[Pass]]


def score_and_learn(model: Any, stream: Stream) -> None:
    for x, _ in stream:
        model.score_one(x)
        model.learn_one(x)


def regress_and_learn(model: Any, stream: Stream) -> None:
    for x, y in stream:
        model.predict_one(x)
        model.learn_one(x, y)


def update(monitor: Any, events: Stream) -> None:
    for x, t in events:
        monitor.update(x, t)


def call_each(methods: list[str], model: Any, values: list[float]) -> None:
    functions = [getattr(model, name) for name in methods]
    for value in values:
        for function in functions:
            function(value)


def classifiers(stream: Stream, rounds: int) -> Iterator[Contest]:
    def contest(
        peer: str, make: Callable[[], Any], ours: dict[str, Any], events: Stream
    ) -> Contest:
        passes = [Pass(each, predict_and_learn, events) for each in [make, *ours.values()]]
        return Contest(peer, list(ours), [passes] * rounds)

    def on(engine: Callable[[int], Any]) -> Callable[[], Any]:
        return lambda: neighbors.KNNClassifier(engine=engine(1000))

    histogram = {"`HistogramClassifier`": sd.HistogramClassifier}
    yield contest("`HoeffdingTreeClassifier`", tree.HoeffdingTreeClassifier, histogram, stream)
    stored = {
        "`ParzenClassifier`": sd.ParzenClassifier,
        "`KNNClassifier(k=5)`": lambda: sd.KNNClassifier(k=5),
    }
    knn = "`StandardScaler`, then `KNNClassifier` on `LazySearch(1000)`"
    yield contest(knn, river_knn, stored, stream)
    adaptive = {"`AdaptiveClassifier`": sd.AdaptiveClassifier}
    yield contest("`ARFClassifier`", lambda: forest.ARFClassifier(seed=1), adaptive, stream)
    engine = {"river's `KNNClassifier` on `NeighborEngine(1000)`": on(NeighborEngine)}
    lazy = on(neighbors.LazySearch)
    yield contest("The same on `LazySearch(1000)`", lazy, engine, stream[:EVENTS])


def regressors(settings: Settings) -> Iterator[Contest]:
    """Each stream that is long enough is a round. Only the peer needs its features encoded."""
    streams = settings.regression_streams().values()
    for rows in 1000, QUICK_EVENTS if settings.quick else EVENTS:
        starts = [stream[:rows] for stream in streams if len(stream) >= rows]
        starts += [
            list(datasets.synth.Friedman(seed).take(rows)) for seed in range(3 - len(starts))
        ]
        rounds = [
            [
                Pass(lambda: forest.AMFRegressor(seed=1), regress_and_learn, as_numbers(start)),
                Pass(sd.AdaptiveRegressor, regress_and_learn, start),
            ]
            for start in starts
        ]
        yield Contest("`AMFRegressor`", [f"`AdaptiveRegressor`, on {rows:,} rows"], rounds)


def monitors(length: int, rounds: int) -> Iterator[Contest]:
    def scaled_trees() -> Any:
        return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)

    for width, name in (1, "1 measurement"), (16, "16 measurements"):
        values = np.random.default_rng(0).normal(size=(length, width)).tolist()
        events = [(dict(enumerate(row)), 300 * i) for i, row in enumerate(values)]
        passes = [Pass(scaled_trees, score_and_learn, events), Pass(sd.Monitor, update, events)]
        peer = "`MinMaxScaler`, then `HalfSpaceTrees`"
        yield Contest(peer, [f"`Monitor.update`, with {name}"], [passes] * rounds)


def densities(stream: Stream, rounds: int) -> Iterator[Contest]:
    scaler = preprocessing.MinMaxScaler()  # the trees need values in [0, 1], and get them free
    for x, _ in stream:
        scaler.learn_one(x)
    scaled = [(scaler.transform_one(x), y) for x, y in stream]
    trees = Pass(lambda: anomaly.HalfSpaceTrees(seed=1), score_and_learn, scaled)
    passes = [trees, Pass(sd.DensityDetector, score_and_learn, stream)]
    yield Contest("`HalfSpaceTrees`", ["`DensityDetector`"], [passes] * rounds)

    values = np.random.default_rng(0).normal(size=len(stream)).tolist()

    def calls(make: Callable[[], Any], *methods: str) -> Pass:
        return Pass(make, functools.partial(call_each, methods), values)

    passes = [calls(sketch.Histogram, "update"), calls(sd.BinnedParzenDensity, "learn_one")]
    yield Contest(
        "`sketch.Histogram.update`", ["`BinnedParzenDensity.learn_one`"], [passes] * rounds
    )
    passes = [
        calls(sketch.Histogram, "update", "cdf"),
        calls(sd.BinnedParzenDensity, "learn_one", "pdf"),
    ]
    yield Contest("The same, then `cdf`", ["The same, then `pdf`"], [passes] * rounds)


def rows_of(contest: Contest) -> Iterator[list[str]]:
    theirs, *ours = (1e6 * seconds for seconds in race_passes(contest.rounds))
    for name, own in zip(contest.ours, ours, strict=True):
        yield [name, contest.peer, figure(own), figure(theirs), f"{figure(theirs / own)}×"]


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
    stream, rounds = as_numbers(streams[name]), min(ROUNDS, settings.repeats)
    contests = [
        *classifiers(stream, rounds),
        *regressors(settings),
        *monitors(settings.size(EVENTS), rounds),
        *densities(stream, rounds),
    ]
    gc.freeze()  # or whoever allocates most would pay for searching all these events for garbage
    rows = [row for contest in contests for row in rows_of(contest)]
    gc.unfreeze()
    kinds = [getattr(sd, name) for name in sd.__all__ if name.endswith("Classifier")]
    stalls = [
        [f"`{kind.__name__}`", f"{1e3 * longest_event(kind, stream, 3):.1f} ms"]
        for kind in [*kinds, sd.DensityDetector, sd.BinnedParzenDensity]
    ]
    return {
        "speed": table([f"Ours, on {name}", "Peer", "Our µs", "Their µs", "Speed"], rows, 2),
        "stalls": table(["Model", "Slowest event"], stalls),
    }
