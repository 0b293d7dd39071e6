"""Drift reports on streams in time order: how many as they are, and how soon after a fault."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from river import drift
from scipy.signal import lfilter

import streamdens as sd
from benchmarks.report import table
from benchmarks.settings import QUICK_EVENTS, Settings, read_stream
from streamdens.compiled.fields import Floats

# The real streams, each with its events in a week and the measurements that faults are put into.
REAL = {
    "elec2": (336, ["nswprice", "nswdemand", "vicdemand", "transfer"]),
    "bikes": (168, ["temp", "hum", "windspeed"]),
    "pollution": (168, ["DEWP", "TEMP", "PRES", "Iws"]),
    "weather": (7, []),
}
FAULTS: dict[str, Callable[[Floats], Floats]] = {
    "100 times as large": lambda line: 100 * line,
    "Stuck": lambda line: np.full_like(line, line[0]),
    "Missing": lambda line: np.full_like(line, math.nan),
    "Up by 40%": lambda line: 1.4 * line,
}
PLACES = 0.45, 0.6, 0.77  # of the faults, along a stream
NAMES = ["`DensityDrift`", "river ADWIN", "river KSWIN"]
KSWIN_EVENTS, KSWIN_WINDOW = 2000, 100  # it is slow


def wander(n: int, coefficient: float, rng: np.random.Generator) -> Floats:
    """Return an AR(1) series with a deviation of 1."""
    noise = rng.normal(size=n + 1000) * math.sqrt(1 - coefficient**2)
    return np.asarray(lfilter([1], [1, -coefficient], noise)[1000:])


def host(rng: np.random.Generator) -> pd.DataFrame:
    """Return twelve weeks of five-minute metrics, with a daily cycle and quiet weekends."""
    days = np.arange(84 * 288) / 288
    load, n = (1 - 0.5 * np.cos(2 * np.pi * days)) * np.where(days % 7 < 5, 1, 0.7), len(days)
    return pd.DataFrame(
        {
            "cpu": 40 * load + 3 * wander(n, 0.9, rng),
            "requests": 1.0 * rng.poisson(200 * load * np.exp(0.05 * wander(n, 0.9, rng))),
            "latency": np.exp(3 + 0.3 * load + 0.15 * wander(n, 0.9, rng)),
            "memory": 60 + 2 * wander(n, 0.98, rng),
        }
    )


def bursts(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return events in bursts of 20 on average, each from one user with one typical amount."""
    burst = np.cumsum(rng.random(n) < 1 / 20)
    amounts = np.exp(rng.normal(size=n + 1)[burst] + 0.3 * rng.normal(size=n))
    return pd.DataFrame({"user": rng.integers(3000, size=n + 1)[burst].astype(str), "sum": amounts})


def real_streams(settings: Settings) -> dict[str, pd.DataFrame]:
    folders, limit = (
        (settings.streams, settings.regression),
        QUICK_EVENTS if settings.quick else None,
    )
    return {
        name: pd.DataFrame([x for x, _ in read_stream(path, limit)])
        for name in REAL
        for folder in filter(None, folders)
        for path in folder.glob(f"{name}.csv*")
    }


def alarms(detector: Any, line: Floats) -> list[int]:
    """Feed one of river's detectors, and return how many values each alarm came after."""
    found = []
    for i, value in enumerate(line.tolist(), 1):
        if not math.isnan(value):
            detector.update(value)
            found += [i] * detector.drift_detected
    return found


def healthy(settings: Settings) -> str:
    rng, rows = np.random.default_rng(0), []
    streams = real_streams(settings) | {
        "A healthy host": host(rng)[: settings.size(84 * 288)],
        "AR(1), 0.99": pd.DataFrame({"x": wander(settings.size(1_000_000), 0.99, rng)}),
        "Bursts": bursts(settings.size(300_000), rng),
    }
    for name, frame in streams.items():
        lines = frame.select_dtypes("number").to_numpy(float).T
        adwin = sum(len(alarms(drift.ADWIN(), line)) for line in lines)
        part = min(settings.size(KSWIN_EVENTS), len(frame))
        kswin = sum(len(alarms(drift.KSWIN(seed=1), line[-part:])) for line in lines)
        counts = len(sd.DensityDrift().update_many(frame)), adwin, kswin * len(frame) // part
        rows.append([name, *(f"{count:,}" for count in (len(frame), *counts))])
    return table(["Stream", "Events", *NAMES], rows)


def delays(frame: pd.DataFrame, features: list[str], allowed: int) -> dict[str, list[list[float]]]:
    """Return for each fault its trials, each with every detector's delay."""
    ours, adwins = sd.DensityDrift(), {name: drift.ADWIN() for name in features}
    trials, start = defaultdict(list), 0
    for at in (int(place * len(frame)) for place in PLACES):
        ours.update_many(frame[start:at])
        rest = frame[at : at + allowed]
        for name, adwin in adwins.items():
            alarms(adwin, frame[name].to_numpy(float)[start:at])
            kswin = drift.KSWIN(seed=1)
            alarms(kswin, frame[name].to_numpy(float)[at - KSWIN_WINDOW : at])
            for title, fault in FAULTS.items():
                line, first = fault(rest[name].to_numpy(float)), {}
                for change in copy.copy(ours).update_many(rest.assign(**{name: line})):
                    first.setdefault(change.event - at, change.feature)
                found = [[delay for delay, named in first.items() if named == name]]
                found += [alarms(copy.deepcopy(peer), line) for peer in (adwin, kswin)]
                trials[title].append([min(each, default=math.inf) for each in found])
        start = at
    return trials


def faults(settings: Settings) -> str:
    cases = {name: (frame, *REAL[name]) for name, frame in real_streams(settings).items()}
    generated = host(np.random.default_rng(0))[: settings.size(84 * 288)]
    cases["A healthy host"] = generated, settings.size(288), list(generated)
    rows = []
    for name, (frame, cycle, features) in cases.items():
        for title, trials in delays(frame, features, 2 * cycle).items():
            found = [each[np.isfinite(each)] for each in np.array(trials).T]
            cells = [
                f"{np.median(each):.0f} ({len(each)} of {len(trials)})" if len(each) else "never"
                for each in found
            ]
            rows.append([name, title, *cells])
    return table(["Stream", "Fault", *NAMES], rows)
