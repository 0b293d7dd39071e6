"""Error, intervals, time and memory, test-then-train, against river's regressors."""

from __future__ import annotations

import gc
import pickle
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import dummy, forest, linear_model, neighbors, preprocessing, stats

import streamdens
from benchmarks.models import Entrant, as_numbers, nominal_features
from benchmarks.report import Tables, best_in_bold, figure, size, table
from benchmarks.settings import Settings, Stream

WARM_UP = 50  # events that are learnt but not scored
WINDOW = 1000  # a peer's interval comes from this many of its latest errors
OURS = "Adaptive"


def _linear() -> Any:
    """It has no intercept, so the target is centred for it."""
    return preprocessing.TargetStandardScaler(linear_model.BayesianLinearRegression())


def _knn() -> Any:
    return neighbors.KNNRegressor(engine=neighbors.LazySearch(window_size=1000))


ENTRANTS = {
    OURS: Entrant(lambda *_: streamdens.AdaptiveRegressor()),
    "river linear": Entrant(lambda *_: preprocessing.StandardScaler() | _linear(), True),
    "river kNN": Entrant(lambda *_: preprocessing.StandardScaler() | _knn(), True),
    "river ARF": Entrant(lambda *_: forest.ARFRegressor(seed=1), True),  # its leaves refuse text
    "river AMF": Entrant(lambda *_: forest.AMFRegressor(seed=1), True),
    "No change": Entrant(lambda *_: dummy.StatisticRegressor(stats.Shift(0))),
}


class Result(NamedTuple):
    error: float  # RMSE, over the target's standard deviation
    interval_score: float  # Winkler's, in the same unit
    coverage: float
    time: float  # µs
    memory: float  # bytes


def evaluate(model: Any, stream: Stream) -> Result:
    """Time the prediction and the learning. The intervals are worked out off the clock."""
    has_intervals = hasattr(model, "predict_interval_many")
    means, ends, seconds = [], [], 0.0
    for x, y in stream:
        if has_intervals:
            ends.append(model.predict_proba_one(x).interval(0.9))
        started = time.perf_counter()
        means.append(model.predict_one(x) or 0.0)
        model.learn_one(x, y)
        seconds += time.perf_counter() - started
    targets = np.array([y for _, y in stream])
    errors = targets - means
    if not has_intervals:
        recent = pd.Series(errors).shift().rolling(WINDOW, min_periods=1)
        ends = np.transpose([recent.quantile(q) + means for q in (0.05, 0.95)]).tolist()
    (lows, highs), y, unit = np.transpose(ends[WARM_UP:]), targets[WARM_UP:], targets.std()
    misses = np.maximum(lows - y, 0) + np.maximum(y - highs, 0)
    return Result(
        np.sqrt(np.mean(errors[WARM_UP:] ** 2)) / unit,
        np.mean(highs - lows + 20 * misses) / unit,
        np.mean(misses == 0),
        1e6 * seconds / len(stream),
        model.nbytes if has_intervals else len(pickle.dumps(model)),
    )


def compare(name: str, stream: Stream) -> list[Result]:
    print(f"  {name}", file=sys.stderr)
    nominal, numbers = nominal_features(stream), as_numbers(stream)
    evaluate(ENTRANTS[OURS].make(nominal, 0), stream[: 2 * WARM_UP])  # compiles
    gc.collect()
    gc.freeze()  # the collector's walks over our lists of events are no model's fault
    results = [
        evaluate(entrant.make(nominal, 0), numbers if entrant.needs_numbers else stream)
        for entrant in ENTRANTS.values()
    ]
    gc.unfreeze()
    return results


def by_stream(names: Sequence[str], values: np.ndarray) -> str:
    rows = zip([*names, "**Mean**"], [*values, values.mean(axis=0)], strict=True)
    cells = [[name, *best_in_bold(row, ".3f", min(row))] for name, row in rows]
    return table(["Stream", *ENTRANTS], cells)


def run(settings: Settings) -> Tables:
    sys.setrecursionlimit(20_000)  # pickle descends river's deepest trees
    streams = settings.regression_streams()
    results = np.array([compare(name, stream) for name, stream in streams.items()])
    errors, scores, coverages, times, memories = np.moveaxis(results, -1, 0)
    typical_times = np.exp(np.log(times).mean(axis=0))
    costs = [
        [
            name,
            f"{coverages[:, k].min():.1%} to {coverages[:, k].max():.1%}",
            figure(typical_times[k]),
            f"{typical_times[k] / typical_times[0]:.2f}",
            size(memories[:, k].max()),
        ]
        for k, name in enumerate(ENTRANTS)
    ]
    header = ["Model", "Coverage", "Mean µs", "Time over ours", "Most memory"]
    return {
        "regression-error": by_stream(list(streams), errors),
        "regression-intervals": by_stream(list(streams), scores),
        "regression-costs": table(header, costs),
    }
