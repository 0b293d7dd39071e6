"""How time and memory grow with the events, features, classes and capacity."""

from __future__ import annotations

import gc
from typing import Any

import numpy as np
import psutil

import streamdens as sd
from benchmarks.models import QUESTIONS
from benchmarks.report import Tables, figure, size, table
from benchmarks.settings import Settings
from benchmarks.timing import predict_and_learn, race

CLASSIFIERS = [getattr(sd, name) for name in sd.__all__ if name.endswith("Classifier")]
BASE = {"events": 25_000, "features": 8, "classes": 4, "capacity": 1}
BLOCK = 1000


def cost(kind: Any, events: int, features: int, classes: int, capacity: int) -> np.ndarray:
    """Return the µs per event and the bytes. `capacity` is a multiple of the default."""
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=events)
    rows = rng.normal(rng.normal(size=(classes, features))[labels]).tolist()
    stream = [(dict(enumerate(row)), y) for row, y in zip(rows, labels.tolist(), strict=True)]
    arguments = {"capacity": capacity * kind.capacity} if hasattr(kind, "capacity") else {}
    (seconds,) = race(lambda: predict_and_learn(kind(**arguments), stream), repeats=2)
    model = kind(**arguments)
    model.learn_many(np.array(rows), labels)
    return np.array([1e6 * seconds / events, model.nbytes])


def tenfold(kind: Any, base: dict[str, int]) -> list[str]:
    time, memory = usual = cost(kind, **base)
    cells = [f"`{kind.__name__}`", f"{figure(time)} µs, {size(memory)}"]
    for name in base:
        if name == "capacity" and not hasattr(kind, name):
            cells.append("")
        else:
            time, memory = cost(kind, **base | {name: 10 * base[name]}) / usual
            cells.append(f"{time:.1f}×, {memory:.1f}×")
    return cells


def long_run(kind: Any, events: int) -> list[str]:
    """Measure after a tenth of the events and after all. Each brings a new category."""
    rng, model, sizes = np.random.default_rng(0), kind(), []
    for start in range(0, events, BLOCK):
        for i, value in enumerate(rng.normal(size=BLOCK).tolist(), start):
            x = {"value": value} | ({} if kind is sd.BinnedParzenDensity else {"id": f"id{i}"})
            if question := QUESTIONS[kind.__name__]:
                getattr(model, question)(x)
            model.learn_one(x, *[i % 3] * model._supervised)
        if start + BLOCK in (events // 10, events):
            gc.collect()
            sizes.append((model.nbytes, psutil.Process().memory_info().rss))
    (early, early_process), (late, late_process) = sizes
    change = (late_process - early_process) / 2**20
    return [f"`{kind.__name__}`", f"{early:,}", f"{late:,}", f"{change:+.1f} MiB"]


def run(settings: Settings) -> Tables:
    base, events = BASE | {"events": settings.size(BASE["events"])}, settings.size(1_000_000)
    estimators = [getattr(sd, name) for name in QUESTIONS]
    header = ["Model", f"`nbytes` at {events // 10:,}", f"At {events:,}", "Change in the process"]
    return {
        "memory": table(header, [long_run(kind, events) for kind in estimators]),
        "growth": table(
            ["Model", "Base", *(f"10× {name}" for name in base)],
            [tenfold(kind, base) for kind in CLASSIFIERS],
        ),
    }
