"""A state remembers its columns' roles, and the files that it has learnt."""

import subprocess
from pathlib import Path

import pytest

import streamdens
from streamdens.catalog import load_with_notes, save_with_notes

from .support import COMMAND, as_csv, as_jsonl, events_saved, make_rows, saved_bytes, taught

PLAIN = make_rows(90)
ROWS = [
    row | {"at": 1.7e9 + n, "n": n, "w": n % 3, "secret": n * n, "other": "xy"[n % 2]}
    for n, row in enumerate(PLAIN)
]
STATE = ["--state", "model"]
ROLES = ["--time", "at", "--id", "n", "--weight", "w", "--ignore", "secret", "--ignore", "other"]


def test_a_restart_needs_none_of_the_roles(classify, cli):
    options = "--set", "half_life=1m", "--time-zone", "Asia/Tokyo"
    classify(as_csv(ROWS), *ROLES, *options, "--state", "unbroken", "--output", "unbroken.csv")
    classify(as_csv(ROWS[:40]), *ROLES, *options, *STATE, "--output", "out.csv")
    Path("events.csv").write_text(as_csv(ROWS), "utf-8")
    result = cli("classify", "events.csv", *STATE, "--resume", "--output", "out.csv")
    assert (result.code, result.err) == (0, "")
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert Path("out.csv").read_text() == Path("unbroken.csv").read_text()
    assert cli("info", "model", "--json").summary["roles"]["time"] == "at"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "other"], "made with --target label, not other"),
        (["--time", "secret"], "made with --time at, not secret"),
        (["--weight", "secret"], "made with --weight w, not secret"),
        (["--id", "secret"], "made with --id n, not secret"),
        (["--time-zone", "Asia/Tokyo"], "made without --time-zone"),
    ],
)
def test_a_contradiction_is_refused(classify, options, words):
    classify(as_csv(ROWS[:40]), *ROLES, *STATE)
    before = Path("model").read_bytes()
    classify(as_csv(ROWS[40:]), *options, *STATE).assert_refused(words)
    assert Path("model").read_bytes() == before


def test_a_feature_cannot_become_the_time(classify):
    classify(as_csv(ROWS[:40]), *STATE)
    classify(as_csv(ROWS[40:]), "--time", "at", *STATE).assert_refused("learnt 'at' as a feature")


def test_a_later_source_needs_only_the_target_and_the_time(classify):
    classify(as_csv(ROWS[:40]), *ROLES, *STATE)
    classify(as_csv(PLAIN[40:]), *STATE).assert_refused("no column 'at'")
    assert classify(as_csv(PLAIN[40:]), *STATE, "--no-learn").summary["events"] == 50
    later = [row | {"AT": 1.8e9} for row in PLAIN[40:]]
    result = classify(as_jsonl(later), *STATE, "--target", "LABEL")
    assert (result.summary["events"], result.err) == (50, "")
    assert sorted(streamdens.load("model").features) == ["coat", "length", "mass"]


def test_a_state_that_has_learnt_nothing_binds_nobody(classify):
    classify("x,label,kind\n1,,a\n", *STATE)
    assert classify("x,label,kind\n2,,a\n", *STATE, "--target", "kind").code == 0


def test_a_state_without_roles_takes_them_from_its_next_run(classify):
    classify(as_csv(ROWS[:40]), *ROLES, *STATE)
    model, notes = load_with_notes("model")
    old = {name: notes[name] for name in ("version", "positions", "kinds", "labels", "held")}
    save_with_notes(model, "model", old)
    result = classify(as_csv(ROWS), *ROLES, *STATE, "--time-zone", "Asia/Tokyo")
    assert result.summary["events"] == 50
    classify(as_csv(ROWS), *STATE, "--target", "other").assert_refused("--target label")


