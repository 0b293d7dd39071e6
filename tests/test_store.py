"""The reservoir is a fair sample, and its weights make up for what it dropped."""

import numpy as np
import pytest
from scipy import stats

import streamdens as sd


def filled(values, labels, w=None, **arguments):
    model = sd.KNNClassifier(**arguments)
    model.learn_many(values[:, None], labels, w=w)
    return model._summary.store


def test_every_event_is_as_likely_to_stay():
    stores = [filled(np.arange(2000.0), np.zeros(2000), capacity=100, seed=s) for s in range(30)]
    kept = np.concatenate([store.points[0] for store in stores])
    assert stats.kstest(kept / 2000, "uniform").pvalue > 0.01


def test_weights_are_unbiased():
    rng = np.random.default_rng(0)
    values, labels = rng.random(3000), rng.choice(3, 3000, p=[0.9, 0.08, 0.02])
    weights = rng.pareto(2, 3000) * values
    stores = [filled(values, labels, weights, capacity=90, seed=s) for s in range(200)]
    for k in range(3):
        estimates = [(s.standing() * s.points[0])[s.labels == k].sum() for s in stores]
        assert np.mean(estimates) == pytest.approx((weights * values)[labels == k].sum(), rel=0.04)


def test_a_class_keeps_its_share_and_lends_the_rest():
    labels = np.r_[[0] * 5, [1] * 300, [2] * 50_000]
    store = filled(np.zeros(len(labels)), labels, capacity=600)
    assert store.members.tolist() == [5, 100, 495]
    assert np.bincount(store.labels, store.standing()) == pytest.approx([5, 300, 50_000])


def test_more_classes_than_slots():
    model = sd.KNNClassifier(capacity=3)
    model.learn_many(np.arange(500.0)[:, None] % 10, np.arange(500) % 10)
    assert sum(model.predict_proba_one({0: 1.0}).values()) == pytest.approx(1)


def test_a_window_has_its_own_priors_and_forgets_a_huge_weight():
    model = sd.KNNClassifier(keep="latest", capacity=4)
    for y, w in ("a", 1e30), ("gone", 1), ("a", 0.1), ("b", 1), ("b", 1), ("a", 0.2):
        model.learn_one({"x": 0}, y, w)
    assert model.class_counts == pytest.approx({"a": 0.3, "gone": 0, "b": 2})
