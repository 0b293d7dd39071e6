import math

import numpy as np
import pytest

import streamdens as sd
from streamdens.compiled import arithmetic
from tests import oracles
from tests.cases import teach


@pytest.mark.parametrize("index", ["auto", "scan", "kdtree", "sorted"])
@pytest.mark.parametrize(
    ("dimensions", "shape"),
    [(1, "random"), (1, "lattice"), (3, "random"), (2, "lattice"), (2, "sorted")],
)
def test_every_index_follows_a_window_exactly(index, dimensions, shape):
    rng = np.random.default_rng(0)
    points, labels, weights = (
        rng.normal(size=(1500, dimensions)),
        rng.integers(3, size=1500),
        rng.random(1500),
    )
    points = {"lattice": (points * 2).round(), "sorted": np.sort(points, axis=0)}.get(shape, points)
    arguments = {"k": 7, "scale": False, "index": index, "keep": "latest", "capacity": 300}
    density, classifier = sd.KNNDensity(**arguments), sd.KNNClassifier(**arguments, alpha=0)
    for i, x in enumerate(map(dict, map(enumerate, points))):
        density.learn_one(x, weights[i])
        classifier.learn_one(x, labels[i], weights[i])
        if i % 7 == 0 and not 600 < i < 900:
            kept, query = slice(max(i - 299, 0), i + 1), points[rng.integers(i + 1)] + 0.5
            x = dict(enumerate(query))
            assert density.pdf(x) == pytest.approx(
                oracles.knn_pdf(points[kept], weights[kept], 7, query)
            )
            assert classifier.predict_proba_one(x) == pytest.approx(
                oracles.knn_posterior(points[kept], labels[kept], weights[kept], 7, query)
            )


@pytest.mark.parametrize("dimensions", [1, 3])
def test_the_indices_agree_on_a_scaled_reservoir_with_gaps(dimensions):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(30_000, dimensions)) * np.linspace(1, 50, 30_000)[
        :, None
    ] ** np.arange(dimensions)
    points[25_000, 0] = np.nan
    models = [
        sd.KNNDensity(index=index, capacity=8000, k=4)
        for index in ("scan", "auto", "kdtree", "sorted")
    ]
    for chunk in np.array_split(points, 40):
        for model in models:
            model.learn_many(chunk)
        answers = [[model.logpdf(dict(enumerate(q))) for q in chunk[:5] + 0.1] for model in models]
        assert answers[1:] == answers[:1] * 3


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("unit", [1e-60, 1e-6, 1.0, 1e9, 1e60])
def test_rounding_to_float32_changes_no_neighbour(unit, scale):
    """Clusters lie far from the median and are narrow, so float32 blurs or ties their points."""
    rng = np.random.default_rng(0)
    centres = rng.choice([0.0, 1e4, -1e7, 1e13], (1500, 1), p=[0.6, 0.2, 0.19, 0.01])
    points = unit * (centres + rng.normal(size=(1500, 5)).round(1))
    models = [sd.KNNDensity(k=7, scale=scale, index=i, capacity=300) for i in ("scan", "auto")]
    for row in points:
        x = dict(enumerate(row.tolist()))
        assert models[0].logpdf(x) == models[1].logpdf(x)
        for model in models:
            model.learn_one(x)


@pytest.mark.parametrize("k", [1, 40, 300, 6000])
@pytest.mark.parametrize("has_ties", [False, True])
def test_a_deep_tree_finds_any_number_of_neighbours(k, has_ties):
    rng = np.random.default_rng(k)
    points, weights = rng.standard_t(3, size=(5000, 3)), rng.random(5000)
    points = points.round() if has_ties else points
    queries = np.vstack([points[:20] + 0.25, [[1e3, 0, 0]]])
    model = sd.KNNDensity(k=k, scale=False, index="kdtree", capacity=5000)
    model.learn_many(points, w=weights)
    expected = [oracles.knn_pdf(points, weights, min(k, 5000), query) for query in queries]
    assert model.pdf(queries) == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_default_k_and_a_class_s_own_neighbours():
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(149, 2)), np.array([0] * 100 + [1] * 49)
    model = sd.KNNClassifier(scale=False)
    model.learn_many(points, labels)
    for label, k in (0, 10), (1, 7):
        own = points[labels == label]
        assert model.logpdf({0: 0, 1: 0}, label) == pytest.approx(
            math.log(oracles.knn_pdf(own, np.ones(len(own)), k, 0))
        )
    assert model.logpdf({0: 0}, "never learnt") == -math.inf


def test_a_scaled_density_is_in_the_data_s_units():
    points = np.random.default_rng(0).normal(size=(1000, 2)) * [1e-3, 1e6]
    model = sd.KNNDensity(k=100)
    model.learn_many(points)
    assert model.pdf({0: 0, 1: 0}) == pytest.approx(1 / (2 * math.pi * 1e3), rel=0.2)


def test_duplicates_stay_finite_and_dense():
    model = sd.KNNDensity(k=2)
    model.learn_many(np.repeat([[0.0] * 80, [1.0] * 80], 5, axis=0))
    assert model.pdf(np.full((1, 80), 0.5))[0] < model.pdf(np.zeros((1, 80)))[0] < math.inf


def test_a_category_is_one_unit_and_no_dimension():
    model = teach(sd.KNNDensity(k=1, scale=False), [({"x": 0.0, "c": "a"}, None)])
    assert model.pdf({"x": 0.75, "c": "b"}) == pytest.approx(1 / (2 * 1.25))


def test_vector_arithmetic_against_numpy():
    rng = np.random.default_rng(0)
    for x in np.exp(rng.uniform(-600, 6.5, 300)):
        assert arithmetic.exp(-x) == pytest.approx(math.exp(-x), rel=1e-14, abs=0)
        assert arithmetic.log(x) == pytest.approx(math.log(x), rel=1e-14)
    for n in range(1, 60):
        values = rng.integers(-5, n, size=n) * 1.0
        assert arithmetic.least(values) == values.min()
        assert [arithmetic.kth_smallest(values.copy(), k + 1) for k in range(n)] == sorted(values)
        assert arithmetic.bisect(np.sort(values), 2.0) == (values <= 2).sum()
