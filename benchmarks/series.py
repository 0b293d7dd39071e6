"""How well a monitor pages: on labelled series, on generated faults, and at what speed."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from river import anomaly, preprocessing
from scipy.signal import lfilter

import streamdens as sd
from benchmarks import hosts, kpi, nab
from benchmarks.report import Tables, figure, table
from benchmarks.settings import Settings, Stream
from benchmarks.timing import race

STEP, DAY = 300.0, 288  # seconds, and events
LENGTH, FAULT_AT, FAULT_LENGTH, WARM_UP = 35 * DAY, 21 * DAY + 120, 100, 3 * DAY
PARTS = "Two thirds", "Every third series"
FAULTS = ("spike", "record", "shift", "noise", "stuck", "wrong hour")


def forest() -> Any:
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)


def openings(monitor: Any, values: Sequence[float], times: Sequence[Any]) -> list[int]:
    rows: dict[Any, int] = {}
    known = {each.start for each in monitor.incidents}
    for row, event in enumerate(zip(values, times, strict=True)):
        if (incident := monitor.update(*event)) and incident.start not in known:
            rows.setdefault(incident.start, row)
    return list(rows.values())


def parts(results: list[Any]) -> list[list[Any]]:
    """Return all, then those outside every third series, and then that third."""
    return [results, [each for i, each in enumerate(results) if i % 3 < 2], results[2::3]]


def monitored(make: Callable[[], Any], stream: Stream) -> nab.Tally:
    times = [dt.datetime.fromisoformat(x["timestamp"]) for x, _ in stream]
    alarms = openings(make(), [x["value"] for x, _ in stream], times)
    return nab.tally([int(y) for _, y in stream], alarms)


def forest_at_its_best(streams: list[Stream]) -> list[nab.Tally]:
    """An alarm is a score above the best of 30 thresholds, after 50 events below it."""
    scores = []
    for stream in streams:
        model, own = forest(), []
        for x, _ in stream:
            own.append(model.score_one({"value": x["value"]}))
            model.learn_one({"value": x["value"]})
        scores.append(np.array(own))

    def tallies(threshold: float) -> list[nab.Tally]:
        high = [np.flatnonzero(each > threshold) for each in scores]
        alarms = [rows[np.diff(rows, prepend=-99) > 50].tolist() for rows in high]
        labels = [[int(y) for _, y in stream] for stream in streams]
        return list(map(nab.tally, labels, alarms))

    thresholds = np.quantile(np.concatenate(scores), 1 - np.geomspace(0.2, 1e-4, 30))
    return max(map(tallies, thresholds), key=lambda each: nab.total(each).points)


def labelled(streams: list[Stream]) -> str:
    monitors: dict[str, Callable[[], Any]] = {
        "`Monitor()`": sd.Monitor,
        "`Monitor(threshold=0.98)`": lambda: sd.Monitor(threshold=0.98),
        "`Monitor(threshold=0.995)`": lambda: sd.Monitor(threshold=0.995),
        "`Monitor(DensityDetector())`": lambda: sd.Monitor(sd.DensityDetector()),
    }
    results = {name: [monitored(make, each) for each in streams] for name, make in monitors.items()}
    results["river HST, at its best threshold"] = forest_at_its_best(streams)
    rows = []
    for name, tallies in results.items():
        whole = nab.total(tallies)
        totals = [nab.total(part or tallies) for part in parts(tallies)]
        scores = [f"{each.score:.1f}" if each.windows else "" for each in totals]
        rows.append([name, *scores, f"{whole.found} of {whole.windows}", str(whole.false)])
    return table(["Alarms", "Score", *PARTS, "Found", "False alarms"], rows)


def operated(streams: list[Stream]) -> str:
    rows = []
    for name, severity in ("`Monitor()`", "critical"), ("With warnings", "warning"):
        tallies = []
        for stream in streams:
            times = [dt.datetime.fromisoformat(x["time"]).timestamp() for x, _ in stream]
            values = [x.get("value") for x, _ in stream]
            pages = openings(sd.Monitor(min_severity=severity), values, times)
            tallies.append(kpi.tally([int(y) for _, y in stream], pages, np.median(np.diff(times))))
        found, missed, false = map(sum, zip(*tallies, strict=True))
        scores = [f"{kpi.mean_f1(part):.2f}" for part in parts(tallies)]
        rows.append([name, *scores, f"{found} of {found + missed}", str(false)])
    return table(["Pages", "F1", *PARTS, "Found", "False pages"], rows)


def backgrounds(rng: np.random.Generator) -> dict[str, Any]:
    noise, day = rng.normal(size=LENGTH), np.arange(LENGTH) / DAY
    is_busy = (day % 1 > 0.37) & (day % 1 < 0.75) & (day % 7 < 5)
    return {
        "Normal noise": noise,
        "Poisson counts": rng.poisson(3, LENGTH) * 1.0,
        "Log-normal noise": np.exp(0.7 * noise),
        "Student's t, 3 degrees": rng.standard_t(3, LENGTH),
        "Autocorrelated, 0.9": lfilter([1], [1, -0.9], noise),
        "Random walk": noise.cumsum(),
        "Trend": 15 * day + noise,
        "Daily wave": 10 * np.sin(2 * np.pi * day) + noise,
        "Office hours": 30 * is_busy + noise,
    }


def with_fault(values: Any, fault: str, rng: np.random.Generator) -> Any:
    values = values[: FAULT_AT + FAULT_LENGTH].copy()
    spread = values[FAULT_AT - 2 * DAY : FAULT_AT].std()
    middle = np.median(values[:FAULT_AT])
    healthy, earlier = values[FAULT_AT:], FAULT_AT - DAY // 2
    values[FAULT_AT:] = {
        "spike": healthy + 8 * spread * (np.arange(FAULT_LENGTH) == 0),
        "record": np.r_[middle + 2.5 * (values[:FAULT_AT].max() - middle), healthy[1:]],
        "shift": healthy + 2 * spread,
        "noise": healthy + 2 * spread * rng.normal(size=FAULT_LENGTH),
        "stuck": healthy[0],
        "wrong hour": values[earlier : earlier + FAULT_LENGTH],
    }[fault]
    return values


def generated(trials: int) -> str:
    times, counts = (STEP * np.arange(LENGTH)).tolist(), {}
    for rng in map(np.random.default_rng, range(100, 100 + trials)):
        for name, values in backgrounds(rng).items():
            monitor = sd.Monitor()
            false = openings(monitor, values[:FAULT_AT].tolist(), times[:FAULT_AT])
            found = []
            for fault in FAULTS:
                faulty = with_fault(values, fault, rng)[FAULT_AT:].tolist()
                twin, own = monitor.clone(include_attributes=True), times[FAULT_AT:][: len(faulty)]
                found.append(bool(openings(twin, faulty, own)))
            later = openings(monitor, values[FAULT_AT:].tolist(), times[FAULT_AT:])
            n_false = sum(row >= WARM_UP for row in false) + len(later)
            counts[name] = counts.get(name, 0) + np.array([n_false, *found]) / trials
    per_events = 10_000 / (LENGTH - WARM_UP)
    rows = [
        [name, f"{false * per_events:.1f}", *(f"{share:.0%}" for share in shares)]
        for name, (false, *shares) in counts.items()
    ]
    return table(["Series", "False in 10,000", *map(str.capitalize, FAULTS)], rows)


def score_and_learn(make: Callable[[], Any], events: list[Any], is_timed: bool = False) -> None:
    model = make()
    if is_timed:
        for x, t in events:
            model.score_one(x, t)
            model.learn_one(x, t=t)
    else:
        for x, _ in events:
            model.score_one(x)
            model.learn_one(x)


def update(events: list[Any]) -> None:
    monitor = sd.Monitor()
    for x, t in events:
        monitor.update(x, t)


def in_incidents(events: list[Any]) -> list[Any]:
    """Make the first measurement far too high for 400 events of every 500."""
    return [(x | {0: x[0] + 30 * (i % 500 >= 100)}, t) for i, (x, t) in enumerate(events)]


def speed(settings: Settings) -> str:
    rows, n = [], settings.size(10_000)
    for width in 1, 4, 16:
        values = np.random.default_rng(0).normal(size=(n, width)).tolist()
        events = [(dict(enumerate(row)), STEP * i) for i, row in enumerate(values)]
        *times, theirs = race(
            functools.partial(score_and_learn, sd.SeriesDetector, events),
            functools.partial(score_and_learn, sd.SeriesDetector, events, is_timed=True),
            functools.partial(update, events),
            functools.partial(update, in_incidents(events)),
            functools.partial(score_and_learn, forest, events),
            repeats=settings.repeats,
        )
        cells = [f"{figure(each / n * 1e6)} ({theirs / each:.1f}×)" for each in times]
        rows.append([str(width), *cells, figure(theirs / n * 1e6)])
    ours = "`SeriesDetector`", "With a clock", "`Monitor`", "In incidents"
    return table(["Measurements", *ours, "river HST"], rows)


def run(settings: Settings) -> Tables:
    tables = {
        "series_faults": generated(1 if settings.quick else 10),
        "series_hosts": hosts.run(1 if settings.quick else 20),
        "series_speed": speed(settings),
    }
    if streams := list(settings.labelled_series().values()):
        tables["series_scores"] = labelled(streams)
    if streams := list(settings.service_metrics().values()):
        tables["series_f1"] = operated(streams)
    return tables
