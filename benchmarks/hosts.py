"""Generated hosts on office hours in a zone with summer time, and faults to put in them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import streamdens as sd
from benchmarks.report import table

ZONE, HOUR, DAY = "Europe/Berlin", 12, 288  # in steps of five minutes
FAULT_DAY = 15 * DAY  # a Tuesday. The clocks change at the end of the third week
NAMES = ("requests", "cpu", "latency", "errors")

# When it starts, how long it lasts, and what it does.
Fault = tuple[int, int, str, Callable[[Any], Any]]


def host(seed: int, days: int = 28) -> tuple[list[float], pd.DataFrame]:
    """Return Unix times and measurements. The seed also picks the pattern and the blips' tail."""
    rng, n = np.random.default_rng(seed), days * DAY
    index = pd.date_range("2025-03-10", periods=n, freq="5min", tz=ZONE)
    hour = np.asarray(index.hour + index.minute / 60)
    busy, at_weekends = [
        ((hour >= 9) & (hour < 17), 0.0),
        (1 / (1 + np.exp(2.5 * (8.3 - hour))) / (1 + np.exp(2 * (hour - 17.6))), 0.2),
        (np.exp(-(((hour - 13) / 3.5) ** 2)), 0.3),
    ][seed % 3]
    busy = busy * np.where(index.day_of_week < 5, 1, at_weekends)
    blips = [
        1 + rng.pareto(1.5, n),
        2 + 2 * rng.pareto(2, n),
        rng.lognormal(1, 0.7, n),
        1 + rng.exponential(2, n),
        1 + abs(rng.standard_t(2, n)),
    ][seed % 5]
    latency = (80 + 20 * busy * (seed % 2)) * rng.lognormal(0, 0.06, n)
    columns = [
        rng.poisson(rng.uniform(300, 1200) * (0.15 + busy) * rng.lognormal(0, 0.03, n)),
        10 + 50 * busy + rng.normal(0, 2, n),
        latency * np.where(rng.random(n) < 0.01, blips, 1),
        rng.poisson(0.05, n),
    ]
    frame = pd.DataFrame(dict(zip(NAMES, columns, strict=True)), dtype=float)
    return index.as_unit("s").asi8.astype(float).tolist(), frame


def outage(start: int) -> Fault:
    return FAULT_DAY + start, HOUR, "requests", lambda values: 0.1 * values


DEPLOY: Fault = FAULT_DAY + 10 * HOUR, 20 * DAY, "latency", lambda values: 2 * values
# The last fault of each list is the one that must page.
FAULTS: dict[str, list[Fault]] = {
    "Night traffic falls to 0 for 30 minutes": [
        (FAULT_DAY + 3 * HOUR, 6, "requests", lambda values: 0 * values)
    ],
    "30% less traffic for 2 hours": [
        (FAULT_DAY + 11 * HOUR, 2 * HOUR, "requests", lambda values: 0.7 * values)
    ],
    "An outage 3 hours after a burst of errors": [
        (FAULT_DAY + 10 * HOUR - 3, 3, "errors", lambda values: values + 12),
        outage(13 * HOUR),
    ],
    "An outage the day after a deploy doubled latency": [DEPLOY, outage(35 * HOUR)],
    "50% more latency the day after that deploy": [
        DEPLOY,
        (FAULT_DAY + 35 * HOUR, HOUR, "latency", lambda values: 1.5 * values),
    ],
    "The fourth outage, 29 hours apart": [outage((2 + 29 * i) * HOUR) for i in range(4)],
    "A stuck sensor": [(FAULT_DAY + HOUR, 2 * HOUR, "cpu", lambda values: 0 * values + values[0])],
    "Errors rise from 0.05 to 0.5": [
        (FAULT_DAY, 6 * HOUR, "errors", lambda values: values + (np.arange(len(values)) % 2))
    ],
    "A slow fill": [
        (FAULT_DAY, DAY, "cpu", lambda values: values + np.linspace(0, 10, len(values)))
    ],
}


def pages(monitor: sd.Monitor, frame: pd.DataFrame, times: list[float]) -> list[list[Any]]:
    """For each incident, list the row that opens it, the last where it is open, and itself."""
    found: dict[Any, list[Any]] = {}
    for row, (event, time) in enumerate(zip(frame.to_dict("records"), times, strict=True)):
        for incident in monitor.incidents if monitor.update(event, time) else ():
            found.setdefault(incident.start, [row, row, incident])[1:] = row, incident
    return list(found.values())


def closing(
    monitor: sd.Monitor, frame: pd.DataFrame, times: list[float], faults: list[Fault]
) -> int | None:
    """Go on from the day of the faults. If the last pages, say how long after its end it closes."""
    frame = frame.copy()
    for start, length, name, change in faults:
        rows = frame.index[start : start + length]
        frame.loc[rows, name] = change(frame.loc[rows, name].to_numpy())
    span = slice(FAULT_DAY, start + length + 4 * HOUR)
    for first, last, incident in pages(monitor, frame[span], times[span]):
        if start <= FAULT_DAY + first < start + length and name in incident.causes:
            return FAULT_DAY + last + 1 - start - length
    return None


def run(hosts: int = 20) -> str:
    rows = []
    for zone in ZONE, None:
        false, closings = 0, {name: [] for name in FAULTS}  # type: ignore[var-annotated]
        for seed in range(hosts):
            (times, frame), monitor = host(seed), sd.Monitor(time_zone=zone)
            early = pages(monitor, frame[:FAULT_DAY], times[:FAULT_DAY])
            for name, faults in FAULTS.items():
                twin = monitor.clone(include_attributes=True)
                closings[name].append(closing(twin, frame, times, faults))
            late = pages(monitor, frame[FAULT_DAY:], times[FAULT_DAY:])
            false += sum(first >= 7 * DAY for first, *_ in early) + len(late)
        found = [[each for each in own if each is not None] for own in closings.values()]
        after = np.median([each for own in found[:6] for each in own])
        rate = false / (3 * len(NAMES) * hosts)
        rows.append([f"{rate:.3f}", *(f"{len(own)} of {hosts}" for own in found), f"{after:.0f}"])
    titles = ["False pages a series-week, weeks 2 to 4", *FAULTS, "Events from recovery to closing"]
    lines = [list(line) for line in zip(titles, *rows, strict=True)]
    return table(["", "With `time_zone`", "In UTC"], lines)
