"""Half-lives, in events and in time."""

import datetime as dt

import numpy as np
import pytest

import streamdens as sd
from tests.cases import (
    DEFAULTS,
    DISTRIBUTIONS,
    TEXTBOOK,
    accuracy,
    blobs,
    each,
    is_sound,
    learn,
    teach,
)

MINUTE = dt.timedelta(minutes=1)


@each(TEXTBOOK)
def test_a_half_life_recovers_from_a_swap_of_labels(case):
    before, after = blobs(10_000), [(x, 1 - y) for x, y in blobs(3000, seed=1)]
    stream, held_out = before + after[:2000], after[2000:]
    assert accuracy(teach(case(half_life=300), stream), held_out) > 0.95
    assert accuracy(teach(case(), stream), held_out) < 0.2


@each(TEXTBOOK)
def test_events_count_with_the_weight_of_their_own_time(case):
    model, noon = case(half_life=MINUTE), dt.datetime(2024, 5, 1, 12)
    model.learn_one({"a": 0}, "naive", t=noon)
    model.learn_one({"a": 0}, "seconds", t=noon.replace(tzinfo=dt.UTC).timestamp() + 120)
    model.learn_one({"a": 0}, "late", w=3, t=(noon + MINUTE).replace(tzinfo=dt.UTC))
    assert model.class_counts == pytest.approx({"naive": 0.25, "seconds": 1, "late": 1.5})
    assert model.predict_proba_one({"a": 0})["late"] == pytest.approx(1.5 / 2.75)


@each(DISTRIBUTIONS)
def test_a_density_follows_a_change_of_level_and_of_scale(case):
    rng, model = np.random.default_rng(0), case(half_life=500)
    model.learn_many(rng.normal(0, 1000, 20_000))
    model.learn_many(rng.normal(1e5, 1, 12_000))
    assert model.cdf(1e5 + np.array([-1, 0, 1])) == pytest.approx([0.16, 0.5, 0.84], abs=0.06)


@each(DEFAULTS, taking="half_life")
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*counts for almost nothing")
def test_nothing_overflows(case):
    in_events = teach(case(half_life=0.5), case.stream(3000))
    in_time = case(half_life=dt.timedelta(microseconds=1))
    times = np.random.default_rng(0).choice([-6e10, 0, 1.7e9, 1.7e9 + 1e-4, 2.5e11], size=300)
    for (x, y), t in zip(case.stream(300), [*sorted(times[:200]), *times[200:]], strict=True):
        learn(in_time, x, y, w=1e100 if y == "x" else 1e-300, t=t)
    for model in in_events, in_time:
        model.merge(sd.from_bytes(model.to_bytes()))
        assert all(map(is_sound, case.answers(model)))


@each(DEFAULTS, taking="half_life")
def test_a_half_life_in_time_needs_a_time(case):
    for model, x in (
        (case(half_life=MINUTE), {"a": 1}),
        (case(half_life=MINUTE, time_feature="at"), {"a": 1, "at": None}),
    ):
        with pytest.raises(ValueError, match=r"half_life.*needs a time"):
            learn(model, x, "y")
        with pytest.raises(ValueError, match=r"half_life.*needs a time"):
            model.learn_many(np.ones((2, 1)), *[[0, 1]][: case.is_classifier])
        assert model.to_bytes() == model.clone().to_bytes()
