import csv
import io
import json
import math
from datetime import timedelta
from pathlib import Path

import pytest

import streamdens
from streamdens.cli.models import CLASSIFIERS

from .support import as_csv, as_jsonl, make_rows, saved_bytes, split, taught

ROWS = make_rows(300)
NUMBERED = [{"key": f"{n:03}"} | row for n, row in enumerate(ROWS)]


def predictions(model, rows, delay=0):
    """Predict each row, then learn the one that came `delay` rows before it."""
    for n, row in enumerate(rows):
        yield model.predict_proba_one(split(row)[0])
        if n >= delay and rows[n - delay]["label"]:
            model.learn_one(*split(rows[n - delay]))


@pytest.mark.parametrize("delay", [0, 7])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_scores_are_those_of_a_plain_loop(classify, name, delay):
    arguments = {"label_delay": delay} if name == "adaptive" else {}
    model = getattr(streamdens, CLASSIFIERS[name])(**arguments)
    labels = [row["label"] for row in ROWS]
    pairs = list(zip(predictions(model, ROWS, delay), labels, strict=True))
    options = ["--model", name, "--label-delay", delay, "--state", "model"]
    summary = classify(as_csv(ROWS), *options).summary
    assert summary["events"] == 300
    assert summary["accuracy"] == sum(bool(p) and max(p, key=p.get) == y for p, y in pairs) / 300
    losses = [-math.log(max(p.get(y, 0), 1e-6)) for p, y in pairs]
    assert summary["log_loss"] == pytest.approx(sum(losses) / 300)
    repeats = sum(labels[n] == labels[n - delay - 1] for n in range(delay + 1, 300))
    assert summary["no_change_accuracy"] == repeats / 300
    assert summary["model_bytes"] == model.nbytes
    assert summary["events_per_second"] > 0
    assert saved_bytes("model") == model.to_bytes()


@pytest.mark.parametrize(
    ("name", "argument", "value"), [("knn", "k", "auto"), ("parzen", "bandwidth", "record")]
)
def test_set_reaches_the_choice_by_record(classify, name, argument, value):
    model = getattr(streamdens, CLASSIFIERS[name])(**{argument: value})
    for _ in range(2):
        options = "--set", f"{argument}={value}", "--state", "model", "--from-start"
        classify(as_csv(ROWS), "--model", name, *options)
        list(predictions(model, ROWS))
    assert saved_bytes("model") == model.to_bytes()


def test_default_is_adaptive_and_set_overrides_its_delay(cli):
    Path("events.csv").write_text(as_csv(ROWS), "utf-8")
    options = ["--label-delay", 5, "--set", "label_delay=2", "--state", "model"]
    result = cli("classify", "events.csv", "--target", "label", *options)
    assert streamdens.load("model").label_delay == 2
    for title in ("events", "accuracy", "log-loss", "no-change", "events/s", "model size"):
        assert title in result.out


@pytest.mark.parametrize("delay", [0, 4])
def test_unlabelled_rows_are_answered_and_not_learnt(classify, delay):
    rows = [row | {"label": None} if n % 3 == 0 else row for n, row in enumerate(ROWS)]
    model = streamdens.HistogramClassifier()
    expected = list(predictions(model, rows, delay))
    options = ["--label-delay", delay, "--output", "out.jsonl", "--state", "model"]
    assert classify(as_csv(rows), *options).summary["unlabelled"] == 100
    answers = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [answer["probabilities"] for answer in answers] == expected
    assert saved_bytes("model") == model.to_bytes()


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.TSV", "\t"), ("out", ",")])
def test_table_of_answers_carries_the_id(classify, name, separator):
    classify(as_csv(NUMBERED), "--id", "key", "--output", name)
    header, *answers = csv.reader(io.StringIO(Path(name).read_text()), delimiter=separator)
    assert header == ["key", "prediction", "probability"]
    assert answers == [
        [f"{n:03}", max(p, key=p.get, default=""), str(max(p.values(), default=""))]
        for n, p in enumerate(predictions(streamdens.HistogramClassifier(), ROWS))
    ]


