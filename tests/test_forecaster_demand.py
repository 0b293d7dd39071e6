"""A shop's daily sales: goods that seldom sell, days when it is closed, and pandas's objects."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests.series import HOURS, STEPS, taught

DAYS = pd.date_range("2023-01-02", periods=400)


@pytest.mark.parametrize("count", [100, 400])
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_the_means_of_seldom_sales_add_up_to_their_rate(count, share):
    for rng in map(np.random.default_rng, range(5)):
        values = (rng.random(count) < share) * (1 + rng.poisson(4, count))
        model = taught(values, DAYS[:count])
        first = values[values > 0][0] / count  # alone among zeros, it may be taken for absurd
        assert 0.75 * (values.mean() - first) <= np.mean(model.forecast(28)) < 1.25 * values.mean()
        assert model.forecast(1) == [model.forecast_proba(1)[0].mean]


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
