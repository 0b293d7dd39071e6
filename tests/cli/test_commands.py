"""`density`, `detect`, `merge`, `info` and `demo`."""

import csv
import io
import json
import os
import random
import sys
from pathlib import Path
from statistics import NormalDist

import pytest

import streamdens
from streamdens.cli.commands import demo
from streamdens.cli.models import CLASSIFIERS, QUANTILE_DENSITIES
from tests.cases import DEFAULTS, each, teach

from .support import as_csv, as_jsonl, make_rows, saved_bytes, taught

ROWS = make_rows(300)


@pytest.fixture
def latencies(folder):
    values = [round(value, 3) for value in NormalDist(100, 10).samples(4000, seed=1)]
    Path("ms.csv").write_text("Latency report\nms\n" + "\n".join(map(str, [*values, "NA"])))
    return values


@pytest.mark.parametrize("name", QUANTILE_DENSITIES)
def test_density_gives_the_quantiles_of_the_model(cli, latencies, name):
    summary = cli("density", "ms.csv", "--column", "ms", "--model", name, "--json").summary
    model = getattr(streamdens, QUANTILE_DENSITIES[name])()
    for value in latencies:
        model.learn_one({"ms": value})
    assert (summary["events"], summary["missing"]) == (4001, 1)
    assert summary["quantiles"]["0.95"] == model.quantile(0.95) == pytest.approx(116.4, abs=2)


def test_density_draws_a_bell(cli, latencies):
    result = cli("density", "ms.csv", "--column", "MS", "--plot", "bell.png")
    assert "50% quantile" in result.out
    *_, top, _, _, _, _, _, _, bottom, axis = result.out.splitlines()
    assert len(top.strip()) < 30 < 55 < len(bottom.strip())
    assert 16 < len(top) - len(top.lstrip()) < 32
    assert [float(tick) for tick in axis.split()] == pytest.approx([74, 100, 126], abs=2)
    assert Path("bell.png").read_bytes().startswith(b"\x89PNG")


def test_density_of_one_value_and_of_none(cli):
    Path("one.csv").write_text("$\\bad{$\n7\n7\n")
    Path("none.csv").write_text("x\n")
    one = cli("density", "one.csv", "--column", "$\\bad{$", "--plot", "one.svg")
    assert one.code == 0
    assert cli("density", "none.csv", "--column", "x", "--json").summary["quantiles"]["0.5"] is None


def test_density_keeps_to_one_column_of_numbers(cli, monkeypatch):
    Path("pets.csv").write_text(as_csv(ROWS), "utf-8")
    Path("commas.csv").write_text("x\n1,5\n")
    command = ["density", "pets.csv", "--column"]
    cli(*command, "coat").assert_refused("line 2: column 'coat'", "is not a number")
    cli("density", "commas.csv", "--column", "x").assert_refused("--decimal ,")
    assert cli(*command, "mass", "--state", "model").code == 0
    cli(*command, "length", "--state", "model").assert_refused("model is of 'mass'")
    cli(*command, "mass", "--plot", "out.doc").assert_refused(".png")
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    cli(*command, "mass", "--plot", "out.png").assert_refused("pip install matplotlib")


def test_density_continues_a_model_of_bare_numbers(cli, latencies):
    model = streamdens.HistogramDensity()
    model.learn_one(100.0)
    model.save("model")
    assert cli("density", "ms.csv", "--column", "ms", "--state", "model").code == 0
    for value in latencies:
        model.learn_one(value)
    assert saved_bytes("model") == model.to_bytes()


@pytest.fixture
def readings():
    rng = random.Random(0)
    rows = [{"key": n, "score": rng.gauss(0, 1), "y": rng.gauss(0, 1)} for n in range(1500)]
    rows[1200]["y"] = 40.0
    return rows


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_detect_writes_the_unusual_events(cli, readings, write):
    model, expected = streamdens.DensityDetector(), {}
    for row in readings:
        x = {"score": row["score"], "y": row["y"]}
        if (score := model.score_one(x)) > 0.99:
            expected[row["key"]] = score
        model.learn_one(x)
    Path("events").write_text(write(readings))
    result = cli("detect", "events", "--id", "key", "--json")
    lines = io.StringIO(result.out)
    found = list(csv.DictReader(lines) if write is as_csv else map(json.loads, lines))
    assert {int(row["key"]): float(row["_score"]) for row in found} == expected
    assert list(found[0]) == ["key", "score", "y", "_score"]
    assert 1200 in expected
    assert json.loads(result.err)["unusual"] == len(expected) < 60


