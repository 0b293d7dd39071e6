"""The laws of merging."""

import copy
import datetime as dt
import functools

import numpy as np
import pytest

import streamdens as sd
from tests.cases import (
    CASES,
    CLASSIFIERS,
    DEFAULTS,
    DISTRIBUTIONS,
    Case,
    accuracy,
    ask,
    blobs,
    each,
    is_sound,
    learn,
    teach,
)

EXACT = [
    Case(sd.HistogramClassifier, {"bins": 5, "bounds": [-2, 6]}),
    Case(sd.HistogramClassifier, {"bins": [-2, 0, 1, 6], "joint": False}),
    Case(sd.HistogramDensity, {"bins": "integer", "bounds": [-2, 6]}),
    Case(sd.ParzenClassifier, {"bandwidth": 0.7}),
    Case(sd.ParzenDensity, {"bandwidth": "sqrt", "keep": "latest"}),
    Case(sd.KNNClassifier, {"scale": False}),
    Case(sd.KNNDensity, {"scale": False}),
]


def merged(*models):
    def merge(a, b):
        a.merge(b)
        return a

    return functools.reduce(merge, models[1:], copy.deepcopy(models[0]))


def assert_alike(case, a, b):
    for one, other in zip(case.answers(a), case.answers(b), strict=True):
        assert one == pytest.approx(other, rel=1e-9)


@each(CASES)
def test_empty_is_neutral(case):
    model = case.trained()
    assert merged(model, case()).to_bytes() == model.to_bytes() == merged(case(), model).to_bytes()
    assert merged(case(), case()).to_bytes() == case().to_bytes()


@each(CASES)
def test_the_other_is_left_alone_and_the_result_goes_on(case):
    a, b = case.trained(40), teach(case(seed=5), reversed(list(case.stream(900, seed=1))))
    before = b.to_bytes()
    a.merge(b)
    a.merge(a)
    restored = sd.from_bytes(a.to_bytes())
    assert teach(a, case.stream(100)).to_bytes() == teach(restored, case.stream(100)).to_bytes()
    assert all(map(is_sound, case.answers(a)))
    assert b.to_bytes() == before


@each(EXACT)
def test_exact_merges_equal_one_model_in_any_order(case):
    complete = [(x, y) for x, y in case.stream(600) if None not in x.values() and len(x) == 4]
    shards = [
        complete[:30],
        sorted(complete[30:200], key=lambda e: e[1], reverse=True),
        complete[200:],
    ]
    a, b, c = (teach(case(), shard) for shard in shards)
    for model in merged(a, b, c), merged(c, merged(b, a)):
        assert_alike(case, model, teach(case(), complete))


@each([case for case in DEFAULTS if case.takes("keep") or case.takes("joint")] + EXACT)
def test_order_does_not_matter_with_other_features_and_classes(case):
    stream = list(case.stream(400))
    a = teach(case(), (({"b": x["b"], "c": x["c"]}, y) for x, y in stream[:100]))
    b = teach(case(), stream[:99:-1])
    assert_alike(case, merged(a, b), merged(b, a))


@each(
    [
        *CLASSIFIERS,
        Case(sd.KNNClassifier, {"keep": "latest"}),
        Case(sd.AdaptiveClassifier, {"recency": False}),
    ]
)
def test_eight_shards_of_one_class_each(case):
    stream, held_out = blobs(16_000, classes=8), blobs(5000, classes=8, seed=1)
    shards = [teach(case(), (event for event in stream if event[1] == k)) for k in range(8)]
    assert accuracy(merged(*shards), held_out) > accuracy(teach(case(), stream), held_out) - 0.015


@each([*DISTRIBUTIONS, Case(sd.ParzenDensity, {"keep": "latest"})])
@pytest.mark.parametrize("sizes", [(90_000, 10_000), (300, 2700), (5000, 5000)])
def test_a_merge_is_fair_whatever_the_sizes_and_with_one_seed(case, sizes):
    rng, a, b = np.random.default_rng(0), case(), case()
    a.learn_many(rng.normal(0, 1, sizes[0]))
    b.learn_many(rng.normal(30, 2, sizes[1]))
    a.merge(b)
    share = sizes[0] / sum(sizes)
    assert a.cdf([0, 15, 30]) == pytest.approx([share / 2, share, (1 + share) / 2], abs=0.05)


def test_half_lives_line_up():
    def counts(half_life):
        a, b = (sd.KNNClassifier(half_life=half_life) for _ in "ab")
        a.learn_one({"x": 0}, "old", t=0)
        for t in 10, 20:
            b.learn_one({"x": 0}, "new", t=t)
        return merged(a, b).class_counts

    assert counts(dt.timedelta(seconds=10)) == {"old": 0.25, "new": 1.5}
    assert counts(1) == {"old": 1, "new": 1.5}


@each(DEFAULTS)
def test_a_refused_merge_names_its_cause_and_changes_nothing(case):
    model = case.trained(50)
    before = model.to_bytes()
    others = {"capacity": 77, "bins": 77, "half_life": 77, "absent": "zero", "kernel": "box"}
    refusals = [(case.trained(50, **{n: v}), n) for n, v in others.items() if case.takes(n)]
    refusals.append((DEFAULTS[DEFAULTS.index(case) - 1](), case.cls.__name__))
    if case.takes("absent"):
        refusals.append((teach(case(), [({"new": 1, "a": "text"}, "x")]), "'a'"))
    for other, cause in refusals:
        with pytest.raises(ValueError, match=cause):
            model.merge(other)
    assert model.to_bytes() == before


@each(CLASSIFIERS)
def test_a_merge_keeps_to_the_limits(case):
    a, b = case(class_limit=1), case(class_limit=1)
    learn(a, {"x": 1}, "a")
    learn(b, {"x": 1}, "b")
    with pytest.raises(ValueError, match="class_limit"):
        a.merge(b)
    assert ask(a, {"x": 1}) == {"a": 1.0}


def test_a_detector_merges_its_density():
    a, b = (sd.DensityDetector(sd.HistogramDensity(bins=2, bounds=[0, 2])) for _ in "ab")
    a.learn_many([0.5] * 3)
    b.learn_many([1.5])
    a.merge(b)
    assert a.density.pdf(0.5) == pytest.approx(0.75)
    with pytest.raises(ValueError, match="bins"):
        a.merge(sd.DensityDetector(sd.HistogramDensity(bins=3, bounds=[0, 2])))
