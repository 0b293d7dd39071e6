"""How soon a change in one feature of ten is reported, and how often a steady stream is."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

import numpy as np
from river import drift

import streamdens as sd
from benchmarks.drift_in_time import faults, healthy, swings
from benchmarks.report import Tables, figure, table
from benchmarks.settings import Settings
from streamdens.compiled.fields import Floats, Table

FEATURES, BEFORE, AFTER = 10, 3000, 1000
Reports = Iterator[tuple[int, list[int]]]  # each with its row, and the features that it names

CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "Moved by half a deviation": lambda line: line + line.std() / 2,
    "1.5 times as wide": lambda line: line.mean() + 1.5 * (line - line.mean()),
    "Stuck": lambda line: np.full_like(line, line[0]),
    "Missing": lambda line: np.full_like(line, math.nan),
    "Shuffled": lambda line: np.roll(line, len(line) // 2),
}


def steady(n: int, seed: int) -> Table:
    """Return rows of correlated features, every other one skewed, each with a deviation of 1."""
    rng = np.random.default_rng(seed)
    rows = math.sqrt(0.5) * (rng.normal(size=(n, 1)) + rng.normal(size=(n, FEATURES)))
    rows[:, 1::2] = np.exp(0.8 * rows[:, 1::2])
    return (rows - rows.mean(axis=0)) / rows.std(axis=0)


def ours(rows: Table) -> Reports:
    detector = sd.DensityDrift()
    for i, row in enumerate(rows.tolist()):
        detector.update(dict(enumerate(row)))
        if detector.drift_detected:
            yield i, [int(str(change.feature)) for change in detector.changes]


def one_for_each_feature(make: Callable[[], drift.ADWIN | drift.KSWIN]) -> Callable[..., Reports]:
    def reports(rows: Table) -> Reports:
        detectors = [make() for _ in range(FEATURES)]
        for i, row in enumerate(rows.tolist()):
            present = [j for j, value in enumerate(row) if not math.isnan(value)]
            for j in present:
                detectors[j].update(row[j])
            if named := [j for j in present if detectors[j].drift_detected]:
                yield i, named

    return reports


DETECTORS: dict[str, Callable[[Table], Reports]] = {
    "`DensityDrift`": ours,
    "river ADWIN": one_for_each_feature(drift.ADWIN),
    "river KSWIN": one_for_each_feature(lambda: drift.KSWIN(seed=1)),
}


def delay(name: str, change: Callable[[Floats], Floats], trial: int) -> float:
    """Return the events until a report names the changed feature first or second, if one does."""
    rows, j = steady(BEFORE + AFTER, trial), trial % FEATURES
    rows[BEFORE:, j] = change(rows[BEFORE:, j])
    if name != "`DensityDrift`":  # the other features' detectors know nothing of this one
        rows[:, np.arange(FEATURES) != j] = math.nan
    if "KSWIN" in name:  # it is slow, and remembers only 100 values
        rows[: BEFORE - 200] = math.nan
    found = (i for i, named in DETECTORS[name](rows) if i >= BEFORE and j in named[:2])
    return next(found, math.inf) + 1 - BEFORE


def delays_in_words(delays: list[float]) -> str:
    found = [each for each in delays if each < math.inf]
    missed = f", {len(delays) - len(found)} missed" if len(found) < len(delays) else ""
    return f"{np.median(found):.0f} ({max(found):.0f}){missed}" if found else "never"


def comparison(settings: Settings) -> str:
    trials, events = settings.size(20), settings.size(300_000)
    rows = [
        [title, *(delays_in_words([delay(d, change, k) for k in range(trials)]) for d in DETECTORS)]
        for title, change in CHANGES.items()
    ]
    alarms, times = ["False alarms in 300,000 events"], ["µs an event"]
    for name, reports in DETECTORS.items():
        n = events // 100 if "KSWIN" in name else events  # it is slow, and its alarms are many
        stream, start = steady(n, seed=trials), time.process_time()
        count = sum(1 for _ in reports(stream))
        times.append(figure((time.process_time() - start) / n * 1e6))
        alarms.append(f"{count * 300_000 / n:,.0f}")
    return table(["Change", *DETECTORS], [*rows, alarms, times])


def run(settings: Settings) -> Tables:
    return {
        "drift": comparison(settings),
        "drift_healthy": healthy(settings),
        "drift_faults": faults(settings),
        "drift_swings": swings(settings),
    }
