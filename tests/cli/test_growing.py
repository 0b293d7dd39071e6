"""With --resume, a record that is still being written is learnt later: once, and whole."""

import io
from pathlib import Path

import pytest

import streamdens
from streamdens.io.files.lines import Lines

from .support import as_csv, as_jsonl, saved_bytes, taught

RESUME = ["--state", "model", "--resume"]
ROWS = [
    {"x": 1, "coat": "café", "label": "no"},
    {"x": 2, "coat": "a\nb", "label": "yes"},
    {"x": 3, "coat": "long", "label": "yes"},
]


def test_last_line_waits_with_a_message(classify):
    result = classify("x,label\n1,no\n2,ye", *RESUME)
    assert result.summary["events"] == 1
    assert result.err.count("line 3 has no line end yet, so it waits for the next run") == 1
    result = classify("x,label\n1,no\n2,yes\n", *RESUME)
    assert (result.summary["events"], result.err) == (1, "")
    assert streamdens.load("model").class_counts == {"no": 1, "yes": 1}


@pytest.mark.parametrize(
    "text",
    [as_csv(ROWS), as_csv(ROWS, delimiter="\t").replace("\n", "\r\n"), as_jsonl(ROWS)],
    ids=["csv", "tsv from windows", "json"],
)
def test_a_run_after_every_byte(classify, text):
    data = text.encode()
    classify(data, "--state", "unbroken", "--output", "unbroken.csv")
    for end in range(1, len(data) + 1):
        assert classify(data[:end], *RESUME, "--output", "answers.csv").code == 0
    assert saved_bytes("model") == taught(ROWS).to_bytes()
    assert Path("answers.csv").read_text() == Path("unbroken.csv").read_text()


def test_a_last_line_that_was_learnt_without_resume_is_passed(classify):
    assert classify("x,label\n1,no", "--state", "model").summary["events"] == 1
    result = classify("x,label\n1,no", *RESUME)
    assert (result.summary["events"], result.err) == (0, "")
    assert classify("x,label\n1,no\n2,yes\n", *RESUME).summary["events"] == 1


def test_a_file_that_has_been_replaced_by_half_a_header_is_refused(classify):
    classify("x,label\n1,no\n", *RESUME)
    classify("x,lab", *RESUME).assert_refused("different file")


def test_a_wrong_column_is_not_waited_for(classify):
    classify("x,kind\n1,no\n2,ye", *RESUME).assert_refused("no column 'label'")


def test_the_rest_of_a_line_is_no_new_line(folder):
    Path("log").write_text("1,no\n2,ye")
    with io.BufferedReader(io.FileIO("log")) as file, open("log", "a") as writer:
        lines = iter(Lines(iter(file.read1, b""), "utf-8", waits_except=None))
        assert [next(lines)[1], next(lines)[1]] == ["1,no", "2,ye"]
        print("s", file=writer, flush=True)
        assert next(lines, None) is None
