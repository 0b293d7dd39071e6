"""A k, or a width, that is chosen by the record of its own predictions."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests import oracles
from tests.cases import Case, blobs, each, hits, teach

AUTO = [Case(sd.KNNClassifier, {"k": "auto"}), Case(sd.ParzenClassifier, {"bandwidth": "record"})]


def candidates(case, **more):
    if case.cls is sd.KNNClassifier:
        return [case(k=k, **more) for k in (1, 3, 5, 15, 31, 63)]
    return [case(bandwidth="auto", bandwidth_factor=f, **more) for f in (1, 0.5, 2, 0.25, 4)]


def miss(posterior, y):
    winners = [k for k, p in posterior.items() if p >= max(posterior.values()) * (1 - 1e-9)]
    return 1 - (y in winners) / len(winners) if winners else 0.0


def squares(n, seed):
    """Fine and clean: only the nearest point knows the label."""
    points = np.random.default_rng(seed).uniform(size=(n, 2))
    return [({"u": u, "v": v}, (int(8 * u) + int(8 * v)) % 2) for u, v in points.tolist()]


def halves(n, seed):
    """Coarse and noisy: it takes many points to tell the label."""
    flips = np.random.default_rng(seed + 1).uniform(size=n) < 0.3
    events = zip(squares(n, seed), flips.tolist(), strict=True)
    return [(x, int((x["u"] > 0.5) != flip)) for (x, _), flip in events]


@each(AUTO)
@pytest.mark.parametrize("more", [{}, {"capacity": 80, "half_life": 200}], ids=str)
def test_it_answers_as_the_candidate_with_the_best_record(case, more):
    events = list(case.stream(400))
    weights = np.random.default_rng(0).uniform(1, 3, len(events))
    models, answers = [case(alpha=0, **more), *candidates(case, alpha=0, **more)], []
    for (x, y), w in zip(events, weights.tolist(), strict=True):
        answers.append([model.predict_proba_one(x) for model in models])
        for model in models:
            model.learn_one(x, y, w)
    misses = [[miss(p, y) for p in row[1:]] for row, (_, y) in zip(answers, events, strict=True)]
    weights = oracles.faded(weights, range(len(events)), more.get("half_life", np.inf))
    leaders = oracles.leaders(np.array(misses), weights)
    assert len(set(leaders)) > 3
    for (own, *theirs), leader in zip(answers, leaders, strict=True):
        assert own == pytest.approx(theirs[leader])


def test_it_beats_every_fixed_k_when_the_right_one_changes():
    events = squares(1500, 0) + halves(2500, 1) + squares(2500, 2)
    best = max(hits(model, events).mean() for model in candidates(AUTO[0], keep="latest"))
    assert hits(AUTO[0](keep="latest"), events).mean() > best + 0.015


@each(AUTO)
@pytest.mark.parametrize("stream", [squares, halves])
def test_it_is_near_the_best_candidate_on_a_steady_stream(case, stream):
    scores = [hits(model, stream(3000, 0)).mean() for model in candidates(case)]
    assert hits(case(), stream(3000, 0)).mean() > max(scores) - 0.02 > min(scores)


@each(AUTO)
def test_the_record_needs_no_questions(case):
    events = halves(500, 0)
    asked, batch, (xs, ys) = case(), case(), zip(*events, strict=True)
    hits(asked, events)
    batch.learn_many(pd.DataFrame(xs), list(ys))
    assert asked.to_bytes() == teach(case(), events).to_bytes() == batch.to_bytes()
    assert asked._summary.selector.mistakes.all()


@each(AUTO)
def test_a_merge_adds_the_records_and_a_clone_has_none(case):
    mine, theirs = teach(case(), halves(300, 0)), teach(case(), squares(300, 1))
    both = mine._summary.selector.mistakes + theirs._summary.selector.mistakes
    mine.merge(theirs)
    np.testing.assert_allclose(mine._summary.selector.mistakes, both)
    assert mine.clone().to_bytes() == case().to_bytes()
    with pytest.raises(ValueError, match="differ in"):
        mine.merge(case.cls())


@each(AUTO)
def test_a_class_keeps_its_usual_density(case):
    auto, usual = teach(case(), halves(300, 0)), teach(case.cls(), halves(300, 0))
    assert auto.logpdf({"u": 0.3, "v": 0.6}, 1) == usual.logpdf({"u": 0.3, "v": 0.6}, 1)


@pytest.mark.parametrize("index", ["kdtree", "sorted"])
def test_every_index_gives_the_same_answers(index):
    models = AUTO[0](index="scan", capacity=200), AUTO[0](index=index, capacity=200)
    for x, y in blobs(600, classes=3, spread=2.0):
        scanned, indexed = (model.predict_proba_one({"u": x["u"]}) for model in models)
        assert indexed == pytest.approx(scanned)
        for model in models:
            model.learn_one({"u": x["u"]}, y)


def test_only_a_classifier_has_predictions_to_go_by():
    with pytest.raises(ValueError, match='k must be a whole number, None or "auto"'):
        sd.KNNClassifier(k="best")
    with pytest.raises(ValueError, match="k must be a whole number"):
        sd.KNNDensity(k="auto")
    with pytest.raises(ValueError, match="'record'"):
        sd.ParzenClassifier(bandwidth="best")
    with pytest.raises(ValueError, match="bandwidth must be"):
        sd.ParzenDensity(bandwidth="record")
