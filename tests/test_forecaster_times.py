"""What the forecaster makes of times: steps, gaps, clocks and mistakes."""

import datetime as dt
import itertools
import zoneinfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamdens as sd
from tests.series import DAILY, HOURS, MONDAY, STEPS, miss, noisy, taught

BERLIN = zoneinfo.ZoneInfo("Europe/Berlin")
VALUES = noisy(DAILY)


@pytest.mark.parametrize(
    ("step", "period"), [(0.1, 50), (1, 600), (60, 60), (90, 960), (3600, 12.42), (86_400, 7)]
)
def test_any_step_with_a_season_of_its_own(step, period):
    course = 50 + 10 * np.sin(2 * np.pi * STEPS / period)
    model = taught(noisy(course)[:5000], MONDAY + step * STEPS[:5000])
    assert model.step == dt.timedelta(seconds=step)
    assert min(abs(each / period - 1) for each in model.seasons) < 0.01
    assert miss(model, course[5000:5048]) < 0.6


@pytest.mark.parametrize(("frequency", "year"), [("W", 52.1775), ("MS", 12), ("ME", 12), ("QS", 4)])
def test_weeks_months_and_quarters_follow_the_year(frequency, year):
    times = pd.date_range("1950-01-01", periods=292, freq=frequency)
    course = 100 + 20 * np.cos(2 * np.pi * times.day_of_year.to_numpy() / 365) + STEPS[:292] / 5
    model = taught(noisy(course)[:280], times[:280].to_series())
    assert (model.seasons, model.forecast_times(12)) == ([year], list(times[280:]))
    assert miss(model, course[280:]) < 1.3


def test_months_may_be_periods_or_text():
    months = pd.period_range("2015-01", periods=61, freq="M")
    by_index = taught(pd.Series(VALUES[:60], months[:60]))
    by_text = taught(VALUES[:60], list(months[:60].astype(str)))
    assert by_index.forecast_times(1) == by_text.forecast_times(1) == [dt.datetime(2020, 1, 1)]


@pytest.mark.parametrize("jitter", [0.02, 0.2, 0.45])
def test_jitter(jitter):
    times = HOURS + 3600 * np.random.default_rng(0).uniform(-jitter, jitter, len(HOURS))
    model = taught(VALUES[:500], times[:500])
    assert model.step == dt.timedelta(hours=1)
    assert miss(model, DAILY[500:524]) < 0.7


def test_a_clock_that_runs_a_little_slow_stays_with_the_day():
    times = MONDAY + 3603.0 * STEPS + np.random.default_rng(0).uniform(-200, 200, len(STEPS))
    course = 100 + 20 * np.sin(2 * np.pi * (MONDAY + 3603.0 * STEPS) / 86_400)
    assert miss(taught(noisy(course)[:3000], times[:3000]), course[3000:3024]) < 2


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_gaps_at_random_close_no_hour(share):
    kept = np.r_[np.flatnonzero(np.random.default_rng(0).random(999) > share), 999]
    model = taught(VALUES[kept], HOURS[kept])
    assert [t.timestamp() for t in model.forecast_times(168)] == list(HOURS[1000:1168])
    assert miss(model, DAILY[1000:1168]) < 0.7


@pytest.mark.parametrize("after", [1, 2, 3, 30])
def test_a_forecast_goes_on_from_the_first_value_after_an_outage(after):
    kept = np.r_[:700, 1005 : 1005 + after]
    model = taught(VALUES[kept], HOURS[kept])
    before = model.to_bytes()
    assert miss(model, DAILY[1005 + after :][:24]) < 0.7
    assert model.forecast(1) == model.forecast(2)[:1]
    assert model.forecast_times(1)[0].timestamp() == HOURS[1005 + after]
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("error", "at"),
    [
        *itertools.product([3e9, -1.7e9, 3.2e7, 30 * 86_400], [0, 1, 280, 296]),
        *itertools.product([36_000], [0, 1, 280]),  # which is believed, until two values refute it
    ],
)
def test_one_wrong_date_does_no_lasting_harm(error, at):
    model = taught(VALUES[:300], (HOURS + error * (at == STEPS))[:300])
    assert model.forecast_times(1)[0].timestamp() == HOURS[300]
    assert miss(model, DAILY[300:324]) < 1


