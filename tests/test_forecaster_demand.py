"""A shop's daily sales: goods that seldom sell, days when it is closed, and pandas's objects."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests.series import HOURS, STEPS, rolled, taught

DAYS = pd.date_range("2023-01-02", periods=400)


@pytest.mark.parametrize("count", [100, 400])
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_the_means_of_seldom_sales_add_up_to_their_rate(count, share):
    for rng in map(np.random.default_rng, range(5)):
        values = (rng.random(count) < share) * (1 + rng.poisson(4, count))
        model = taught(values, DAYS[:count])
        assert np.mean(model.forecast(28)) == pytest.approx(values.mean(), rel=0.25)
        assert model.forecast(1) == [model.forecast_proba(1)[0].mean]


@pytest.mark.parametrize("sizes", [[7], [1, 1, 1, 1, 1, 12]])
def test_no_sale_among_zeros_is_taken_for_absurd(sizes):
    values = np.zeros(300)
    values[100 : 100 + 31 * len(sizes) : 31] = sizes
    model = taught(values, DAYS[:300])
    assert list(model._past(300)[1]) == list(values)
    assert np.mean(model.forecast(28)) == pytest.approx(values.mean(), rel=0.25)


@pytest.mark.parametrize("at", [5, 60, 380])
@pytest.mark.parametrize("value", [1e9, -99_999])
def test_one_absurd_value_among_seldom_sales_leaves_no_trace(at, value):
    values = np.random.default_rng(0).poisson(0.15 * (STEPS[:400] > 30)) * 1.0
    expected, values[at] = taught(values, DAYS).forecast(7), value
    assert taught(values, DAYS).forecast(7) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("count", [365, 730])
@pytest.mark.parametrize(("usual", "on_offer"), [(0.1, 1), (0.15, 0.15), (0, 20), (0.4, 0)])
def test_seldom_sales_with_a_flag_have_the_mean_and_the_interval_of_each_kind_of_day(
    count, usual, on_offer
):
    rates, means, covered = np.array([usual, on_offer]), [], []
    for rng in map(np.random.default_rng, range(6)):
        flags = rng.random(count) < 0.1
        X = pd.DataFrame({"offer": flags})
        model = taught(rng.poisson(rates[flags * 1]), 86_400 * STEPS[:count], X)
        answers = model.forecast_proba(2, [{"offer": False}, {"offer": True}])
        (low, high), sales = (
            np.transpose([a.interval() for a in answers]),
            rng.poisson(rates, (99, 2)),
        )
        means.append([each.mean for each in answers])
        covered.append(((low <= sales) & (sales <= high)).mean(axis=0))
    assert np.mean(means, axis=0) == pytest.approx(
        rates, rel=0.2, abs=0.02 if rates.all() else 0.1 + on_offer / 100
    )
    assert np.mean(covered, axis=0).min() > 0.85


def test_the_interval_of_seldom_sales_covers_about_what_was_asked():
    rng = np.random.default_rng(0)
    values = (rng.random(3000) < 0.2) * rng.lognormal(2, 0.5, 3000)
    truth, low, median, high, _ = rolled(values, HOURS, 500, 12, 12)
    assert low.max() == median.max() == 0
    assert 0.9 < (truth <= high).mean() < 0.95


def test_seldom_sales_keep_to_their_hours():
    rate = 0.4 * (STEPS % 24 >= 12)
    means = taught(np.random.default_rng(0).poisson(rate[:2400]), HOURS[:2400]).forecast(24)
    assert 10 * np.mean(means[:12]) < np.mean(means[12:]) == pytest.approx(0.4, rel=0.25)


def test_seldom_sales_follow_their_recent_rate():
    values = np.random.default_rng(0).poisson(np.where(STEPS[:2000] < 1400, 0.05, 0.4))
    assert np.mean(taught(values, HOURS[:2000]).forecast(48)) == pytest.approx(0.4, rel=0.25)


def test_a_burst_among_zeros_is_expected_to_go_on_for_a_while():
    starts = np.random.default_rng(0).random(2000) < 0.05
    starts[-2] = True
    means = taught(np.convolve(starts, np.ones(3))[:2000], HOURS[:2000]).forecast(20)
    assert means[0] > 3 * means[-1] > 0


@pytest.mark.parametrize("seed", [1, 5, 7])
def test_a_closed_day_is_known_when_the_year_has_just_come_round(seed):
    rng, days = np.random.default_rng(seed), DAYS[:393]
    X = pd.DataFrame({"closed": rng.random(393) < 0.04, "offer": rng.random(393) < 0.1})
    course = (100 + 10 * days.day_of_week.to_numpy()) * ~X["closed"] * (1 + X["offer"] / 2)
    model = taught(rng.poisson(course), days, X)
    assert np.mean(model.forecast(7, [{"closed": True, "offer": False}] * 7)) < 13


@pytest.mark.parametrize("is_keyed", [False, True])
def test_an_index_of_dates_gives_the_times_and_a_frame_the_features_ahead(is_keyed):
    sales = pd.Series(np.arange(400.0) % 7, DAYS).drop(DAYS[::10])
    X = pd.DataFrame({"shop": "a", "offer": sales > 4})
    bare, told = (
        sd.PerKey(sd.AdaptiveForecaster(), key="shop") if is_keyed else sd.AdaptiveForecaster()
        for _ in range(2)
    )
    bare.learn_many(sales, X)
    told.learn_many(sales.to_numpy(), X, sales.index)
    assert bare.forecast(9, X[:9]) == told.forecast(9, X[:9].to_dict("records"))


def test_sales_that_begin_after_many_zeros_go_on():
    values = np.random.default_rng(0).poisson(np.where(STEPS[:200] < 190, 0, 20))
    assert np.mean(taught(values, DAYS[:200]).forecast(28)) > 10
