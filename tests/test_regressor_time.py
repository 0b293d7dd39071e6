"""Levels that jump, targets that come late, and rows that lie ahead."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import streamdens as sd
from tests.test_regressor import covered, events, rmse, taught, trial, wandering, wavy


def late_trial(X, y, least, most):
    late, answers = sd.LateLabels(sd.AdaptiveRegressor()), []
    arrivals = np.arange(len(y)) + np.random.default_rng(0).integers(least, most + 1, len(y))
    for i, (x, _) in enumerate(events(X, y)):
        answer = late.answer_one(i, x)
        answers.append((answer.mean, *answer.interval()))
        for id in np.flatnonzero(arrivals == i).tolist():
            late.label_one(id, y[id])
    return np.transpose(answers)


def linear(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    return X, X @ [3, 1] + rng.normal(size=n)


def hold_out(model, X, y):
    """Return the error and the coverage."""
    ends = np.asarray(model.predict_interval_many(X)).T
    return rmse(model.predict_many(X) - y), covered(y, [None, *ends], start=0)


@pytest.mark.parametrize(
    ("size", "least", "most", "has_timestamp"),
    [(10, 250, 1000, False), (-1e4, 250, 1000, True), (10, 1000, 1000, True), (2, 250, 250, False)],
)
def test_a_jump_is_followed_under_late_targets(size, least, most, has_timestamp):
    X, y = linear(5500)
    y[2000:] += size
    X = np.c_[X, 1.7e9 + 60 * np.arange(5500)] if has_timestamp else X
    answers, start = late_trial(X, y, least, most), 2000 + least + 1500
    assert rmse((answers[0] - y)[start:]) < 1.15
    assert np.diff(answers[1:, start:], axis=0).max() < 12
    assert covered(y, answers, start) > 0.85


def test_a_jump_is_followed_under_a_label_delay():
    X, y = linear(4000)
    y[1500:] += 1e4
    means = trial(X, y, sd.AdaptiveRegressor(label_delay=500), 500)[0]
    assert rmse((means - y)[2050:]) < 1.15


def test_the_old_points_serve_at_once_after_a_jump_and_after_its_end():
    X, y = wavy(3000)
    y[2000:2300] += 50
    errors = trial(X, y)[0] - y
    assert max(rmse(errors[2020:2300]), rmse(errors[2320:])) < 0.16


def test_a_jump_that_a_feature_explains_stays_with_the_feature():
    X, y = linear(3000)
    is_weekend = np.arange(3000) // 100 % 7 > 4
    X, y = np.c_[X, is_weekend], y + 30 * is_weekend
    assert np.abs(trial(X, y)[0] - y)[1000:].max() < 8


def test_shards_at_different_levels_merge_at_their_present_ones():
    (X, y), (X_new, y_new) = wavy(3000), wavy(500, seed=1)
    jumped = taught(X[:1500], y[:1500] - 100 * (np.arange(1500) < 700))
    jumped.merge(taught(X[1500:], y[1500:]))
    assert hold_out(jumped, X_new, y_new)[0] < 0.13


def test_late_intervals_are_honest_on_average_and_not_wild():
    coverages, widths = [], []
    for seed in 1, 2, 3:
        X, y = wandering(4000, seed)
        answers = late_trial(X, y, 100, 200)
        coverages.append(covered(y, answers, 500))
        widths.append(np.diff(answers[1:, 500:], axis=0).mean())
    assert 0.88 < np.mean(coverages) < 0.92
    assert np.mean(widths) < 2 * 3.3 * 0.1 * 125**0.5  # twice that of the best interval


@pytest.mark.parametrize("rows", [24, 168])
def test_rows_ahead_are_covered(rows):
    X, y = wandering(5360)
    model, ends = taught(X[:2000], y[:2000]), []
    for i in range(2000, 5360, rows):
        ends.append(model.predict_interval_many(X[i : i + rows]))
        model.learn_many(X[i : i + rows], y[i : i + rows])
    assert 0.85 < covered(y[2000:], [None, *np.concatenate(ends).T], start=0) < 0.96
    widths = np.diff(ends)[..., 0].mean(axis=0)
    assert widths[-1] > 1.5 * widths[0]


def test_a_row_keeps_its_lead_in_a_batch_in_a_loop_and_after_loading():
    X, y = wandering(3500)
    model = taught(X[:2000], y[:2000])
    saved = model.to_bytes()
    batch = model.predict_interval_many(X[2000:], n_jobs=2)
    for each in model, sd.from_bytes(saved):
        loop = [each.predict_proba_one(x).interval() for x, _ in events(X[2000:], y[2000:])]
        np.testing.assert_array_equal(loop, batch)
    untouched = sd.from_bytes(saved)
    for each in model, untouched:
        each.learn_one(*events(X, y)[-1])
    assert model.to_bytes() == untouched.to_bytes()


def test_an_idle_model_lets_go_of_the_latest_error():
    rng, (X, y) = np.random.default_rng(0), wavy(5000)
    noise = np.zeros(5000)
    for i in range(1, 5000):
        noise[i] = 0.9 * noise[i - 1] + 0.2 * rng.normal() + (i == 2999)
    y += noise
    orderless = hold_out(taught(X[:3000], y[:3000], recency=False), X[3000:], y[3000:])
    error, coverage = hold_out(taught(X[:3000], y[:3000]), X[3000:], y[3000:])
    assert error < 1.1 * orderless[0]
    assert 0.85 < coverage < 0.97


def days_ahead(X, y, rows=24):
    """Return the lows and highs for each day from the 22nd on, before it is learnt."""
    model, ends = taught(X[: 21 * rows], y[: 21 * rows]), []
    for i in range(21 * rows, len(y), rows):
        ends.append(model.predict_interval_many(X[i : i + rows]))
        model.learn_many(X[i : i + rows], y[i : i + rows])
    return np.concatenate(ends).T


def hourly(n):
    return pd.DataFrame({"at": pd.date_range("2025-01-06", periods=n, freq="h")})


@pytest.mark.parametrize("seed", range(2))
def test_a_day_ahead_is_covered_on_both_sides_next_to_a_floor(seed):
    noise = np.random.default_rng(seed).normal(size=6000)
    y = np.exp(signal.lfilter([0.3], [1, -0.95], noise))
    (low, high), y = days_ahead(hourly(6000), y), y[504:]
    assert np.mean((low <= y) & (y <= high)) > 0.85
    assert np.mean(y < low) < 0.08
    assert np.median(high - low) < 2 * np.ptp(np.quantile(y, [0.05, 0.95]))


def calls(n, seed):
    """Return half hours, the usual count of calls in each, and the counts, which are mostly 0."""
    at, rng = pd.date_range("2025-01-06", periods=n, freq="30min"), np.random.default_rng(seed)
    hours = (at.hour + at.minute / 60).to_numpy()
    usual = (hours >= 7) * (hours < 21) * (at.day_of_week < 5) * (1200 + 400 * np.sin(hours / 2))
    return (
        at,
        usual,
        rng.poisson(usual * np.exp(signal.lfilter([0.03], [1, -0.9], rng.normal(size=n)))),
    )


def test_closed_hours_do_not_widen_the_open_ones_a_day_ahead():
    at, usual, y = calls(6000, 0)
    low, high = days_ahead(pd.DataFrame({"at": at}), y, 48)[:, -2400:]
    usual, y = usual[-2400:], y[-2400:]
    assert np.mean(((low <= y) & (y <= high))[y > 0]) > 0.85
    assert np.mean((high - low)[y > 0]) < 2 * 3.3 * (y - usual)[y > 0].std()  # twice the best


@pytest.mark.parametrize("seed", range(3))
def test_a_date_is_as_good_as_its_hour_and_weekday(seed):
    at, _, y = calls(3000, seed)
    found, by_hand = (
        np.abs(np.asarray(sd.AdaptiveRegressor().test_then_learn_many(X, y)) - y)[700:].mean()
        for X in (pd.DataFrame({"at": at}), np.c_[at.hour + at.minute / 60, at.day_of_week])
    )
    assert found < 1.05 * by_hand


def dated_walk(days, seed):
    """Return quarter hours, targets, and their best forecast from the midnight before."""
    rng, i = np.random.default_rng(seed), np.arange(96 * days)
    at = pd.date_range("2025-01-06", periods=len(i), freq="15min")
    X, level = pd.DataFrame({"at": at, "u": rng.normal(size=len(i))}), rng.normal(0, 0.2, len(i))
    usual, level = 50 + 2 * X.u.to_numpy() + 5 * np.sin(i * np.pi / 48), level.cumsum()
    return X, usual + level + rng.normal(0, 0.5, len(i)), usual + level[i // 96 * 96 - 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_weekday_takes_no_credit_for_a_level_that_wanders(seed):
    X, y, best = dated_walk(30, seed)
    model, means = taught(X[:960], y[:960]), []
    for i in range(960, len(y), 96):
        means.extend(model.predict_many(X[i : i + 96]))
        model.learn_many(X[i : i + 96], y[i : i + 96])
    assert rmse(means - y[960:]) < 1.35 * rmse((best - y)[960:])


@pytest.mark.parametrize("days", range(2, 8))
def test_the_first_week_is_no_sorted_file(days):
    X, y, _ = dated_walk(8, 0)
    model = taught(X[: 96 * days], y[: 96 * days])
    alone = model.nbytes
    model.predict_many(X[96 * days :])
    assert model.nbytes == alone
