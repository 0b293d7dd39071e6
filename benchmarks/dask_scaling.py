"""Learning from Parquet on Dask: one worker against two, and an estimate for a hundred."""

import math
import pickle
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import streamdens
from benchmarks.report import Tables, figure, size, table
from benchmarks.settings import Settings
from streamdens.integrations.dask import _FAN_IN, learn

PARTITIONS = 20
FEATURES = 4
ON_THE_CLUSTER = ["HistogramClassifier", "ParzenClassifier"]
MODELS = [*ON_THE_CLUSTER, "AdaptiveClassifier"]  # the last would keep the cluster for minutes
LARGE_ROWS, LARGE_PARTITIONS, MANY_WORKERS = 10**9, 2000, 100


class Rates(NamedTuple):
    """What one core does."""

    reading: float  # rows a second
    learning: float  # rows a second
    row_bytes: float  # in Parquet
    model_bytes: float  # pickled
    merge: float  # seconds to pickle, unpickle and merge one model
    task: float  # the scheduler's seconds for one task


class Estimate(NamedTuple):
    """Seconds, added up as if no stage overlapped another."""

    reading: float
    learning: float
    merging: float
    scheduling: float


def merge_tasks(partitions: int) -> list[int]:
    """Count the tasks at each level of the tree of merges."""
    groups = math.ceil(partitions / _FAN_IN)
    return [groups, *merge_tasks(groups)] if partitions > 1 else []


def estimate(rates: Rates, rows: int, partitions: int, workers: int) -> Estimate:
    """Let the workers take the tasks of each level in rounds."""
    tree = merge_tasks(partitions)
    rows_each = rows / partitions * math.ceil(partitions / workers)
    merges_each = _FAN_IN * sum(math.ceil(tasks / workers) for tasks in tree)
    return Estimate(
        rows_each / rates.reading,
        rows_each / rates.learning,
        merges_each * rates.merge,
        (partitions + sum(tree)) * rates.task,
    )


def write_parquet(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(PARTITIONS):
        labels = rng.integers(3, size=rows // PARTITIONS)
        columns = {f"x{j}": rng.normal(labels) for j in range(FEATURES)}
        pd.DataFrame(columns | {"label": labels}).to_parquet(folder / f"{number:02}.parquet")


def best(job: Callable[[], Any], repeats: int, clock: Callable[[], float]) -> tuple[float, Any]:
    """Give the least time of several runs, which leaves out compiling, and the last result."""
    seconds = math.inf
    for _ in range(repeats):
        started = clock()
        result = job()
        seconds = min(seconds, clock() - started)
    return seconds, result


def on_cluster(workers: int, folder: Path, repeats: int) -> tuple[dict[str, float], float]:
    """Time each model's run, and the scheduler's work on one task."""
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
    )

    def seconds(model: Any) -> float:
        frame = dd.read_parquet(folder)
        return best(lambda: learn(model(), frame, "label"), repeats, time.perf_counter)[0]

    with cluster, Client(cluster) as client:
        runs = {name: seconds(getattr(streamdens, name)) for name in ON_THE_CLUSTER}
        # The scheduler runs in this process, and the workers do not.
        scheduling, results = best(
            lambda: client.gather(client.map(abs, range(1000), pure=False)), 2, time.process_time
        )
    return runs, scheduling / len(results)


def measure(name: str, folder: Path, task: float, repeats: int) -> Rates:
    """Use processor time, since Arrow reads on several threads and a worker has one core."""

    def learnt(rows: pd.DataFrame) -> Any:
        model = getattr(streamdens, name)()
        model.learn_many(rows.drop(columns="label"), rows["label"])
        return model

    first, second, *_ = sorted(folder.iterdir())
    reading, rows = best(lambda: pd.read_parquet(first), repeats, time.process_time)
    learning, model = best(lambda: learnt(rows), repeats, time.process_time)
    other = pickle.dumps(learnt(pd.read_parquet(second)))
    copies = [pickle.loads(other) for _ in range(repeats)]
    merge, _ = best(
        lambda: copies.pop().merge(pickle.loads(pickle.dumps(model))), repeats, time.process_time
    )
    row_bytes = first.stat().st_size / len(rows)
    return Rates(len(rows) / reading, len(rows) / learning, row_bytes, len(other), merge, task)


def by_model(columns: dict[str, dict[str, str]]) -> str:
    lines = next(iter(columns.values()))
    cells = [[line, *(column[line] for column in columns.values())] for line in lines]
    return table(["", *(f"`{name}`" for name in columns)], cells)


def rate_cells(rates: Rates) -> dict[str, str]:
    return {
        "Reading, rows/s": f"{round(rates.reading, -3):,.0f}",
        "Learning, rows/s": f"{round(rates.learning, -3):,.0f}",
        "A pickled model": size(rates.model_bytes),
        "Pickling, unpickling and merging one": f"{figure(rates.merge * 1e3)} ms",
        "Scheduling one task": f"{figure(rates.task * 1e3)} ms",
    }


def estimate_cells(rates: Rates) -> dict[str, str]:
    one, many = (estimate(rates, LARGE_ROWS, LARGE_PARTITIONS, n) for n in (1, MANY_WORKERS))
    models = LARGE_PARTITIONS + sum(merge_tasks(LARGE_PARTITIONS))
    delivery = LARGE_ROWS * rates.row_bytes / (many.reading + many.learning)
    return {
        **{stage.title(): f"{figure(seconds)} s" for stage, seconds in many._asdict().items()},
        f"**In all, on {MANY_WORKERS} workers**": f"**{figure(sum(many))} s**",
        "On one worker": f"{figure(sum(one))} s",
        "Models moved, at most": size(models * rates.model_bytes),
        "Storage must deliver": f"{figure(delivery / 1e9)} GB/s",
    }


def run(settings: Settings) -> Tables:
    rows, repeats = settings.size(10_000_000), min(settings.repeats, 3)
    with tempfile.TemporaryDirectory() as folder:
        write_parquet(Path(folder), rows)
        (one, _), (two, task) = (on_cluster(n, Path(folder), repeats) for n in (1, 2))
        rates = {name: measure(name, Path(folder), task, repeats) for name in MODELS}
    cells = []
    for name in ON_THE_CLUSTER:
        expected = [sum(estimate(rates[name], rows, PARTITIONS, n)) for n in (1, 2)]
        times = [f"{seconds:.2f} s" for seconds in (one[name], two[name], *expected)]
        cells.append([f"`{name}`", f"{rows:,}", *times])
    header = ["Model", "Rows", "One worker", "Two workers", "Estimate for one", "For two"]
    return {
        "dask": table(header, cells),
        "dask-rates": by_model({name: rate_cells(each) for name, each in rates.items()}),
        "dask-estimate": by_model({name: estimate_cells(each) for name, each in rates.items()}),
    }
