"""One model for each key."""

import copy
import gc
import pickle
import random
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import base, compose, evaluate, metrics

import streamdens as sd
from streamdens.integrations.dask import learn as learn_on_dask
from streamdens.wrappers.key_dict import KeyDict
from tests.cases import CASES, DEFAULTS, Case, ask, ask_many, each, learn, learn_many, teach
from tests.test_contract_interrupts import interrupted, moments
from tests.test_contract_saving import ROUND_TRIPS

KNN = Case(sd.KNNClassifier)
pytestmark = [
    pytest.mark.filterwarnings(f"ignore::streamdens.exceptions.{kind}Warning")
    for kind in ("KeyLimit", "DroppedKey")
]


def keyed(case, n, keys=("a", 2, ("c", 3)), seed=0):
    rng = random.Random(seed)
    return [(x | {"host": rng.choice(keys)}, y) for x, y in case.stream(n, seed)]


def contents(per_key):
    return {key: model.to_bytes() for key, model in per_key.items()}


def rest(x):
    return {name: value for name, value in x.items() if name != "host"}


@each(CASES)
@pytest.mark.filterwarnings("ignore::streamdens.exceptions.UnknownFeaturesWarning")
def test_each_key_answers_as_if_it_were_alone(case):
    per_key, alone = sd.PerKey(case(), "host"), {}
    for x, y in keyed(case, 200):
        model = alone.setdefault(x["host"], case())
        assert ask(per_key, x) == ask(model, rest(x))
        learn(per_key, x, y)
        learn(model, rest(x), y)
    assert contents(per_key) == contents(alone)
    assert per_key.n_events == sum(model.n_events for model in alone.values())
    assert per_key.nbytes > sum(model.nbytes for model in alone.values())
    assert "host" not in per_key.features


@each(DEFAULTS)
def test_it_offers_just_the_methods_of_its_model(case):
    per_key = sd.PerKey(case(), "host")
    for name in "learn_one", "update", "score_one", "predict_one", "pdf", "classes_", "answer_one":
        assert hasattr(per_key, name) == hasattr(case(), name)
    assert isinstance(per_key, base.Classifier) == case.is_classifier


