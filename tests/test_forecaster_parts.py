"""The forecaster's parts against plain NumPy, and the finding of seasons."""

import dataclasses

import numpy as np
import pytest

import streamdens as sd
from streamdens import storage
from streamdens.forecasters.errors import LEVELS, Errors
from streamdens.forecasters.guesses import SIGNS
from streamdens.forecasters.ridge import Ridge
from streamdens.forecasters.seasons import find_other_season, find_seasons
from tests.series import DAILY, HOURS, STEPS, miss, noisy, taught


def test_a_ridge_regression_that_forgets_grows_and_is_rescaled():
    rng, ridge = np.random.default_rng(0), Ridge(2, 3)
    X, y, units = rng.normal(size=(40, 5)), rng.normal(size=40), rng.uniform(1, 2, 40)
    X[:20, 3:] = 0
    for i in range(40):
        if i == 20:
            ridge.grow(2, 5)
        ridge.add(1, X[i, : len(ridge.scaled)], y[i], units[i], 0.9)
    ridge.rescale(1, 2, 3.0)
    ridge.solve(1, 0.5)
    X[:, 2] *= 3
    weighted = X.T * 0.9 ** np.arange(39, -1, -1) / units**2
    expected = np.linalg.solve(weighted @ X + 0.5 * np.eye(5), weighted @ y)
    np.testing.assert_allclose(ridge.weights, [0 * expected, expected])


def test_the_histogram_of_errors_gives_their_quantiles():
    errors, values = Errors(1), np.random.default_rng(0).exponential(size=1200) - 0.5
    for value in values:
        errors.learn(0, np.ones(SIGNS), value, 1.0)
    chosen = np.isin(LEVELS, [0.05, 0.5, 0.95])
    expected = np.quantile(values, LEVELS[chosen]) - np.median(values)
    assert errors.quantiles()[0, chosen] / errors.stretches == pytest.approx(
        expected, abs=0.06, rel=0.07
    )
    assert errors.bias(0) == pytest.approx(1 - np.log(2), abs=0.08)


def test_the_nearest_stretches_are_those_of_a_plain_search():
    values = noisy(DAILY, 5)[:1900]
    analogs = taught(values, HOURS[:1900])._summary.series.guesses.analogs
    weights = (7 / 8) ** np.arange(200)[::-1] / 8
    distances = [
        np.abs(values[-200:] - values[-200 - lag : -lag]) @ weights for lag in analogs.lags
    ]
    assert list(analogs.nearest) == list(np.argsort(distances)[:10])


def test_a_slow_outage_does_not_drag_the_usual_value_along():
    values = noisy(DAILY)[:1012] * np.r_[np.ones(1000), np.linspace(1, 0, 12)]
    model = taught(values, HOURS[:1012])
    series = model._summary.series
    assert series.usual(series.following()) == pytest.approx(DAILY[1012], rel=0.06)
    assert model.forecast(1)[0] < DAILY[1012] / 2


@pytest.mark.parametrize("period", [2, 3, 7, 13, 37, 100, 365, 1440, 2016])
def test_a_pattern_of_any_length_is_found_without_times(period):
    course = np.resize(np.random.default_rng(1).permutation(period) * 40 / period, 12_000)
    count = max(4 * period, 150)
    model = taught(noisy(course)[:count])
    assert model.seasons == [period]
    assert miss(model, course[count : count + 40]) < 1.2


@pytest.mark.parametrize("period", [2, 3, 4, 5, 8, 12, 24, 50])
@pytest.mark.parametrize("shape", [np.sin, np.sqrt])
def test_an_exact_cycle_is_forecast_at_every_lead(period, shape):
    course = np.resize(10 + shape(1 + 2 * np.pi * np.arange(period) / period), 1000)
    count = 100 + 8 * period
    model = taught(course[:count])
    assert model.seasons == [period]
    assert model.forecast(60) == pytest.approx(course[count : count + 60], abs=0.02)


@pytest.mark.parametrize("period", [10.5, 52.18, 365.25])
def test_a_period_need_not_be_whole(period):
    found = find_seasons(noisy(10 * np.sin(2 * np.pi * STEPS[:4000] / period)))
    assert found[0] / period in (pytest.approx(1, abs=0.003), pytest.approx(2, abs=0.003))


def test_two_seasons_that_are_no_multiples_and_one_under_a_trend_with_gaps():
    week, year = 5 * (STEPS % 7 > 4), 3 * np.sin(2 * np.pi * STEPS / 365)
    assert find_seasons(noisy(week + year)[:4000]) == (7, pytest.approx(365, abs=3))
    values = np.where(np.random.default_rng(0).random(500) < 0.3, np.nan, noisy(week + STEPS)[:500])
    assert find_seasons(values) == (7,)


def test_noise_and_wander_have_no_season():
    found = []
    for seed in range(10):
        noise = noisy(0 * STEPS[: 100 + 400 * seed], seed=seed)
        for values in noise, noise.cumsum(), noise + noise[::-1].cumsum() / 10, np.exp(3 * noise):
            found += [*find_seasons(values), *find_other_season(values, (24, 168))]
    assert found == []


def test_a_file_whose_sizes_contradict_each_other_is_refused():
    snapshot, _ = storage.unpack(taught(DAILY[:200], HOURS[:200]).to_bytes())
    for key, value in [
        ("history.values", np.zeros(100)),
        ("cycles.periods", np.array([24.0, 1.0])),
        ("cycles.periods", np.array([24.0, 100.0])),
        ("analogs.nearest", snapshot.arrays["analogs.nearest"] + 1000),
        ("effects.sources", np.zeros(10**6, int)),
        ("hours.needed", np.array(1)),
    ]:
        arrays = snapshot.arrays | {key: value, "hours.missed": np.full(168, 5)}
        with pytest.raises(ValueError, match="damaged"):
            sd.from_bytes(storage.pack(dataclasses.replace(snapshot, arrays=arrays)))
