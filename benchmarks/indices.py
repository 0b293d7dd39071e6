"""The KD-tree against the scan, and whether `index="auto"` picks the faster."""

from __future__ import annotations

import functools

import numpy as np

import streamdens as sd
from benchmarks.report import Tables, figure, table
from benchmarks.settings import Settings
from benchmarks.timing import race

INDICES = ["scan", "kdtree", "auto"]
# Points, features and k.
CASES = [
    (1_000, 3, 5),
    (10_000, 3, 5),
    (10_000, 3, 100),
    (100_000, 3, 5),
    (100_000, 3, 316),
    (100_000, 6, 5),
    (100_000, 12, 5),
]


def query_times(points: int, features: int, k: int, settings: Settings) -> list[float]:
    """Return the µs that one query takes with each index."""
    rng, jobs = np.random.default_rng(0), []
    rows, queries = (rng.normal(size=(n, features)) for n in (points, settings.size(2000)))
    for index in INDICES:
        model = sd.KNNDensity(capacity=points, k=k, index=index)
        model.learn_many(rows)
        jobs.append(functools.partial(model.logpdf, queries, n_jobs=1))
    return [1e6 * t / len(queries) for t in race(*jobs, repeats=settings.repeats)]


def run(settings: Settings) -> Tables:
    rows = []
    for case in CASES:
        scan, tree, auto = query_times(*case, settings)
        times = map(figure, (scan, tree, auto))
        rows.append([*(f"{n:,}" for n in case), *times, f"{figure(scan / tree)}×"])
    header = ["Points", "Features", "k", "Scan µs", "KD-tree µs", "Auto µs", "Tree's speed"]
    return {"indices": table(header, rows, 0)}
