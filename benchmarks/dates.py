"""A date as the only feature, against its hour and weekday, and what a date costs in time."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from river import datasets

import streamdens as sd
from benchmarks.report import Tables, table
from benchmarks.settings import Settings, Stream
from benchmarks.timing import predict_and_learn, race

ROWS = 12_000
WARM_UP, USUAL = 21, 14  # days


def load(settings: Settings) -> dict[str, pd.Series]:
    """Return the series that have several values a day, by their wall times."""
    found = {
        "WaterFlow": pd.Series({x["Time"].replace(tzinfo=None): y for x, y in datasets.WaterFlow()})
    }
    if settings.forecast is not None:
        frames = {
            p.name.split(".")[0]: pd.read_csv(p) for p in sorted(settings.forecast.glob("*.csv*"))
        }
        found = {
            name: pd.Series(
                frame.iloc[:, -1].to_numpy(float), pd.to_datetime(frame.iloc[:, 0].str[:19])
            )
            for name, frame in frames.items()
        }
    kept = {name: each.dropna().iloc[: settings.size(ROWS)] for name, each in found.items()}
    return {name: each for name, each in kept.items() if each.index.hour.any()}


def a_day_ahead(X: pd.DataFrame, series: pd.Series) -> tuple[float, float]:
    """Predict each day before learning it: its values, and whether each is above the usual."""
    regressor, classifier = sd.AdaptiveRegressor(), sd.AdaptiveClassifier()
    values, days = series.to_numpy(), series.index.normalize()
    is_high = values > series.sort_index().rolling(f"{USUAL}D").median().to_numpy()
    errors, losses = [], []
    for number, day in enumerate(days.unique()):
        rows = days == day
        if number >= WARM_UP:
            errors += [*np.abs(regressor.predict_many(X[rows]) - values[rows])]
            high = classifier.predict_proba_many(X[rows])[True]
            losses += [*-np.log(np.where(is_high[rows], high, 1 - high).clip(1e-15))]
        regressor.learn_many(X[rows], values[rows])
        classifier.learn_many(X[rows], is_high[rows])
    return float(np.mean(errors)), float(np.mean(losses))


def compare(name: str, series: pd.Series) -> list[str]:
    at = series.index
    by_hand = pd.DataFrame({"hour": at.hour + at.minute / 60, "weekday": at.day_of_week})
    scores = zip(
        a_day_ahead(pd.DataFrame({"at": at}), series), a_day_ahead(by_hand, series), strict=True
    )
    return [name, *(cell for ours, hand in scores for cell in (f"{ours:.3g}", f"{hand:.3g}"))]


def speeds(make: Callable[[], Any], events: int, repeats: int) -> list[str]:
    """Return the speed with each kind of date among the features, over that without."""
    rows = np.random.default_rng(0).normal(size=(events, 8)).tolist()
    plain = [(dict(zip("abcdefgh", row, strict=True)), row[0] + row[1] > 0) for row in rows]
    naive = [dt.datetime(2025, 1, 1) + dt.timedelta(minutes=7 * i) for i in range(events)]
    aware = [dt.datetime.fromisoformat(f"{at}+02:00") for at in naive]

    def job(stream: Stream) -> Callable[[], Any]:
        return lambda: predict_and_learn(make(), stream)

    dated = (
        [(x | {"at": at}, y) for (x, y), at in zip(plain, dates, strict=True)]
        for dates in (naive, aware)
    )
    without, *others = race(job(plain), *map(job, dated), repeats=repeats)
    return [f"{without / each:.2f}×" for each in others]


def run(settings: Settings) -> Tables:
    makers: dict[str, Callable[[], Any]] = {
        "`HistogramClassifier`": sd.HistogramClassifier,
        "`AdaptiveClassifier`": sd.AdaptiveClassifier,
        "The same with a `time_zone`": functools.partial(
            sd.AdaptiveClassifier, time_zone="Europe/Berlin"
        ),
    }
    timed = [
        [name, *speeds(make, settings.size(10_000), settings.repeats)]
        for name, make in makers.items()
    ]
    header = ["Series", "Error: date", "By hand", "Log-loss: date", "By hand"]
    return {
        "dates": table(header, [compare(*each) for each in load(settings).items()]),
        "date-speed": table(["Model", "A naive date", "An aware one"], timed),
    }
