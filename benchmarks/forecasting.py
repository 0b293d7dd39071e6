"""Errors, intervals, time and memory of forecasts from many origins, against river's."""

from __future__ import annotations

import datetime as dt
import functools
import itertools
import pickle
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import datasets, time_series

import streamdens
from benchmarks.report import Tables, best_in_bold, figure, size, table
from benchmarks.settings import Settings
from benchmarks.timing import race

DAY, YEAR = 86_400, 365.2425 * 86_400
ORIGINS = 150
# Each peer gets the best of these settings and of the seasons for each series, with hindsight.
RATES = list(itertools.product((0.02, 0.2, 0.6), (0.1, 0.3)))
ORDERS = [{"p": 1, "q": 1, "sp": 1, "sq": 1}, {"p": 1, "q": 0, "sp": 1}, {"p": 1, "q": 0, "sd": 1}]


class Series(NamedTuple):
    """Values at even steps, with NaN for a gap."""

    times: list[dt.datetime]
    values: np.ndarray

    @property
    def step(self) -> float:
        return float(
            np.median([(b - a).total_seconds() for a, b in itertools.pairwise(self.times)])
        )

    @property
    def horizon(self) -> int:
        return min(round(DAY / self.step), 48) if self.step < DAY else 14

    @property
    def seasons(self) -> list[int]:
        """The day and the week, or the year if a step is longer than a day."""
        spans = (DAY, 7 * DAY) if self.step <= DAY else (YEAR,)
        return [steps for span in spans if (steps := round(span / self.step)) > 1]

    @property
    def origins(self) -> np.ndarray:
        rows = np.arange(len(self.values) // 3, len(self.values) - self.horizon)
        return np.sort(np.random.default_rng(0).choice(rows, min(ORIGINS, len(rows)), False))

    @property
    def truth(self) -> np.ndarray:
        return self.values[self.origins[:, None] + np.arange(1, self.horizon + 1)]

    @property
    def filled(self) -> np.ndarray:
        return pd.Series(self.values).ffill().bfill().to_numpy()

    def naive_error(self) -> float:
        """Return the least error of the last value, and of those a day and a week before."""
        leads, errors = np.arange(1, self.horizon + 1), []
        for period in 1, *(self.seasons if self.step <= DAY else ()):
            rows = self.origins[:, None] + leads - period * np.ceil(leads / period).astype(int)
            errors.append(np.nanmean(np.abs(self.truth - self.filled[rows])))
        return float(min(errors))


def load(settings: Settings) -> dict[str, Series]:
    if settings.forecast is None:
        bundled = {
            "AirlinePassengers": datasets.AirlinePassengers(),
            "WaterFlow": datasets.WaterFlow(),
        }
        return {
            name: Series(
                [next(iter(x.values())) for x, _ in rows], np.array([y for _, y in rows], float)
            )
            for name, rows in bundled.items()
        }
    found = {}
    for path in sorted([*settings.forecast.glob("*.csv"), *settings.forecast.glob("*.csv.gz")]):
        frame = pd.read_csv(path, nrows=3000 if settings.quick else None)
        times = list(map(dt.datetime.fromisoformat, frame.iloc[:, 0]))
        found[path.name.split(".")[0]] = Series(times, frame.iloc[:, -1].to_numpy(float))
    if not found:
        raise SystemExit(f"{settings.forecast} has no .csv or .csv.gz file")
    return found


def ours(series: Series, has_times: bool) -> tuple[float, float, float]:
    """Return the median's error, and the 90% interval's Winkler score and coverage."""
    model, origins, newest, rows = streamdens.AdaptiveForecaster(), set(series.origins), 0, []
    values = series.values if has_times else series.filled
    for row, (t, value) in enumerate(zip(series.times, values.tolist(), strict=True)):
        if not np.isnan(value):
            model.learn_one(value, t=t if has_times else None)
            newest = row
        if row in origins:
            answers = model.forecast_proba(row - newest + series.horizon)[row - newest :]
            rows.append([answer.quantile([0.05, 0.5, 0.95]) for answer in answers])
    is_known = ~np.isnan(series.truth)
    truth, (low, median, high) = series.truth[is_known], np.array(rows)[is_known].T
    misses = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return np.abs(truth - median).mean(), np.mean(high - low + 20 * misses), np.mean(misses == 0)


def peer(series: Series, model: Any) -> float:
    origins, horizon, rows = set(series.origins), series.horizon, []
    for row, value in enumerate(series.filled.tolist()):
        model.learn_one(value)
        if row in origins:
            rows.append(model.forecast(horizon))
    with np.errstate(all="ignore"):  # gradient descent may diverge
        errors = np.abs(series.truth - np.array(rows))[~np.isnan(series.truth)]
        return float(np.nan_to_num(errors.mean(), nan=np.inf))


def snarimax(season: int, order: dict[str, Any]) -> Any:
    return time_series.SNARIMAX(d=0, m=season, **order)


def compare(name: str, series: Series) -> list[float]:
    print(f"  {name}", file=sys.stderr)
    (error, score, coverage), naive = ours(series, True), series.naive_error()
    smoothers = [
        time_series.HoltWinters(alpha, 1e-3, gamma, season)
        for season, (alpha, gamma) in itertools.product(series.seasons, RATES)
    ]
    errors = [
        error,
        ours(series, False)[0],
        min(peer(series, model) for model in smoothers),
        min(peer(series, snarimax(*each)) for each in itertools.product(series.seasons, ORDERS)),
    ]
    return [*np.divide([*errors, score], naive), coverage]


def costs(settings: Settings) -> str:
    """Time a lesson and a one-step forecast, on an hourly series with a day and a week."""
    hours = np.arange(settings.size(20_000))
    values = 100 + 40 * np.sin(2 * np.pi * hours / 24) * np.where(hours // 24 % 7 < 5, 1, 0.5)
    counts = np.random.default_rng(0).poisson(values).tolist()
    events = [(float(y), 3600.0 * hour) for hour, y in enumerate(counts)]
    entrants: dict[str, tuple[Callable[[], Any], bool]] = {
        "Adaptive": (streamdens.AdaptiveForecaster, True),
        "Adaptive, without times": (streamdens.AdaptiveForecaster, False),
        "river Holt-Winters": (lambda: time_series.HoltWinters(0.2, 1e-3, 0.1, 24), False),
        "river SNARIMAX": (lambda: snarimax(24, ORDERS[0]), False),
    }

    def follow(make: Callable[[], Any], has_times: bool, count: int) -> Any:
        model = make()
        for y, t in events[:24]:  # Holt-Winters cannot answer sooner
            model.learn_one(y, t=t) if has_times else model.learn_one(y)
        for y, t in events[24:count]:
            model.learn_one(y, t=t) if has_times else model.learn_one(y)
            model.forecast(1)
        return model

    def micros(count: int) -> np.ndarray:
        jobs = [functools.partial(follow, *each, count) for each in entrants.values()]
        return 1e6 * np.array(race(*jobs, repeats=settings.repeats)) / count

    def memory(make: Callable[[], Any], has_times: bool, count: int) -> str:
        model = follow(make, has_times, count)
        return size(getattr(model, "nbytes", None) or len(pickle.dumps(model)))

    whole, start = micros(len(events)), micros(len(events) // 10)
    rows = [
        [
            name,
            figure(whole[k]),
            f"{whole[k] / whole[0]:.2f}",
            figure(start[k]),
            memory(*each, 24),
            memory(*each, len(events)),
        ]
        for k, (name, each) in enumerate(entrants.items())
    ]
    header = [
        "Model",
        "Mean µs",
        "Time over ours",
        "µs in the first tenth",
        "Memory after a day",
        "At the end",
    ]
    return table(header, rows)


def run(settings: Settings) -> Tables:
    all_series = load(settings)
    results = np.array([compare(name, series) for name, series in all_series.items()])
    rows = zip(
        [*all_series, "**Geometric mean**"],
        [*results, np.exp(np.log(results).mean(axis=0))],
        strict=True,
    )
    cells = [
        [name, *best_in_bold(row[:4], ".3f", min(row[:4])), f"{row[4]:.2f}", f"{row[5]:.1%}"]
        for name, row in rows
    ]
    header = [
        "Series",
        "Adaptive",
        "Without times",
        "river Holt-Winters",
        "river SNARIMAX",
        "Our interval score",
        "Our coverage",
    ]
    return {"forecast-error": table(header, cells), "forecast-costs": costs(settings)}
