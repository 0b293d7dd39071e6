"""The rank error, size and speed of quantiles, against sketches that do nothing else."""

from __future__ import annotations

import bisect
import functools
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import streamdens as sd
from benchmarks.report import Tables, best_in_bold, figure, size, table
from benchmarks.settings import Settings
from benchmarks.timing import race

BODY = np.linspace(0.02, 0.98, 49)
TAILS = np.array([0.001, 0.002, 0.005, 0.01, 0.99, 0.995, 0.998, 0.999])
MOMENTS = 12


def streams(n: int) -> dict[str, np.ndarray]:
    rng, i = np.random.default_rng(0), np.arange(n)
    normal = rng.normal(size=n)
    return {
        "normal": normal,
        "heavy tail": rng.pareto(0.7, n),
        "sorted": np.sort(normal),
        "reversed": -np.sort(normal),
        "random walk": normal.cumsum(),
        "late jump": np.exp(normal) * np.where(i > 0.97 * n, 1000, 1),
        "repeated integers": rng.zipf(1.2, n).astype(float),
        "a far code": np.where(rng.random(n) < 0.3, -9999.0, normal),
        "bursts": rng.normal(size=n)[i // 150] + normal / 1e6,
        "200 orders of magnitude": np.sign(normal) * 10 ** rng.uniform(-100, 100, n),
        "closing in": np.where(i % 3, 1, -1) * 1e-100 ** (i / n),
    }


class Sketch(NamedTuple):
    learn: Callable[[float], Any]
    quantile: Callable[[float], float]
    saved: Callable[[], bytes]


def ours() -> Sketch:
    model = sd.BinnedParzenDensity()
    return Sketch(model.learn_one, model.quantile, model.to_bytes)


def of_datasketches(name: str, k: int) -> Sketch:
    import datasketches  # the tests take their streams from here, and can do without it

    sketch = getattr(datasketches, name)(k)
    return Sketch(sketch.update, sketch.get_quantile, sketch.serialize)


def river_histogram() -> Sketch:
    from river.sketch import Histogram

    sketch = Histogram()

    def quantile(level: float) -> float:
        """It has no such method, so this takes the first bin at which the count reaches `level`."""
        counts = np.cumsum([cell.count for cell in sketch])
        i = min(bisect.bisect_left(counts, level * sketch.n), len(counts) - 1)
        cell = sketch[i]
        return cell.right - (cell.right - cell.left) * (counts[i] - level * sketch.n) / cell.count

    return Sketch(sketch.update, quantile, lambda: pickle.dumps(sketch))


def river_markers(levels: Any = (*BODY, *TAILS)) -> Sketch:
    """P² follows one level, so each that will be asked for needs its own."""
    from river.stats import Quantile

    each = {level: Quantile(level) for level in levels}

    def learn(value: float) -> None:
        for marker in each.values():
            marker.update(value)

    only = next(iter(each.values())).update if len(each) == 1 else learn
    return Sketch(only, lambda level: each[level].get() or 0.0, lambda: pickle.dumps(each))


SKETCHES: dict[str, Callable[..., Sketch]] = {
    "`BinnedParzenDensity`": ours,
    "KLL, k = 200": functools.partial(of_datasketches, "kll_doubles_sketch", 200),
    "KLL, k = 800": functools.partial(of_datasketches, "kll_doubles_sketch", 800),
    "t-digest, k = 200": functools.partial(of_datasketches, "tdigest_double", 200),
    "river `Histogram`": river_histogram,
    "river `Quantile`": river_markers,
}


def worst_errors(sketch: Sketch, values: np.ndarray) -> tuple[float, float]:
    """Return the largest rank error at any level and moment, and the largest in the tails."""
    levels, errors, start = np.r_[TAILS, BODY], [], 0
    for stop in np.geomspace(500, len(values), MOMENTS).round().astype(int):
        for value in values[start:stop].tolist():
            sketch.learn(value)
        start, ordered = stop, np.sort(values[:stop])
        answers = [sketch.quantile(level) for level in levels.tolist()]
        below, up_to = (
            np.searchsorted(ordered, answers, side) / stop for side in ("left", "right")
        )
        errors.append(np.maximum(below - levels, levels - up_to).clip(0))
    return float(np.max(errors)), float(np.max(np.array(errors)[:, : len(TAILS)]))


def costs(values: list[float]) -> list[list[str]]:
    makers = SKETCHES | {"river `Quantile`": functools.partial(river_markers, [0.99])}
    asked, sketches = values[: len(values) // 10], [make() for make in makers.values()]

    def learn(sketch: Sketch) -> None:
        for value in values:
            sketch.learn(value)

    def learn_and_ask(sketch: Sketch) -> None:
        for value in asked:
            sketch.learn(value)
            sketch.quantile(0.99)

    jobs = [functools.partial(job, each) for each in sketches for job in (learn, learn_and_ask)]
    times = np.reshape(race(*jobs, repeats=3), (-1, 2)) / [len(values), len(asked)] * 1e6
    return [
        [name, size(len(sketch.saved())), figure(one), figure(both), f"{figure(both / one)}×"]
        for name, sketch, (one, both) in zip(makers, sketches, times, strict=True)
    ]


def run(settings: Settings) -> Tables:
    data = streams(settings.size(100_000))
    errors = np.array(
        [[worst_errors(make(), v) for make in SKETCHES.values()] for v in data.values()]
    )
    rows = dict(zip(data, errors[..., 0], strict=True))
    rows["**Worst**"], rows["**Worst in the outer 1%**"] = errors.max(axis=0).T
    cells = [[name, *best_in_bold(row, ".4f", min(row))] for name, row in rows.items()]
    header = ["Sketch", "Saved size", "Learn µs", "Learn and ask µs", "Ratio"]
    return {
        "quantile_errors": table(["Stream", *SKETCHES], cells),
        "quantile_costs": table(header, costs(data["heavy tail"].tolist())),
    }
