"""Dask, on a real cluster of processes on this machine."""

import copy
import os
import signal
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.base import tokenize
from distributed import Client, LocalCluster, get_task_stream

import streamdens
from streamdens.integrations.dask import learn, predict_proba
from tests.cases import CASES, each

EDGES = [-9, -1, 0, 0.5, 1, 2, 9]


def make_rows(count=6000):
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=count)
    columns = {"x": rng.normal(kind), "y": rng.normal(-kind), "label": np.array([*"abc"])[kind]}
    return pd.DataFrame(columns, index=np.arange(count) * 2)


ROWS = make_rows()
X = ROWS[["x", "y"]]


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        yield client


def assert_same_histogram(model, rows):
    expected = streamdens.HistogramClassifier(bins=EDGES)
    expected.learn_many(rows[["x", "y"]], rows["label"])
    assert model.class_counts == expected.class_counts
    for x, y in zip(X[:300].to_dict("records"), ROWS["label"], strict=False):
        assert model.logpdf(x, y) == expected.logpdf(x, y)


@pytest.mark.parametrize("partitions", [1, 5, 23])
def test_histogram_equals_that_of_one_process(client, partitions):
    frame = dd.from_pandas(ROWS, npartitions=partitions)
    model = streamdens.HistogramClassifier(bins=EDGES)
    assert learn(model, frame, target="label") is model
    assert_same_histogram(model, ROWS)


def test_earlier_events_count_once_and_empty_partitions_not_at_all(client):
    model = streamdens.HistogramClassifier(bins=EDGES)
    model.learn_many(X[:3000], ROWS["label"][:3000])
    frame = dd.from_pandas(ROWS.assign(is_new=np.arange(6000) >= 3000), npartitions=6)
    assert_same_histogram(learn(model, frame[frame.is_new][list(ROWS)], "label"), ROWS)


def test_store_is_a_fair_sample_of_uneven_partitions(client):
    values = pd.DataFrame({"x": np.linspace(0, 1, 40_000)})
    frame = dd.from_pandas(values, npartitions=1).repartition([0, 400, 800, 4000, 8000, 39_999])
    model = learn(streamdens.ParzenDensity(bandwidth=0.001), frame)
    for share in (0.02, 0.1, 0.2, 0.6):
        assert model.cdf(share) == pytest.approx(share, abs=4 * (share * (1 - share) / 1000) ** 0.5)


@pytest.mark.parametrize("name", ["AdaptiveClassifier", "ParzenClassifier", "KNNClassifier"])
def test_shards_of_one_class_each_make_a_good_classifier(client, name):
    frame = dd.from_pandas(ROWS.sort_values("label", ignore_index=True), npartitions=6)
    arguments = {"recency": False} if name == "AdaptiveClassifier" else {}
    model = learn(getattr(streamdens, name)(**arguments), frame, "label")
    assert (model.predict_many(X) == ROWS["label"]).mean() > 0.62  # The best possible is 0.68.


def test_binned_density_counts_every_row(client):
    model = learn(streamdens.BinnedParzenDensity(), dd.from_pandas(X[["x"]], npartitions=7))
    for share in (0.05, 0.5, 0.95):
        assert model.cdf(X["x"].quantile(share)) == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("density", [None, streamdens.HistogramDensity()])
def test_detector_keeps_the_meaning_of_its_scores(client, density):
    model = learn(streamdens.DensityDetector(density=density), dd.from_pandas(X, npartitions=3))
    assert (model.score_many(X) > 0.9).mean() == pytest.approx(0.1, abs=0.05)
    assert model.score_one({"x": 30, "y": 30}) > 0.99


def test_only_models_travel(client, tmp_path):
    for number in range(8):
        make_rows(50_000).to_parquet(tmp_path / f"{number}.parquet", index=False)
    with get_task_stream(client) as stream:
        learn(streamdens.HistogramClassifier(bins=EDGES), dd.read_parquet(tmp_path), "label")
    # Any result may be moved to another worker. A partition's rows would be over a megabyte.
    assert len(stream.data) >= 8
    assert max(task["nbytes"] for task in stream.data) < 100_000


