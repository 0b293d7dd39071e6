"""Laws that every classifier and regressor obeys, on several kinds of stream.

The order of a file, a pause in learning, late labels and a useless column must not make the answers
much worse. Each is compared with the same model on the same events, used in the plainest way.
"""

import copy
import datetime as dt

import numpy as np
import pandas as pd
import pytest
from river import base
from scipy import signal, special

import streamdens as sd
from tests.cases import DEFAULTS, each

PREDICTORS = [case for case in DEFAULTS if issubclass(case.cls, (base.Classifier, base.Regressor))]
ADAPTIVE = [case for case in PREDICTORS if case.takes("recency")]
seeds = pytest.mark.parametrize("seed", range(2))


def blobs(rng, X):
    """Six classes, or six levels of a target."""
    centres = 1.5 * rng.normal(size=(6, X.shape[1]))
    return (X @ centres.T + 0.2 * rng.gumbel(size=(len(X), 6))).argmax(axis=1), X @ centres[0]


def noisy_ring(rng, X):
    """One class in four, with much overlap."""
    score = X[:, 0] + X[:, 1] ** 2 - 2.3
    return 1 * (rng.random(len(X)) < special.expit(1.5 * score)), score


def board(rng, X):
    score = np.sin(2 * X[:, 0]) * np.sin(2 * X[:, 1])
    return 1 * (score > 0), 3 * score


concepts = pytest.mark.parametrize("concept", [blobs, noisy_ring, board])


def rows(case, concept, seed, n, memory=0.0):
    """Return features and targets. With a `memory`, the features and the noise both wander."""
    rng = np.random.default_rng(seed)
    X = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n, 5)), axis=0)
    hidden, X = X[:, 4], X[:, :4]
    labels, means = concept(rng, X + 0.7 * bool(memory) * hidden[:, None])
    y = labels if case.is_classifier else means + 0.5 * rng.normal(size=n)
    return pd.DataFrame(X, columns=list("abcd")), y


def events(X):
    return X.to_dict("records")


def log_loss(answers, y):
    return -np.mean([np.log(max(p.get(k, 0), 1e-6)) for p, k in zip(answers, y, strict=True)])


def error(case, model, X, y):
    """Return the share of wrong labels, or the RMSE as a share of the target's spread."""
    found = np.asarray(model.predict_many(X))
    return np.mean(found != y) if case.is_classifier else np.std(y) ** -1 * rms(found - y)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def taught(model, X, y):
    model.learn_many(X, y)
    return model


def in_turns(X, y):
    """Take one row of each class, or of each quarter of the targets, until only one is left."""
    groups = y if y.dtype.kind == "i" else pd.qcut(y, 4, labels=False)
    return np.lexsort((groups, pd.Series(groups).groupby(groups).cumcount()))


ORDERS = {
    "by target": lambda X, y: np.argsort(y, kind="stable"),
    "by target, falling": lambda X, y: np.argsort(-y, kind="stable"),
    "by a feature": lambda X, y: np.argsort(X["a"].to_numpy()),
    "by a feature's sign": lambda X, y: np.argsort(X["b"].to_numpy() > 0, kind="stable"),
    "in turns": in_turns,
}


@each(PREDICTORS)
@concepts
@seeds
def test_the_order_of_a_file_matters_little(case, concept, seed):
    X, y = rows(case, concept, seed, 5000)
    (X, held_out), (y, truth) = (X[:3500], X[3500:]), (y[:3500], y[3500:])
    shuffled, excess = error(case, taught(case(), X, y), held_out, truth), {}
    for name, order in ORDERS.items():
        at = order(X, y)
        excess[name] = error(case, taught(case(), X.iloc[at], y[at]), held_out, truth) - shuffled
    assert max(excess.values()) < 0.04, excess


def assert_as_good(case, answers, plain, y, margin):
    """Compare log-losses, or else errors and the coverage of intervals."""
    if case.is_classifier:
        assert log_loss(answers, y) < log_loss(plain, y) + margin
        return
    found, wanted = (rms([a.mean for a in each] - y) for each in (answers, plain))
    assert found < (1 + 2.5 * margin) * wanted
    low, high = np.transpose([answer.interval(0.9) for answer in answers])
    assert np.mean((low <= y) & (y <= high)) > 0.85


