"""A date as a feature: its calendar to an adaptive model, and a number to any other."""

import collections
import datetime as dt
import math
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamdens as sd
from streamdens import storage
from streamdens.events import circles
from tests.cases import TEXTBOOK, Case, ask, ask_many, each, learn_many, teach

ADAPTIVE = [Case(sd.AdaptiveClassifier), Case(sd.AdaptiveRegressor)]
BERLIN = pd.date_range("2025-03-20", periods=150, freq="197min", tz="Europe/Berlin")
WALL = BERLIN.tz_localize(None)
LABELS = np.where(WALL.hour < 12, "am", "pm").tolist()


def taught(model, dates):
    events = ({"at": date, "z": i % 3.0} for i, date in enumerate(dates))
    return teach(model, zip(events, LABELS, strict=False))


def arrays(model):
    return {key: each.tobytes() for key, each in storage.unpack(model.to_bytes())[0].arrays.items()}


def test_the_columns_are_two_circles():
    dates = pd.date_range("1969-12-20", periods=500, freq="4001s")
    day, week = (dates - dates.normalize()) / pd.Timedelta(days=1), dates.day_of_week / 7
    expected = [f(math.tau * turn) for turn in (day, week) for f in (np.cos, np.sin)]
    expected = [*expected[:2], math.tau * day, *expected[2:], dates.day_name().str[0] == "S"]
    found = circles.columns(np.array([date.timestamp() for date in dates]))
    np.testing.assert_allclose(found, expected, atol=1e-12)


@each(ADAPTIVE)
def test_every_spelling_of_a_wall_time_teaches_the_same(case):
    expected = arrays(taught(case(), WALL.to_pydatetime()))
    for dates in WALL, WALL.to_numpy(), BERLIN, BERLIN.to_pydatetime():
        assert arrays(taught(case(), dates)) == expected
    utc = BERLIN.tz_convert("UTC")
    numbers = [utc[0], *(date.timestamp() for date in utc[1:])]
    for dates in WALL, utc, utc.to_pydatetime(), BERLIN.tz_convert("Asia/Tokyo"), numbers:
        assert arrays(taught(case(time_zone="Europe/Berlin"), dates)) == expected
    assert arrays(taught(case(), utc)) != expected


@each([*ADAPTIVE, *TEXTBOOK])
@pytest.mark.parametrize("frame_of", [lambda frame: frame, pl.from_pandas])
@pytest.mark.parametrize("dates", [BERLIN, WALL, WALL.date], ids=["aware", "naive", "days"])
def test_a_batch_is_read_as_its_events_are(case, frame_of, dates):
    frame = pd.DataFrame({"at": dates, "z": np.arange(150) % 3.0})
    frame.loc[[0, 70], "at"] = None
    loop, batch = taught(case(), frame["at"]), case()
    learn_many(batch, frame_of(frame), LABELS)
    assert batch.to_bytes() == loop.to_bytes()
    answers = [ask(loop, x) for x in frame.to_dict("records")]
    if case.is_classifier:
        answers = [[answer[y] for y in loop.classes_] for answer in answers]
    np.testing.assert_allclose(np.asarray(ask_many(batch, frame_of(frame))), answers)


def test_compiled_code_reads_a_date_as_python_does():
    rng = np.random.default_rng(0)
    offsets = rng.integers(-9e15, 9e15, size=200).tolist()
    naive = [dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=each) for each in offsets]
    edges = [dt.datetime(2000, 2, 29), dt.datetime(1900, 3, 1), dt.datetime(2, 1, 1), dt.date.max]
    dates = [
        *naive,
        *edges,
        *(date.replace(tzinfo=dt.UTC) for date in naive),
        *map(pd.Timestamp, WALL),
    ]
    for zone in "Europe/Berlin", "America/St_Johns":
        aware = [date.replace(tzinfo=ZoneInfo(zone)) for date in naive]
        dates += [*aware, *(dt.datetime.fromisoformat(date.isoformat()) for date in aware)]
    for model in taught(sd.KNNClassifier(), WALL), taught(sd.AdaptiveClassifier(), WALL):
        for date in [*dates, *map(dt.datetime.date, naive)]:
            assert model._summary.is_ordinary({"at": date}, 0)
            np.testing.assert_array_equal(
                model._summary.row, model._features.known_values({"at": date})
            )
        assert ask(model, {"at": pd.NaT, "z": 1.0}) == ask(model, {"z": 1.0})


