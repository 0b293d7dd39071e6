"""Every event is learnt exactly once, however often a run is stopped."""

import csv
import gzip
import io
import os
import signal
from pathlib import Path

import pytest

import streamdens
from streamdens.catalog import load_with_notes, save_with_notes

from .support import (
    as_csv,
    as_jsonl,
    events_saved,
    kill_repeatedly,
    make_rows,
    saved_bytes,
    taught,
)

ROWS = make_rows(200)
RESUME = ["--state", "model", "--resume"]


def gzipped(rows):
    return gzip.compress(as_csv(rows).encode())


@pytest.mark.parametrize("write", [as_csv, as_jsonl, gzipped])
@pytest.mark.parametrize("delay", [0, 30])
def test_growing_file_resumes_to_the_same_state_and_answers(classify, write, delay):
    options = ["--label-delay", delay]
    classify(write(ROWS), *options, "--state", "unbroken", "--output", "unbroken.csv")
    for end, new in [(10, 10), (90, 80), (90, 0), (200, 110)]:
        result = classify(write(ROWS[:end]), *options, *RESUME, "--output", "answers.csv")
        assert result.summary["events"] == new
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert Path("answers.csv").read_text() == Path("unbroken.csv").read_text()


def test_killed_runs_add_up_to_an_unbroken_one(cli, start, folder):
    rows = [{"key": n} | row for n, row in enumerate(make_rows(20_000))]
    Path("events.csv").write_text(as_csv(rows), "utf-8")
    command = ["classify", "events.csv", "--target", "label", "--id", "key", "--label-delay", 25]
    assert cli(*command, "--state", "unbroken", "--output", "unbroken.csv").code == 0

    command += [*RESUME, "--checkpoint-every", 97, "--output", "answers.csv"]
    saved = kill_repeatedly(start, command, folder / "model", [1, 3000, 6000, 9000])
    assert saved[-1] < 19_975, "the kills came too late to show anything"
    assert cli(*command).code == 0
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    # Answers since a checkpoint are repeated word for word, and none is lost.
    answers = dict.fromkeys(Path("answers.csv").read_text().splitlines())
    assert list(answers) == Path("unbroken.csv").read_text().splitlines()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_exactly_what_was_answered(start, folder, number):
    rows = make_rows(20_000)
    Path("events.csv").write_text(as_csv(rows), "utf-8")
    options = ["--target", "label", "--model", "histogram", "--checkpoint-every", 10**6]
    process = start("classify", "events.csv", *options, "--state", "model", "--output", "-")
    # The pipe is too small for all the answers, so the run cannot finish before the signal.
    first = process.stdout.readline()
    process.send_signal(number)
    answers = list(csv.DictReader(io.StringIO(first + process.stdout.read())))
    assert process.wait() == 128 + number
    assert events_saved(folder / "model") == len(answers) < len(rows)
    assert saved_bytes("model") == taught(rows[: len(answers)]).to_bytes()


@pytest.mark.parametrize(
    "other",
    [make_rows(200, seed=1), ROWS[:50], [ROWS[0] | {"mass": 9}, *ROWS[1:]]],
    ids=["another file", "a shorter one", "one cell changed"],
)
def test_resume_refuses_a_different_file(classify, other):
    classify(as_csv(ROWS[:100]), *RESUME)
    before = Path("model").read_bytes()
    classify(as_csv(other), *RESUME).assert_refused("different file")
    assert Path("model").read_bytes() == before


def test_without_resume_the_saved_model_learns_from_the_top(classify):
    classify(as_csv(ROWS[:100]), "--state", "model", "--label-delay", 10)
    assert classify(as_csv(ROWS[100:]), "--state", "model").summary["events"] == 100
    assert saved_bytes("model") == taught(ROWS).to_bytes()
    assert sorted(os.listdir()) == ["events.csv", "model"]


