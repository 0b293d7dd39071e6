import numpy as np
import pytest
from scipy import stats

import streamdens as sd
from tests import oracles
from tests.cases import teach


def fitted(values, **arguments):
    model = sd.HistogramDensity(**arguments)
    model.learn_many(values)
    return model


def test_worked_values():
    model = fitted([1, 1.1, 1.23, 2, 3, 3.1, 3.5, 4.1, 5, 5.8], bins=3, bounds=[0, 6])
    assert model.pdf([0, 2, 3.2, 4, 6]) == pytest.approx([0.15, 0.2, 0.2, 0.15, 0.15])
    assert model.pdf([-0.001, 6.001]).tolist() == [0, 0]


@pytest.mark.parametrize("joint", [True, False])
def test_even_uneven_and_integer_axes_agree_with_numpy(joint):
    rng = np.random.default_rng(0)
    points = np.c_[rng.normal(size=(900, 2)), rng.integers(-1, 6, 900)]
    labels, weights = rng.integers(3, size=900), rng.random(900)
    edges = [np.linspace(-2, 2, 6), [-1, 0, 0.1, 3], np.arange(-0.5, 5)]
    arguments = {
        "bins": {0: 5, 1: edges[1], 2: "integer"},
        "bounds": {0: [-2, 2], 2: [0, 4]},
        "joint": joint,
    }
    density, classifier = (
        sd.HistogramDensity(**arguments),
        sd.HistogramClassifier(**arguments, alpha=0),
    )
    density.learn_many(points, w=weights)
    classifier.learn_many(points, labels, w=weights)

    def pdf(rows, query, features):
        groups = [features] if joint else [[j] for j in features]
        return np.prod(
            [
                oracles.histogram_pdf(
                    points[rows][:, g], weights[rows], [edges[j] for j in g], query[g]
                )
                for g in groups
            ]
        )

    for query in points[:60]:
        for features in [0, 1, 2], [0, 2]:
            x, inside = {j: query[j] for j in features}, np.clip(query, [-2, -1, 0], [2, 3, 4])
            assert density.pdf(x) == pytest.approx(pdf(slice(None), query, features))
            assert np.exp(classifier.logpdf(x, 1)) == pytest.approx(
                pdf(labels == 1, query, features)
            )
            with np.errstate(divide="ignore"):
                expected = oracles.bayes(
                    labels, weights, lambda k, q=inside, f=features: np.log(pdf(k, q, f))
                )
            assert classifier.predict_proba_one(x) == pytest.approx(expected)


def test_priors_and_alpha():
    def posterior(**arguments):
        model = sd.HistogramClassifier(bins=3, bounds=[0, 3], **arguments)
        teach(model, [({"x": x}, y) for x, y in [(0, 1), (0, 2), (0, 2), (0, 2), (1, 1)]])
        return [model.predict_proba_one({"x": x})[1] for x in (0, 2.5)]

    assert posterior(alpha=0) == pytest.approx([1 / 4, 2 / 5])
    assert posterior(alpha=2) == pytest.approx([(1 + 2 * 0.4) / 6, 2 / 5])
    assert posterior(alpha=0, priors="uniform") == pytest.approx([1 / 3, 1 / 2])
    assert posterior(alpha=0, priors={1: 8, 2: 1, 3: 1}) == pytest.approx([4 / 5, 8 / 9])
    with pytest.raises(ValueError, match="2 has no entry in priors"):
        posterior(priors={1: 1})


@pytest.mark.parametrize("dimensions", [1, 2])
def test_pooled_cells_hold_enough_and_integrate_to_one(dimensions):
    points = np.random.default_rng(0).normal(size=(400, dimensions))
    model = fitted(points, bins=20, bounds=[-5, 5], min_count=10)
    centres = np.stack(np.meshgrid(*[np.arange(-4.75, 5, 0.5)] * dimensions), -1).reshape(
        -1, dimensions
    )
    counts = model.pdf(centres) * 0.5**dimensions * 400
    assert counts.sum() == pytest.approx(400)
    heights, cells = np.unique(counts.round(9), return_counts=True)
    assert (heights * cells).min() > 9.999
    assert len(heights) > 6


def test_the_grid_gives_way_to_tables_or_refuses():
    rows = np.random.default_rng(0).random((200, 3))
    arguments = {"bins": 10, "bounds": [0, 1], "cell_limit": 999}
    both, tables, grid = (
        sd.HistogramDensity(**arguments, joint=joint) for joint in (None, False, True)
    )
    for model in both, tables, grid:
        model.learn_many(rows[:100, :2])
    assert both.pdf(rows[:, :2]).tolist() == grid.pdf(rows[:, :2]).tolist()
    before = grid.to_bytes()
    for call in lambda: grid.learn_many(rows), lambda: grid.learn_one({2: 0.5}):
        with pytest.raises(ValueError, match=r"1000 cells.*cell_limit"):
            call()
    assert grid.to_bytes() == before
    for model in both, tables:
        model.learn_many(rows[100:])
    assert both.pdf(rows) == pytest.approx(tables.pdf(rows))


def test_is_sufficient_at_eight_events_a_cell():
    model = fitted(np.zeros((71, 2)), bins=3, bounds=[0, 1])
    assert not model.is_sufficient
    model.learn_one({0: 0, 1: 0})
    assert model.is_sufficient


def test_categories_past_the_limit_share_a_cell():
    model = fitted(list("aaaabbcd"), category_limit=2)
    assert model.pdf(list("abcz")) == pytest.approx([0.5, 0.25, 0.25, 0.25])


@pytest.mark.parametrize("order", ["random", "sorted", "reversed", "spike first"])
@pytest.mark.parametrize(
    "shape",
    [stats.norm(1.7e9, 1e-3), stats.lognorm(1), stats.uniform(-5, 1)],
    ids=["normal", "lognormal", "uniform"],
)
def test_an_axis_finds_its_range(shape, order):
    values = shape.rvs(50_000, random_state=0)
    values = {
        "sorted": np.sort(values),
        "reversed": np.sort(values)[::-1],
        "spike first": np.r_[1e15, values],
    }.get(order, values)
    levels = np.linspace(0.05, 0.95, 19)
    # Edges lag behind a trend, so its latest fifth or so shares the outermost cell.
    tolerance = {"random": 0.02, "spike first": 0.06}.get(order, 0.11)
    assert fitted(values).cdf(shape.ppf(levels)) == pytest.approx(levels, abs=tolerance)


def test_an_integer_axis_finds_its_range():
    values = 5000 + np.random.default_rng(0).poisson(20, 20_000)
    integers, counts = np.unique(values, return_counts=True)
    assert fitted(values, bins="integer").pdf(integers) == pytest.approx(counts / 20_000)
