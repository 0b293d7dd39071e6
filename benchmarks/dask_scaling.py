"""One Dask worker against two, learning from Parquet."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import streamdens
from streamdens.integrations.dask import learn

PARTITIONS = 20
FEATURES = 4
MODELS = ["HistogramClassifier", "ParzenClassifier"]
REPEATS = 3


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


def run(quick: bool) -> str:
    rows = 1_000_000 if quick else 10_000_000
    with tempfile.TemporaryDirectory() as name:
        write_parquet(Path(name), rows)
        one, two = (best_times(workers, Path(name), 2 if quick else REPEATS) for workers in (1, 2))
    table = [
        "| Model | Rows | One worker | Two workers | Speed-up | Saved model | One merge |",
        "| --- | ---: | ---: | ---: | ---: | ---: | ---: |",
    ]
    for name in MODELS:
        (slow, model), (fast, _) = one[name], two[name]
        table.append(
            f"| `{name}` | {rows:,} | {slow:.2f} s | {fast:.2f} s | {slow / fast:.2f} "
            f"| {len(model.to_bytes()) / 2**10:,.0f} KiB | {merge_seconds(model) * 1e3:.1f} ms |"
        )
    return "\n".join(table)


if __name__ == "__main__":
    print(run(quick="--quick" in sys.argv))