def test_only_a_date_near_a_change_of_offset_is_converted_in_python():
    model = taught(sd.AdaptiveClassifier(time_zone="Europe/Berlin"), WALL)
    year = pd.date_range("2025-01-01", periods=365, tz="UTC")
    assert 340 < sum(model._summary.is_ordinary({"at": date}, 0) for date in year) < 365


def test_the_calendar_is_learnt_and_holds_years_ahead():
    rng = np.random.default_rng(0)
    dates = pd.date_range("2025-01-01", periods=2500, freq="37min")
    later = pd.date_range("2031-06-01", periods=500, freq="53min")

    def is_night_shift(at):
        return ((at.hour >= 22) | (at.hour < 4)) & (at.day_of_week < 5)

    classifier, regressor = sd.AdaptiveClassifier(), sd.AdaptiveRegressor()
    frame, queries = pd.DataFrame({"at": dates}), pd.DataFrame({"at": later})
    classifier.learn_many(frame, is_night_shift(dates))
    regressor.learn_many(frame, 10 * is_night_shift(dates) + rng.normal(size=2500))
    assert (classifier.predict_many(queries) == is_night_shift(later)).mean() > 0.95
    assert np.abs(regressor.predict_many(queries) - 10 * is_night_shift(later)).mean() < 1.2


@each(ADAPTIVE)
def test_the_parts_have_names(case):
    model = sd.from_bytes(taught(case(), BERLIN).to_bytes())
    weights = model.feature_weights
    assert model.features == ["at", "z"]
    assert list(weights) == ["at (time of day)", "at (day of week)", "z"]
    assert max(weights, key=weights.get) == "at (time of day)"
    assert sum(weights.values()) == pytest.approx(1)
    report = model.debug_one({"at": BERLIN[3], "z": 1.0})
    assert all(f"{part!r}" in report for part in weights)
    assert "2025-03-20 09:51:00+01:00" in report


@each(ADAPTIVE)
def test_merging_lines_the_columns_up(case):
    def side(first):
        return taught(teach(case(), [(first, "am")]), BERLIN)

    merged = side({"z": 1.0})
    merged.merge(side({"at": BERLIN[0]}))
    assert max(merged.feature_weights, key=merged.feature_weights.get) == "at (time of day)"
    with pytest.raises(ValueError, match="'at' is numeric in one model and a date in the other"):
        merged.merge(side({"at": 0.0}))


@each(ADAPTIVE)
def test_what_is_no_date_is_refused_and_a_date_counts_as_one_feature(case):
    model = taught(case(feature_limit=2), BERLIN[:20])
    before = model.to_bytes()
    for value in "noon", 1.7e12, math.inf:
        with pytest.raises(ValueError, match="the time 'at' must be"):
            teach(model, [(collections.OrderedDict(at=value), "am")])
    assert model.to_bytes() == before


@pytest.mark.parametrize("name", ["AdaptiveClassifier", "AdaptiveRegressor"])
def test_a_saved_model_that_learnt_a_number_goes_on_taking_a_date_as_one(name, request):
    model = sd.load(request.path.parent / f"fixtures/format-2/{name}.model")
    date = dt.datetime(1970, 1, 1, 0, 0, 2)
    assert ask(model, {"a": date}) == ask(model, {"a": 2.0}) != ask(model, {"a": 0.0})
    assert "a" in teach(model, [({"a": date}, "x")]).feature_weights
