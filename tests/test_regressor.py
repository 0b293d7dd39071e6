"""What the adaptive regressor promises, on generated streams whose truth is known."""

import copy
import math
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import evaluate, metrics, preprocessing
from river.datasets import synth
from scipy import stats

import streamdens as sd
from streamdens.integrations import dask as sd_dask


def events(X, y):
    return [(dict(enumerate(row)), target) for row, target in zip(X.tolist(), y, strict=True)]


def trial(X, y, model=None, delay=0):
    """Test and then train. Return the means, and the lows and highs of the 90% intervals."""
    model, stream, answers = model or sd.AdaptiveRegressor(), events(X, y), []
    for i, (x, _) in enumerate(stream):
        answer = model.predict_proba_one(x)
        answers.append((answer.mean, *answer.interval()))
        if i >= delay:
            model.learn_one(*stream[i - delay])
    return np.transpose(answers)


def taught(X, y, **arguments):
    model = sd.AdaptiveRegressor(**arguments)
    model.learn_many(X, y)
    return model


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def covered(y, answers, start=50):
    return np.mean(((answers[1] <= y) & (y <= answers[2]))[start:])


def wavy(n, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, np.sin(4 * X[:, 0] * X[:, 1]) + X[:, 0] + noise * rng.normal(size=n)


def wandering(n, seed=0):
    """The last target says much about the next, and one of long ago says little."""
    X, y = wavy(n, seed=seed)
    return X, y + np.random.default_rng(seed + 1).normal(0, 0.1, n).cumsum()


def test_width_and_skew_follow_x():
    rng = np.random.default_rng(0)
    u = rng.random(12_000)
    y = np.sin(6 * u) + (0.05 + u**2) * rng.exponential(size=len(u))
    _, low, high = answers = trial(u[:, None], y)
    assert 0.88 < covered(y, answers) < 0.92
    for place in u < 0.2, u > 0.8:
        assert 0.025 < np.mean((y > high)[place]) < 0.075
        assert 0.025 < np.mean((y < low)[place]) < 0.075


def test_skew_may_point_either_way_in_one_stream():
    rng = np.random.default_rng(0)
    side = rng.choice([-1.0, 1.0], 4000)
    model = taught(side[:, None], side * rng.exponential(size=4000))
    for sign in -1, 1:
        answer = model.predict_proba_one({0: sign})
        low, high = answer.interval()
        assert sign * ((high + low) / 2 - answer.mean) > 0.1


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 1700), (-1e280, 0), (1e-280, 0)])
@pytest.mark.filterwarnings("error")
def test_the_targets_unit_and_origin_do_not_matter(unit, origin):
    X, y = wavy(2000)
    plain, moved = trial(X, y), (trial(X, unit * y + origin) - origin) / unit
    assert rmse((moved[0] - y)[50:]) == pytest.approx(rmse((plain[0] - y)[50:]), rel=0.03)
    widths = [np.abs(answers[2] - answers[1])[50:].mean() for answers in (plain, moved)]
    assert widths[0] == pytest.approx(widths[1], rel=0.05)


@pytest.mark.parametrize("place", [0, 3, 40, 1000])
@pytest.mark.parametrize("absurd", [1e12, -1.7e308])
def test_one_absurd_target_does_no_lasting_harm(place, absurd):
    X, y = wavy(place + 3000)
    spoilt = np.where(np.arange(len(y)) == place, absurd, y)
    usual, harmed = ((trial(X, each) - y)[:, place:] for each in (y, spoilt))
    assert rmse(harmed[0, 2000:]) < 1.05 * rmse(usual[0, 2000:])
    assert rmse(harmed[0, 10:2000]) < 1.3 * rmse(usual[0, 10:2000])
    assert (
        np.mean(np.diff(harmed[1:, 2000:], axis=0)) < 1.1 * np.diff(usual[1:, 2000:], axis=0).mean()
    )


def test_a_far_level_that_lasts_is_not_absurd():
    X, y = wavy(3000)
    y[1500:] += 1e4
    means = trial(X, y)[0]
    assert np.abs(means - y)[1550:].max() < 2500
    assert rmse((means - y)[2500:]) < 0.5


def test_memory_with_ten_features_is_small_and_flat():
    rows = np.random.default_rng(0).random((30_000, 10))
    model = taught(rows[:3000], rows[:3000].sum(axis=1))
    early = model.nbytes
    model.learn_many(rows[3000:], rows[3000:].sum(axis=1))
    assert model.nbytes == early < 2 * 2**20
    assert taught(rows[:20], rows[:20, 0]).nbytes < early / 10


