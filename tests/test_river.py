"""Life inside river."""

import datetime as dt
import pickle

import numpy as np
import pytest
from river import (
    anomaly,
    checks,
    compose,
    datasets,
    ensemble,
    evaluate,
    metrics,
    model_selection,
    neighbors,
    preprocessing,
    proba,
)
from river.datasets import synth

import streamdens as sd
from streamdens.integrations.river import BinnedDistribution, NeighborEngine
from tests.cases import CLASSIFIERS, DEFAULTS, each, teach


def score(model, stream=None, **options):
    return evaluate.progressive_val_score(
        stream or datasets.Phishing(), model, metrics.Accuracy(), **options
    ).get()


@each(DEFAULTS)
def test_rivers_checks_pass_with_nothing_skipped(case, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)  # that one is a download
    assert not case()._unit_test_skips()
    checks.check_estimator(case())


@each(CLASSIFIERS)
def test_in_pipelines_ensembles_and_model_selection(case):
    assert score(preprocessing.StandardScaler() | case()) > 0.85
    assert score(ensemble.BaggingClassifier(case(), n_models=3, seed=0)) > 0.85
    assert score(ensemble.SRPClassifier(case(), n_models=3, seed=0)) > 0.8
    assert (
        score(
            model_selection.SuccessiveHalvingClassifier(
                [case(seed=1), case(seed=2)], metrics.Accuracy(), budget=2000
            )
        )
        > 0.8
    )


def test_evaluation_and_pipelines_pass_weights_and_times():
    model = sd.KNNClassifier(half_life=dt.timedelta(seconds=1))
    stream = [({"x": 1.0}, "a", {"t": 0, "w": 4.0}), ({"x": 2.0}, "b", {"t": 1})]
    score(preprocessing.StandardScaler() | model, stream)
    assert model.class_counts == {"a": 2, "b": 1}


def test_a_density_at_the_end_of_a_pipeline():
    pipeline = preprocessing.StandardScaler() | sd.ParzenDensity()
    for x, _ in datasets.Bananas().take(200):
        pipeline.learn_one(x)
    assert pipeline.predict_proba_one(x) > 10 * pipeline.predict_proba_one({"1": 5, "2": 5})


def test_a_pipeline_leads_the_time_past_its_scaler_to_a_density():
    model = sd.KNNDensity(half_life=dt.timedelta(hours=1), time_feature="at")
    scaler = compose.Discard("at") | preprocessing.StandardScaler()
    pipeline = (compose.Select("at") + scaler) | model
    pipeline.learn_one({"x": 1.0, "at": dt.datetime(2025, 1, 1)})
    assert (model.n_events, model.features) == (1, ["x"])
    pipeline = preprocessing.StandardScaler() | sd.KNNDensity(half_life=dt.timedelta(hours=1))
    with pytest.raises(ValueError, match=r"time_feature.*river pipeline"):
        pipeline.learn_one({"x": 1.0}, t=0)


@each(DEFAULTS)
def test_rivers_measure_of_a_pipeline_does_not_wander_into_numba(case):
    """There it counted megabytes, and on a cold cache it met dead references and crashed."""
    model = teach(case(), case.stream(100))
    holder = compose.Pipeline(preprocessing.StandardScaler(), model)
    assert holder._raw_memory_usage < 3 * model.nbytes + 200_000


def with_absent_keys(stream):
    rng = np.random.default_rng(0)
    return [
        ({k: v for k, v in x.items() if rng.random() > 0.1 + 0.9 * (i < 50 and k == 0)}, y)
        for i, (x, y) in enumerate(stream)
    ]


@pytest.mark.parametrize("index", ["scan", "kdtree"])
@pytest.mark.parametrize(
    ("make", "question", "stream"),
    [
        (neighbors.KNNClassifier, "predict_proba_one", list(datasets.Phishing().take(500))),
        (neighbors.KNNRegressor, "predict_one", with_absent_keys(synth.Friedman(seed=0).take(500))),
        (anomaly.LocalOutlierFactor, "score_one", [(x,) for x, _ in datasets.Shuttle().take(200)]),
    ],
    ids=["ties", "absent keys", "outliers"],
)
def test_the_engine_finds_rivers_own_neighbours(make, question, stream, index):
    ours, theirs = make(5, NeighborEngine(100, index)), make(5, neighbors.LazySearch(100))
    for i, event in enumerate(stream):
        assert getattr(ours, question)(event[0]) == pytest.approx(
            getattr(theirs, question)(event[0])
        )
        ours.learn_one(*event)
        theirs.learn_one(*event)
        if i == 150:
            ours = pickle.loads(pickle.dumps(ours))


def test_the_engine_tells_which_classes_remain():
    model = neighbors.KNNClassifier(engine=NeighborEngine(2), cleanup_every=1)
    for y in "abc":
        model.learn_one({"x": 1}, y)
    assert model.classes == {"b", "c"}


def test_the_distribution_promises_only_what_it_can_do():
    distribution = BinnedDistribution(seed=0)
    assert (distribution.n_samples, distribution.mode, distribution(0)) == (0, None, 0)
    for value in np.random.default_rng(0).normal(5, size=50_000):
        distribution.update(value)
    assert isinstance(distribution, proba.base.Distribution)
    assert not hasattr(distribution, "revert")
    assert (distribution.mode, distribution(5), distribution.cdf(5)) == pytest.approx(
        (5, 0.4, 0.5), rel=0.07
    )
    assert np.mean([distribution.sample() for _ in range(300)]) == pytest.approx(5, abs=0.2)
