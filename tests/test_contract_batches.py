"""Mini-batches are loops of single events, whatever the kind of frame."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamdens as sd
from tests.cases import CASES, CLASSIFIERS, DEFAULTS, ask, ask_many, each, learn, learn_many

LIBRARIES = {
    "pandas": (pd.DataFrame, pd.Series),
    "polars": (lambda rows: pl.DataFrame(rows, infer_schema_length=None), pl.Series),
}


@each(CASES)
@pytest.mark.parametrize("library", LIBRARIES)
def test_learn_many_is_a_loop_of_learn_one(case, library):
    frame, series = LIBRARIES[library]
    xs, ys = zip(*case.stream(700), strict=True)
    weights = np.random.default_rng(0).integers(4, size=700) / 2
    looped, batched = case(), case()
    for x, y, w in zip(xs, ys, weights, strict=True):
        learn(looped, x, y, w=w)
    for rows in slice(0), slice(1), slice(1, 700):
        learn_many(batched, frame(list(xs[rows])), series(list(ys[rows])), w=series(weights[rows]))
    assert batched.to_bytes() == looped.to_bytes()


@each(DEFAULTS)
def test_arrays_have_numbered_features(case):
    rng = np.random.default_rng(0)
    X, y = (
        rng.normal(size=(40_000, 1 if case.cls is sd.BinnedParzenDensity else 2)),
        rng.integers(3, size=40_000),
    )
    X[rng.random(X.shape) < 0.05] = np.nan
    looped, batched = case(), case()
    for row, label in zip(X.tolist(), y.tolist(), strict=True):
        learn(looped, dict(enumerate(row)), label)
    learn_many(batched, np.asfortranarray(X), y)
    assert batched.to_bytes() == looped.to_bytes()
    assert not case.takes_queries or isinstance(ask_many(batched, X[:5]), np.ndarray)


@each(DEFAULTS, taking="half_life")
@pytest.mark.parametrize("library", LIBRARIES)
def test_times_come_as_an_argument_or_a_column(case, library):
    frame, series = LIBRARIES[library]
    xs, ys = zip(*case.stream(200), strict=True)
    steps = np.random.default_rng(0).normal(30, 60, size=200).cumsum()
    times = [dt.datetime(2020, 1, 1) + dt.timedelta(seconds=s) for s in steps]
    timed = [x | {"when": t} for x, t in zip(xs, times, strict=True)]
    looped, by_argument, by_column = (
        case(half_life=dt.timedelta(seconds=9), time_feature="when") for _ in "abc"
    )
    for x, y in zip(timed, ys, strict=True):
        learn(looped, x, y)
    learn_many(by_argument, frame(list(xs)), ys, t=series(times))
    learn_many(by_column, frame(timed), ys)
    assert looped.to_bytes() == by_argument.to_bytes() == by_column.to_bytes()
    assert "when" not in looped._features.names


@each([case for case in CASES if case.takes_queries])
@pytest.mark.parametrize("library", LIBRARIES)
def test_many_answers_are_the_single_ones(case, library):
    model, xs = case.trained(), [x for x, _ in case.stream(30, seed=5)]
    answers = ask_many(model, LIBRARIES[library][0](xs))
    assert type(answers).__module__.startswith(library)
    singles = [ask(model, x) for x in xs]
    expected = [list(one.values()) for one in singles] if case.is_classifier else singles
    np.testing.assert_allclose(answers.to_numpy(), expected, rtol=1e-12)


@each(CLASSIFIERS)
def test_predictions_keep_the_index_and_the_labels(case):
    X = pd.DataFrame({"a": [0.0, 10.0] * 20}, index=range(100, 140))
    for labels in [(1, "x"), (2, "y")], [False, True], [7, 9], ["p", "q"]:
        model = case()
        assert model.predict_many(X).tolist() == [None] * 40
        model.learn_many(X, labels * 20)
        assert list(model.predict_proba_many(X).columns) == labels
        predictions = model.predict_many(X)
        assert predictions.tolist() == labels * 20
        assert predictions.index.equals(X.index)
    assert model.predict_many(pl.from_pandas(X)).to_list() == labels * 20
    assert model.predict_proba_many(X[:0]).shape == (0, 2)


@each(CASES)
def test_a_batch_is_checked_whole(case):
    model = case.trained()
    before, good = model.to_bytes(), pd.DataFrame({"a": [1.0, 2.0, 3.0]})
    for X, details, error, message in [
        (good.assign(a=[1.0, 2.0, np.inf]), {}, ValueError, "'a'.*inf"),
        (good.assign(a=[1.0, 2.0, "three"]), {}, ValueError, "'a'.*'three'"),
        (good.assign(a=[1.0, 2.0, [3]]), {}, TypeError, "'a'.*list"),
        (good, {"w": [1, 1, -2]}, ValueError, "w .*-2"),
        (good, {"w": np.array([1, np.nan, 1])}, ValueError, "w .*nan"),
        (good, {"w": [1, 1]}, ValueError, "w .*3 rows"),
        (good, {"t": np.array([0, 0, 1.7e12])}, ValueError, "milliseconds"),
        ("text", {}, TypeError, "data frame"),
    ]:
        with pytest.raises(error, match=message):
            learn_many(model, X, ["x", "new", "y"], **details)
    if case.is_classifier:
        for y in ["x", "new", None], ["x", "new"], None:
            with pytest.raises(ValueError, match="y "):
                model.learn_many(good, y)
        with pytest.raises(ValueError, match="no names"):
            model.predict_many(np.zeros((2, 4)))
    assert model.to_bytes() == before


@pytest.mark.parametrize("cls", [sd.HistogramDensity, sd.HistogramClassifier])
@pytest.mark.parametrize("joint", [True, False])
@pytest.mark.parametrize("gap", [0.5, np.nan])
def test_filling_given_edges_by_column_equals_a_loop(cls, joint, gap):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=500), "b": rng.random(500), "c": list("pqrst") * 100})
    X.loc[7, "a"], X.loc[300, "b"] = 1e300, gap
    y, w = rng.integers(3, size=500).tolist(), rng.random(500)
    arguments = {"bins": {"b": [0, 0.1, 1]}, "bounds": [-2, 2], "category_limit": 3, "joint": joint}
    at_once, in_turn = cls(**arguments), cls(**arguments)
    learn_many(at_once, X, y, w=w)
    for x, label, weight in zip(X.to_dict("records"), y, w, strict=True):
        learn(in_turn, x, label, w=weight)
    assert at_once.to_bytes() == in_turn.to_bytes()


@each([case for case in CASES if case.is_classifier])
@pytest.mark.parametrize("library", LIBRARIES)
def test_test_then_learn_many_is_a_loop(case, library):
    xs, ys = zip(*case.stream(700), strict=True)
    looped, batched, expected = case(), case(), []
    for x, y in zip(xs, ys, strict=True):
        expected.append(looped.predict_proba_one(x))
        looped.learn_one(x, y)
    for rows in slice(0), slice(100), slice(100, 700):
        answers = batched.test_then_learn_many(LIBRARIES[library][0](list(xs[rows])), ys[rows])
        shares = [[answer.get(y, 0.0) for y in batched.classes_] for answer in expected[rows]]
        assert list(answers.columns) == batched.classes_
        assert answers.to_numpy().tolist() == shares
    assert batched.to_bytes() == looped.to_bytes()


@each([case for case in CASES if case.cls is sd.AdaptiveRegressor])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_regressors_test_then_learn_many_is_a_loop(case, library):
    xs = [x | {"later": i % 7.0} if i > 300 else x for i, (x, _) in enumerate(case.stream(700))]
    ys, looped, batched, expected = [len(str(x)) + 0.5 for x in xs], case(), case(), []
    for x, y in zip(xs, ys, strict=True):
        expected.append(looped.predict_one(x))
        looped.learn_one(x, y)
    for rows in slice(0), slice(100), slice(100, 700):
        means = batched.test_then_learn_many(LIBRARIES[library][0](xs[rows]), ys[rows])
        assert list(means) == expected[rows]
    assert batched.to_bytes() == looped.to_bytes()


@pytest.mark.parametrize("cls", [sd.HistogramDensity, sd.HistogramClassifier])
@pytest.mark.parametrize("bins", [10, [-2, 0, 0.1, 2]])
@pytest.mark.parametrize("odd", [0.4, np.nan, 1e308])
@pytest.mark.parametrize("first_weight", [1.0, 0.1])
def test_a_long_fill_equals_a_loop(cls, bins, odd, first_weight):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(110_000, 2)), rng.integers(3, size=110_000).tolist()
    X[70_000, 1], X[:5000] = odd, X[:5000].round(1)
    at_once, in_turn = (cls(bins=bins, bounds=[-2, 2]) for _ in "ab")
    for model in at_once, in_turn:
        learn(model, {0: 0.0, 1: 0.0}, 0, w=first_weight)
    learn_many(at_once, X, y)
    for (first, second), label in zip(X.tolist(), y, strict=True):
        in_turn.learn_one({0: first, 1: second}, *[label][: in_turn._supervised])
    assert at_once.to_bytes() == in_turn.to_bytes()


@pytest.mark.parametrize("arguments", [{}, {"bounds": [-2, 2]}, {"bins": [0, 1, 3]}], ids=str)
@pytest.mark.parametrize("row", [0, 1, 109_999])
def test_a_long_fill_is_refused_whole(arguments, row):
    X = np.random.default_rng(0).normal(size=(110_000, 2))
    X[row, 1] = -np.inf
    model = sd.HistogramDensity(**arguments)
    with pytest.raises(ValueError, match="feature 1 must be finite"):
        model.learn_many(X)
    assert model.to_bytes() == sd.HistogramDensity(**arguments).to_bytes()
