"""The default histogram classifier, whose cells are as coarse as its events are few."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.events.values import category
from tests import oracles
from tests.cases import accuracy, hits, is_sound, teach
from tests.make_fixtures import FIXTURES


def signs(n, seed, numbers=2, classes=2, gaps=0.0, colours=3, drift=0.0):
    """The label follows the first number. The others, and a category, are noise."""
    rng = np.random.default_rng(seed)
    for i in range(n):
        values = rng.normal(size=numbers).tolist()
        x = {f"n{j}": value + drift * i for j, value in enumerate(values)}
        x["colour"] = f"c{rng.integers(colours)}"
        y = int(values[0] > 0) if classes == 2 else int(values[0] * classes / 3 % classes)
        yield {name: value for name, value in x.items() if not i or rng.random() >= gaps}, y


def cells_of(model, x):
    """Locate an event by the model's edges, and a category by its place among those with a cell."""
    summary, cells = model._summary, []
    for j, name in enumerate(summary.layout.names):
        if x.get(name) is None:
            cells.append(np.nan)
        elif summary.layout.nominal[j]:
            codes, code = summary.axes.codes_of(j).tolist(), category(name, x[name])
            cells.append(codes.index(code) if code in codes else model.category_limit)
        else:
            cells.append(np.digitize(x[name], summary.axes.edges_of(j)[1:-1]))
    return np.array(cells, float)


def assert_follows(model, cells, labels, weights, queries):
    nominal, is_joint = model._summary.layout.nominal, len(model._summary.cells.starts) == 1
    for x, _ in queries:
        query = cells_of(model, x)
        expected = oracles.backoff_posterior(cells, labels, weights, nominal, is_joint, query)
        assert model.predict_proba_one(x) == pytest.approx(expected, rel=1e-8, abs=1e-200)


def assert_follows_its_grid(model, queries):
    """Once edges have moved, each cell of the grid stands for its events."""
    (grid,) = model._summary.cells.tables()
    *slots, classes = np.nonzero(grid)
    cells = np.transpose(slots).astype(float)
    cells[cells == np.array(grid.shape[:-1]) - 1] = np.nan
    weights = grid[grid != 0] / model._summary.clock.unit()
    assert_follows(model, cells, np.array(model._classes.names)[classes], weights, queries)


@pytest.mark.parametrize("seed", range(8))
def test_a_few_hundred_events_are_enough_for_a_simple_rule(seed):
    assert hits(sd.HistogramClassifier(), signs(600, seed)).mean() >= 0.9
    assert hits(sd.HistogramClassifier(bins=16), signs(600, seed)).mean() < 0.75


def test_it_still_learns_what_no_feature_shows_alone():
    def chequers(n, seed):
        return [(x, (x["n0"] > 0) != (x["n1"] > 0)) for x, _ in signs(n, seed)]

    assert accuracy(teach(sd.HistogramClassifier(), chequers(600, 0)), chequers(500, 1)) > 0.85
    naive = teach(sd.HistogramClassifier(joint=False), chequers(600, 0))
    assert accuracy(naive, chequers(500, 1)) < 0.65


@pytest.mark.parametrize("half_life", [None, 100])
@pytest.mark.parametrize(
    "shape",
    [{}, {"gaps": 0.3}, {"classes": 30, "gaps": 0.1}, {"numbers": 1}, {"numbers": 12, "gaps": 0.3}],
    ids=str,
)
def test_the_posterior_is_the_formula_on_the_events(shape, half_life):
    events, model = list(signs(400, 0, **shape)), sd.HistogramClassifier(half_life=half_life)
    weights = np.random.default_rng(0).uniform(1, 3, len(events))
    for (x, y), w in zip(events, weights.tolist(), strict=True):
        model.learn_one(x, y, w)
    weights = oracles.faded(weights, range(len(events)), half_life or np.inf)
    cells, labels = np.array([cells_of(model, x) for x, _ in events]), [y for _, y in events]
    assert_follows(model, cells, np.array(labels), weights, signs(40, 1, **shape, colours=4))


