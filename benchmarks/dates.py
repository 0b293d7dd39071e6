"""A date as the only feature, against its hour and weekday, and what a date costs in time."""

from __future__ import annotations

import datetime as dt
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import datasets

import streamdens as sd
from benchmarks.report import Tables, table
from benchmarks.settings import Settings, Stream
from benchmarks.timing import Pass, predict_and_learn, race, race_passes
from streamdens.run import Classification, DensityEstimation, Forecasting, Monitoring, Runner

ROWS = 12_000
WARM_UP, USUAL = 21, 14  # days


class Command(NamedTuple):
    job: Callable[[], Any]
    model: Callable[[], Any]
    events: int
    suffix: str = "csv"
    columns: list[str] | None = None


classify = functools.partial(Classification, "label")
COMMANDS = {
    "`classify`": Command(classify, sd.AdaptiveClassifier, 50_000),
    "`classify --model histogram`": Command(classify, sd.HistogramClassifier, 300_000),
    "The same, on JSON Lines": Command(classify, sd.HistogramClassifier, 300_000, "jsonl"),
    "`density`": Command(lambda: DensityEstimation("a"), sd.BinnedParzenDensity, 100_000),
    "`monitor`": Command(Monitoring, sd.Monitor, 50_000, columns=["a"]),
    "`forecast`": Command(lambda: Forecasting("a", 24), sd.AdaptiveForecaster, 50_000),
}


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


def make_events(count: int) -> tuple[Stream, list[dt.datetime], list[dt.datetime]]:
    """Return events of eight numbers, and a naive and an aware time for each."""
    rows = np.random.default_rng(0).normal(size=(count, 8)).round(6).tolist()
    events = [(dict(zip("abcdefgh", row, strict=True)), row[0] + row[1] > 0) for row in rows]
    naive = [dt.datetime(2025, 1, 1) + dt.timedelta(minutes=5 * i) for i in range(count)]
    return events, naive, [dt.datetime.fromisoformat(f"{at}+02:00") for at in naive]


def speeds(make: Callable[[], Any], count: int, repeats: int) -> list[str]:
    """Return the speed with each kind of date among the features, over that without."""
    plain, *times = make_events(count)
    dated = [
        [(x | {"at": at}, y) for (x, y), at in zip(plain, each, strict=True)] for each in times
    ]
    passes = [Pass(make, predict_and_learn, events) for events in (plain, *dated)]
    without, *others = race_passes([passes] * repeats)
    return [f"{without / each:.2f}×" for each in others]


def command_speeds(command: Command, count: int, repeats: int) -> list[str]:
    """Return the speed of a run with each spelling of `--time`, over that on a file without any."""
    plain, naive, aware = make_events(count)
    frame = pd.DataFrame([x | {"label": "yes" if y else "no"} for x, y in plain])
    frame = frame[command.columns or list(frame)]
    seconds, iso = [int(at.timestamp()) for at in aware], [at.isoformat() for at in naive]
    cases = [
        (None, {}),
        (seconds, {"time": "at"}),
        (iso, {"time": "at"}),
        ([at.isoformat() for at in aware], {"time": "at"}),
        (iso, {"time": "at", "time_zone": "Europe/Berlin"}),
    ]

    def follow(path: Path, options: dict[str, Any]) -> None:
        with Runner(command.job(), command.model(), path, **options) as runner:
            runner.run()

    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for k, (times, options) in enumerate(cases):
            path = Path(folder, f"{k}.{command.suffix}")
            rows = frame if times is None else frame.assign(at=times)
            if command.suffix == "csv":
                rows.to_csv(path, index=False)
            else:
                rows.to_json(path, orient="records", lines=True)
            jobs.append(functools.partial(follow, path, options))
        without, *others = race(*jobs, repeats=repeats)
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
    commands = [
        [name, *command_speeds(command, settings.size(command.events), settings.repeats)]
        for name, command in COMMANDS.items()
    ]
    spellings = ["Unix seconds", "ISO 8601", "With an offset", "With `--time-zone`"]
    header = ["Series", "Error: date", "By hand", "Log-loss: date", "By hand"]
    return {
        "dates": table(header, [compare(*each) for each in load(settings).items()]),
        "date-speed": table(["Model", "A naive date", "An aware one"], timed),
        "time-speed": table(["Command", *spellings], commands),
    }