@pytest.mark.parametrize("factor", [10, 0.1])
def test_coverage_corrects_itself_when_the_noise_changes(factor):
    X, y = wavy(4000, noise=np.repeat([0.3, 0.3 * factor], 2000))
    assert 0.87 < covered(y, trial(X, y), start=2300) < 0.93


def test_other_coverages_are_right_too():
    (X, y), (X_new, y_new) = wavy(4000), wavy(4000, seed=1)
    model = taught(X, y)
    for coverage, slack in (0.5, 0.05), (0.8, 0.04), (0.99, 0.01):
        low, high = model.predict_interval_many(X_new, coverage).T
        assert np.mean((low <= y_new) & (y_new <= high)) == pytest.approx(coverage, abs=slack)


def test_two_modes_show():
    rng = np.random.default_rng(0)
    u = rng.random(3000)
    model = taught(u[:, None], u + rng.choice([-2, 2], 3000) + rng.normal(0, 0.2, 3000))
    for place in 0.2, 0.5, 0.8:
        left, middle, right = model.predict_proba_one({0: place}).pdf(place + np.array([-2, 0, 2]))
        assert min(left, right) > 10 * middle


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e200])
def test_a_constant_target_gives_that_constant(constant):
    means, low, high = trial(wavy(300)[0], [constant] * 300)
    assert set(means[1:]) == set(low[30:]) == set(high[30:]) == {constant}


def test_a_constant_target_may_wake_up():
    X, y = wavy(2000)
    y[:1000] = 0.0
    answers = trial(X, y)
    assert rmse((answers[0] - y)[1500:]) < 0.2
    assert 0.85 < covered(y, answers, start=1200) < 0.95


def test_counts_with_many_zeros():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    rate, chance = np.exp(3 * X[:, 0]), 0.6 * X[:, 1]
    y = rng.poisson(rate) * (rng.random(4000) < chance)
    answers = trial(X, y)
    assert rmse((answers[0] - y)[50:]) < 1.06 * rmse((rate * chance - y)[50:])
    assert answers[0, 50:].mean() == pytest.approx(y.mean(), rel=0.1)
    assert answers[:2, 50:].min() == 0
    assert 0.03 < np.mean((y > answers[2])[50:]) < 0.07  # and none can lie below 0


def test_a_few_whole_values_keep_the_weight_on_themselves():
    X, y = wavy(3000, noise=0.4)
    y = y.round().clip(0, 2)
    model = sd.AdaptiveRegressor()
    assert covered(y, trial(X, y, model)) > 0.9
    answers = [model.predict_proba_one(x) for x, _ in events(X[:100], y[:100])]
    truth = np.diff(
        stats.norm.cdf([[-np.inf, 0.5, 1.5, np.inf]], wavy(3000, 0)[1][:100, None], 0.4)
    )
    assert np.abs([answer.pmf([0, 1, 2]) for answer in answers] - truth).mean() < 0.08
    assert set(answers[0].sample(500, seed=0)) <= {0, 1, 2}


def test_a_smooth_function_is_interpolated():
    X, y = wavy(2000, noise=0.001)
    assert rmse((trial(X, y)[0] - y)[1000:]) < 0.006


def test_a_short_stream_with_many_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12))
    y = X @ rng.normal(size=12) + rng.normal(size=300)
    answers = trial(X, y)
    assert rmse((answers[0] - y)[50:]) < 1.25
    assert 0.86 < covered(y, answers) < 0.95


def test_a_product_of_categories_and_numbers_with_gaps():
    rng = np.random.default_rng(0)
    codes, sizes = rng.integers(10, size=(1500, 4)), rng.normal(size=1500)
    y = np.exp(rng.normal(0, 0.3, (4, 10))[range(4), codes].sum(axis=1) + 0.5 * sizes)
    X = pd.DataFrame(codes).astype(str).assign(size=sizes, idle=np.where(sizes > 0, np.nan, 1.0))
    model = taught(X[:1000], y[:1000])
    assert rmse(model.predict_many(X[1000:]) - y[1000:]) < 0.1 * y.std()


def test_errors_that_run_on_are_used():
    X, y = wandering(3000)
    model = sd.AdaptiveRegressor()
    assert rmse((trial(X, y, model)[0] - y)[1000:]) < 0.3  # no change has 0.75
    higher = copy.deepcopy(model)
    for each, step in (model, 0.0), (higher, 1.0):
        each.learn_one({0: 0.0, 1: 0.0, 2: 0.0}, y[-1] + step)
    far = {0: 1.0, 1: 1.0, 2: 1.0}
    assert higher.predict_one(far) - model.predict_one(far) > 0.1


def test_it_follows_a_new_concept():
    X, y = wavy(5000)
    y[3000:] *= -1
    assert rmse((trial(X, y)[0] - y)[4000:]) < 0.16


