"""Files that are sorted, and streams that only look so."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests.test_regressor import rmse, taught, trial, wavy
from tests.test_regressor_targets import claims
from tests.test_regressor_time import hold_out


def houses(n, towns):
    rng = np.random.default_rng(0)
    town, area = rng.integers(towns, size=n), rng.uniform(40, 200, n)
    X = pd.DataFrame({"town": [f"t{k:03}" for k in town], "area": area, "age": rng.random(n)})
    return X, area * rng.uniform(1, 3, towns)[town] + 15 * rng.normal(size=n)


@pytest.mark.parametrize("key", ["y", "-y", "a", "kind"])
def test_a_sorted_file_teaches_as_well_as_a_shuffled_one(key):
    X, y = wavy(4000)
    kinds = np.random.default_rng(1).integers(4, size=4000)
    X, y = pd.DataFrame(X, columns=list("abc")).assign(kind=kinds.astype(str)), y + 2 * kinds
    order = np.argsort(
        {"y": y, "-y": -y, "a": X.a.to_numpy(), "kind": kinds}[key][:3000], kind="stable"
    )
    shuffled = hold_out(taught(X[:3000], y[:3000]), X[3000:], y[3000:])[0]
    model = taught(X.iloc[order], y[order])
    saved, batch = model.to_bytes(), model.predict_many(X[3000:3050])
    error, coverage = hold_out(model, X[3000:], y[3000:])
    assert error < 1.15 * shuffled
    assert 0.85 < coverage < 0.95
    loaded = sd.from_bytes(saved)
    assert [loaded.predict_one(x) for x in X[3000:3050].to_dict("records")] == batch.tolist()
    assert model.to_bytes() == saved


@pytest.mark.parametrize(("n", "towns"), [(400, 5), (3000, 3), (3000, 60)])
def test_a_file_sorted_by_town_and_then_by_price(n, towns):
    X, y = houses(n + 500, towns)
    order = np.lexsort((y[:n], X.town[:n].to_numpy(str)))
    asked = n + np.argsort(X.town[n:].to_numpy(str), kind="stable")[::-1]  # the last town first
    found, shuffled = (
        taught(X.iloc[at], y[at]).predict_many(X.iloc[asked]).to_numpy() - y[asked]
        for at in (order, np.arange(n))
    )
    assert rmse(found) < 1.1 * rmse(shuffled)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("share", [0.03, 0.2])
def test_claims_sorted_by_size_give_no_row_the_largest_or_the_least(side, share):
    X, y = claims(5000, share)
    order = np.argsort(side * y[:4500], kind="stable")
    means = taught(X[order], y[order]).predict_many(X[4500:])
    assert means.mean() == pytest.approx(y[:4500].mean(), rel=0.35)
    assert means.max() < 6 * y.mean()


@pytest.mark.parametrize(
    "target",
    [lambda u, noise: u, lambda u, noise: noise, lambda u, noise: (4 * u + noise / 2).round()],
    ids=["even", "unrelated to the features", "a rating"],
)
def test_any_kind_of_target_may_be_the_key(target):
    rng = np.random.default_rng(0)
    X = rng.random((2500, 3))
    y = target(X[:, 0] + 0.1 * X[:, 1], rng.normal(size=2500))
    order = np.argsort(y[:2000], kind="stable")
    found, shuffled = (
        hold_out(taught(X[at], y[at]), X[2000:], y[2000:])[0] for at in (order, np.arange(2000))
    )
    assert found < shuffled + 0.05 * y.std()


@pytest.mark.parametrize("is_tested", [False, True])
def test_the_first_query_after_a_file_sorted_by_target_is_right_too(is_tested):
    (X, y), model = wavy(2000), sd.AdaptiveRegressor()
    (model.test_then_learn_many if is_tested else model.learn_many)(X[y.argsort()], np.sort(y))
    assert model.predict_one({0: 0.1, 1: 0.1, 2: 0.5}) == pytest.approx(0.14, abs=0.1)


def test_a_row_that_goes_back_is_answered_alike_in_a_batch_of_lessons():
    X, y = wavy(700)
    at = np.r_[X[:690, 0].argsort(), 690:700]
    model, means = sd.AdaptiveRegressor(), trial(X[at], y[at])[0]
    assert model.test_then_learn_many(X[at], y[at]).tolist() == means.tolist()
    assert rmse((means - y[at])[690:]) < 0.2


def test_the_model_for_held_out_rows_is_counted_bounded_and_let_go():
    X, y = wavy(5000)
    model = taught(X[y.argsort()], np.sort(y))
    alone = model.nbytes
    for learn in (
        lambda: model.learn_one({0: 1, 1: 1, 2: 1}, 9),
        lambda: model.learn_many(X[:1], [9]),
    ):
        model.predict_many(X[:10])
        assert 1.5 * alone < model.nbytes < 2.1 * alone
        learn()
        assert model.nbytes == alone


STEPS = {
    "at random": lambda rng, n: rng.exponential(size=n),
    "falling": lambda rng, n: -rng.exponential(size=n),
    "counts": lambda rng, n: rng.poisson(0.5, n),
    "rain": lambda rng, n: (rng.random(n) < 0.05) * rng.exponential(size=n),
    "ever faster": lambda rng, n: np.exp(np.arange(n) * 10 / n) * rng.uniform(0.5, 1.5, n),
}


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("feature", ["noise", "a season", "a serial number"])
def test_a_meter_is_no_sorted_file(steps, feature):
    rng, i = np.random.default_rng(0), np.arange(2024)
    y = STEPS[steps](rng, 2024).cumsum()
    own = {"noise": rng.random(2024), "a season": np.sin(i / 500), "a serial number": i}[feature]
    X = np.c_[rng.normal(size=2024), own]
    means = taught(X[:2000], y[:2000]).predict_many(X[2000:])
    assert rmse(means - y[2000:]) < 0.15 * np.ptp(
        y[:2000]
    )  # the mean of all lies 0.5 back, or more


def test_a_meter_is_followed_closely():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 2)), rng.exponential(size=3000).cumsum()
    assert rmse((trial(X, y)[0] - y)[200:]) < 1.5
    for each in X, np.c_[X, np.arange(3000)]:
        assert rmse(taught(each[:2976], y[:2976]).predict_many(each[2976:]) - y[2976:]) < 30


def test_a_column_that_comes_round_again_is_not_sorted():
    rng, i = np.random.default_rng(0), np.arange(3500)
    X = pd.DataFrame(
        {"minute": i % 1100, "shift": (i // 300 % 3).astype(str), "u": rng.random(3500)}
    )
    model = taught(X[:3290], i[:3290] / 100 + rng.normal(size=3290))
    alone = model.nbytes
    assert model.predict_many(X[3290:3320]).min() > 25  # the mean of all is 16
    assert model.nbytes == alone


ARRANGEMENTS = {
    "interleaved": lambda y, order: order.reshape(2, -1).T.ravel(),
    "three interleaved": lambda y, order: order.reshape(3, -1).T.ravel(),
    "end to end": lambda y, order: np.r_[order[::2], order[1::2]],
    "in bands": lambda y, order: np.sort(order.reshape(5, -1)).ravel(),
    "roughly": lambda y, order: np.argsort(y + 0.1 * y.std() * np.sin(np.arange(len(y)) ** 2)),
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
@pytest.mark.parametrize(("n", "side"), [(600, 1), (3000, -1)])
def test_a_file_arranged_by_its_target_teaches_as_well_as_a_shuffled_one(arrangement, n, side):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + 500, 4))
    y = X @ [3, -2, 1, 0] + 2 * rng.normal(size=n + 500)
    order = ARRANGEMENTS[arrangement](side * y[:n], np.argsort(side * y[:n]))
    model = taught(X[order], y[order])
    saved, means = model.to_bytes(), model.predict_many(X[n:], n_jobs=2)
    doubtful = 20 * (arrangement in {"in bands", "roughly"})  # these look like a trend at first
    assert rmse((means - y[n:])[doubtful:]) < 2.3
    for each in model, sd.from_bytes(saved):
        assert [each.predict_one(dict(enumerate(x))) for x in X[n : n + 30]] == means[:30].tolist()


@pytest.mark.parametrize(
    "level", [lambda i: i / 100, lambda i: i // 420 * 5], ids=["even", "steps"]
)
@pytest.mark.parametrize("effect", [0, 0.5, 3])
def test_a_trend_that_a_feature_shares_is_no_arranged_file(level, effect):
    rng, i = np.random.default_rng(0), np.arange(2096)
    x = level(i) / 5 + rng.normal(size=2096)
    y = level(i) + effect * x + rng.normal(size=2096)
    model = taught(x[:2000, None], y[:2000])
    alone = model.nbytes
    assert rmse(model.predict_many(x[2000:, None]) - y[2000:]) < 2
    assert model.nbytes == alone