@each(ADAPTIVE)
@concepts
@seeds
def test_a_model_that_has_stopped_learning_does_not_cling_to_its_last_events(case, concept, seed):
    X, y = rows(case, concept, seed, 9000, memory=0.97)
    model, orderless = (taught(case(recency=each), X[:6000], y[:6000]) for each in (True, False))
    loaded = sd.from_bytes(model.to_bytes())
    answers, plain = (
        [m.predict_proba_one(x) for x in events(X[6000:])] for m in (model, orderless)
    )
    assert_as_good(case, answers, plain, y[6000:], 0.04)
    assert model.to_bytes() == loaded.to_bytes()
    if case.is_classifier:
        looped, batch = pd.DataFrame(answers), loaded.predict_proba_many(X[6000:])
    else:
        looped, batch = [answer.mean for answer in answers], loaded.predict_many(X[6000:])
    np.testing.assert_allclose(batch, looped, rtol=1e-9, atol=1e-12)


@each(PREDICTORS)
def test_queries_change_neither_the_lessons_nor_their_own_answers(case):
    X, y = rows(case, noisy_ring, 0, 2000, memory=0.97)
    model = taught(case(), X[:1000], y[:1000])
    unasked, first = copy.deepcopy(model), model.predict_many(X[1000:])
    np.testing.assert_array_equal(model.predict_many(X[:999:-1])[::-1], first)
    for each_model in model, unasked:
        each_model.learn_many(X[1000:1500], y[1000:1500])
    assert model.to_bytes() == unasked.to_bytes()
    np.testing.assert_array_equal(model.predict_many(X[1500:]), unasked.predict_many(X[1500:]))


def answered(model, xs, y, delays):
    """Return the answers under `LateLabels`, when each label comes so many events late."""
    late, due, answers = sd.LateLabels(model), {}, []
    for i, x in enumerate(xs):
        answers.append(late.answer_one(i, x))
        due.setdefault(i + delays[i], []).append(i)
        for id in due.pop(i, ()):
            late.label_one(id, y[id].item())
    return answers


START = dt.datetime(2025, 3, 3, 9)
CLOCKS = {
    "serial number": lambda i: i,
    "Unix seconds": lambda i: 1.7e9 + 7.0 * i + 20 * np.sin(i),
    "dates, seconds apart": lambda i: START + dt.timedelta(seconds=i),
    "dates, over one midnight": lambda i: START + dt.timedelta(seconds=10 * i),
    "dates, minutes apart": lambda i: START + dt.timedelta(minutes=i),
    "dates, hours apart": lambda i: START + dt.timedelta(hours=i),
}


def late_if_high(y):
    return np.where(y > np.quantile(y, 0.7) - 1e-9 if y.dtype.kind == "f" else y > 0, 300, 0)


@each(PREDICTORS)
@seeds
def test_late_labels_cost_a_steady_stream_little(case, seed):
    X, y = rows(case, noisy_ring, seed, 6000)
    prompt, late = (
        answered(case(), events(X), y, d)[3000:] for d in (0 * late_if_high(y), late_if_high(y))
    )
    assert_as_good(case, late, prompt, y[3000:], 0.02)


@each(ADAPTIVE)
@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_timestamp_among_the_features_does_no_harm(case, clock, is_late):
    X, y = rows(case, noisy_ring, len(clock), 6000)
    stamped = [x | {"at": CLOCKS[clock](i)} for i, x in enumerate(events(X))]
    delays = is_late * late_if_high(y)
    answers, plain = (answered(case(), xs, y, delays)[2000:] for xs in (stamped, events(X)))
    assert_as_good(case, answers, plain, y[2000:], 0.02)


@each(ADAPTIVE)
@concepts
@pytest.mark.parametrize("clock", ["serial number", "dates, minutes apart"])
def test_a_timestamp_does_no_harm_after_learning_has_stopped(case, concept, clock):
    X, y = rows(case, concept, 0, 7000)
    stamped = X.assign(at=[CLOCKS[clock](i) for i in range(7000)])
    found, plain = (
        error(case, taught(case(), each[:3500], y[:3500]), each[3500:], y[3500:])
        for each in (stamped, X)
    )
    assert found < plain + 0.02


@each(ADAPTIVE)
@concepts
def test_a_column_of_noise_or_of_ids_does_no_harm(case, concept):
    X, y = rows(case, concept, 0, 5000)
    padded = X.assign(noise=np.random.default_rng(1).lognormal(size=5000), id=X.index.map(str))
    found, plain = (
        error(case, taught(case(), each[:3500], y[:3500]), each[3500:], y[3500:])
        for each in (padded, X)
    )
    assert found < plain + 0.02
