"""What the forecaster makes of the values of a series, and of its features."""

import copy
import datetime as dt
import math

import numpy as np
import pandas as pd
import pytest
from river import datasets, metrics, time_series
from scipy.signal import lfilter

import streamdens as sd
from streamdens.regressors.distribution import TargetDistribution
from tests.series import DAILY, HOURS, STEPS, miss, noisy, rolled, taught

WEEKLY = DAILY * np.where(STEPS // 24 % 7 < 5, 1, 0.5)


def test_before_learning_and_just_after():
    model = sd.AdaptiveForecaster()
    assert (model.forecast(2), model.forecast(1), model.forecast(0)) == ([0.0, 0.0], [0.0], [])
    assert not any(model.forecast_proba(2))
    assert (model.step, model.seasons, model.forecast_times(1)) == (None, [], [None])
    model.learn_one(5)
    [answer] = model.forecast_proba(1)
    assert isinstance(answer, TargetDistribution)
    assert (model.forecast(3), answer.mean, answer.interval()) == (
        [5] * 3,
        5,
        (-math.inf, math.inf),
    )


@pytest.mark.parametrize("times", [HOURS[:1000], None], ids=["timed", "untimed"])
def test_it_follows_the_day_and_the_week(times):
    model = taught(noisy(WEEKLY)[:1000], times)
    assert model.seasons == [24, 168]
    assert miss(model, WEEKLY[1000:1200]) < 0.7
    means = [answer.mean for answer in model.forecast_proba(30)]
    assert means == model.forecast(200)[:30]
    assert means[:1] == model.forecast(1)
    assert miss(model, WEEKLY[1000:]) < 2
    assert model.forecast(5000) == pytest.approx(WEEKLY[1000:], abs=5)


@pytest.mark.parametrize(
    "values",
    [noisy(WEEKLY), noisy(0 * STEPS).cumsum(), np.random.default_rng(0).poisson(WEEKLY**2 / 50)],
    ids=["regular", "walk", "counts"],
)
def test_coverage_is_right_at_each_lead_and_it_is_never_much_worse_than_naive(values):
    truth, low, median, high, _ = rolled(values * 1.0, HOURS, 1000, 24, 13)
    coverage = ((low <= truth) & (truth <= high)).mean(axis=0)
    assert 0.87 < coverage.mean() < 0.94
    assert 0.84 < coverage.min() <= coverage.max() < 0.96
    places = np.arange(1000, 1000 + 13 * len(truth), 13)[:, None]
    naive = [values[places - 1], values[places + np.arange(24) - 168]]
    assert np.abs(truth - median).mean() < 1.03 * min(np.abs(truth - each).mean() for each in naive)


def test_each_of_the_first_leads_has_its_own_width():
    course = lfilter([1], [1, -0.8], noisy(0 * STEPS)).cumsum()  # errors grow with the lead
    truth, low, _, high, _ = rolled(course[:4000], None, 1000, 6, 3)
    assert ((low <= truth) & (truth <= high)).mean(axis=0) == pytest.approx([0.9] * 6, abs=0.035)


def test_a_smooth_series_far_from_its_past_has_a_narrow_interval():
    [answer] = taught(noisy(0 * STEPS[:4000]).cumsum().cumsum()).forecast_proba(1)
    assert 3.29 < np.ptp(answer.interval()) < 12


def test_a_random_walks_interval_grows_with_the_root_of_the_lead():
    answers = taught(noisy(0 * STEPS).cumsum()).forecast_proba(400)
    for lead in 1, 9, 100, 400:
        assert 0.55 < np.ptp(answers[lead - 1].interval()) / (3.29 * lead**0.5) < 1.6


def test_the_interval_is_narrow_at_quiet_hours():
    values = noisy(0 * STEPS) * np.where(STEPS % 24 < 12, 1, 10)
    widths = [np.ptp(each.interval()) for each in taught(values, HOURS).forecast_proba(24)]
    assert 4 * np.mean(widths[:12]) < np.mean(widths[12:]) == pytest.approx(33, rel=0.25)


@pytest.mark.parametrize("rate", [0.03, 0.2])
def test_among_zeros_the_median_is_zero_and_the_mean_is_the_rate(rate):
    values = np.random.default_rng(0).poisson(rate, 6000) * 1.0
    _, low, median, _, mean = rolled(values, HOURS, 1000, 12, 23)
    assert low.min() == 0 <= mean.min()
    assert median.mean() < rate / 10
    assert mean.mean() == pytest.approx(rate, rel=0.3)


@pytest.mark.parametrize("value", [1e6, -9999, 1e300])
@pytest.mark.parametrize("at", [0, 3, 20, 299])
def test_one_absurd_value_leaves_no_trace(value, at):
    values = noisy(DAILY)[:300]
    values[at] = value
    model = taught(values, HOURS[:300])
    assert miss(model, DAILY[300:324]) < 1
    assert all(
        each.quantile(0) == 0 < np.ptp(each.interval()) < 7 for each in model.forecast_proba(24)
    )


def test_a_spike_that_comes_every_night_is_not_absurd():
    course = 1 + 1000 * (STEPS % 24 == 3)
    model = taught(noisy(course, 0.1)[:720], HOURS[:720])
    assert model.forecast(24) == pytest.approx(course[720:744], rel=0.02, abs=0.5)


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.filterwarnings("error")
def test_the_unit_does_not_matter(unit):
    values = noisy(WEEKLY)[:500]
    for plain, scaled in zip(
        *(taught(values * each).forecast_proba(9) for each in (1, unit)), strict=True
    ):
        assert np.divide([scaled.mean, *scaled.interval()], unit) == pytest.approx(
            [plain.mean, *plain.interval()], rel=1e-6
        )


def test_extreme_values_give_finite_answers_and_can_be_saved():
    rng = np.random.default_rng(0)
    model = sd.AdaptiveForecaster()
    for value in rng.choice([0, 1, 1e-320, 1.7e308, -1.7e308, 1e30], 60):
        for _ in range(rng.integers(1, 20)):
            model.learn_one(value, {"a": rng.choice([0, 1e300, -1e-300])})
        answers = sd.from_bytes(model.to_bytes()).forecast_proba(40, [{"a": 1e300}] * 40)
        assert np.isfinite([[each.mean, each.quantile(0.99)] for each in answers]).all()


HOLIDAYS = (STEPS // 24 % 23 == 9) & (STEPS // 24 % 7 < 5)


@pytest.mark.parametrize(
    ("spell", "arguments"),
    [
        (lambda is_on: {"holiday": is_on}, {}),
        (lambda is_on: {"day": "holiday" if is_on else "usual"}, {}),
        (lambda is_on: {"holiday": 1} if is_on else {}, {"absent": "zero"}),
        (lambda is_on: {"holiday": True} if is_on else {}, {}),
        (lambda is_on: {"holiday": "Easter"} if is_on else {}, {}),
    ],
)
def test_a_holiday_flag_helps(spell, arguments):
    course, xs = np.where(HOLIDAYS, DAILY / 2, WEEKLY), list(map(spell, HOLIDAYS.tolist()))
    start, model = 24 * 101, sd.AdaptiveForecaster(**arguments)
    for y, x, t in zip(noisy(course)[:start], xs, HOURS, strict=False):
        model.learn_one(y, x, t)
    assert miss(model, course[start : start + 48], xs[start : start + 48]) < 1.3
    for untold in None, [{}] * 48:
        assert miss(model, WEEKLY[start : start + 48], untold) < 0.5


@pytest.mark.parametrize(
    ("spell", "share", "expected"),
    [
        (lambda is_on: {"offer": is_on}, 0.3, 100),
        (lambda is_on: {"offer": 1} if is_on else {}, 0.8, 100),
        (lambda is_on: {"open": is_on}, 0.9, 150),
        (lambda is_on: {"open": is_on}, 0.6, 130),
    ],
)
def test_a_flag_that_is_left_out_has_its_usual_value(spell, share, expected):
    flags, model = np.random.default_rng(0).random(600) < share, sd.AdaptiveForecaster()
    for y, is_on in zip(noisy(100 + 50 * flags), flags.tolist(), strict=True):
        model.learn_one(y, spell(is_on))
    assert model.forecast(1) == model.forecast(1, [{}]) == [pytest.approx(expected, abs=2)]
    assert model.forecast(1, [spell(True)]) == [pytest.approx(150, abs=2)]


def test_the_interval_is_wider_where_a_flag_makes_errors_larger():
    flags = np.random.default_rng(1).random(2000) < 0.2
    model = taught(100 + noisy(0 * STEPS[:2000]) * (1 + 2 * flags), X=pd.DataFrame({"on": flags}))
    answers = model.forecast_proba(2, [{"on": False}, {"on": True}])
    assert [np.ptp(each.interval()) for each in answers] == pytest.approx([3.3, 9.9], rel=0.3)


def test_a_number_that_is_known_ahead_has_its_effect():
    price = noisy(0 * STEPS, 5, seed=1)
    course = DAILY - 3 * price
    model = taught(noisy(course)[:1000], HOURS[:1000], pd.DataFrame({"price": price[:1000]}))
    assert miss(model, course[1000:1024], [{"price": each} for each in price[1000:1024]]) < 0.7


def test_useless_features_do_little_harm():
    X = pd.DataFrame({"serial": STEPS, "noise": noisy(0 * STEPS, seed=1), "id": STEPS.astype(str)})
    X["when"], X["wander"] = pd.to_datetime(HOURS, unit="s"), noisy(0 * STEPS, seed=2).cumsum()
    model = taught(noisy(WEEKLY)[:1500], HOURS[:1500], X[:1500])
    assert model.features == ["id", "noise", "serial", "wander"]
    assert miss(model, WEEKLY[1500:1548], X[1500:1548].to_dict("records")) < 0.7
    assert model.nbytes < 250_000


@pytest.mark.parametrize("times", [HOURS, None], ids=["timed", "untimed"])
def test_memory_is_small_at_first_and_then_fixed(times):
    values = noisy(WEEKLY + 15 * np.sin(2 * np.pi * STEPS / 10))
    sizes = [
        taught(values[:n], None if times is None else times[:n]).nbytes
        for n in (24, 100, 4500, 6000)
    ]
    assert sizes[0] < 20 * 1024
    assert sizes[1] < 40 * 1024
    assert sizes[2] == sizes[3] <= 100 * 1024


@pytest.mark.filterwarnings("ignore:.*time_series.evaluate:DeprecationWarning")
def test_in_rivers_evaluation_it_is_near_a_tuned_holt_winters():
    def error(model):
        data = datasets.AirlinePassengers()
        return np.mean(time_series.evaluate(data, model, metrics.MAE(), 12).get())

    tuned = error(time_series.HoltWinters(0.3, 0.1, 0.6, seasonality=12))
    assert error(sd.AdaptiveForecaster(time_feature="month")) < 1.1 * tuned
    assert error(sd.AdaptiveForecaster()) < 1.3 * tuned


def test_each_key_is_forecast_as_if_it_were_alone():
    keyed = sd.PerKey(sd.AdaptiveForecaster(), key="shop")
    for y, t in zip(DAILY[:99], HOURS, strict=False):
        keyed.learn_one(y, {"shop": "a"}, t)
        keyed.learn_one(-y, {"shop": "b"}, t)
    loaded = sd.from_bytes(keyed.to_bytes())
    assert loaded.forecast(3, [{"shop": "b"}] * 3) == taught(-DAILY[:99], HOURS[:99]).forecast(3)


@pytest.mark.parametrize("is_timed", [True, False])
def test_a_merge_joins_two_stretches_of_a_series(is_timed):
    values, parts = noisy(WEEKLY), (slice(900), slice(900, 930))
    first, second = (taught(values[each], HOURS[each] if is_timed else None) for each in parts)
    for a, b in [(first, second), (second, first)][: 1 + is_timed]:
        (both := copy.copy(a)).merge(b)
        assert (both.n_events, both.seasons) == (930, [24, 168])
        assert miss(both, WEEKLY[930:1100]) < 0.8


def test_learn_many_is_a_loop_and_a_time_may_be_a_feature():
    frame = pd.DataFrame({"at": pd.to_datetime(HOURS[:200], unit="s"), "flag": HOLIDAYS[100:300]})
    looped = sd.AdaptiveForecaster(time_feature="at")
    for y, x in zip(DAILY, frame.to_dict("records"), strict=False):
        looped.learn_one(y, x)
    assert (
        taught(pd.Series(DAILY[:200]), None, frame, time_feature="at").to_bytes()
        == looped.to_bytes()
    )
    assert (looped.features, looped.step) == (["flag"], dt.timedelta(hours=1))


def test_the_seed_picks_the_trials():
    forecasts = [taught(noisy(DAILY)[:200], seed=seed).forecast(9) for seed in (1, 1, 2)]
    assert forecasts[0] == forecasts[1] != forecasts[2]


@pytest.mark.parametrize("loud_hours", [4, 12])
def test_loud_and_quiet_hours_are_each_covered(loud_hours):
    spreads = np.where(loud_hours > STEPS % 24, 10.0, 1.0)
    truth, low, _, high, _ = rolled(DAILY + spreads * noisy(0 * DAILY), HOURS, 1500, 24, 29)
    is_loud = spreads[1500 + 29 * np.arange(len(truth))[:, None] + np.arange(24)] > 1
    is_covered = (low <= truth) & (truth <= high)
    assert 0.86 < is_covered[is_loud].mean() < 0.96
    assert 0.86 < is_covered[~is_loud].mean() < 0.96


@pytest.mark.parametrize("period", [97, 100, 168, 200])
def test_a_smooth_season_is_found_to_the_step(period):
    angles = 2 * np.pi * np.arange(8 * period + 100) / period
    course = 50 + 20 * np.cos(angles) + 8 * np.cos(3 * angles)
    assert [taught(noisy(course, 2, seed)).seasons for seed in range(3)] == [[period]] * 3
