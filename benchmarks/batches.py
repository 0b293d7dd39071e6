"""Many rows at once, against libraries that are built for that."""

from __future__ import annotations

import boost_histogram as bh
import numpy as np
import pandas as pd
from scipy import stats

import streamdens as sd
from benchmarks.report import Tables, figure, table
from benchmarks.settings import Settings
from benchmarks.timing import race


def fill_times(X: np.ndarray | pd.DataFrame, repeats: int) -> list[float]:
    columns = np.asarray(X).T  # a view, so both sides read the same memory
    axis = bh.axis.Regular(32, -4, 4)
    return race(
        lambda: sd.HistogramDensity(bins=32, bounds=[-4, 4], joint=True).learn_many(X),
        lambda: bh.Histogram(axis, axis).fill(*columns),
        repeats=3 * repeats,
    )


def pdf_times(points: np.ndarray, queries: np.ndarray, repeats: int) -> list[float]:
    ours, theirs = sd.ParzenDensity(capacity=len(points)), stats.gaussian_kde(points.T)
    ours.learn_many(points)
    return race(lambda: ours.pdf(queries), lambda: theirs(queries.T), repeats=repeats)


def throughput(kind: type, X: np.ndarray, y: np.ndarray) -> list[str]:
    model = kind()
    times = race(lambda: model.learn_many(X, y), lambda: model.predict_proba_many(X), repeats=2)
    return [f"`{kind.__name__}`", *(f"{round(len(X) / t, -3):,.0f}" for t in times)]


def run(settings: Settings) -> Tables:
    rng, repeats = np.random.default_rng(0), settings.repeats
    rows = rng.normal(size=(settings.size(2_000_000), 2))
    frame, queries = pd.DataFrame(rows, copy=True), rows[-settings.size(10_000) :]
    fill = f"Fill 32 × 32 cells from {len(rows):,} rows"
    races = {
        (f"{fill} of a data frame", "boost-histogram"): fill_times(frame, repeats),
        ("The same, of a row-major array", "boost-histogram"): fill_times(rows, repeats),
        (f"`pdf` of 2,000 points in 2-D, at {len(queries):,} queries", "SciPy `gaussian_kde`"): (
            pdf_times(rows[:2000], queries, repeats)
        ),
    }
    cells = [
        [*names, figure(1e3 * ours), figure(1e3 * theirs), f"{figure(theirs / ours)}×"]
        for names, (ours, theirs) in races.items()
    ]
    y = rng.integers(3, size=settings.size(200_000))
    X = rng.normal(y[:, None] / 2, size=(len(y), 8))
    rates = [throughput(getattr(sd, name), X, y) for name in sd.__all__ if "Classifier" in name]
    return {
        "batches": table(["Job", "Peer", "Our ms", "Their ms", "Speed"], cells, 2),
        "throughput": table(
            ["Model", "`learn_many`, rows/s", "`predict_proba_many`, rows/s"], rates
        ),
    }