def test_weights_count():
    rng = np.random.default_rng(0)
    y, model = rng.integers(2, size=2000), sd.AdaptiveRegressor()
    model.learn_many(rng.random((2000, 1)), y, w=1 + 8 * y)
    assert model.predict_many(rng.random((200, 1))).mean() == pytest.approx(0.9, abs=0.05)


def test_without_recency_a_sorted_file_teaches_as_well():
    (X, y), (X_new, y_new) = wavy(3000), wavy(1000, seed=1)
    model = taught(X[y.argsort()], np.sort(y), recency=False)
    assert rmse(model.predict_many(X_new) - y_new) < 0.12
    assert 0.86 < covered(y_new, [None, *model.predict_interval_many(X_new).T]) < 0.94


@pytest.mark.parametrize("delay", [30, 700])
def test_label_delay_keeps_the_intervals_honest(delay):
    X, y = wandering(8000)
    told = trial(X, y, sd.AdaptiveRegressor(label_delay=delay), delay)
    assert 0.84 < covered(y, told, start=3 * delay + 50) < 0.95
    untold = trial(X[:3000], y[:3000], delay=delay)
    assert covered(y[:3000], untold, start=delay + 50) < 0.7


@pytest.mark.parametrize("longest", [1, 200])
def test_late_labels_keep_the_intervals_honest(longest):
    (X, y), late, answers = wandering(5000), sd.LateLabels(sd.AdaptiveRegressor()), []
    arrivals = np.arange(5000) + np.random.default_rng(0).integers(longest // 2, longest, size=5000)
    for i, (x, _) in enumerate(events(X, y)):
        answer = late.answer_one(i, x)
        answers.append((answer.mean, *answer.interval()))
        for id in np.flatnonzero(arrivals == i).tolist():
            late.label_one(id, y[id])
    assert covered(y, np.transpose(answers), start=500) == pytest.approx(0.9, abs=0.02)
    if longest == 1:
        np.testing.assert_array_equal(np.transpose(answers), trial(X, y))


def test_one_model_for_each_key():
    X, y = wavy(600)
    frame = pd.DataFrame(X).assign(shop=["a", "b"] * 300)
    shops = sd.PerKey(sd.AdaptiveRegressor(), "shop")
    shops.learn_many(frame, y * np.tile([1, 1000], 300))
    alone = taught(X[::2], y[::2])
    assert shops.predict_many(frame)[::2].tolist() == alone.predict_many(X[::2]).tolist()
    np.testing.assert_array_equal(
        shops.predict_interval_many(frame, 0.8)[::2], alone.predict_interval_many(X[::2], 0.8)
    )
    assert shops.predict_proba_one({0: 0.5, "shop": "new"}).interval() == (-math.inf, math.inf)


@pytest.mark.parametrize("order", ["c", "a"])
def test_shards_merge_even_if_each_has_its_own_range_of_a_feature(order):
    (X, y), (X_new, y_new) = wavy(4000), wavy(1000, seed=1)
    rows = pd.DataFrame(X, columns=list("abc")).assign(y=y).sort_values(order, ignore_index=True)
    model = sd_dask.learn(sd.AdaptiveRegressor(), dd.from_pandas(rows, npartitions=4), "y")
    new = pd.DataFrame(X_new, columns=list("abc"))
    assert model.n_events == 4000
    assert rmse(model.predict_many(new) - y_new) < 1.1 * rmse(
        taught(X, y).predict_many(X_new) - y_new
    )
    assert 0.84 < covered(y_new, [None, *model.predict_interval_many(new).to_numpy().T]) < 0.96


@pytest.mark.parametrize(
    ("y", "error", "words"),
    [
        (None, ValueError, "target.*missing"),
        (math.nan, ValueError, "target.*missing"),
        (pd.NA, ValueError, "target.*missing"),
        (-math.inf, ValueError, "target.*finite"),
        (Decimal("inf"), ValueError, "target.*finite"),
        ("12", ValueError, "target.*number.*'12'"),
        ([1.0], TypeError, "target.*number"),
        (1j, TypeError, "target.*number"),
    ],
)
def test_a_bad_target_is_named_and_changes_nothing(y, error, words):
    model = taught(*wavy(50))
    late, before = sd.LateLabels(model), model.to_bytes()
    for learn in (
        lambda: model.learn_one({0: 1.0, "new": 1.0}, y),
        lambda: model.learn_many(np.ones((2, 4)), [1.0, y]),
        lambda: late.label_one(0, y),
    ):
        with pytest.raises(error, match=words):
            learn()
    with pytest.raises(ValueError, match="finite"):
        model.learn_many(np.ones((2, 4)), np.array([1, np.inf]))
    assert model.to_bytes() == before


def test_all_kinds_of_number_are_targets():
    X = wavy(40)[0]
    expected = taught(X, [0.0, 1.0] * 20).to_bytes()
    for kind in int, bool, np.float32, np.bool_, Decimal:
        assert taught(X, [kind(0), kind(1)] * 20).to_bytes() == expected


def test_the_interval_is_infinite_until_there_are_enough_errors():
    model, (X, y) = sd.AdaptiveRegressor(), wavy(30)
    assert model.predict_one({0: 1.0}) == 0.0
    assert model.predict_interval_many(X[:1]).tolist() == [[-math.inf, math.inf]]
    with pytest.raises(ValueError, match="learnt nothing"):
        model.predict_proba_one({}).quantile(0.5)
    _, low, high = trial(X, y, model)
    assert np.isinf(high[:20]).all()
    assert set(low[:20]) <= {-math.inf, 0}
    assert np.isfinite([low[22:], high[22:]]).all()
    assert model.predict_proba_one({0: 0.5}).interval(0.99) == (
        0 if y.min() >= 0 else -math.inf,
        math.inf,
    )


def test_the_distribution_agrees_with_itself():
    model, x = taught(*wavy(1000)), {0: 0.5, 1: 0.3}
    answer = model.predict_proba_one(x)
    grid = np.linspace(*answer.quantile([1e-6, 1 - 1e-6]), 200_001)
    heights, step, levels = answer.pdf(grid), grid[1] - grid[0], np.linspace(0.001, 0.999, 30)
    np.testing.assert_allclose(heights.cumsum() * step, answer.cdf(grid), atol=1e-3)
    np.testing.assert_allclose(answer.cdf(answer.quantile(levels)), levels, atol=1e-7)
    np.testing.assert_allclose(np.log(heights), answer.logpdf(grid))
    assert answer.mean == model.predict_one(x) == pytest.approx(heights @ grid * step, abs=0.02)
    assert answer.interval(0.8) == pytest.approx(answer.quantile([0.1, 0.9]))
    assert np.mean(answer.sample(4000, seed=1) < answer.quantile(0.3)) == pytest.approx(
        0.3, abs=0.03
    )
    assert answer.quantile([0, 1]).tolist() == [-math.inf, math.inf]
    assert answer.cdf([-math.inf, math.inf]).tolist() == [0, 1]
    assert -math.inf < answer.logpdf(1e300) < -100
    for call in lambda: answer.interval(90), lambda: answer.quantile(1.5), lambda: answer.pdf("a"):
        with pytest.raises(ValueError, match=r"coverage|q |'a'"):
            call()


def test_the_distribution_never_changes():
    model = taught(*wavy(100))
    answer = model.predict_proba_one({0: 0.5})
    kept = copy.deepcopy(answer)
    model.learn_many(*wavy(100, seed=1))
    assert answer == kept != model.predict_proba_one({0: 0.5})
    with pytest.raises(AttributeError):
        answer.mean = 1.0


@pytest.mark.parametrize("library", [pd, pl])
def test_many_intervals_are_the_single_ones(library):
    X, y = wavy(200)
    frame = library.DataFrame(dict(zip("abc", X.T, strict=True)))
    model = taught(frame, y)
    ends = model.predict_interval_many(frame, coverage=0.8)
    singles = [model.predict_proba_one(dict(zip("abc", x, strict=True))).interval(0.8) for x in X]
    assert (type(ends), list(ends.columns)) == (library.DataFrame, ["low", "high"])
    np.testing.assert_allclose(ends.to_numpy(), singles, rtol=1e-9)


def test_in_a_pipeline_with_rivers_metrics():
    model, stream = preprocessing.StandardScaler() | sd.AdaptiveRegressor(), synth.Friedman(seed=0)
    assert evaluate.progressive_val_score(stream.take(1500), model, metrics.MAE()).get() < 1.3


def test_debug_one_shows_what_the_answer_rests_on():
    assert "nothing yet" in sd.AdaptiveRegressor().debug_one({})
    model, x = taught(*wavy(1000)), {0: 0.5, 1: 0.5, 2: 0.5}
    head, opinions, neighbors, features = model.debug_one(x).split("\n\n")
    assert f"mean {model.predict_one(x):.6g}" in head
    *parts, correction = (line.split("  ") for line in opinions.splitlines()[1:])
    cells = [[cell for cell in part if cell][1:] for part in parts]
    blended = sum(float(value) * float(share.strip(" %")) / 100 for value, share in cells)
    assert blended + float("".join(correction[1:])) == pytest.approx(model.predict_one(x), abs=0.04)
    assert len(neighbors.splitlines()) == 6
    assert features.splitlines()[-1].startswith("2 ")
