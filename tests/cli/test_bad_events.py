"""A bad event stops the run with its place and cause, or is set aside. Nothing else is lost."""

import json
import tracemalloc
from pathlib import Path

import pytest

import streamdens

from .support import as_csv, as_jsonl, make_rows, saved_bytes, taught

ROWS = make_rows(30)
MEBIBYTE = 2**20

BAD_LINES = {
    "text for a number": (as_csv, "heavy,1,long,cat", "column 'mass': 'heavy' is not a number"),
    "infinity": (as_csv, "1,-inf,long,cat", "'length' must be finite"),
    "too few cells": (as_csv, "1,2,cat", "header on line 1 has 4 cells, but this row has 3"),
    "too many cells": (as_csv, "1,5,2,long,cat", "this row has 5"),
    "stray quote": (as_csv, '1,2,"long,cat', "quotes do not pair up"),
    "long row": (as_csv, "1,2," + "x" * MEBIBYTE + ",cat", "limit of 1 MiB"),
    "long row of wide letters": (as_csv, "é" * (MEBIBYTE // 2 + 1), "limit of 1 MiB"),
    "broken json": (as_jsonl, '{"mass": 1,', "is not one JSON object"),
    "json that is no object": (as_jsonl, "[1, 2]", "is not a JSON object"),
    "list for a value": (as_jsonl, '{"mass": [1], "label": "cat"}', "column 'mass': it holds a"),
    "list for a label": (as_jsonl, '{"mass": 1, "label": []}', "column 'label': it holds a"),
    "deep json": (as_jsonl, '{"a":' * 200 + "1" + "}" * 200, "nested more than 100 deep"),
    "very deep json": (as_jsonl, "[" * 500_000, "nested more than 100 deep"),
    "huge integer": (as_jsonl, '{"mass": 1' + "0" * 400 + "}", "'mass' must be finite"),
    "huger integer": (as_jsonl, '{"mass": 1' + "0" * 9000 + "}", "thousands of digits"),
    "half a letter": (as_jsonl, '{"coat": "\\ud800"}', "not valid Unicode"),
    "half a letter in a name": (as_jsonl, '{"\\ud800": 1}', "not valid Unicode"),
}


def with_bad_line(kind):
    """Give the text, the number of its bad line, which follows ten good events, and the reason."""
    write, bad, reason = BAD_LINES[kind]
    lines = write(ROWS).splitlines()
    number = 12 if write is as_csv else 11
    lines.insert(number - 1, bad)
    return "\n".join(lines), number, reason


@pytest.mark.parametrize("kind", BAD_LINES)
def test_run_stops_and_keeps_its_state(classify, kind):
    text, number, reason = with_bad_line(kind)
    result = classify(text, "--state", "model")
    result.assert_refused(f"line {number}: ", reason, "--rejects")
    assert len(result.err) < 400
    assert saved_bytes("model") == taught(ROWS[:10]).to_bytes()


@pytest.mark.parametrize("kind", BAD_LINES)
def test_rejects_are_set_aside(classify, kind):
    text, number, reason = with_bad_line(kind)
    summary = classify(text, "--state", "model", "--rejects", "bad.jsonl").summary
    assert (summary["events"], summary["rejected"]) == (len(ROWS), 1)
    assert saved_bytes("model") == taught(ROWS).to_bytes()
    reject = json.loads(Path("bad.jsonl").read_text("utf-8"))
    assert reject["where"] == f"line {number}"
    assert reason in reject["reason"]
    assert reject["event"] in (BAD_LINES[kind][1], BAD_LINES[kind][1][:200])


def test_resume_after_mending_the_line(classify):
    classify(with_bad_line("text for a number")[0], "--state", "model").assert_refused("line 12")
    assert classify(as_csv(ROWS), "--state", "model", "--resume").summary["events"] == 20
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_undecodable_line_costs_only_itself(classify):
    content = as_csv(ROWS).encode() + b"1,2,caf\xe9,cat\n"
    assert classify(content, "--rejects", "bad.csv").summary["events"] == len(ROWS)
    assert "--encoding" in Path("bad.csv").read_text("utf-8")


def test_long_line_is_never_held_whole(classify, cli):
    classify(as_csv(ROWS))
    with open("events.csv", "a") as file:
        file.write("x" * (64 * MEBIBYTE) + "\n1,2,long,cat\n")
    tracemalloc.start()
    try:
        options = ["--target", "label", "--model", "histogram", "--rejects", "bad", "--json"]
        summary = cli("classify", "events.csv", *options).summary
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (summary["events"], summary["rejected"]) == (len(ROWS) + 1, 1)
    assert peak < 16 * MEBIBYTE


@pytest.mark.parametrize(
    ("option", "cell", "reason"),
    [
        ("--weight", "-1", "'-1' is not a weight"),
        ("--weight", "", "'' is not a weight"),
        ("--time", "31/01/2024", "write dates as in"),
        ("--time", "1e30", "no date within the years"),
    ],
)
def test_bad_weights_and_times(classify, option, cell, reason):
    text = f"x,z,label\n1,1,a\n2,{cell},b\n"
    classify(text, option, "z").assert_refused("line 3: column 'z'", reason)


def test_label_refused_late_is_reported_with_its_own_line(classify):
    rows = [*ROWS[:10], ROWS[10] | {"label": "bird"}, *ROWS[10:]]
    options = ["--set", "class_limit=2", "--label-delay", 3, "--state", "model", "--resume"]
    classify(as_csv(rows), *options).assert_refused("line 12: ", "class_limit")
    assert classify(as_csv(rows), *options, "--rejects", "bad").summary["rejected"] == 1
    assert "bird" in json.loads(Path("bad").read_text("utf-8"))["event"]
    expected = taught(ROWS[:-3], streamdens.HistogramClassifier(class_limit=2))
    assert saved_bytes("model") == expected.to_bytes()


def test_ever_new_keys_do_not_grow_the_state(classify):
    rows = [{"x": 1, "label": "a"}, *({f"key{n}": n} for n in range(300))]
    options = ["--set", "feature_limit=5", "--rejects", "bad"]
    result = classify(as_jsonl(rows), *options, name="events.jsonl")
    assert result.summary["rejected"] == 296
    assert "feature_limit=5" in result.err


def test_messages_hold_no_terminal_escapes(classify):
    result = classify("x\x1b[2J[bold],label\n1,a\n2,a\n\x1b[31m3,a\n")
    result.assert_refused("[bold]", "\\x1b[31m3")
    assert "\x1b" not in result.err
