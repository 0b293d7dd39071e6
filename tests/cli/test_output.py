"""What is written is whole rows, in which the user's text stays text."""

import csv
import errno
import io
import json
import os
from pathlib import Path

import pytest

from .support import as_csv, as_jsonl, make_rows

ROWS = [{"key": f"k\n{n}"} | row for n, row in enumerate(make_rows(900))]
RESUME = ["--id", "key", "--state", "model", "--resume"]


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
@pytest.mark.parametrize("text", ["a\r=1+1", "a\r\n=1+1", "a\n=1+1", 'a"\t,=1+1'])
def test_line_breaks_stay_inside_their_cell(classify, name, separator, text):
    rows = [{text: text, "x": 1, "label": text}] * 2
    classify(as_jsonl(rows), "--id", text, "--output", name)
    written = io.StringIO(Path(name).read_bytes().decode(), newline="")
    assert list(csv.reader(written, delimiter=separator)) == [
        [text, "prediction", "probability"],
        [text, "", ""],
        [text, text, "1.0"],
    ]


@pytest.mark.parametrize("line", [" =1+1", "\t=1+1", "＝1+1"])
def test_rejects_hold_no_formulas(classify, line):
    classify(f"x,label\n1,a\n{line}\n", "--rejects", "bad.csv")
    [reject] = csv.DictReader(io.StringIO(Path("bad.csv").read_text("utf-8")))
    assert reject["event"] == f"'{line}"


@pytest.fixture
def full_disk(monkeypatch):
    """Let the files that are written row by row grow only so far, as a full disk does."""
    write = os.write

    def fill_at(size):
        def limited(descriptor, data):
            room = size - os.fstat(descriptor).st_size
            if room <= 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return write(descriptor, data[:room])

        monkeypatch.setattr(os, "write", limited)

    return fill_at


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("every", [100, 10_000])
@pytest.mark.parametrize("size", [10, 1000, 14_001])
def test_full_disk_leaves_whole_rows_and_resume_completes_them(
    classify, full_disk, name, every, size
):
    text = as_csv(ROWS)
    classify(text, "--id", "key", "--output", f"unbroken-{name}")
    unbroken = Path(f"unbroken-{name}").read_text()
    options = [*RESUME, "--checkpoint-every", every, "--output", name]
    full_disk(size)
    classify(text, *options).assert_refused(f"{name}: No space left")
    kept = Path(name).read_text()
    assert unbroken.startswith(kept)
    assert (kept.endswith("\n") and kept.count('"') % 2 == 0) or (size, kept) == (10, "")
    full_disk(10**9)
    assert classify(text, *options).code == 0
    assert Path(name).read_text() == unbroken


@pytest.mark.parametrize(
    ("name", "cut"), [("out.csv", '"k\n5",cat,0.'), ("out.csv", '"k\n5'), ("out.jsonl", '{"ke')]
)
def test_a_row_that_a_crash_has_cut_is_removed(classify, name, cut):
    classify(as_csv(ROWS[:9]), "--id", "key", "--output", f"unbroken-{name}")
    classify(as_csv(ROWS[:5]), *RESUME, "--output", name)
    with open(name, "a") as file:
        file.write(cut)
    assert "removed an unfinished row" in classify(as_csv(ROWS[:9]), *RESUME, "--output", name).err
    assert Path(name).read_text() == Path(f"unbroken-{name}").read_text()


@pytest.mark.parametrize("name", ["out.csv.xz", "out.zip", "out.parquet"])
def test_no_text_is_written_under_the_name_of_another_format(classify, name):
    classify(as_csv(ROWS), "--output", name).assert_refused(f"cannot write {name}")


def test_rejecting_every_event_fails_with_the_commonest_reason(classify):
    text = "x;label\n1;a;b;c\n" + "".join(f"{n},5;a\n" for n in range(30))
    options = ["--rejects", "bad", "--state", "model", "--resume", "--checkpoint-every", 7]
    message = "every event was rejected; the commonest reason, for 30 of 31, is that of line 3"
    result = classify(text, *options)
    result.assert_refused(message)
    assert "--decimal ," in result.err.splitlines()[-1]
    assert len(list(map(json.loads, Path("bad").read_text().splitlines()))) == 31
    assert classify(text, *options, "--decimal", ",").summary["events"] == 30


def test_a_resumed_run_gets_past_events_that_were_all_rejected(classify):
    text, options = "x,label\n1,a\n2,a\nheavy,a\n", ["--state", "model", "--resume"]
    classify(text, *options).assert_refused("line 4")
    classify(text, *options, "--rejects", "bad").assert_refused("every event was rejected")
    assert classify(text, *options, "--rejects", "bad").summary["rejected"] == 0
