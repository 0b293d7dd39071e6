"""Kinds of fault that are common in estimators of this family."""

import numpy as np
import pytest
from river import datasets

import streamdens as sd
from tests.cases import (
    CLASSIFIERS,
    DENSITIES,
    DISTRIBUTIONS,
    TEXTBOOK,
    Case,
    accuracy,
    blobs,
    each,
    hits,
    teach,
)

BANANAS, SEGMENTS = list(datasets.Bananas()), list(datasets.ImageSegments())
ORDER_FREE = [*TEXTBOOK, Case(sd.AdaptiveClassifier, {"recency": False})]


@pytest.mark.parametrize(
    ("cls", "bananas", "segments"),
    [
        (sd.HistogramClassifier, 0.83, 0.85),
        (sd.ParzenClassifier, 0.87, 0.89),
        (sd.KNNClassifier, 0.87, 0.83),
        (sd.AdaptiveClassifier, 0.89, 0.955),
    ],
)
def test_accuracy_with_defaults(cls, bananas, segments):
    assert hits(cls(), BANANAS).mean() > bananas
    assert hits(cls(), SEGMENTS).mean() > segments


@each(
    [
        *CLASSIFIERS,
        *(Case(sd.ParzenClassifier, {"kernel": k}) for k in ("box", "ball", "exponential")),
    ]
)
@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [3, 4, 5, 0, 1, 2], [0, 3, 1, 4, 2, 5]])
def test_no_spread_is_not_no_evidence(case, order):
    events = [({"x": x}, y) for x, y in zip([7, 7, 7, 0, 10, 20], "aaabbb", strict=True)]
    assert teach(case(), [events[i] for i in order]).predict_proba_one({"x": 7})["a"] > 0.55


@each(TEXTBOOK)
@pytest.mark.parametrize("labels", ["abbbb", "bbbba"])
def test_ties_count_alike(case, labels):
    model = teach(case(), (({"x": 1.0, "y": 2.0}, y) for y in labels))
    assert model.predict_proba_one({"x": 1.0, "y": 2.0}) == pytest.approx({"a": 0.2, "b": 0.8})


@each(CLASSIFIERS)
@pytest.mark.parametrize("change", [lambda v: v * 1e9, lambda v: v + 1.7e9, lambda v: v * 1e-30])
def test_units_and_origin_do_not_matter(case, change):
    changed = [(x | {"1": change(x["1"])}, y) for x, y in BANANAS]
    assert hits(case(), changed).mean() == pytest.approx(hits(case(), BANANAS).mean(), abs=0.005)


@each(DENSITIES)
@pytest.mark.parametrize("place", [0, 500, 1000])
def test_one_outlier_moves_nothing(case, place):
    values, clean, spiked = np.random.default_rng(1).normal(size=1000), case(), case()
    clean.learn_many(values)
    spiked.learn_many(np.insert(values, place, 1e9))
    assert spiked.pdf(0) == pytest.approx(0.39, abs=0.06 if "Parzen" in str(case) else 0.1)
    assert spiked.nbytes == clean.nbytes


@each(DISTRIBUTIONS)
@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails(case, seed):
    model = case()
    model.learn_many(np.random.default_rng(seed).standard_cauchy(100_000))
    # A sample of 1,000 has a standard error of 0.016, and its smoothing a bias of 0.02.
    tolerance = 0.06 if case.takes("capacity") else 0.04
    assert model.cdf(1) - model.cdf(-1) == pytest.approx(0.5, abs=tolerance)


@each(DENSITIES, taking="keep")
def test_a_spike_that_has_left_the_window_leaves_no_trace(case):
    points = np.random.default_rng(0).normal(size=(700, 2))
    clean, spiked = (case(keep="latest", capacity=200) for _ in "ab")
    clean.learn_many(points)
    points[300, 0] = 1e12
    spiked.learn_many(points)
    assert spiked.pdf(points[:20]) == pytest.approx(clean.pdf(points[:20]), rel=1e-9)


@each(CLASSIFIERS)
def test_a_few_gaps_cost_little(case):
    rng, model, right = np.random.default_rng(0), case(), 0
    for x, y in BANANAS:
        right += model.predict_one(x) == y
        model.learn_one({name: value for name, value in x.items() if rng.random() > 0.05}, y)
    assert right / len(BANANAS) > hits(case(), BANANAS).mean() - 0.01


@each(CLASSIFIERS)
@pytest.mark.parametrize("rare_events", [3, 20])
def test_a_rare_class_is_remembered(case, rare_events):
    rng, stream = np.random.default_rng(0), blobs(1000 * rare_events + 40_000)
    for i in range(rare_events):
        stream[1000 * i + 500] = {"u": rng.normal(0, 0.3), "v": rng.normal(7, 0.3)}, "rare"
    model = teach(case(), stream)
    assert model.predict_one({"u": 0, "v": 7}) == "rare"
    assert accuracy(model, blobs(1000, seed=1)) > 0.98


@each(ORDER_FREE)
def test_a_file_sorted_by_class_teaches_as_well(case):
    for stream, held_out in (BANANAS[:4000], BANANAS[4000:]), (SEGMENTS[:1600], SEGMENTS[1600:]):
        in_order = teach(case(), sorted(stream, key=lambda event: event[1]))
        assert accuracy(in_order, held_out) > accuracy(teach(case(), stream), held_out) - 0.025


@each([Case(sd.DensityDetector), *(Case(sd.DensityDetector, {"density": d()}) for d in DENSITIES)])
def test_farther_out_is_rarer(case):
    detector = case()
    detector.learn_many(np.random.default_rng(0).normal(size=3000))
    scores = detector.score_many([0, 2.5, 5, 500, 1e6])
    assert (np.diff(scores) > 0).all()
    assert scores[-1] <= 1
