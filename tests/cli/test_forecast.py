import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamdens as sd

from .support import saved_bytes

COMMAND = "forecast", "events.csv", "--column", "load", "--horizon"


@pytest.fixture
def frame(folder):
    hours = np.arange(600)
    load = 100 + 30 * np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(size=600)
    frame = pd.DataFrame({"at": pd.date_range("2024-03-06", periods=600, freq="h"), "note": "x"})
    frame["load"] = load.round(3)
    frame.to_csv("events.csv", index=False)
    return frame


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def summary_of(cli, *options):
    return cli(*COMMAND, *options, "--output", "out.csv", "--json").summary


def test_the_rows_are_the_librarys_forecast(cli, frame):
    rows, model = rows_of(cli(*COMMAND, 5, "--time", "at").out), sd.AdaptiveForecaster()
    model.learn_many(frame["load"], t=frame["at"])
    assert list(rows[0]) == ["step", "time", "prediction", "low", "high"]
    assert [(row["step"], row["time"]) for row in rows] == [
        (str(hour + 1), f"2024-03-31T0{hour}:00:00") for hour in range(5)
    ]
    for row, answer in zip(rows, model.forecast_proba(5), strict=True):
        cells = [float(row[name]) for name in ("prediction", "low", "high")]
        assert cells == pytest.approx([answer.mean, *answer.interval()], rel=1e-5)


def test_times_skip_the_hour_that_the_zone_does(cli, frame):
    rows = rows_of(cli(*COMMAND, 3, "--time", "at", "--time-zone", "Europe/Berlin").out)
    assert [row["time"][11:] for row in rows] == [
        "00:00:00+01:00",
        "01:00:00+01:00",
        "03:00:00+02:00",
    ]


@pytest.mark.parametrize("horizon", [1, 7])
def test_the_summary_scores_each_value_once(cli, frame, horizon):
    frame.loc[[100, 101, 300], "load"] = np.nan
    frame.to_csv("events.csv", index=False)
    model, due, scored = sd.AdaptiveForecaster(), {}, []
    for t, y in frame.dropna()[["at", "load"]].itertuples(index=False):
        if t in due:
            answer, last = due[t]
            low, high = answer.interval(0.8)
            scored.append((abs(y - answer.mean), low <= y <= high, abs(y - last)))
        model.learn_one(y, t=t)
        answers = model.forecast_proba(horizon)
        if t >= max(due, default=t) and answers[0].interval(0.8)[1] < np.inf:
            due = {t + pd.Timedelta(hours=i): (each, y) for i, each in enumerate(answers, 1)}
    summary = summary_of(cli, horizon, "--time", "at", "--coverage", 0.8)
    figures = [summary[name] for name in ("mae", "coverage", "naive_mae")]
    assert figures == pytest.approx(np.mean(scored, axis=0))
    assert summary["mae"] < summary["naive_mae"] / 2
    assert (summary["missing"], len(scored) > 570) == (3, True)


def test_without_times_an_empty_cell_keeps_its_step(cli, frame):
    frame.loc[[300, 580, 590, 591, 599], "load"] = np.nan
    frame.to_csv("events.csv", index=False)
    rows = rows_of(cli(*COMMAND, 24).out)
    truth = 100 + 30 * np.sin(2 * np.pi * np.arange(24) / 24)
    assert [float(row["prediction"]) for row in rows] == pytest.approx(truth, abs=3)
    assert {row["time"] for row in rows} == {""}


@pytest.mark.parametrize(("every", "forecasts"), [(250, 3), (200, 3)])
def test_each_key_has_its_own_rows_along_the_way_and_at_the_end(cli, frame, every, forecasts):
    both = pd.concat([frame.assign(step="b"), frame.assign(step="a", load=7.0)])
    both.sort_values("at", kind="stable").to_csv("events.csv", index=False)
    rows = rows_of(cli(*COMMAND, 2, "--time", "at", "--by", "step", "--every", every).out)
    assert [row["_step"] for row in rows] == ["1", "2"] * 2 * forecasts
    assert {float(row["prediction"]) for row in rows if row["step"] == "a"} == {7.0}
    assert pd.Timestamp(rows[0]["time"]) == frame["at"][every]
    assert rows[-1]["time"] == "2024-03-31T01:00:00"


