"""Accuracy, log-loss, time and memory, test-then-train, against river's classifiers."""

from __future__ import annotations

import gc
import math
import pickle
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks import tradeoff
from benchmarks.models import BASELINE, ENTRANTS, OURS, as_numbers, nominal_features
from benchmarks.report import Tables, best_in_bold, figure, size, table
from benchmarks.settings import Settings, Stream

DELAY = 100
TIMED_EVENTS = 5000
NOT_DRAWN = (BASELINE, "Parzen record", "kNN auto")
LEAST_PROBABILITY = 1e-6


class Result(NamedTuple):
    accuracy: float  # percent
    log_loss: float
    mean_time: float  # µs
    tail_time: float  # µs, the 99.9th percentile
    memory: float  # bytes


Results = dict[str, list[Result]]  # by stream, in the order of ENTRANTS


def evaluate(model: Any, stream: Stream, delay: int) -> Result:
    """Predict event i, then learn event i − delay."""
    right, loss, times = 0, 0.0, np.empty(len(stream))
    for i, (x, y) in enumerate(stream):
        started = time.perf_counter()
        posterior = model.predict_proba_one(x)
        if i >= delay:
            model.learn_one(*stream[i - delay])
        times[i] = time.perf_counter() - started
        right += max(posterior, key=posterior.get, default=None) == y
        loss -= math.log(max(posterior.get(y, 0.0), LEAST_PROBABILITY))
    memory = model.nbytes if hasattr(model, "nbytes") else len(pickle.dumps(model))
    n = len(stream)
    tail = np.quantile(times, 0.999)
    return Result(100 * right / n, loss / n, 1e6 * times.mean(), 1e6 * tail, memory)


def compare(name: str, stream: Stream, delay: int) -> list[Result]:
    print(f"  {name}, labels {delay} late", file=sys.stderr)
    nominal, numbers, results = nominal_features(stream), as_numbers(stream), []
    for label, entrant in ENTRANTS.items():
        events = numbers if entrant.needs_numbers else stream
        if label in OURS:
            evaluate(entrant.make(nominal, delay), events[:1000], delay)  # compiles
        gc.collect()
        gc.freeze()  # the collector's walks over our lists of events are no model's fault
        results.append(evaluate(entrant.make(nominal, delay), events, delay))
    gc.unfreeze()
    return results


def by_stream(results: Results) -> str:
    rows = {name: [result.accuracy for result in row] for name, row in results.items()}
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    cells = [[name, *best_in_bold(row, ".1f", max(row))] for name, row in rows.items()]
    losses = np.mean([[result.log_loss for result in row] for row in results.values()], axis=0)
    cells.append(["**Log-loss**", *best_in_bold(losses, ".3f", min(losses))])
    return table(["Stream", *ENTRANTS], cells)


def overall(results: Sequence[Result]) -> Result:
    """Average the scores, and take the geometric mean of the costs, which span decades."""
    columns = np.transpose(results)
    return Result(*columns[:2].mean(axis=1), *np.exp(np.log(columns[2:]).mean(axis=1)))


def run(settings: Settings) -> Tables:
    sys.setrecursionlimit(20_000)  # pickle descends river's deepest trees
    streams = settings.labelled_streams()
    prompt = {name: compare(name, stream, 0) for name, stream in streams.items()}
    timed = [compare(name, stream[:TIMED_EVENTS], 0) for name, stream in streams.items()]
    late = {name: compare(name, streams[name], DELAY) for name in settings.late or streams}
    columns = dict(zip(ENTRANTS, zip(*prompt.values(), strict=True), strict=True))
    times = map(overall, zip(*timed, strict=True))
    means = {
        name: overall(column)._replace(mean_time=each.mean_time, tail_time=each.tail_time)
        for (name, column), each in zip(columns.items(), times, strict=True)
    }
    most = {name: max(result.memory for result in column) for name, column in columns.items()}
    summary = [
        [
            name,
            f"{accuracy:.1f}%",
            f"{loss:.3f}",
            figure(mean),
            figure(tail),
            *map(size, (memory, most[name])),
        ]
        for name, (accuracy, loss, mean, tail, memory) in means.items()
    ]
    points = {name: (r.accuracy, r.mean_time, r.memory) for name, r in means.items()}
    points = {name: point for name, point in points.items() if name not in NOT_DRAWN}
    tradeoff.draw(points, OURS, means[BASELINE].accuracy, len(streams)).savefig(settings.figure)
    header = ["Model", "Accuracy", "Log-loss", "Mean µs", "99.9% µs", "Memory", "Most memory"]
    return {
        "summary": table(header, summary),
        "accuracy": by_stream(prompt),
        "late-accuracy": by_stream(late),
    }