def test_draft_of_a_killed_save_is_cleared_up(classify, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr("atomicwrites.replace_atomic", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_, **__: None)
        taught(ROWS).save("model")
    assert len(os.listdir()) == 1
    classify(as_csv(ROWS), "--state", "model")
    assert sorted(os.listdir()) == ["events.csv", "model"]


def test_two_runs_cannot_share_a_state_file(classify, cli, start, folder):
    first = start("classify", "-", "--target", "label", "--model", "histogram", "--state", "model")
    first.send(as_csv(ROWS))
    first.wait_for_events(folder / "model", len(ROWS))
    os.symlink("model", "alias")
    classify(as_csv(ROWS), "--state", "model").assert_refused("in use by another run")
    classify(as_csv(ROWS), "--state", "alias").assert_refused("in use by another run")
    cli("merge", "model", "model", "--output", "model").assert_refused("in use by another run")
    assert classify(as_csv(ROWS), "--state", "model", "--no-learn").code == 0
    first.finish(signal.SIGKILL)
    assert classify(as_csv(ROWS), "--state", "alias").code == 0
    assert events_saved(folder / "model") == 2 * len(ROWS)


def test_flags_must_agree_with_the_saved_model(classify, cli):
    text, same = as_csv(ROWS), ["--set", "bins=5", "--set", "nominal_attributes=coat"]
    assert classify(text, "--state", "model", *same).code == 0
    assert classify(text, "--state", "model", *same).code == 0
    assert cli("classify", "events.csv", "--target", "label", "--state", "model").code == 0
    classify(text, "--state", "model", "--set", "bins=6").assert_refused("bins=5, not 6")
    classify(text, "--state", "model", "--set", "k=6").assert_refused("no such argument")
    classify(text, "--state", "model", "--model", "knn").assert_refused("HistogramClassifier")
    cli("detect", "events.csv", "--state", "model").assert_refused("needs DensityDetector")


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"", lambda data: b"a,b"])
def test_damaged_state_is_left_as_it_is(classify, damage):
    classify(as_csv(ROWS), "--state", "model")
    damaged = damage(Path("model").read_bytes())
    Path("model").write_bytes(damaged)
    classify(as_csv(ROWS), "--state", "model").assert_refused("cannot load model")
    assert Path("model").read_bytes() == damaged


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "newer streamdens"),
        ({"positions": {"file": "ten"}}, "notes"),
        ({"positions": {"kafka:topic": {0: -5}}}, "notes"),
        ({"positions": {"kafka:t": {0: 5}}, "leader_epochs": {"kafka:t": {0: (6, 0)}}}, "notes"),
        ({"positions": {"kafka:t": {0: 5}}, "partition_counts": {"kafka:t": "two"}}, "notes"),
        ({"positions": {"redis:0/key": "$"}}, "notes"),
        ({"kinds": {"mass": "colour"}}, "notes"),
        ({"labels": [[]]}, "notes"),
        ({"held": [(1, 2)]}, "notes"),
    ],
)
def test_notes_are_checked(classify, change, words):
    classify(as_csv(ROWS), "--state", "model")
    model, notes = load_with_notes("model")
    save_with_notes(model, "model", notes | change)
    classify(as_csv(ROWS), *RESUME).assert_refused(words)


def test_notes_of_version_1_still_resume(classify):
    """These notes stand for files that users hold. Never edit them."""
    notes = {
        "version": 1,
        "positions": {"file": (3, 3308579200), "kafka:t": {0: 7}, "redis:0/s": "5-0"},
        "kinds": {"x": "number"},
        "labels": ["a", "b"],
        "held": [({"x": 2.0}, "b", 1.0, None, "line 3", "2,b")],
    }
    rows = [{"x": 1, "label": "a"}, {"x": 2, "label": "b"}, {"x": 3, "label": "a"}]
    save_with_notes(taught(rows[:1]), "model", notes)
    assert classify(as_csv(rows), *RESUME).summary["events"] == 1
    assert saved_bytes("model") == taught(rows).to_bytes()
    assert load_with_notes("model")[1]["positions"]["kafka:t"] == {0: 7}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_state_does_not_get_ahead_of_answers_that_cannot_be_written(classify):
    streamdens.HistogramClassifier().save("model")
    classify(as_csv(ROWS), *RESUME, "--output", "/dev/full").assert_refused("No space left")
    assert events_saved(Path("model")) == 0
