"""The scikit-learn estimators keep its conventions, and answer as the models within them."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from streamdens import (
    AdaptiveClassifier,
    AdaptiveRegressor,
    HistogramClassifier,
    KNNClassifier,
    ParzenClassifier,
    PerKey,
)
from streamdens.integrations.sklearn import Classifier, Regressor

# A weighted row is one stored point and one step of tuning, where its copies would be several.
WEIGHTS_AS_COPIES = "check_sample_weight_equivalence_on_dense_data"


def trips(count, seed=0):
    """Each column is needed: a number with gaps, text, numbers that are categories, and a date."""
    rng = np.random.default_rng(seed)
    km, by = rng.uniform(1, 10, count), rng.choice(["van", "bicycle"], count)
    zone, hours = rng.integers(4, size=count), rng.integers(24 * 60, size=count)
    minutes = km * np.where(by == "van", 2, 3) + 8 * (zone % 2) + 8 * (hours % 24 >= 12)
    X = pd.DataFrame({"km": km, "by": by, "zone": pd.Categorical(zone)})
    X["at"] = pd.Timestamp("2025-03-03") + pd.to_timedelta(hours, "h")
    X = X.mask(rng.random(X.shape) < 0.01)
    return X, minutes + rng.normal(size=count)


def late(minutes):
    return np.where(minutes > 22, "late", "on time")


def answers(estimator, X):
    if isinstance(estimator, Classifier):
        return estimator.predict_proba(X)
    return np.column_stack([estimator.predict(X), estimator.predict_interval(X)])


BOTH = pytest.mark.parametrize(("kind", "target"), [(Classifier, late), (Regressor, np.asarray)])


@pytest.mark.parametrize(
    ("estimator", "failures"),
    [
        (Classifier(), [WEIGHTS_AS_COPIES]),
        (Regressor(), [WEIGHTS_AS_COPIES]),
        (Classifier(KNNClassifier()), [WEIGHTS_AS_COPIES]),
        (Classifier(ParzenClassifier()), [WEIGHTS_AS_COPIES]),
        (Classifier(HistogramClassifier()), []),
    ],
    ids=["classifier", "regressor", "knn", "parzen", "histogram"],
)
def test_scikit_learns_own_checks(estimator, failures):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 50
    assert [each["check_name"] for each in results if each["status"] == "failed"] == failures
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@BOTH
def test_frames_of_text_categories_dates_and_gaps(kind, target):
    X, minutes = trips(1500)
    assert cross_val_score(kind(), X, target(minutes), cv=2).min() > 0.88
    fitted = kind().fit(X, target(minutes))
    assert {"zone", "at (time of day)"} < set(fitted.model_.feature_weights)
    polars = pl.from_pandas(X.assign(zone=X["zone"].cat.rename_categories(str)))
    np.testing.assert_array_equal(answers(fitted, polars), answers(fitted, X))
    np.testing.assert_array_equal(
        answers(pickle.loads(pickle.dumps(fitted)), X), answers(fitted, X)
    )


def test_a_list_keeps_its_numbers_beside_text():
    X = [[size, "red"] for size in range(100)]
    fitted = Classifier().fit(X, [size > 50 for size, _ in X])
    assert fitted.predict([[10.5, None], [90.5, "green"]]).tolist() == [False, True]


def test_an_array_is_read_in_the_order_of_the_fitted_columns():
    X = pd.DataFrame({"z": np.arange(100.0), "a": np.zeros(100)})
    fitted = Classifier().fit(X, X["z"] > 50)
    with pytest.warns(UserWarning, match="feature names"):
        assert fitted.predict([[90, 0], [0, 90]]).tolist() == [True, False]


@BOTH
@pytest.mark.parametrize("is_keyed", [False, True])
def test_no_answer_depends_on_the_order_or_batches_of_queries(kind, target, is_keyed):
    """On a stream that wanders, the bare model answers by how many queries came before."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=1600), "b": rng.normal(size=1600), "shop": "north"})
    y = target(22 + X["a"] + 4 * np.sin(np.arange(1600) / 15))
    model = PerKey(kind._default(), "shop") if is_keyed else None
    fitted, asked = kind(model).partial_fit(X[:1500], y[:1500]), X[1500:]
    expected = answers(pickle.loads(pickle.dumps(fitted)), asked)
    np.testing.assert_array_equal(answers(fitted, asked[::-1])[::-1], expected)
    singly = [answers(fitted, asked[row : row + 1])[0] for row in range(0, 100, 10)]
    np.testing.assert_array_equal(singly, expected[::10])


@BOTH
def test_a_sorted_sample_is_learnt_as_well_as_a_shuffled_one(kind, target):
    (X, minutes), (X_new, minutes_new) = trips(1500), trips(500, seed=1)
    shuffled, by_target = (
        kind(kind._default(capacity=300))
        .fit(X.iloc[order], target(minutes[order]))
        .score(X_new, target(minutes_new))
        for order in (np.arange(1500), minutes.argsort())
    )
    assert by_target > max(shuffled - 0.03, 0.85)


