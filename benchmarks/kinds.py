"""Generated streams of the kinds on which a vote of neighbours is weak."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from river.datasets import synth

from benchmarks.classification import evaluate
from benchmarks.models import ENTRANTS, nominal_features
from benchmarks.report import Tables, best_in_bold, table
from benchmarks.settings import Settings, Stream

COMPARED = ("Adaptive", "river HT", "river ARF")
SEED = 2


def as_stream(X: np.ndarray, y: np.ndarray) -> Stream:
    return [
        (dict(enumerate(row)), label) for row, label in zip(X.tolist(), y.tolist(), strict=True)
    ]


def correlated(n: int) -> Stream:
    rng = np.random.default_rng(SEED)
    y, mixing = rng.integers(4, size=n), rng.normal(size=(12, 12))
    sources = rng.normal(0.7 * rng.normal(size=(4, 12))[y]) * np.geomspace(1, 0.05, 12)
    return as_stream(sources @ mixing, y)


def rules(n: int) -> Stream:
    rng = np.random.default_rng(SEED)
    X = rng.integers(12, size=(n, 8))
    a, b, c, d, e = (rng.permutation(12)[X[:, j]] < 6 for j in range(5))
    return as_stream(X.astype(str), (a & b | c & d & ~e) ^ (rng.random(n) < 0.03))


def wandering(n: int) -> Stream:
    rng = np.random.default_rng(SEED)
    X = np.cumsum(rng.normal(size=(n + 30, 3)), axis=0) + rng.normal(0, 2, size=(n + 30, 3))
    means = np.convolve(X[:, 0], np.ones(30) / 30, "valid")[:-1]
    return as_stream(X[30:], X[30:, 0] > means)


def from_river(generator: Any) -> Callable[[int], Stream]:
    return lambda n: list(generator.take(n))


KINDS = {
    "12 correlated features, 4 classes": correlated,
    "river's `Waveform`": from_river(synth.Waveform(seed=SEED)),
    "river's `Agrawal`, function 4": from_river(synth.Agrawal(4, SEED, perturbation=0.05)),
    "river's `RandomTree`": from_river(synth.RandomTree(SEED, SEED)),
    "Rules over 8 features of 12 categories": rules,
    "A price against its recent mean": wandering,
}


def run(settings: Settings) -> Tables:
    rows = []
    for name, make in KINDS.items():
        print(f"  {name}", file=sys.stderr)
        stream = make(settings.size(10_000))
        models = (ENTRANTS[each].make(nominal_features(stream), 0) for each in COMPARED)
        scores = [evaluate(model, stream, 0).accuracy for model in models]
        rows.append([name, *best_in_bold(scores, ".1f", max(scores))])
    return {"kinds": table(["Stream", *COMPARED], rows)}