def test_a_merge_keeps_the_roles_and_the_files(classify, cli):
    classify(as_csv(ROWS[:40]), *ROLES, "--state", "a")
    classify(as_csv(ROWS[40:]), *ROLES, "--state", "b")
    cli("merge", "a", "b", "--output", "model")
    assert classify(as_csv(ROWS[40:]), *STATE).summary["events"] == 0
    classify(as_csv(ROWS), *STATE, "--time", "secret").assert_refused("--time at")


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_a_second_run_goes_on_after_what_was_learnt(classify, write):
    classify(write(PLAIN), "--output", "unbroken.csv")
    for end, new in [(30, 30), (30, 0), (90, 60)]:
        result = classify(write(PLAIN[:end]), *STATE, "--output", "out.csv")
        assert result.summary["events"] == new
        assert ("going on after it; pass --from-start" in result.err) == (new != end)
    assert saved_bytes("model") == taught(PLAIN).to_bytes()
    assert Path("out.csv").read_text() == Path("unbroken.csv").read_text()


def test_earlier_files_are_known_too_under_any_name(classify):
    days = PLAIN[:30], PLAIN[30:60], PLAIN[60:]
    for turn in range(2):
        for n, day in enumerate(days):
            summary = classify(as_csv(day), *STATE, name=f"{turn}-{n}.csv").summary
            assert summary["events"] == (0 if turn else 30)
    assert saved_bytes("model") == taught(PLAIN).to_bytes()


def test_a_file_that_the_shell_redirects_is_known_too(classify):
    classify(as_csv(PLAIN[:30]), *STATE)
    Path("events.csv").write_text(as_csv(PLAIN), "utf-8")
    with open("events.csv") as file:
        subprocess.run([*COMMAND, "classify", "-", *STATE], stdin=file, check=True)
    assert saved_bytes("model") == taught(PLAIN).to_bytes()


def test_from_start_learns_a_file_again(classify):
    classify(as_csv(PLAIN), *STATE)
    result = classify(as_csv(PLAIN), *STATE, "--from-start")
    assert (result.summary["events"], result.err) == (90, "")
    assert saved_bytes("model") == taught(PLAIN * 2).to_bytes()
    classify(as_csv(PLAIN), *STATE, "--from-start", "--resume").assert_refused("--resume")


@pytest.mark.parametrize("tops", [["", "\ufeff", ""], ["Of May\n", "Of June\n\n", "Of July\n"]])
def test_a_file_that_is_exported_again_under_another_title_is_learnt_once(classify, tops):
    for top, count, new in zip(tops, [30, 70, 90], [30, 40, 20], strict=True):
        assert classify(top + as_csv(PLAIN[:count]), *STATE).summary["events"] == new
    assert saved_bytes("model") == taught(PLAIN).to_bytes()


def test_a_state_that_noted_no_roles_does_not_make_its_time_a_feature(classify):
    rows = [row | {"at": f"2025-03-03T{n // 60:02}:{n % 60:02}"} for n, row in enumerate(PLAIN)]
    classify(as_csv(rows[:30]), *STATE, "--time", "at")
    model, notes = load_with_notes(Path("model"))
    del notes["roles"], notes["files"]
    save_with_notes(model, Path("model"), notes)
    classify(as_csv(rows), *STATE).assert_refused("--time at")
    assert classify(as_csv(rows), *STATE, "--time", "at").summary["events"] == 60


def test_a_file_that_was_only_answered_is_still_to_be_learnt(classify):
    classify(as_csv(PLAIN[:30]), *STATE)
    assert classify(as_csv(PLAIN), *STATE, "--no-learn").summary["events"] == 90
    assert classify(as_csv(PLAIN), *STATE, "--no-learn", "--resume").summary["events"] == 60
    assert classify(as_csv(PLAIN), *STATE).summary["events"] == 60
    assert events_saved(Path("model")) == 90


def test_a_run_that_only_answers_scores_the_remembered_target(cli):
    Path("train.csv").write_text("a,y\n" + "0,low\n9,high\n" * 30)
    Path("test.csv").write_text("a,y\n0,low\n9,high\n9,low\n0,low\n")
    Path("new.csv").write_text("a\n0\n9\n")
    assert cli("classify", "train.csv", "--target", "y", "--model", "knn", *STATE).code == 0
    scored, unscored = (
        cli("classify", name, *STATE, "--no-learn", "--json").summary
        for name in ("test.csv", "new.csv")
    )
    assert (scored["accuracy"], unscored["accuracy"], unscored["events"]) == (0.75, None, 2)