def test_two_runs_end_where_one_does(cli, frame):
    whole = cli(*COMMAND, 3, "--time", "at", "--state", "whole").out
    for part in frame[:333], frame:
        part.to_csv("events.csv", index=False)
        result = cli(*COMMAND, 3, "--time", "at", "--state", "parts")
    assert result.out.splitlines()[-3:] == whole.splitlines()[-3:]
    assert saved_bytes(Path("parts")) == saved_bytes(Path("whole"))
    assert json.loads(cli("info", "whole", "--json").out)["model"] == "AdaptiveForecaster"


def test_a_short_series_has_no_interval_and_no_scores(cli, frame):
    frame[:5].to_csv("events.csv", index=False)
    summary = summary_of(cli, 1)
    [row] = rows_of(Path("out.csv").read_text())
    assert (row["low"], row["high"], summary["mae"]) == ("", "", None)
    assert 100 < float(row["prediction"]) < 150


def test_a_file_in_no_time_order_is_refused_and_nothing_is_saved(cli, frame):
    frame.sample(frac=1, random_state=0).to_csv("events.csv", index=False)
    cli(*COMMAND, 1, "--time", "at", "--state", "model").assert_refused("time order", "Sort")
    assert not Path("model").exists()


def test_disorder_that_does_less_harm_gets_a_warning(cli, frame):
    two = pd.concat([frame.assign(note="a"), frame.assign(note="b")])
    for rows in frame[:25].sample(frac=1, random_state=0), two:
        rows.to_csv("events.csv", index=False)
        result = cli(*COMMAND, 1, "--time", "at")
        assert (result.code, result.err.count("not in time order")) == (0, 1)
    assert "time order" not in cli(*COMMAND, 1, "--time", "at", "--by", "note").err


def test_a_wrong_date_and_a_few_late_values_are_no_disorder(cli, frame):
    frame.loc[5, "at"] = pd.Timestamp("2099-01-01")
    frame.loc[50::10, "at"] -= pd.Timedelta(hours=3)
    frame.to_csv("events.csv", index=False)
    assert "time order" not in cli(*COMMAND, 1, "--time", "at").err


@pytest.mark.parametrize(
    ("frequency", "spell", "option"),
    [
        ("M", str, None),
        ("Q", str, None),
        ("Q", lambda period: period.strftime("%Y-Q%q"), None),
        ("Y", str, "%Y"),
        ("Y", lambda period: f"{period}.0", "%Y"),
        ("M", lambda period: period.strftime("%Y%m"), "%Y%m"),
        ("D", lambda period: period.strftime("%Y%m%d"), "%Y%m%d"),
    ],
)
def test_periods_are_read_or_else_the_format_is_named(cli, folder, frequency, spell, option):
    periods = pd.period_range("1950-01-01", periods=62, freq=frequency)
    frame = pd.DataFrame({"at": map(spell, periods[:60]), "load": range(60)})
    frame.to_csv("events.csv", index=False)
    if option:
        cli(*COMMAND, 2, "--time", "at").assert_refused("line 2", "--date-format", f"{option} for")
    rows = rows_of(cli(*COMMAND, 2, "--time", "at", *["--date-format", option] * bool(option)).out)
    assert [pd.Timestamp(row["time"]) for row in rows] == list(periods[60:].to_timestamp())
    assert [float(row["prediction"]) for row in rows] == pytest.approx([60, 61], abs=0.5)


@pytest.mark.parametrize(("first", "options"), [(1450, []), (1990, ["--date-format", "%s"])])
def test_seconds_may_pass_through_the_years(cli, frame, first, options):
    frame.assign(at=range(first, first + 600)).to_csv("events.csv", index=False)
    [row] = rows_of(cli(*COMMAND, 1, "--time", "at", *options).out)
    assert pd.Timestamp(row["time"]).timestamp() == first + 600


def test_mistakes_are_named(cli, frame):
    cli(*COMMAND, 0).assert_refused("--horizon")
    cli(*COMMAND, 1, "--every", 0).assert_refused("--every")
    cli(*COMMAND, 1, "--coverage", 90).assert_refused("--coverage")
    cli(*COMMAND, 1, "--weight", "load").assert_refused("--weight")
    cli(*COMMAND, 1, "--set", "time_feature=at").assert_refused("--time")
    cli("forecast", "events.csv", "--column", "lode", "--horizon", 1).assert_refused("'lode'")
    cli("forecast", "events.csv", "--column", "note", "--horizon", 1).assert_refused("'x'")
