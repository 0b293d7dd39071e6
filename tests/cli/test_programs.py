"""A program can do what the command does, with our models and with river's."""

import logging
import os
import re
import subprocess
import sys
import threading
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from river import anomaly, evaluate, linear_model, metrics, naive_bayes, preprocessing, tree

import streamdens
from streamdens.io import BadEvent, InputError, read
from streamdens.run import AnomalyDetection, Classification, Monitoring, Regression, Runner
from streamdens.run.state import load_state

from .support import as_csv, as_jsonl, make_rows, saved_bytes, split, taught, wait_until
from .test_kafka import Cluster
from .test_monitor import ROWS as METRICS

MANUAL = Path(__file__).parents[2] / "docs/programs.md"
ROWS = make_rows(200)
NUMERIC = [{"mass": row["mass"], "length": row["length"], "label": row["label"]} for row in ROWS]


def histogram_runner(*source, **options):
    return Runner(Classification("label"), streamdens.HistogramClassifier(), *source, **options)


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_read_gives_the_events_that_the_command_learns(folder, write):
    rows = [*ROWS, {"mass": None, "length": "NaN", "coat": "long", "label": None}]
    Path("events").write_text(write(rows), "utf-8")
    assert list(read("events", "label")) == [*map(split, ROWS), ({"coat": "long"}, None)]
    assert next(read(Path("events"), "mass", numeric_target=True, ignore="label")) == (
        {"length": ROWS[0]["length"], "coat": ROWS[0]["coat"]},
        ROWS[0]["mass"],
    )


def test_read_feeds_the_evaluation_of_river_with_times_and_weights(folder):
    rows = [row | {"at": 1.7e12 + 60_000 * n, "w": n % 3} for n, row in enumerate(ROWS)]
    Path("events.csv").write_text(as_csv(rows[::-1]), "utf-8")
    found, expected = (streamdens.HistogramClassifier() for _ in range(2))
    events = read("events.csv", "label", time="at", weight="w")
    evaluate.progressive_val_score(events, found, metrics.Accuracy())
    for n, row in enumerate(ROWS):
        expected.learn_one(*split(row), w=n % 3, t=1.7e9 + 60 * n)
    assert found.to_bytes() == expected.to_bytes()


def test_read_logs_and_raises(folder, caplog, capfd):
    Path("events.csv").write_text("Report\nx,label\n1,a\n2,a\nheavy,b\n")
    with pytest.raises(InputError, match="line 5: column 'x'"):
        list(read("events.csv", "label"))
    [(logger, level, message)] = caplog.record_tuples
    assert (logger, level, "skipped line 1" in message) == ("streamdens", logging.WARNING, True)
    assert capfd.readouterr() == ("", "")


def test_fed_records_give_what_a_file_of_them_gives(classify):
    rows = [{"n": n} | row for n, row in enumerate(ROWS)]
    summary = classify(as_jsonl(rows), "--id", "n", "--output", "a.jsonl", "--state", "a").summary
    with histogram_runner(id="n", state="b", output="b.jsonl") as runner:
        answers = [answer for row in rows for answer in runner.feed(row)]
    assert as_jsonl(answers) == Path("a.jsonl").read_text() == Path("b.jsonl").read_text()
    assert saved_bytes("a") == saved_bytes("b")
    assert runner.summary() | {"events_per_second": 0} == summary | {"events_per_second": 0}


def test_a_program_resumes_its_own_source_exactly(folder):
    def go_on(crash_at=None):
        with histogram_runner(state="state", checkpoint_every=30) as runner:
            for n, row in enumerate(ROWS[runner.fed :], runner.fed):
                if n == crash_at:
                    raise KeyboardInterrupt
                runner.feed(row)

    with pytest.raises(KeyboardInterrupt):
        go_on(crash_at=100)
    assert streamdens.load("state").n_events == 90
    go_on()
    assert saved_bytes("state") == taught(ROWS).to_bytes()


def test_a_bad_record_changes_nothing_and_the_runner_goes_on(folder):
    with histogram_runner() as runner:
        runner.feed({"x": np.float32(1), "at": datetime(2025, 1, 1), "label": "a"})
        before = runner.model.to_bytes()
        for bad in {"x": "heavy", "new": 1, "label": "b"}, "[1]", {"x": "9" * 2**20}:
            with pytest.raises(BadEvent):
                runner.feed(bad)
        assert (runner.model.to_bytes(), runner.fed) == (before, 1)
        assert runner.feed('{"x": 2}')[0]["prediction"] == "a"
    with pytest.raises(RuntimeError, match="open Runner"):
        runner.feed({"x": 2})


