"""The error of one-dimensional densities, against a batch estimate that keeps every point."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from KDEpy import FFTKDE

import streamdens as sd
from benchmarks.report import Tables, best_in_bold, table
from benchmarks.settings import Settings
from benchmarks.shapes import MARRON_WAND, OTHER_SHAPES, l1_error

Fit = Callable[[np.ndarray], Callable[[Any], Any]]


def streamed(kind: type) -> Fit:
    def fit(values: np.ndarray) -> Callable[[Any], Any]:
        model = kind()
        model.learn_many(values)
        return model.pdf

    return fit


def kdepy(values: np.ndarray) -> Callable[[Any], Any]:
    with warnings.catch_warnings(action="ignore"):
        grid, heights = FFTKDE(bw="ISJ").fit(values).evaluate(2**16)
    return lambda points: np.interp(points, grid, heights, left=0, right=0)


FITS = {
    "`BinnedParzenDensity`": streamed(sd.BinnedParzenDensity),
    "`ParzenDensity`": streamed(sd.ParzenDensity),
    "`HistogramDensity`": streamed(sd.HistogramDensity),
    "KDEpy (ISJ)": kdepy,
}


def errors(truth: Any, points: int, seeds: int) -> np.ndarray:
    samples = [truth.sample(points, rng=seed) for seed in range(seeds)]
    return np.mean([[l1_error(fit(v), truth) for fit in FITS.values()] for v in samples], axis=0)


def run(settings: Settings) -> Tables:
    points, seeds = settings.size(100_000), 1 if settings.quick else 5
    rows = {name: errors(truth, points, seeds) for name, truth in MARRON_WAND.items()}
    rows["**Mean of these**"] = np.mean(list(rows.values()), axis=0)
    rows |= {name: errors(truth, points, seeds) for name, truth in OTHER_SHAPES.items()}
    cells = [[name, *best_in_bold(row, ".3f", min(row))] for name, row in rows.items()]
    return {"densities": table(["Shape", *FITS], cells)}