def test_it_is_a_dict_to_which_queries_and_weightless_events_add_nothing():
    per_key = sd.PerKey(KNN(), "host")
    assert per_key.predict_proba_one({"host": "z", "x": 1}) == {}
    per_key.learn_one({"host": "z", "x": 1}, "y", w=0)
    assert (len(per_key), per_key.predict_one({"host": "z", "x": 1})) == (0, None)
    for host in "abac":
        per_key.predict_one({"host": "b", "x": 1})
        per_key.learn_one({"host": "b", "x": 1}, "y", 0)
        per_key.learn_one({"host": host, "x": 1}, "y")
    assert (list(per_key), per_key.n_events) == (["b", "a", "c"], 4)
    assert ("z" in per_key, per_key.get("z"), per_key["a"].n_events) == (False, None, 2)
    with pytest.raises(KeyError):
        per_key["z"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_compound_key_is_the_tuple_of_its_features(frame):
    rng = random.Random(0)
    xs = [{"host": rng.choice("ab"), "disk": np.int64(i % 3), "x": rng.random()} for i in range(90)]
    ys = [x["x"] > 0.5 for x in xs]
    looped, batched = (sd.PerKey(KNN(), ["host", "disk"]) for _ in "ab")
    teach(looped, zip(xs, ys, strict=True))
    batched.learn_many(frame(xs), ys)
    tupled = [{"pair": (x["host"], int(x["disk"])), "x": x["x"]} for x in xs]
    expected = teach(sd.PerKey(KNN(), "pair"), zip(tupled, ys, strict=True))
    assert batched.to_bytes() == looped.to_bytes()
    assert list(batched.predict_many(frame(xs))) == list(map(expected.predict_one, tupled))
    for way in ROUND_TRIPS.values():
        restored = way(looped)
        assert (restored.key, contents(restored)) == (["host", "disk"], contents(expected))
    with pytest.raises(ValueError, match=r"'disk'.*missing"):
        looped.learn_one({"host": "a", "x": 1}, True)
    with pytest.raises(ValueError, match="no column 'disk'"):
        looped.predict_many(frame({"host": ["a"], "x": [1.0]}))
    with pytest.raises(ValueError, match="differ in key"):
        looped.merge(sd.PerKey(KNN(), ["disk", "host"]))


@pytest.mark.parametrize("key", [None, [], ["a", "a"], ["a", None], [["a"]], {"a"}])
def test_a_key_that_names_no_features_is_refused(key):
    with pytest.raises(ValueError, match="key must be"):
        sd.PerKey(KNN(), key)


@each(DEFAULTS)
def test_states_of_disjoint_keys_merge_into_what_one_run_gives(case):
    stream = [(x | {"zone": 1}, y) for x, y in keyed(case, 400, keys="abc")]
    whole, *parts = (sd.PerKey(case(), ["zone", "host"]) for _ in range(3))
    for part, hosts in zip(parts, ["a", "bc"], strict=True):
        teach(part, [event for event in stream[:300] if event[0]["host"] in hosts])
    parts[0].merge(parts[1])
    assert contents(parts[0]) == contents(teach(whole, stream[:300]))
    assert contents(teach(parts[0], stream[300:])) == contents(teach(whole, stream[300:]))


def test_bad_input_is_named_and_changes_nothing():
    per_key = teach(sd.PerKey(KNN(), "host", key_limit=3), keyed(KNN, 30))
    before = per_key.to_bytes()
    for x, error, words in [
        ({"a": 1}, ValueError, "'host'.*missing"),
        ({"a": 1, "host": float("nan")}, ValueError, "'host'.*missing"),
        ({"a": 1, "host": [1]}, TypeError, "'host'"),
        ({"a": float("inf"), "host": "new"}, ValueError, "'a'"),
    ]:
        with pytest.raises(error, match=words):
            per_key.learn_one(x, "y")
        good = [{"a": 1, "host": host} for host in ("a", "newer", "newest")]
        with pytest.raises(error, match=words if error is ValueError else "hash"):
            per_key.learn_many(pd.DataFrame([*good, x]), ["y"] * 4)
    with pytest.raises(ValueError, match="'host'"):
        per_key.predict_one({"a": 1})
    assert per_key.to_bytes() == before


@each([case for case in DEFAULTS if case.takes_queries])
@pytest.mark.parametrize(
    "frame", [pd.DataFrame, lambda xs: pl.DataFrame(xs, infer_schema_length=None)]
)
@pytest.mark.parametrize("limit", [3, 9])
def test_batches_are_loops(case, frame, limit):
    stream, weights = keyed(case, 10, "xyz") + keyed(case, 70, "aaabbcd"), np.arange(80) % 4 / 2
    looped, batched = (sd.PerKey(case(), "host", key_limit=limit) for _ in "ab")
    for (x, y), w in zip(stream, weights, strict=True):
        learn(looped, x, y, w=w)
    for rows in slice(30), slice(30, 80):
        xs, ys = zip(*stream[rows], strict=True)
        learn_many(batched, frame(list(xs)), ys, w=weights[rows])
    assert batched.to_bytes() == looped.to_bytes()
    assert (looped.dropped > 0) == (looped.skipped > 0) == (limit == 3)
    singles = [ask(looped, x) for x in xs]
    if case.is_classifier:
        assert list(batched.predict_many(frame(list(xs)))) == list(map(looped.predict_one, xs))
        singles = [[one.get(y, 0) for y in looped.classes_] for one in singles]
    np.testing.assert_allclose(ask_many(batched, frame(list(xs))).to_numpy(), singles, rtol=1e-12)


@each(CASES)
@pytest.mark.parametrize("way", ROUND_TRIPS)
def test_a_restored_one_goes_on_byte_for_byte(case, way):
    stream, original = keyed(case, 120), sd.PerKey(case(), "host", key_limit=3)
    restored = teach(ROUND_TRIPS[way](original), stream[:60])
    restored = teach(ROUND_TRIPS[way](restored), stream[60:])
    assert restored.to_bytes() == teach(original, stream).to_bytes()


def test_a_batch_keeps_its_zones_and_categories():
    at = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")
    rows = pd.DataFrame({"host": pd.Categorical([1, 2] * 30), "at": at, "x": np.arange(60) % 3})
    rows, ys = rows.astype({"x": "category"}), at.hour < 12
    per_key = sd.PerKey(sd.AdaptiveClassifier(), "host")
    per_key.learn_many(rows, ys, t=rows["at"])
    alone = sd.AdaptiveClassifier()
    alone.learn_many(rows[["at", "x"]][::2], ys[::2], t=rows["at"][::2])
    assert contents(sd.from_bytes(per_key.to_bytes()))[1] == alone.to_bytes()


def test_each_key_scores_a_batch_at_its_own_times():
    per_key, hours = sd.PerKey(sd.SeriesDetector(), "host"), np.arange(24 * 20).repeat(2)
    rows = pd.DataFrame({"host": ["a", "b"] * 480, "x": 50.0 * (hours % 24 < 12) + hours % 5})
    per_key.learn_many(rows, t=3600 * hours)
    queries = pd.DataFrame({"host": list("abab"), "x": 2.0})
    times = 3600 * (480 + np.array([6, 18, 18, 6]))
    singles = list(map(per_key.score_one, queries.to_dict("records"), times))
    assert per_key.score_many(queries, t=times).tolist() == singles
    assert singles[0] > singles[2]


def test_a_row_of_a_frame_is_one_event_and_reads_no_other_key(monkeypatch):
    per_key = sd.PerKey(sd.ParzenDensity(), "host")
    per_key.learn_many(rows := pd.DataFrame({"host": list("abab"), "x": [1.0, 2.0, 4.0, 8.0]}))
    expected = [per_key[host].pdf({"x": x}) for host, x in rows.to_numpy()]
    monkeypatch.delattr(KeyDict, "_copy")  # the way to all keys
    assert per_key.pdf(rows).tolist() == pytest.approx(expected)
    assert [per_key.pdf(row) for _, row in rows.iterrows()] == expected


def test_a_batch_with_a_detail_too_many_is_refused():
    per_key, rows = sd.PerKey(sd.KNNDensity(), "host"), pd.DataFrame({"host": ["a"], "x": [1.0]})
    with pytest.raises(TypeError, match="only X, w, t"):
        per_key.learn_many(rows, 1.0, None, "y")
    with pytest.raises(TypeError, match="'w'"):
        per_key.learn_many(rows, 1.0, w=2.0)


def test_a_batch_of_drift_reports_the_changes_of_every_key():
    rng, after = np.random.default_rng(0), np.arange(4000) >= 3000
    rows = pd.DataFrame({"host": ["a", "b"] * 2000, "x": rng.normal(3 * after)})
    looped, batched = (sd.PerKey(sd.DensityDrift(), "host") for _ in "ab")
    for x in rows.to_dict("records"):
        looped.update(x)
    assert [change.feature for change in batched.update_many(rows)] == ["x", "x"]
    assert batched.to_bytes() == looped.to_bytes()


def test_it_merges_key_by_key_and_learns_on_dask():
    case = Case(sd.HistogramClassifier, {"bins": 4, "bounds": [-2, 6]})
    xs, ys = zip(*keyed(case, 300, keys="abc"), strict=True)
    rows = pd.DataFrame(xs)[["host", "a"]].assign(label=ys).sort_values("host")
    whole, parts = (sd.PerKey(case(), "host") for _ in "ab")
    whole.learn_many(rows[["host", "a"]], rows["label"])
    learn_on_dask(parts, dd.from_pandas(rows, npartitions=5, sort=False), target="label")
    pd.testing.assert_frame_equal(parts.predict_proba_many(rows), whole.predict_proba_many(rows))
    with pytest.raises(ValueError, match="bins"):
        whole.merge(sd.PerKey(case(bins=5), "host"))


def test_in_rivers_pipelines_and_evaluation():
    stream = [({"host": i % 2, "x": i % 4 // 2, "id": i}, i % 4 in (0, 3)) for i in range(200)]
    pipeline = compose.Discard("id") | sd.PerKey(KNN(k=1), "host")
    assert evaluate.progressive_val_score(stream, pipeline, metrics.Accuracy()).get() > 0.97


@pytest.mark.parametrize("way", ["one", "many"])
def test_an_interrupt_leaves_whole_events(way):
    stream = keyed(KNN, 1, keys="a") + keyed(KNN, 12, keys="b") + keyed(KNN, 2, keys="c")
    model = sd.PerKey(KNN(), "host", key_limit=2)
    empty, (xs, ys) = copy.copy(model), zip(*stream, strict=True)
    states = [{}, *(contents(teach(model, [event])) for event in stream)]
    assert (model.dropped, model.skipped) == (1, 0)
    copy.copy(empty).learn_many(frame := pd.DataFrame(xs), ys)  # compiles
    for at, again in moments():
        model = copy.copy(empty)

        def work(model=model):
            teach(model, stream) if way == "one" else model.learn_many(frame, ys)

        if not interrupted(work, at, again):
            break
        assert contents(sd.from_bytes(model.to_bytes())) == states[model.n_events]
    assert at > 1000


def test_a_file_of_many_keys_is_checked_before_it_replaces_another(tmp_path):
    per_key = teach(sd.PerKey(KNN(), "host"), (({"host": i, "x": 1.0}, "y") for i in range(80)))
    per_key.save(tmp_path / "model")
    per_key[41]._summary.store.weights[0] = -1.0
    with pytest.raises(ValueError, match="not saved"):
        per_key.save(tmp_path / "model")
    assert len(sd.load(tmp_path / "model")) == 80


def test_a_quiet_key_is_cheap():
    per_key, rng = sd.PerKey(sd.AdaptiveClassifier(), "host"), np.random.default_rng(0)

    def feed(hosts):
        for host in hosts:
            for row in rng.normal(size=(20, 8)).tolist():
                per_key.predict_one(x := dict(enumerate(row), host=host))
                per_key.learn_one(x, row[0] > 0)

    feed(["first"])
    tracemalloc.start()
    feed(range(20))
    gc.collect()  # empties the interpreter's free lists, which belong to no key
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used / 20 < 42 * 1024
    assert len(pickle.dumps(per_key)) / 21 < 16 * 1024
