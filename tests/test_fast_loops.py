"""Loops that were written for speed give what the obvious ones do."""

import numpy as np
import pytest

import streamdens as sd
from streamdens.compiled import arithmetic
from streamdens.neighbors import shortlist
from streamdens.summaries import ranging, scale
from tests import oracles
from tests.cases import blobs, teach


def test_exp_is_right_to_fifteen_digits():
    values = -np.r_[0.0, np.geomspace(1e-12, 699, 5000)]
    np.testing.assert_allclose([arithmetic.exp(x) for x in values], np.exp(values), rtol=1e-15)
    assert arithmetic.exp(0.0) == 1


@pytest.mark.parametrize("n", [0, 1, 15, 16, 17, 33, 200])
def test_bisect_counts_the_values_up_to_one(n):
    ordered, probes = np.arange(n) // 2 * 1.0, np.arange(-1, n, 0.5)
    expected = np.searchsorted(ordered, probes, "right").tolist()
    assert [arithmetic.bisect(ordered, x) for x in probes] == expected


def test_ties_are_put_in_the_order_of_a_stable_sort():
    line = np.random.default_rng(0).integers(9, size=300) * 1.0
    order = np.lexsort((-np.arange(300), line))
    ranging.order_ties(line, order, np.empty(300, np.int64), np.empty(300, np.int64))
    assert order.tolist() == np.argsort(line, kind="stable").tolist()


def test_a_sample_of_all_events_moves_their_counts_without_blur():
    rng = np.random.default_rng(0)
    values, labels, weights = rng.normal(size=500).round(1), rng.integers(3, size=500), np.ones(500)
    old, new = np.linspace(-1, 2, 7), np.array([-3, -2, -1, -0.9, 0.5, 2.2, 4])

    def count(edges):
        counts = np.zeros((6, 3))
        np.add.at(counts, (np.digitize(values, edges[1:-1]), labels), 1.0)
        return counts

    ranks, shares, counts = np.empty((501, 3)), np.empty((6, 3)), count(old)
    ranging.rank_by_class(values.argsort(), labels, weights, ranks)
    ranging.divide_cells(old, new, values, ranks, shares)
    for k in range(3):
        ranging.share_out(old, new, shares[:, k], counts[:, k], np.empty(7))
    np.testing.assert_allclose(counts, count(new), atol=1e-9)


@pytest.mark.parametrize("n", [1, 7, 300])
def test_resampling_picks_the_points_that_a_search_of_the_running_sum_does(n):
    weights = np.r_[0.0, np.random.default_rng(0).integers(3, size=99), 0.0]
    places = (np.arange(n) + 0.5) / n * weights.sum()
    assert scale.resample(weights, n).tolist() == weights.cumsum().searchsorted(places).tolist()


@pytest.mark.parametrize("k", [1, 5, 8])
def test_sifting_keeps_the_lowest_values_with_their_ties(k):
    values, lowest = np.r_[np.random.default_rng(0).integers(12, size=31), np.inf], np.empty(k)
    assert shortlist._sift(values, lowest) == np.sort(values)[k - 1]
    assert lowest.tolist() == np.sort(values)[:k].tolist()


@pytest.mark.parametrize("absent", [None, 0, 2, 5, 9])
def test_features_that_share_a_pass_give_the_same_distances(absent):
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(200, 10)), rng.integers(3, size=200)
    model, used = sd.KNNClassifier(k=7, scale=False, alpha=0), np.arange(10) != absent
    model.learn_many(points, labels)
    for query in rng.normal(size=(20, 10)):
        expected = oracles.knn_posterior(points[:, used], labels, np.ones(200), 7, query[used])
        x = {j: value for j, value in enumerate(query) if used[j]}
        assert model.predict_proba_one(x) == pytest.approx(expected)


def test_a_full_histogram_stops_growing_and_loses_no_room():
    model = teach(sd.HistogramClassifier(category_limit=1500, joint=False), blobs(10))
    teach(model, (({"u": 0.5, "id": str(i)}, 0) for i in range(2100)))
    assert model._summary.axes.named.max() == 1500
    assert model._summary.clock.room > 2**60
    assert sd.from_bytes(model.to_bytes()).nbytes == model.nbytes