def test_a_state_is_locked_while_its_runner_is_open(folder):
    with histogram_runner(state="state"), pytest.raises(InputError, match="in use"):
        histogram_runner(state="state")
    with pytest.raises(InputError, match="holds HistogramClassifier, but this run was given KNN"):
        Runner(Classification("label"), streamdens.KNNClassifier(), state="state")
    assert os.listdir() == ["state"]


def test_an_incident_is_saved_before_feed_returns_it(folder):
    with Runner(Monitoring(), streamdens.Monitor(), time="at", state="state") as runner:
        count = next(n for n, row in enumerate(METRICS, 1) if runner.feed(row))
        assert streamdens.load("state").n_events == count == 601


def test_another_thread_stops_a_run_that_waits(folder):
    os.mkfifo("pipe")
    with closing(os.fdopen(os.open("pipe", os.O_RDWR), "w", encoding="utf-8")) as writer:
        print(as_csv(ROWS), '1,2,"an open', sep="", file=writer, flush=True)
        rows = []
        runner = histogram_runner("pipe", state="state", output=rows.append)
        thread = threading.Thread(target=runner.run)
        thread.start()
        wait_until(Path("state").exists)  # though it waits in the middle of a row
        runner.stop()
        thread.join()
    assert len(rows) == streamdens.load("state").n_events == len(ROWS)


@pytest.mark.parametrize("make", [tree.HoeffdingTreeClassifier, naive_bayes.GaussianNB])
def test_a_classifier_of_river_is_scored_as_river_scores_it(folder, cli, caplog, make):
    expected = evaluate.progressive_val_score(map(split, NUMERIC), make(), metrics.Accuracy())
    right = 0
    for count in 80, len(NUMERIC):
        Path("events.csv").write_text(as_csv(NUMERIC[:count]))
        runner = Runner(Classification("label"), make(), "events.csv", state="state", resume=True)
        summary = runner.run()
        right += summary["accuracy"] * summary["events"]
    assert right == pytest.approx(expected.get() * (len(NUMERIC) - 1))
    assert (type(runner.model), caplog.text) == (make, "")
    cli("info", "state").assert_refused("pickled model")


def test_a_binary_classifier_of_river_gets_truth_values(folder):
    with Runner(Classification("y"), logistic()) as runner:
        for n in range(50):
            runner.feed({"x": n % 2, "gap": None, "y": str(n % 2)})
        assert [runner.feed({"x": x})[0]["prediction"] for x in (0, 1)] == [False, True]
        with pytest.raises(BadEvent, match="binary classifier"):
            runner.feed({"x": 1, "y": "no"})


def test_a_regressor_and_a_detector_of_river(folder):
    Path("events.csv").write_text(as_csv(NUMERIC))
    line = preprocessing.StandardScaler() | linear_model.LinearRegression()
    events = [({"length": row["length"]}, row["mass"]) for row in NUMERIC]
    expected = evaluate.progressive_val_score(events, line.clone(), metrics.MAE())
    summary = Runner(Regression("mass"), line, "events.csv", ignore=["label"]).run()
    assert (summary["mae"], summary["coverage"]) == (pytest.approx(expected.get()), None)
    trees = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(3, 3, window_size=20, seed=0)
    rows = []
    Runner(AnomalyDetection(0.5), trees, "events.csv", ignore="label", output=rows.append).run()
    assert rows
    assert all(0.5 < row["score"] <= 1 for row in rows)
    with pytest.raises(InputError, match="needs a model of streamdens"):
        Runner(Monitoring(), trees)


def test_the_pipeline_of_the_manual_resumes_exactly_from_kafka(folder):
    [program] = re.findall(r"```py\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    assert len(program.splitlines()) <= 10
    rows = [
        {"order": n, "mass": row["mass"], "fraud": row["label"] == "dog"}
        for n, row in enumerate(make_rows(6000))
    ]

    def learnt():
        return load_state(Path("fraud.state"), is_foreign=True).model

    with closing(Cluster(1)) as cluster:
        cluster.create_topic(1)
        cluster.send(rows)
        Path("fraud.py").write_text(program.replace("kafka://localhost:9092/orders", cluster.url))
        # A run gets no further ahead of the answers that are read than a pipe holds.
        for last in 1500, 3500, len(rows) - 1:
            command = [sys.executable, "-u", "fraud.py"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                try:
                    assert any(f"'order': {last}," in line for line in process.stdout)
                    wait_until(lambda last=last: learnt().n_events >= last // 1000 * 1000)
                    if last == len(rows) - 1:
                        wait_until(lambda: learnt().n_events == len(rows))
                finally:
                    process.kill()
            assert (learnt().n_events < len(rows)) == (last < 5000)
    unbroken = logistic()
    for row in rows:
        unbroken.learn_one({"mass": row["mass"]}, row["fraud"])
    assert learnt().inner[-1].weights == unbroken[-1].weights
    assert learnt().inner[0].counts == unbroken[0].counts
