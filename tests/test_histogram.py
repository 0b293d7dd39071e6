from decimal import Decimal

import numpy as np
import pandas as pd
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
    assert fitted(values).cdf(shape.ppf(levels), smooth=True) == pytest.approx(
        levels, abs=tolerance
    )


def test_an_integer_axis_finds_its_range():
    values = 5000 + np.random.default_rng(0).poisson(20, 20_000)
    integers, counts = np.unique(values, return_counts=True)
    assert fitted(values, bins="integer").pdf(integers) == pytest.approx(counts / 20_000)


@pytest.mark.parametrize(
    ("low", "step", "bins"),
    [("35", "0.1", 70), ("-1.3", "0.01", 333), ("0", "0.07", 100), ("1700000000.1", "0.001", 900)],
)
def test_a_decimal_edge_opens_its_own_cell(low, step, bins):
    edges = np.array([float(Decimal(low) + i * Decimal(step)) for i in range(bins + 1)])
    opening, closing = edges[:-1], np.nextafter(edges[1:], -np.inf)
    arguments, weights = {"bins": bins, "bounds": edges[[0, -1]].tolist()}, np.arange(1.0, bins + 1)
    batch, loop = sd.HistogramDensity(**arguments), sd.HistogramDensity(**arguments)
    batch.learn_many(opening, w=weights)
    for value, weight in zip(closing.tolist(), weights.tolist(), strict=True):
        loop.learn_one(value, w=weight)
    shares = weights / weights.sum()
    for model in batch, loop:
        for probes in opening, closing, opening + float(step) / 2:
            assert model.pdf(probes) == pytest.approx(shares / float(step))
        assert model.cdf(edges[1:]) == pytest.approx(shares.cumsum())
        assert model.quantile(model.cdf(edges)) == pytest.approx(edges, rel=1e-14, abs=1e-14)


@pytest.mark.parametrize(
    "arguments", [{}, {"half_life": 300}, {"min_count": 20, "bounds": [-3, 3]}]
)
def test_tiny_weights_give_the_answers_of_unit_weights(arguments):
    points = np.random.default_rng(0).normal(size=(1000, 2))
    unit, tiny = sd.HistogramClassifier(**arguments), sd.HistogramClassifier(**arguments)
    unit.learn_many(points, points[:, 0] > 0.5)
    tiny.learn_many(points, points[:, 0] > 0.5, w=2.0**-30)
    assert tiny.predict_proba_many(points) == pytest.approx(unit.predict_proba_many(points))
    assert tiny.is_sufficient == unit.is_sufficient


def test_a_heavy_weight_counts_as_that_many_events():
    heavy, repeated = (sd.HistogramClassifier(bins=[0, 1, 2]) for _ in "ab")
    heavy.learn_many([[0.5], [1.5]], ["a", "b"], w=[3, 1])
    repeated.learn_many([[0.5]] * 3 + [[1.5]], list("aaab"))
    assert heavy.predict_proba_one({0: 0.5}) == repeated.predict_proba_one({0: 0.5})


def era(name, n, categories=8):
    """Events whose category tells their class."""
    codes = np.random.default_rng(0).integers(categories, size=n)
    columns = {"x": codes % 3, "c": [f"{name}{code}" for code in codes], "y": codes * 0.0}
    return pd.DataFrame(columns), codes


@pytest.mark.parametrize("half_life", [None, 100])
@pytest.mark.parametrize("joint", [True, False])
def test_dead_categories_give_up_their_cells(half_life, joint):
    arguments = {"category_limit": 8, "half_life": half_life, "joint": joint, "bounds": [0, 3]}
    batch, loop = sd.HistogramClassifier(**arguments), sd.HistogramClassifier(**arguments)
    density = sd.HistogramDensity(**arguments)
    for X, y in era("old", 400), era("new", 2000):
        batch.learn_many(X, y)
        density.learn_many(X)
        teach(loop, zip(X.to_dict("records"), y.tolist(), strict=True))
    assert batch.to_bytes() == loop.to_bytes()
    assert [batch.predict_one({"c": f"new{code}"}) for code in range(8)] == list(range(8))
    cells = [{"c": name} for name in ("old0", *(f"new{code}" for code in range(8)))]
    assert sum(map(density.pdf, cells)) == pytest.approx(1)


def test_a_category_that_keeps_coming_keeps_its_cell():
    names = [f"once {i}" if i % 20 else "rare" for i in range(4000)]
    assert fitted(names, category_limit=4).pdf("rare") == pytest.approx(1 / 20)


def test_a_merge_gives_the_cells_to_the_heaviest_categories():
    for first, second in ("ab", "ccccddda"), ("ccccddda", "ab"):
        model = fitted(list(first), category_limit=2)
        model.merge(fitted(list(second), category_limit=2))
        assert model.pdf(list("cdab")) == pytest.approx([0.4, 0.3, 0.3, 0.3])