def test_three_wrong_dates_are_believed_and_then_taken_back():
    model = taught(VALUES[:520], (HOURS + 3e9 * np.isin(STEPS, [500, 501, 502]))[:520])
    assert model.forecast_times(1)[0].timestamp() == HOURS[520]
    assert miss(model, DAILY[520:544]) < 2


def test_repeated_times_are_averaged_and_late_ones_fill_their_gaps():
    twice = np.repeat(STEPS[:500], 2)
    model = taught(VALUES[twice] + np.tile([0.5, -0.5], 500), HOURS[twice])
    np.testing.assert_allclose(model._past(400)[1], VALUES[100:500])
    swapped = STEPS[:500].reshape(-1, 2)[:, ::-1].ravel()
    late = taught(VALUES[swapped], HOURS[swapped])
    assert list(late._past(400)[1]) == list(VALUES[100:500])
    assert max(miss(each, DAILY[500:524]) for each in (model, late)) < 0.9


def test_another_step_and_times_that_begin_late_keep_the_history():
    times = np.r_[HOURS[:1000], HOURS[1000] + 900 * STEPS[:224]]
    course = 100 + 20 * np.sin(2 * np.pi * times / 86_400)
    model = taught(noisy(course)[:1200], times[:1200])
    assert model.step == dt.timedelta(minutes=15)
    assert miss(model, course[1200:]) < 0.7
    model = taught(VALUES[:505], [None] * 500 + list(HOURS[500:505]))
    assert miss(model, DAILY[505:529]) < 0.7
    model.learn_one(VALUES[505])
    assert miss(model, DAILY[506:530]) < 0.7


@pytest.mark.parametrize("step", [3600, 900])
@pytest.mark.parametrize("change", ["2024-03-31T01:00Z", "2024-10-27T01:00Z"])
def test_the_day_is_the_wall_clocks(step, change):
    instants = pd.Timestamp(change).timestamp() + step * np.arange(-2000, 200)
    times = [dt.datetime.fromtimestamp(each, BERLIN) for each in instants]
    course = np.array([10 + 50.0 * (8 <= each.hour < 18) for each in times])
    zoned = taught(noisy(course)[:1995], instants[:1995], time_zone="Europe/Berlin")
    assert [each.isoformat() for each in zoned.forecast_times(99)] == [
        each.isoformat() for each in times[1995:2094]
    ]
    assert miss(zoned, course[1995:2094]) < 0.5
    aware = taught(noisy(course)[:2001], times[:2001])
    assert miss(aware, course[2001:2100]) < 0.5


@pytest.mark.parametrize("frequency", ["D", "h"])
def test_business_days_and_hours(frequency):
    times = pd.date_range("2024-01-01", "2024-05-01", freq=frequency)
    times = times[(times.day_of_week < 5) & ((frequency == "D") | (abs(times.hour - 13) < 4))]
    course = (10.0 * times.day_of_week + 5 * times.hour + 50).to_numpy()
    model = taught(noisy(course)[:-40], times[:-40].to_series())
    assert model.forecast_times(40) == list(times[-40:])
    assert miss(model, course[-40:]) < 1


def test_one_value_opens_a_closed_day():
    times = [*pd.bdate_range("2024-01-01", "2024-02-02"), pd.Timestamp("2024-02-03")]
    model = taught(VALUES[: len(times)], times)
    assert [each.weekday() for each in model.forecast_times(7)] == [0, 1, 2, 3, 4, 5, 0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1e-6, 1, 3600, -3600, 86_400, -86_400, 3e7, -3e9, 2e11, None]),
            st.sampled_from([1, 2, 3, 70]),
        ),
        max_size=12,
    ),
    st.sampled_from([None, "Europe/Berlin"]),
)
def test_any_times_leave_a_model_that_answers_and_is_saved_whole(runs, zone):
    model = sd.AdaptiveForecaster(time_zone=zone)
    twin, now = model.clone(), MONDAY
    for wait, count in runs:
        for i in range(count):
            now = min(max(now + (wait or 0), -6e10), 2.5e11)
            for each in model, twin:
                each.learn_one(i % 5, t=None if wait is None else now)
        twin = sd.from_bytes(twin.to_bytes())
        assert np.isfinite(model.forecast(9)).all()
        assert (twin.forecast(9), twin.forecast_times(9)) == (
            model.forecast(9),
            model.forecast_times(9),
        )
    assert twin.to_bytes() == model.to_bytes()