def test_answers_on_standard_output_move_the_summary_aside(classify):
    result = classify(as_jsonl(NUMBERED), "--id", "key", "--output", "-")
    assert [json.loads(line)["key"] for line in result.out.splitlines()][:2] == ["000", "001"]
    assert json.loads(result.err)["events"] == len(result.out.splitlines()) == 300
    as_table = classify(as_jsonl(ROWS), "--output", "-", "--output-format", "csv")
    assert as_table.out.startswith("prediction,probability\n")


def test_spreadsheets_see_no_formulas(classify):
    text = "@id,x,label\n-5,1,=1+1\n+cmd,1,=1+1\n"
    answers = classify(text, "--id", "@id", "--output", "-").out.splitlines()
    assert answers == ["'@id,prediction,probability", "-5,,", "'+cmd,'=1+1,1.0"]


def test_time_weight_and_ignored_columns(classify):
    model = streamdens.HistogramClassifier(half_life=timedelta(minutes=30), bins=4)
    rows = []
    for n, row in enumerate(ROWS):
        model.learn_one(*split(row), w=n % 3, t=60.0 * n)
        at = f"1970-01-01T{n // 60:02}:{n % 60:02}:00Z" if n % 2 else 60 * n
        rows.append(row | {"at": at, "w": n % 3, "note": "12 kg", "serial": n})
    options = ["--weight", "w", "--ignore", "note", "--ignore", "serial", "--state", "model"]
    options += ["--set", "half_life=30m", "--set", "bins=4"]
    classify(as_csv(rows), *options).assert_refused("pass --time")
    assert classify(as_csv(rows), *options, "--time", "at").code == 0
    assert saved_bytes("model") == model.to_bytes()


def test_no_learn_needs_no_labels_and_leaves_the_file_alone(cli):
    model = taught(ROWS)
    model.save("model")
    before = Path("model").stat().st_mtime_ns
    queries = [split(row)[0] | {"unknown": "12 kg"} for row in ROWS]
    Path("new.csv").write_text(as_csv(queries), "utf-8")
    result = cli("classify", "new.csv", "--state", "model", "--no-learn", "--output", "-")
    answers = [row["prediction"] for row in csv.DictReader(io.StringIO(result.out))]
    assert answers == [model.predict_one(x) for x in queries]
    assert Path("model").stat().st_mtime_ns == before


def test_no_learn_scores_labels_and_notices_a_foreign_file(classify):
    model = taught(ROWS)
    model.save("model")
    right = sum(model.predict_one(split(row)[0]) == row["label"] for row in ROWS)
    options = ["--state", "model", "--no-learn"]
    assert classify(as_csv(ROWS), *options).summary["accuracy"] == right / 300
    assert "learnt none of the columns" in classify("a,b\n1,2\n", *options).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "bin=3"], "did you mean bins?"),
        (["--set", "bins"], "NAME=VALUE"),
        (["--set", "bins=-3"], "bins"),
        (["--set", "half_life=soon"], "half_life"),
        (["--encoding", "rot13"], "not a text encoding"),
        (["--id", "nothing"], "no column 'nothing'"),
        (["--resume"], "needs --state"),
        (["--no-learn"], "needs a model"),
        (["--output", "./events.csv"], "same file"),
        (["--output", "out.csv.gz"], "not compressed"),
        (["--output", "nowhere/out.csv"], "No such file"),
        (["--state", "nowhere/model"], "cannot write nowhere/model"),
    ],
)
def test_mistakes_get_a_message(classify, options, words):
    classify(as_csv(ROWS), *options).assert_refused(words)
    assert Path("events.csv").read_text("utf-8") == as_csv(ROWS)


@pytest.mark.parametrize(
    ("source", "words"),
    [("absent.csv", "No such file"), (".", "Is a directory"), ("s3://bucket/x", "cannot read s3")],
)
def test_unreadable_sources(cli, source, words):
    cli("classify", source, "--target", "label").assert_refused(words)


def test_a_mistake_does_not_erase_earlier_answers(classify):
    Path("out.csv").write_text("precious")
    classify("x,y\n1,2\n", "--output", "out.csv").assert_refused("no column 'label'")
    assert Path("out.csv").read_text() == "precious"
