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

import streamdens as sd
from benchmarks.drift_streams import bursts, host, interrupted_bursts, shop, wander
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
FAULTS: dict[str, Callable[[Floats, Floats], Floats]] = {  # of the values, and all it takes
    "100 times as large": lambda line, _: 100 * line,
    "Stuck": lambda line, _: np.full_like(line, line[0]),
    "Missing": lambda line, _: np.full_like(line, math.nan),
    "Up by 40%": lambda line, _: 1.4 * line,
    "The same, rounded": lambda line, taken: rounded(1.4 * line, taken),
}
PLACES = 0.45, 0.6, 0.77  # of the faults, along a stream
NAMES = ["`DensityDrift`", "river ADWIN", "river KSWIN"]
KSWIN_EVENTS, KSWIN_WINDOW = 2000, 100  # it is slow


def rounded(line: Floats, taken: Floats) -> Floats:
    """Round to the values that a feature takes, and beyond them to its usual step."""
    beyond = np.median(np.diff(taken)) * np.arange(1, 100_000)
    grid = np.r_[taken[0] - beyond[::-1], taken, taken[-1] + beyond]
    return np.asarray(grid[((grid[1:] + grid[:-1]) / 2).searchsorted(line)])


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
        "Interrupted bursts": interrupted_bursts(settings.size(300_000), rng),
        "A healthy shop": shop(96, 0.1, rng)[: settings.size(84 * 96)],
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
                line = fault(rest[name].to_numpy(float), np.unique(frame[name]))
                first: dict[int, Any] = {}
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
    generated = shop(96, 0.1, np.random.default_rng(0))[: settings.size(84 * 96)]
    cases["A healthy shop"] = generated, settings.size(96), list(generated)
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


def swings(settings: Settings) -> str:
    """Tell how often each measurement's mean moves by 40% of its own accord."""
    rows = []
    for name, frame in real_streams(settings).items():
        week, features = REAL[name]
        for feature in features:
            line, cells = frame[feature][int(0.4 * len(frame)) :], []  # some columns begin late
            for length in week // 7, week:
                means = line.rolling(length).mean()
                ratios = (means / means.shift(week)).dropna()
                cells.append(f"{1 - ratios.between(1 / 1.4, 1.4).mean():.0%}")
            rows.append([name, feature, *cells])
    return table(["Stream", "Measurement", "Days", "Weeks"], rows)