def test_worker_killed_midway(client, tmp_path):
    def die_once(rows, marker):
        if rows.index[0] >= 6000 and not os.path.exists(marker):
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    frame = dd.from_pandas(ROWS, npartitions=24)
    frame = frame.map_partitions(die_once, str(tmp_path / "died"), meta=frame._meta)
    model = learn(streamdens.HistogramClassifier(bins=EDGES), frame, "label")
    assert (tmp_path / "died").exists()
    assert_same_histogram(model, ROWS)
    client.wait_for_workers(2, timeout=60)


def test_refused_row_leaves_the_model_as_it_was(client):
    model = streamdens.HistogramClassifier(bins=EDGES)
    before = model.to_bytes()
    rows = ROWS.assign(x=ROWS["x"].where(ROWS.index != 9000, np.inf))
    with pytest.raises(ValueError, match="'x'"):
        learn(model, dd.from_pandas(rows, npartitions=4), "label")
    assert model.to_bytes() == before


def test_predictions_are_lazy_and_partitioned(client):
    model = streamdens.KNNClassifier()
    model.learn_many(X, ROWS["label"])
    expected = model.predict_proba_many(X)
    frame = dd.from_pandas(ROWS, npartitions=5)
    with get_task_stream(client) as stream:
        lazy = predict_proba(model, frame)
    assert not stream.data
    assert (lazy.divisions, list(lazy.columns)) == (frame.divisions, list(expected.columns))
    model.learn_one({"x": 0, "y": 0}, "too late")
    pd.testing.assert_frame_equal(lazy.compute(), expected)
    pd.testing.assert_series_equal(lazy["a"].compute(), expected["a"])


def test_threads_serve_as_well():
    with dask.config.set(scheduler="threads"):
        frame = dd.from_pandas(ROWS, npartitions=12)
        model = learn(streamdens.HistogramClassifier(bins=EDGES), frame, "label")
        probabilities = predict_proba(model, frame).compute()
    assert_same_histogram(model, ROWS)
    pd.testing.assert_frame_equal(probabilities, model.predict_proba_many(X))


def test_mistakes_are_refused_before_any_work():
    frame = dd.from_pandas(ROWS, npartitions=2)
    with pytest.raises(ValueError, match="needs a target"):
        learn(streamdens.KNNClassifier(), frame)
    with pytest.raises(ValueError, match="without a target"):
        learn(streamdens.KNNDensity(), frame, "label")
    with pytest.raises(TypeError, match="Dask data frame"):
        learn(streamdens.KNNDensity(), ROWS)
    with pytest.raises(TypeError, match="needs a classifier"):
        predict_proba(streamdens.KNNDensity(), frame)


@each(CASES)
def test_a_token_follows_the_contents(case):
    models = [case(), case.trained(30), case.trained(31), case.trained(30, seed=1)]
    tokens = list(map(tokenize, models))
    assert len(set(tokens)) == 4
    assert tokenize(case.trained(30)) == tokenize(copy.deepcopy(models[1])) == tokens[1]
    assert dask.compute([models[1]], dask.delayed(1))[0][0].to_bytes() == models[1].to_bytes()


def test_two_models_in_one_graph_keep_their_own_answers():
    rows = pd.DataFrame({"x": [0.0, 1.0]})
    frame, first, second = (
        dd.from_pandas(rows, npartitions=1),
        streamdens.KNNClassifier(),
        streamdens.KNNClassifier(),
    )
    first.learn_many(rows, ["a", "b"])
    second.learn_many(rows[::-1].set_axis([0, 1]), ["a", "b"])
    answers = dask.compute(predict_proba(first, frame), predict_proba(second, frame))
    assert [answer.idxmax(axis=1).tolist() for answer in answers] == [["a", "b"], ["b", "a"]]
