"""One Dask worker against two, learning from Parquet."""

import tempfile
import time
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import streamdens
from benchmarks.report import Tables, size, table
from benchmarks.settings import Settings
from streamdens.integrations.dask import learn

PARTITIONS = 20
FEATURES = 4
MODELS = ["HistogramClassifier", "ParzenClassifier"]


def write_parquet(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(PARTITIONS):
        labels = rng.integers(3, size=rows // PARTITIONS)
        columns = {f"x{j}": rng.normal(labels) for j in range(FEATURES)}
        pd.DataFrame(columns | {"label": labels}).to_parquet(folder / f"{number:02}.parquet")


def timed_learning(name: str, folder: Path) -> tuple[float, Any]:
    started = time.perf_counter()
    model = learn(getattr(streamdens, name)(), dd.read_parquet(folder), target="label")
    return time.perf_counter() - started, model


def best_times(workers: int, folder: Path, repeats: int) -> dict[str, tuple[float, Any]]:
    """Take the best of several runs, so that the workers' start and compiling do not count."""
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster):
        return {
            name: min((timed_learning(name, folder) for _ in range(repeats)), key=lambda r: r[0])
            for name in MODELS
        }


def merge_seconds(model: Any) -> float:
    other = streamdens.from_bytes(model.to_bytes())
    other.merge(model)
    started = time.perf_counter()
    other.merge(model)
    return time.perf_counter() - started


def run(settings: Settings) -> Tables:
    rows, repeats = settings.size(10_000_000), min(settings.repeats, 3)
    with tempfile.TemporaryDirectory() as folder:
        write_parquet(Path(folder), rows)
        one, two = (best_times(workers, Path(folder), repeats) for workers in (1, 2))
    cells = []
    for name in MODELS:
        (slow, model), (fast, _) = one[name], two[name]
        times = f"{slow:.2f} s", f"{fast:.2f} s", f"{slow / fast:.2f}×"
        merge = f"{merge_seconds(model) * 1e3:.1f} ms"
        cells.append([f"`{name}`", f"{rows:,}", *times, size(len(model.to_bytes())), merge])
    header = ["Model", "Rows", "One worker", "Two workers", "Speed", "Saved model", "One merge"]
    return {"dask": table(header, cells)}
