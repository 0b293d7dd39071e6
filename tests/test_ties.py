"""A tied vote goes to the nearer class, whatever the order of learning and however it is asked."""

import itertools

import numpy as np
import pytest

import streamdens as sd
from tests.cases import Case, each, teach


def winners(model, at):
    posterior = model.predict_proba_one({0: at})
    first = max(posterior, key=posterior.get)  # as the command and river's metrics take it
    by_column = model.classes_[np.argmax(model.predict_proba_many(np.array([[at]])))]
    return {first, by_column, model.predict_one({0: at}), *model.predict_many(np.array([[at]]))}


@each(
    [
        *(Case(sd.KNNClassifier, {"k": 2, "index": i}) for i in ("scan", "kdtree", "sorted")),
        Case(sd.KNNClassifier, {"k": 2, "alpha": 0}),
        *(Case(sd.ParzenClassifier, {"kernel": "box", "bandwidth": h}) for h in (0.1, 100)),
    ]
)
def test_two_points(case):
    for events in itertools.permutations([({0: 0}, "far"), ({0: 10}, "near")]):
        model = teach(case(), events)
        assert (winners(model, 9.5), winners(model, 0.5)) == ({"near"}, {"far"})
        assert model.predict_proba_one({0: 9.5}) == pytest.approx(
            {"far": 0.5, "near": 0.5}, abs=1e-15
        )


def test_an_equally_near_point_leaves_it_to_the_others():
    for points in itertools.permutations([(1, "a"), (5, "a"), (-1, "b"), (-2, "b")]):
        assert winners(teach(sd.KNNClassifier(k=4), (({0: x}, y) for x, y in points)), 0) == {"b"}


def test_against_brute_force():
    """The classes differ in size, so that equal votes come out unequal in their last bits."""
    rng, model, ties = np.random.default_rng(0), sd.KNNClassifier(k=6, alpha=0), 0
    points, labels = rng.normal(size=300), rng.choice(3, 300, p=[0.4, 0.33, 0.27])
    model.learn_many(points[:, None], labels)
    for query in rng.normal(size=500):
        voters = labels[np.argsort(abs(points - query))[:6]]
        votes = np.bincount(voters)
        ties += (votes == votes.max()).sum() > 1
        assert winners(model, query) == {next(y for y in voters if votes[y] == votes.max())}
    assert ties > 30