@pytest.mark.parametrize("half_life", [None, 5, 300])
def test_the_coarse_cells_follow_edges_that_move(half_life):
    events, model = list(signs(3000, 0, gaps=0.1, drift=0.01)), sd.HistogramClassifier()
    model = model.clone({"half_life": half_life})
    for stop in range(600, 3001, 600):
        assert_follows_its_grid(teach(model, events[stop - 600 : stop]), events[stop - 10 : stop])


def test_the_coarse_cells_follow_categories_that_die():
    model = sd.HistogramClassifier(category_limit=3, half_life=20)
    events = [(x | {"colour": f"c{i // 40}"}, y) for i, (x, y) in enumerate(signs(900, 0))]
    for stop in range(20, 901, 20):
        assert_follows_its_grid(teach(model, events[stop - 20 : stop]), events[stop - 2 : stop])
    assert category("colour", "c0") not in model._summary.axes.codes_of(2)


def test_the_coarse_cells_follow_a_feature_and_a_class_that_come_late():
    model = teach(sd.HistogramClassifier(), signs(700, 0, numbers=1))
    for event in signs(5, 1, numbers=2, classes=5):
        assert_follows_its_grid(teach(model, [event]), signs(5, 2, gaps=0.2))


@pytest.mark.parametrize("n", [100, 1500])
def test_the_coarse_cells_follow_a_merge_of_features_in_another_order(n):
    model = teach(sd.HistogramClassifier(), signs(n, 0, gaps=0.1))
    turned = [(dict(reversed(x.items())), y) for x, y in signs(n, 1, classes=3, drift=0.001)]
    model.merge(teach(sd.HistogramClassifier(), turned))
    assert_follows_its_grid(model, signs(30, 2, gaps=0.2))


def test_a_thousand_features_do_not_underflow():
    model = teach(sd.HistogramClassifier(), signs(60, 0, numbers=1000))
    events = list(signs(60, 0, numbers=1000))
    assert all(is_sound(model.predict_proba_one(x)) for x, _ in events)
    assert accuracy(model, events) == 1


def test_the_unit_of_light_weights_does_not_matter():
    usual, light = teach(sd.HistogramClassifier(), signs(300, 0)), sd.HistogramClassifier()
    for x, y in signs(300, 0):
        light.learn_one(x, y, 2.0**-40)
    for x, _ in signs(20, 1):
        assert light.predict_proba_one(x) == pytest.approx(usual.predict_proba_one(x))


def test_a_batch_of_categories_alone_is_counted_at_every_level():
    events = [({"a": x["colour"], "b": str(y)}, y) for x, y in signs(300, 0)]
    model, (xs, ys) = sd.HistogramClassifier(), zip(*events, strict=True)
    model.learn_many(pd.DataFrame(xs), list(ys))
    assert model.to_bytes() == teach(sd.HistogramClassifier(), events).to_bytes()


@pytest.mark.parametrize("given", [{"bins": 16}, {"joint": True}, {"min_count": 0}], ids=str)
def test_an_explicit_argument_keeps_to_the_own_cell(given):
    events = list(signs(400, 0))
    model = teach(sd.HistogramClassifier(**given), events)
    cells, labels = np.array([cells_of(model, x) for x, _ in events]), [y for _, y in events]
    for x, _ in signs(60, 1):
        inside = np.array(labels)[(cells == cells_of(model, x)).all(axis=1)]
        expected = (inside.sum() + 0.25 * np.mean(labels)) / (len(inside) + 0.25)
        assert model.predict_proba_one(x)[1] == pytest.approx(expected)


@pytest.mark.parametrize("events", [0, 200])
def test_a_model_of_the_first_format_merges_with_a_new_one_either_way(events):
    old = sd.load(FIXTURES / "format-1/defaults/HistogramClassifier.model")
    assert (old.bins, old.alpha) == (16, 0.25)
    new, total = teach(sd.HistogramClassifier(), signs(events, 0)), old.n_events + events
    into_new = sd.from_bytes(new.to_bytes())
    into_new.merge(old)
    old.merge(new)
    assert_follows_its_grid(into_new, signs(20, 1))
    for model in into_new, old:
        assert sd.from_bytes(model.to_bytes()).n_events == total
