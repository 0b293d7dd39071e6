"""How the adaptive classifier tells the order of events, and what it does without that."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn import metrics

import streamdens as sd
from streamdens.classifiers.adaptive.pool import Expert
from tests import hard_streams as streams
from tests.cases import CLASSIFIERS, accuracy, blobs, each, teach

RNG = np.random.default_rng


def order_after(X, y):
    model = sd.AdaptiveClassifier()
    model.learn_many(X, y)
    return model._summary.neighborhood.memory.order


def wandering(rng, shape, memory):
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_stream_is_not_taken_for_an_ordered_one(seed):
    rng = RNG(seed)
    X = np.c_[rng.lognormal(size=(3000, 20)), rng.random((3000, 20)) < 0.01]
    order = order_after(X, rng.random(3000) < 0.02)
    assert not order.is_dependent
    assert not any(map(order.direction, range(40)))


def test_dates_alone_do_not_make_a_stream_an_ordered_one():
    X = pd.DataFrame(RNG(0).normal(size=(3000, 2)), columns=["u", "v"])
    dated = X.assign(at=pd.date_range("2025-01-01", periods=3000, freq="7min"))
    assert not order_after(dated, X["u"] > 0).is_dependent
    assert order_after(dated, dated["at"].dt.hour < 12).is_dependent


def test_the_signs_lean_as_theory_says():
    """For normal values, P(|a step| < |an independent difference|) has a closed form."""
    rng, memory = RNG(0), 0.8
    X = np.c_[wandering(rng, 8000, memory), np.arange(8000), -np.sort(rng.normal(size=8000))]
    order = order_after(X, rng.integers(2, size=8000))
    step, far, shared = 2 - 2 * memory, 2, 1 - memory
    correlation = (far - step) / np.sqrt((far + step) ** 2 - 4 * shared**2)
    assert np.divide(*order.nearness[0]) == pytest.approx(
        np.arcsin(correlation) / np.pi * 2, abs=0.05
    )
    assert [order.direction(j) for j in range(3)] == [0, 1, -1]
    assert order.is_dependent


@pytest.mark.parametrize(("by_class", "expected"), [(0, False), (100, True)])
def test_lateness_is_biased_only_if_it_goes_with_the_class(by_class, expected):
    order, rng = order_after(np.zeros((1, 1)), [0]), RNG(0)
    labels = 1 * (rng.random(2000) < 0.05)
    order.compare_lateness(rng.uniform(0, 300, 2000) + by_class * labels, labels)
    assert order.is_biased == expected


@pytest.mark.parametrize("rows", [120, 1500])
def test_the_very_first_answer_after_a_sorted_file_is_right(rows):
    model = teach(sd.AdaptiveClassifier(), sorted(blobs(rows, 3), key=lambda event: event[1]))
    assert sd.from_bytes(model.to_bytes()).predict_proba_one({"u": 3, "v": 0})[0] > 0.8
    assert accuracy(model, blobs(30, 3, seed=1)) > 0.9


def test_two_sorted_files_in_a_row_teach_no_runs():
    stream = blobs(2000, 4)
    halves = (sorted(half, key=lambda event: event[1]) for half in (stream[:1000], stream[1000:]))
    model = teach(sd.AdaptiveClassifier(), [event for half in halves for event in half])
    assert accuracy(model, blobs(200, 4, seed=1)) > 0.92


@pytest.mark.parametrize("disorder", ["strays", "interleaved halves"])
def test_a_file_that_is_only_roughly_sorted_by_label_is_learnt_whole(disorder):
    stream, rng = sorted(blobs(4000, 4), key=lambda event: event[1]), RNG(0)
    order = np.arange(4000)
    if disorder == "strays":
        strays = rng.choice(4000, 80, replace=False)
        order[strays] = rng.permutation(strays)
    else:
        order = order.reshape(2, -1).T.ravel()
    model = teach(sd.AdaptiveClassifier(), [stream[i] for i in order])
    assert accuracy(model, blobs(200, 4, seed=1)) > 0.92


def test_classes_that_come_and_go_by_habit_are_not_lost():
    y = np.arange(10_000) // 400 % 2
    model, lost = sd.AdaptiveClassifier(), []
    for part in np.split(y, [790, 9900]):
        model.learn_many(RNG(0).normal(size=(len(part), 2)), part)
        lost.append(model._summary.absences.are_many_lost)
    assert lost == [True, False, False]


def test_a_noisy_file_that_is_sorted_by_a_feature_does_not_fill_the_memory_with_its_noise():
    rng, model = RNG(0), sd.AdaptiveClassifier()
    X = rng.uniform(0, 10, (18_000, 3))
    X[:16_000] = X[np.argsort(X[:16_000, 0])]
    y = X[:, 0] + X[:, 1] > 8
    model.learn_many(X[:16_000], (y ^ (rng.random(18_000) < 0.1))[:16_000])
    assert np.mean(model.predict_many(X[16_000:]) == y[16_000:]) > 0.94


def test_a_file_that_is_sorted_by_a_feature_keeps_the_weights_that_its_start_needs():
    X = RNG(0).normal(size=(8000, 9))
    X = X[np.argsort(X[:, 0])]
    first, second = np.where(X[:, [0]] < 0, X[:, 1:3], X[:, 3:5]).T
    model = sd.AdaptiveClassifier()
    model.learn_many(X, np.sin(2 * first) * np.sin(2 * second) > 0)
    weights = np.array(list(model.feature_weights.values()))
    assert weights[1:3].min() > 0.4 * weights[3:5].max()


def test_an_expert_with_no_say_rests_and_comes_back_when_it_can_help():
    rng, model = RNG(0), sd.AdaptiveClassifier()
    X = rng.normal(size=(12_000, 10))
    model.learn_many(X[:3000], np.sin(4 * X[:3000, 0]) > 0)
    ensemble, asked = model._summary, []
    for row in X[3000:3400]:
        ensemble.pool.powers[Expert.DISCRIMINANT] = 0.0
        model.predict_one(x := dict(enumerate(row)))
        asked.append(ensemble.is_discriminant_asked)
        model.learn_one(x, np.sin(4 * row[0]) > 0)
    assert np.mean(asked) == pytest.approx(0.25, abs=0.02)
    model.learn_many(X[3400:], (X[3400:] ** 2).sum(axis=1) > 9.3)
    assert ensemble.pool.powers[Expert.DISCRIMINANT] > 0.5


def test_the_orderless_tuning_has_a_sharpness_of_its_own():
    """In long runs the age alone picks the neighbours, so nothing sharpens the online window."""
    rng = RNG(0)
    y, centres = rng.integers(5, size=200).repeat(30), rng.normal(size=(5, 20, 3))
    X = centres[y, rng.integers(20, size=6000)] + 0.15 * rng.normal(size=(6000, 3))
    model = sd.AdaptiveClassifier()
    model.learn_many(X, y)
    orderless, before = model._summary.orderless, model.predict_proba_many(X[:400])
    assert orderless.log_sharpening > 0
    orderless.log_sharpening = 0.0
    is_same = (model.predict_proba_many(X[:400]) == before).all(axis=1)
    assert is_same[:32].all()
    assert not is_same[32:].any()


def test_variations_on_the_next_event_get_the_online_answer():
    stream = streams.runs_of_labels(RNG(0))[:2985]
    model, last = teach(sd.AdaptiveClassifier(), stream), stream[-1][1]
    chances = [model.predict_proba_one({0: 0.5 + i * 1e-6})[last] for i in range(400)]
    assert min(chances[:32]) > 0.9
    assert chances[-1] == pytest.approx(0.5, abs=0.2)
    assert model.predict_proba_one({0: 0.5})[last] == chances[0]


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_queries_that_repeat_make_a_model_stale_too(in_a_loop):
    """The weekday says nothing, and the labels come in long runs."""
    days, model = pd.DataFrame({"weekday": np.arange(2500) % 7}), sd.AdaptiveClassifier()
    model.learn_many(days[:2000], (np.arange(2000) + 20) // 50 % 2)
    if in_a_loop:
        chances = [model.predict_proba_one(x)[1] for x in days[2000:].to_dict("records")][200:]
    else:
        chances = model.predict_proba_many(days[2000:])[1]
    assert np.asarray(chances) == pytest.approx(0.5, abs=0.25)


def test_an_idle_model_keeps_a_lasting_change():
    X = wandering(RNG(0), (8000, 3), 0.9)
    y, model = (X[:, 0] + X[:, 1] ** 2 > 0.5) ^ (np.arange(8000) > 4500), sd.AdaptiveClassifier()
    model.learn_many(X[:6000], y[:6000])
    assert np.mean(model.predict_many(X[6000:]) == y[6000:]) > 0.9


def test_a_model_whose_labels_stop_coming_goes_stale_too():
    stream, late = streams.runs_of_labels(RNG(0)), sd.LateLabels(sd.AdaptiveClassifier())
    chances = []
    for id, (x, y) in enumerate(stream):
        chances.append(late.answer_one(id, x).get(y, 0))
        if id < 1985:
            late.label_one(id, y)
    assert -np.log(chances[2300:]).mean() < 0.65  # the truth has 0.58, without the order


def mean_risks(model, rate, wait, start, stop):
    """Positives are reported 300 events late, and of the others nothing more is heard."""
    rng, late = RNG(0), sd.LateLabels(model, wait=wait, default=False)
    y = rng.random(stop) < rate
    risks = []
    for id, (a, b) in enumerate(rng.normal(np.c_[2 * y, 0 * y]).tolist()):
        if id < start:
            model.learn_one({"a": a, "b": b}, bool(y[id]))
            continue
        risks.append(late.answer_one(id, {"a": a, "b": b}).get(True, 0))
        if id - 300 >= start and y[id - 300]:
            late.label_one(id - 300, True)
    return np.reshape(risks, (-1, 1000)).mean(axis=1)


def test_the_risk_stays_true_when_the_first_defaults_come():
    assert mean_risks(sd.AdaptiveClassifier(), 0.2, 4000, 0, 10_000)[5:] == pytest.approx(
        0.2, abs=0.06
    )


def test_a_trained_model_does_not_panic_while_only_positives_come():
    assert mean_risks(sd.AdaptiveClassifier(), 0.02, 6000, 6000, 12_000).max() < 0.07


@each(CLASSIFIERS)
def test_classes_are_sorted_as_in_scikit_learn(case):
    stream = sorted(blobs(300), key=lambda event: -event[1])[:1] + blobs(300)
    X, y = pd.DataFrame([x for x, _ in stream]), [y for _, y in stream]
    model = case()
    assert metrics.roc_auc_score(y, model.test_then_learn_many(X, y).to_numpy()[:, 1]) > 0.95
    assert metrics.roc_auc_score(y, model.predict_proba_many(X).to_numpy()[:, 1]) > 0.99
    assert model.classes_ == list(model.predict_proba_one({"u": 0})) == [0, 1]
    assert model.class_counts == {0: y.count(0), 1: y.count(1)}
    model.learn_one({"u": 0}, "other")
    assert model.classes_ == [1, 0, "other"]