def test_detect_takes_a_density_and_a_threshold(cli, readings):
    Path("events").write_text(as_csv(readings))
    command = ["detect", "events", "--id", "key", "--output", "out", "--state", "model", "--json"]
    command += ["--set", "density=parzen", "--set", "density.capacity=100"]
    assert cli(*command, "--threshold", 0.5).summary["unusual"] == pytest.approx(750, abs=150)
    assert streamdens.load("model").density.capacity == 100
    before = saved_bytes("model")
    assert cli(*command, "--no-learn").summary["unusual"] < 100
    assert saved_bytes("model") == before
    cli(*command, "--threshold", 99).assert_refused("from 0 to 1")
    cli("detect", "events", "--set", "density.k=3").assert_refused("density must be one of")


def test_merge_joins_shards_and_their_held_labels(classify, cli):
    shards = [ROWS[:100], ROWS[100:200], ROWS[200:]]
    for name, rows in zip("abc", shards, strict=True):
        classify(as_csv(rows), "--state", name, "--label-delay", 5)
    assert "300 events" in cli("merge", "a", "b", "c", "--output", "a").err
    expected = taught(shards[0])
    expected.merge(taught(shards[1]))
    expected.merge(taught(shards[2]))
    assert saved_bytes("a") == expected.to_bytes()
    assert cli("info", "a", "--json").summary["positions"] == {}


def test_merge_joins_classes_and_features_that_are_spelt_differently(classify, cli):
    rows = [row | {"label": int(row["label"] == "dog")} for row in ROWS]
    floats = as_csv([row | {"label": float(row["label"])} for row in rows])
    texts = {"a": as_jsonl(rows), "b": as_csv(rows).replace("mass", "mAss"), "c": floats}
    for name, text in texts.items():
        classify(text, "--state", name)
    assert cli("merge", *texts, "--output", "all").code == 0
    expected = taught(rows)
    expected.merge(taught(rows))
    expected.merge(taught(rows))
    assert saved_bytes("all") == expected.to_bytes()
    assert classify(floats, "--state", "all", "--no-learn").summary["accuracy"] > 0.8


def test_merge_respells_the_density_inside_a_detector(cli):
    for file, name in ("a", "x"), ("b", "X"):
        detector = streamdens.DensityDetector(streamdens.KNNDensity())
        detector.learn_one({name: 1.0})
        detector.save(file)
    assert cli("merge", "a", "b", "--output", "all").code == 0
    merged = streamdens.load("all")
    assert merged._features.names == merged.density._features.names == ["x"]


def test_merge_names_what_differs(cli):
    taught(ROWS).save("a")
    taught(ROWS, streamdens.HistogramClassifier(bins=3)).save("b")
    streamdens.HistogramDensity().save("c")
    cli("merge", "a", "b", "--output", "out").assert_refused("cannot merge b into a", "bins")
    cli("merge", "a", "c", "--output", "out").assert_refused("HistogramDensity")
    cli("merge", "a", "absent", "--output", "out").assert_refused("absent: No such file")
    assert not Path("out").exists()


def test_info_describes_a_state_file(classify, cli):
    rows = [row | {"label": f"[bold]\x1b{row['label']}"} for row in ROWS]
    classify(as_csv(rows), "--state", "model", "--label-delay", 20, "--set", "bins=7")
    summary = cli("info", "model", "--json").summary
    assert summary["model"] == "HistogramClassifier"
    assert summary["arguments"]["bins"] == 7
    assert (summary["events"], summary["held"]) == (280, 20)
    assert summary["features"] == {"coat": "category", "length": "number", "mass": "number"}
    assert summary["classes"] == taught(rows[:280]).class_counts
    shown = cli("info", "model").out
    assert "line 301 of a file" in shown
    assert "[bold]\\x1bcat" in shown


@each(DEFAULTS)
def test_info_opens_every_estimator(cli, case):
    model, name = case(), case.cls.__name__
    for count in range(2):
        model.save("model")
        assert name in cli("info", "model").out
        assert cli("info", "model", "--json").summary["events"] == count
        teach(model, [({"a": 1.0}, "x")])


def test_the_demo_compiles_on_a_second_core(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with demo._warming_up_elsewhere(["knn"]):
        pass
    assert list(tmp_path.glob("streamdens/Predictor.predict_event-*"))


def test_demo_compares_the_models(cli):
    results = cli("demo", "--json").summary
    assert list(results) == list(CLASSIFIERS)
    for result in results.values():
        assert result["accuracy"] > 0.75 > result["no_change_accuracy"]
    assert f"{results['knn']['accuracy']:.2%}" in cli("demo").out