@pytest.mark.parametrize("forgetting", [{"half_life": 10}, {"keep": "latest", "capacity": 20}])
def test_a_model_that_forgets_is_fitted_in_the_order_of_the_rows(forgetting):
    X, y = np.random.default_rng(0).random((400, 1)), ["old"] * 300 + ["new"] * 100
    assert set(Classifier(KNNClassifier(**forgetting)).fit(X, y).predict(X)) == {"new"}


def test_knn_agrees_with_scikit_learns_in_a_pipeline():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)) * [1, 100], rng.integers(3, size=300)
    ours, theirs = (
        make_pipeline(StandardScaler(), last).fit(X[:200], y[:200]).predict(X[200:])
        for last in (Classifier(KNNClassifier(k=1, scale=False)), KNeighborsClassifier(1))
    )
    np.testing.assert_array_equal(ours, theirs)


def test_partial_fit_is_the_models_own_learning():
    X, minutes = trips(300)
    streamed, bare = Regressor(), AdaptiveRegressor()
    for rows in slice(100), slice(100, None):
        streamed.partial_fit(X[rows], minutes[rows])
    bare.learn_many(X, minutes)
    assert streamed.model_.to_bytes() == bare.to_bytes()
    assert streamed.fit(X[:50], minutes[:50]).model_.n_events == 50


def test_classes_may_be_announced_or_come_unannounced():
    fitted = Classifier(KNNClassifier(k=1)).partial_fit([[0]], ["c"], classes=["c", "b"])
    assert fitted.predict_proba([[0]]).tolist() == [[0, 1]]
    fitted.partial_fit([[9]], ["apple"])
    assert fitted.classes_.tolist() == ["apple", "b", "c"]
    assert fitted.predict([[9], [0]]).tolist() == ["apple", "c"]
    with pytest.raises(ValueError, match="Mix of label"):
        fitted.partial_fit([[5]], [1])
    assert fitted.model_.n_events == 2


def test_weights_stay_with_their_rows():
    y = np.arange(90) % 3
    fitted = Classifier(ParzenClassifier()).fit(np.zeros((90, 1)), y, pd.Series(2.0 * y))
    assert fitted.model_.class_counts == pytest.approx({1: 60, 2: 120})
    assert fitted.predict_proba([[0]])[0] == pytest.approx([0, 1 / 3, 2 / 3], abs=0.01)


def test_intervals_cover_what_is_asked():
    (X, minutes), (X_new, minutes_new) = trips(1500), trips(500, seed=1)
    fitted = Regressor().fit(X, minutes)
    for coverage in 0.5, 0.9:
        low, high = fitted.predict_interval(X_new, coverage).T
        inside = (low <= minutes_new) & (minutes_new <= high)
        assert inside.mean() == pytest.approx(coverage, abs=0.07)


def test_a_search_reaches_the_models_arguments():
    X, y = load_iris(return_X_y=True)
    model = KNNClassifier(k=3)
    search = GridSearchCV(make_pipeline(Classifier(model)), {"classifier__model__k": [120, 5]})
    assert search.fit(X, y).best_estimator_[0].model_.k == 5
    assert (model.k, model.n_events) == (3, 0)
    grid = [{"model__capacity": [4, 200]}, {"model": [model], "model__k": [120]}]
    search = GridSearchCV(Classifier(), grid, cv=KFold(3, shuffle=True, random_state=0)).fit(X, y)
    assert search.best_params_ == {"model__capacity": 200}


def test_nested_arguments():
    assert Regressor().get_params()["model__capacity"] == 2000
    keyed = Classifier(PerKey(KNNClassifier(), "shop"))
    keyed = clone(keyed.set_params(model__model__k=7, model__key_limit=3))
    assert (keyed.get_params()["model__model__k"], keyed.model.key_limit) == (7, 3)
    with pytest.raises(ValueError, match=r"'model__k': AdaptiveClassifier takes .*capacity"):
        Classifier().set_params(model__k=3)


def test_a_key_that_was_never_learnt_gets_even_odds():
    X = pd.DataFrame({"shop": ["north", "south"], "size": 1.0})
    fitted = Classifier(PerKey(KNNClassifier(), "shop")).fit(X, ["a", "b"])
    asked = pd.DataFrame({"shop": ["south", "east"], "size": 1.0})
    assert fitted.predict_proba(asked).tolist() == [[0, 1], [0.5, 0.5]]


@pytest.mark.parametrize(
    "estimator", [Classifier(AdaptiveRegressor()), Regressor(AdaptiveClassifier())]
)
def test_a_model_of_the_wrong_kind_is_refused(estimator):
    with pytest.raises(ValueError, match="model must be a streamdens"):
        estimator.fit([[0], [1]], [0, 1])


def test_a_refused_fit_leaves_no_model_of_other_columns():
    fitted = Classifier().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="finite"):
        fitted.fit([[0, 1], [1, np.inf]], [0, 1])
    with pytest.raises(NotFittedError):
        fitted.predict([[0, 1]])


def test_the_package_needs_no_scikit_learn():
    program = "import sys; sys.modules['sklearn'] = None; from streamdens import *"
    subprocess.run([sys.executable, "-c", program], check=True)
