"""How well anomalies are ranked, with no label seen."""

from __future__ import annotations

from typing import Any

import numpy as np
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import streamdens as sd
from benchmarks.models import as_numbers
from benchmarks.report import Tables, best_in_bold, table
from benchmarks.settings import Settings, Stream

WARM_UP = 256  # events that are learnt but not counted
HEADER = ["Data", "`DensityDetector`", "river HST", "river LODA", "Isolation forest (batch)"]


def streamed(model: Any, stream: Stream) -> list[float]:
    scores = []
    for i, (x, _) in enumerate(stream):
        scores.append(model.score_one(x) if i >= WARM_UP else 0.0)
        model.learn_one(x)
    return scores


def areas(stream: Stream) -> list[float]:
    numbers = as_numbers(stream)
    rows = np.array([list(x.values()) for x, _ in numbers])
    scores = [
        streamed(sd.DensityDetector(), stream),
        streamed(preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1), numbers),
        streamed(preprocessing.StandardScaler() | anomaly.LODA(seed=1), numbers),
        -IsolationForest(random_state=1).fit(rows).score_samples(rows),
    ]
    labels = [int(y) for _, y in stream]
    return [roc_auc_score(labels[WARM_UP:], each[WARM_UP:]) for each in scores]


def calibration(settings: Settings) -> str:
    events, rng = settings.size(400_000), np.random.default_rng(0)
    thresholds = 0.99, 0.999, 0.9999
    streams = {
        "One normal feature": (None, rng.normal(size=(events, 1))),
        "Ten normal features": (None, rng.normal(size=(events, 10))),
        "Two log-normal features": (None, rng.lognormal(size=(events, 2))),
        "Two uniform features": (None, rng.random((events, 2))),
        "One normal feature, `half_life=300`": (300, rng.normal(size=(events, 1))),
    }
    rows = [["Exactly calibrated", *(f"{(1 - level) * events:,.0f}" for level in thresholds)]]
    for name, (half_life, values) in streams.items():
        stream = [(dict(enumerate(row)), 0) for row in values.tolist()]
        scores = np.array(streamed(sd.DensityDetector(half_life=half_life), stream))
        rows.append([name, *(f"{(scores > level).sum():,}" for level in thresholds)])
    return table([f"{events:,} events of", *(f"Above {level}" for level in thresholds)], rows)


def run(settings: Settings) -> Tables:
    rows = {name: areas(stream) for name, stream in settings.anomaly_streams().items()}
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    cells = [[name, *best_in_bold(row, ".3f", max(row))] for name, row in rows.items()]
    return {"anomalies": table(HEADER, cells), "calibration": calibration(settings)}
