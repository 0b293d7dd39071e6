"""The discriminant, the forest and the trend: against oracles, and on the streams they are for."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import streamdens as sd
from streamdens.classifiers.adaptive import splitter
from streamdens.classifiers.adaptive.pool import Expert
from tests import hard_streams as streams
from tests.cases import accuracy, hits, teach
from tests.make_fixtures import FIXTURES
from tests.test_mechanisms import loss

RNG = np.random.default_rng


def opinion(model, x, expert):
    model.predict_proba_one(x)
    return model._summary.pool.opinions[expert].copy()


def power(model, expert):
    return model._summary.pool.powers[expert]


@pytest.mark.parametrize(
    ("expert", "stream", "options"),
    [
        (Expert.DISCRIMINANT, streams.thin_slabs, {}),
        (Expert.DISCRIMINANT, streams.thin_slabs, {"delay": 100}),
        (Expert.DISCRIMINANT, streams.thin_slabs, {"recency": False}),
        (Expert.FOREST, streams.rules_over_categories, {}),
        (Expert.FOREST, streams.boxes, {}),
        (Expert.FOREST, streams.boxes, {"delay": 100, "by_id": True}),
        (Expert.FOREST, streams.boxes, {"recency": False}),
        (Expert.TREND, streams.high_for_today, {}),
        (Expert.TREND, streams.high_for_today, {"delay": 100, "by_id": True}),
    ],
    ids=lambda value: getattr(value, "name", getattr(value, "__name__", str(value))),
)
def test_an_expert_earns_its_keep(expert, stream, options):
    heard, silent = (loss(stream, silenced=each, **options)() for each in ([], [expert]))
    assert heard < 0.85 * silent


def test_the_discriminant_is_a_students_t_with_a_borrowed_covariance():
    rng, model = RNG(0), sd.AdaptiveClassifier()
    y = rng.permutation(600) % 3
    X = rng.normal(y[:, None], 1 + y[:, None], (600, 4)) @ rng.normal(size=(4, 4))
    weights = rng.uniform(0.5, 2, 600)
    model.learn_many(X, y, weights)
    model._summary._review_experts(True)
    part = model._summary.discriminant
    Z = (X[:, part.columns] - part.origins) * part.factors
    counts = np.bincount(y, weights / weights.mean())
    own = [np.cov(Z[y == k].T, aweights=weights[y == k], bias=True) for k in range(3)]
    pooled = (np.tensordot(counts, own, 1) + np.eye(4)) / 601
    densities = [
        stats.multivariate_t(
            np.average(Z[y == k], 0, weights[y == k]),
            (counts[k] * own[k] + 20 * pooled) / (counts[k] + 20) + 1e-4 * np.eye(4),
            df=30,
        ).logpdf(Z[:20])
        for k in range(3)
    ]
    expected = -4 * np.log1p((np.max(densities, axis=0) - densities) / 4)
    found = [opinion(model, dict(enumerate(row)), Expert.DISCRIMINANT) for row in X[:20]]
    np.testing.assert_allclose(np.transpose(found), expected, atol=1e-9)


def test_the_discriminant_follows_a_change_of_units():
    stream = streams.thin_slabs(RNG(0))
    moved = [({j: 1000 * value + 1e5 for j, value in x.items()}, y) for x, y in stream]
    model = teach(sd.AdaptiveClassifier(capacity=400), stream + moved * 3)
    right = [
        model._classes.names[opinion(model, x, Expert.DISCRIMINANT).argmax()] == y for x, y in moved
    ]
    assert np.mean(right) > 0.8


def test_on_a_wide_stream_the_discriminant_takes_the_features_that_count():
    X = RNG(0).normal(size=(3000, 60))
    model = sd.AdaptiveClassifier()
    model.learn_many(X, X[:, 50] * X[:, 55] + X[:, 50] + X[:, 55] > 0)
    names = model._features.names
    assert {50, 55} <= {names[j] for j in model._summary.discriminant.columns}


def walk(forest, tree, row, nominal):
    node = 1
    while node < 32:
        value = row[forest.columns[tree, node]]
        if nominal[forest.columns[tree, node]]:
            place = 0 if np.isnan(value) else int(value) // 8**tree % 64
            node = 2 * node + int(forest.masks[tree, node]) // 2**place % 2
        else:
            node = 2 * node + int(value > forest.cuts[tree, node])
    return node - 32


@pytest.fixture(scope="module")
def grown():
    """An ensemble that has just grown all its trees, on numbers, categories, gaps and weights."""
    rng, model = RNG(0), sd.AdaptiveClassifier(capacity=600)
    for _ in range(1500):
        x = {"a": rng.normal(), "b": float(rng.integers(4)), "c": f"c{rng.integers(9)}"}
        y = int(x["a"] > 0.3) + (x["c"] in ("c1", "c5")) * (x["b"] > 1)
        model.learn_one({j: v for j, v in x.items() if rng.random() > 0.1}, y, rng.uniform(1, 3))
    model._summary._review_experts(True)
    return model._summary


def test_the_newest_trees_leaves_are_newton_steps_on_what_the_others_leave(grown):
    forest, memory = grown.forest, grown.neighborhood.memory
    leaves = np.array(
        [[walk(forest, t, row, memory.nominal) for t in range(16)] for row in memory.points.T]
    )
    np.testing.assert_array_equal(forest.stored_leaves, leaves)
    newest, weights = (forest.grown - 1) % 16, memory.weights[:, None] / memory.weights.mean()
    scores = sum(forest.values[t, leaves[:, t]] for t in range(16) if t != newest)
    chances, is_in = special.softmax(scores, axis=1), np.eye(32)[leaves[:, newest]].T
    gradients = is_in @ (weights * (np.eye(3)[memory.labels] - chances))
    curvatures = is_in @ (weights * chances * (1 - chances))
    expected = 0.15 * np.clip(gradients / (curvatures + 1), -10, 10)
    np.testing.assert_allclose(forest.values[newest], expected, atol=1e-5)


def test_a_tree_sends_its_sample_where_the_search_for_its_splits_did(grown):
    forest, newest = grown.forest, (grown.forest.grown - 1) % 16
    slots = forest.splitter.slots
    assert len(set(forest.splitter.nodes)) > 8
    np.testing.assert_array_equal(forest.stored_leaves[slots, newest], forest.splitter.nodes)


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_is_the_best_there_is(seed):
    histogram = np.c_[RNG(seed).normal(size=16), RNG(seed).random(16)].astype(np.float32)

    def worth(part):
        return part[:, 0].sum() ** 2 / (part[:, 1].sum() + 1)

    gains = [worth(histogram[:b]) + worth(histogram[b:]) - worth(histogram) for b in range(1, 16)]
    gain, mask, last = splitter._best_split(histogram, 16, False)
    assert (gain, last) == (pytest.approx(max(gains), abs=1e-4), np.argmax(gains))
    assert [mask >> b & 1 for b in range(16)] == [b > last for b in range(16)]


def test_in_rehearsal_the_forest_gets_no_credit_for_noise_that_it_has_learnt():
    noise = streams.events(RNG(0).normal(size=(1500, 20)), RNG(1).integers(2, size=1500))
    model = teach(sd.AdaptiveClassifier(capacity=600, recency=False), noise)
    assert power(model, Expert.FOREST) < 0.35


def test_with_a_delay_the_forest_does_not_see_what_the_answer_could_not():
    model = teach(sd.AdaptiveClassifier(capacity=600, label_delay=100), streams.boxes(RNG(0))[:900])
    forest, memory = model._summary.forest, model._summary.neighborhood.memory
    ages = 900 - forest.waited - memory.born[forest.splitter.slots[: forest.splitter.count]]
    assert forest.splitter.count == 500
    assert not ((ages > 0) & (ages < 100)).any()


def test_many_classes_get_fewer_axes_and_no_trees():
    rng, model = RNG(0), sd.AdaptiveClassifier()
    y = np.r_[rng.integers(10, size=500), rng.integers(200, size=3000)]
    stream = streams.events(rng.normal(rng.normal(size=(200, 30))[y], 0.5), y)
    assert hits(model, stream)[-1000:].mean() > 0.95
    assert model._summary.forest.nbytes + model._summary.discriminant.nbytes < 600_000
    assert sd.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_one_absurd_value_does_not_blind_the_trend():
    stream = streams.high_for_today(RNG(0))
    calm, upset = (teach(sd.AdaptiveClassifier(), stream[:3000]) for _ in range(2))
    upset.learn_one({0: 1e200}, True)
    assert hits(upset, stream[3000:])[200:].mean() > hits(calm, stream[3000:])[200:].mean() - 0.02


def test_a_file_whose_classes_take_turns_does_not_teach_that():
    stream = streams.thin_slabs(RNG(0))
    groups = ([e for e in stream[:1500] if e[1] == y] for y in range(2))
    model = teach(sd.AdaptiveClassifier(), itertools.chain(*zip(*groups, strict=False)))
    assert accuracy(model, [e for e in stream[1500:] if e[1] < 2]) > 0.85


def test_a_merge_grows_the_forest_and_the_discriminant_on_both_sides_points():
    stream = streams.boxes(RNG(0))
    model, other = (
        teach(sd.AdaptiveClassifier(), [e for e in stream[:2000] if (e[0][0] > 0.5) == side])
        for side in (False, True)
    )
    model.merge(other)
    right = [
        model._classes.names[opinion(model, x, Expert.FOREST).argmax()] == y
        for x, y in stream[2000:]
    ]
    assert np.mean(right) > 0.9
    assert model._summary.discriminant.counts.sum() == pytest.approx(2000)


def test_a_model_of_format_1_gains_the_experts_empty_and_then_uses_them():
    model = sd.load(FIXTURES / "format-1/AdaptiveClassifier.model")
    assert not model._summary.pool.powers[Expert.DISCRIMINANT :].any()
    stream = [({"a": x[0]}, "x" if y else "y") for x, y in streams.high_for_today(RNG(0))]
    assert hits(model, stream)[-1000:].mean() > 0.85
    assert power(model, Expert.TREND) > 0.5
    assert model._summary.forest.grown > 0
    assert model._summary.discriminant.counts.sum() > 100


def test_ages_stay_exact_after_billions_of_events():
    stream = streams.runs_of_labels(RNG(0))
    model = teach(sd.AdaptiveClassifier(), stream[:1])
    model._summary.clock.passed += 2**32 - 1000
    teach(model, stream[1:])
    model.predict_proba_one(stream[-1][0])
    near = model._summary.neighborhood
    assert model._summary.clock.passed in near.memory.born[near.slots()]


@pytest.mark.parametrize("recency", [True, False])
def test_a_gap_that_no_stored_point_has_is_not_taken_for_a_value(recency):
    """On a chequerboard, one coordinate alone says nothing."""
    X, model = RNG(0).uniform(size=(4000, 2)), sd.AdaptiveClassifier(recency=recency)
    model.learn_many(X, ((X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)).astype(int))
    found = np.array([model.predict_proba_one({1: b})[1] for b in X[:200, 0]])
    assert np.abs(found - 0.5).mean() < 0.15


@pytest.mark.parametrize("by_id", [False, True])
def test_the_answer_for_a_new_gap_leaves_no_trace_in_the_learning(by_id):
    stream = streams.boxes(RNG(0))[:600]
    asked, unasked = (teach(sd.AdaptiveClassifier(), stream) for _ in range(2))
    x, y = dict(list(stream[0][0].items())[1:]), stream[0][1]
    if by_id:
        late = sd.LateLabels(asked)
        late.answer_one(0, x)
        late.label_one(0, y)
    else:
        asked.predict_proba_one(x)
        asked.learn_one(x, y)
    unasked.learn_one(x, y)
    assert asked._summary.pool.powers.tolist() == unasked._summary.pool.powers.tolist()


def test_a_new_feature_changes_no_class_density_until_that_is_fitted_again():
    stream = streams.thin_slabs(RNG(0))[:500]
    plain, wider = (teach(sd.AdaptiveClassifier(), stream) for _ in range(2))
    x, y = stream[0]
    plain.learn_one(x, y)
    wider.learn_one(x | {"new": 1.0}, y)
    for x, _ in stream[:20]:
        found, expected = (opinion(model, x, Expert.DISCRIMINANT) for model in (wider, plain))
        np.testing.assert_allclose(found, expected, atol=1e-9)
