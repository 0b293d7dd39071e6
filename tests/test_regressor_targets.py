"""Targets that are mostly 0, heavy-tailed, bounded or recurring."""

import numpy as np
import pytest

import streamdens as sd
from tests.test_regressor import covered, events, rmse, taught, trial, wavy


def claims(n, share, sigma=1.3, seed=0):
    """A claim is nine times as likely at one end of the first feature as at the other."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, (rng.random(n) < share * (0.2 + 1.6 * X[:, 0])) * rng.lognormal(7, sigma, n)


def means_of(X, y):
    model, means = sd.AdaptiveRegressor(), []
    for x, target in events(X, y):
        means.append(model.predict_one(x))
        model.learn_one(x, target)
    return np.array(means)


@pytest.mark.parametrize(("share", "slack"), [(0.2, 0.15), (0.04, 0.15), (0.003, 0.35)])
def test_the_means_add_up_to_the_claims(share, slack):
    X, y = claims(30_000, share)
    means = means_of(X, y)
    assert means.sum() == pytest.approx(y.sum(), rel=slack)
    if share > 0.01:
        assert means[X[:, 0] > 0.7].mean() > 1.5 * means[X[:, 0] < 0.3].mean()
        assert means[3000:].std() < 1.2 * y.mean()  # they do not chase single claims


def test_a_heavy_tail_may_point_down_from_any_origin():
    X, y = claims(12_000, 0.1, seed=1)
    assert (500 - means_of(X, 500 - y)).sum() == pytest.approx(y.sum(), rel=0.15)


def test_a_typing_error_among_claims_is_not_one_of_them():
    X, y = claims(6000, 0.1)
    spoilt = np.where(np.arange(6000) == 3000, 1e9, y)
    assert means_of(X, spoilt)[3000:].sum() == pytest.approx(means_of(X, y)[3000:].sum(), rel=0.15)


def test_a_slipped_digit_is_absurd_where_the_tail_is_light():
    X, y = wavy(3000)
    spoilt = np.where(np.arange(3000) == 1500, 30.0, y)
    assert rmse((means_of(X, spoilt) - y)[1501:]) < 1.02 * rmse((means_of(X, y) - y)[1501:])


def test_zero_has_its_own_mass_among_claims():
    (X, y), (X_new, y_new) = claims(5000, 0.1), claims(2000, 0.1, seed=1)
    model = taught(X, y)
    answers = [model.predict_proba_one(x) for x, _ in events(X_new, y_new)]
    masses = np.array([answer.cdf(0) for answer in answers])
    assert masses.mean() == pytest.approx(0.9, abs=0.025)
    assert masses[X_new[:, 0] < 0.3].mean() > masses[X_new[:, 0] > 0.7].mean() + 0.02
    low, high = model.predict_interval_many(X_new).T
    assert set(low) == {0}
    assert 0.92 < np.mean(y_new <= high) < 0.98
    assert (answers[0].cdf(-1e-9), answers[0].pdf(-1), answers[0].quantile(0)) == (0, 0, 0)


def test_a_value_that_recurs_amid_others_has_its_own_mass():
    X, y = wavy(4000, noise=0.5)
    y[np.random.default_rng(1).random(4000) < 0.3] = 0.7
    model = taught(X, y)
    answers = [model.predict_proba_one(x) for x, _ in events(X[:200], y[:200])]
    assert np.mean([answer.pmf(0.7) for answer in answers]) == pytest.approx(0.3, abs=0.06)
    answer, grid = answers[0], np.linspace(-20, 20, 400_000)
    mass, before = answer.pmf(0.7), answer.cdf(np.nextafter(0.7, 0))
    assert answer.cdf(0.7) - before == pytest.approx(mass) == answer.pdf(0.7)
    assert answer.quantile(before + mass * np.array([0.01, 0.5, 0.99])).tolist() == [0.7] * 3
    assert np.trapezoid(answer.pdf(grid), grid) + mass == pytest.approx(1, abs=0.01)
    assert np.mean(answer.sample(4000, seed=0) == 0.7) == pytest.approx(mass, abs=0.03)


def test_whole_numbers_are_covered_little_more_often_than_asked():
    X, y = wavy(4000, noise=0.3)
    y = (7 * y).round()
    answers = trial(X, y)
    assert 0.89 < covered(y, answers) < 0.93
    assert np.mean(answers[1:, 500:] % 1 == 0) > 0.9


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["lognormal", "counts"])
def test_no_answer_takes_a_sign_that_no_target_has_had(kind, sign):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = (
        np.exp(X[:, 0] + rng.normal(size=2000))
        if kind == "lognormal"
        else rng.poisson(np.exp(X[:, 0] + 2))
    )
    answers = trial(X, sign * y)
    assert (sign * answers[0]).min() >= 0 <= (sign * answers[1:, 25:]).min()
    assert 0.88 < covered(sign * y, answers) < 0.94


def test_a_first_negative_target_lifts_the_floor():
    X, y = wavy(500)
    model, x = taught(X, np.abs(y)), {0: 0.0, 1: 0.0, 2: 0.0}
    assert model.predict_proba_one(x).cdf(0) == 0
    model.learn_one(x, -0.1)
    assert model.predict_proba_one(x).cdf(-0.01) > 0.001


def test_even_the_first_intervals_are_not_negative_until_a_target_is():
    model, X = sd.AdaptiveRegressor(), np.arange(9.0)[:, None]
    for i, y in enumerate([3.0, 0.5, 0.0, 8.0, 2.0, -1.0, 4.0]):
        model.learn_one({0: i}, y)
        widest = (0.0 if i < 5 else -np.inf, np.inf)
        assert model.predict_proba_one({0: 2}).interval() == widest
        assert model.predict_interval_many(X[:1]).tolist() == [list(widest)]
