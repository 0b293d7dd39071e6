"""Rows that come again in a later export are learnt once, and no new row is taken for them."""

import csv
import random
from pathlib import Path

import pytest

from .support import as_csv, as_jsonl, events_saved, make_rows, saved_bytes, taught

ROWS = make_rows(400)
STATE = "--state", "model"


def learnt(classify, text, *options):
    return classify(text, *STATE, *options).summary["events"]


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize("overlap", [0, 1, 2, 20, 64, 150])
def test_exports_that_overlap(classify, write, overlap):
    spans = (0, 200), (200 - overlap, 300), (300 - overlap, 400), (0, 200), (0, 400)
    assert [learnt(classify, write(ROWS[a:b])) for a, b in spans] == [200, 100, 100, 0, 0]
    assert saved_bytes("model") == taught(ROWS).to_bytes()


@pytest.mark.parametrize("dialect", [{"quoting": csv.QUOTE_ALL}, {"delimiter": ";"}])
@pytest.mark.parametrize("rows", [ROWS, [{"x": n % 2, "label": n % 3} for n in range(400)]])
def test_an_export_that_is_written_another_way(classify, dialect, rows):
    learnt(classify, as_csv(rows[:200]))
    assert learnt(classify, as_csv(rows, **dialect)) == 200


def test_an_export_whose_rows_now_end_in_a_separator(classify):
    learnt(classify, as_csv(ROWS[:200]))
    assert learnt(classify, as_csv(ROWS).replace("\n", ",\n")) == 200


def test_whole_numbers_that_have_become_floats(classify):
    learnt(classify, as_csv([{"x": n, "label": "a"} for n in range(30)]))
    assert learnt(classify, as_csv([{"x": float(n), "label": "a"} for n in range(50)])) == 20


@pytest.mark.parametrize("start", [0, 100, 195])
def test_a_last_row_that_was_still_changing(classify, start):
    learnt(classify, as_csv([*ROWS[:199], ROWS[199] | {"mass": 0.5}]))
    assert learnt(classify, as_csv(ROWS[start:])) == 201


def test_overlapping_exports_with_their_newest_rows_first(classify):
    rows = [row | {"at": 1_700_000_000 + 60 * n} for n, row in enumerate(ROWS)]
    for part in rows[:200], rows[150:]:
        assert learnt(classify, as_csv(part[::-1]), "--time", "at") == 200
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_rows_that_were_taken_in_blocks_or_by_resuming_are_known(classify):
    rows = make_rows(3000)
    for end in 100, 2900:
        learnt(classify, as_csv(rows[:end]), "--resume")
    assert learnt(classify, as_csv(rows, quoting=csv.QUOTE_ALL)) == 100


@pytest.mark.parametrize("kind", ["constant", "cyclic", "few values"])
def test_rows_that_repeat_by_nature_are_no_overlap(classify, kind):
    rng = random.Random(0)
    value = {
        "constant": lambda n: 0,
        "cyclic": lambda n: n % 24,
        "few values": lambda n: rng.randrange(3),
    }[kind]
    for day in range(8):
        rows = [{"x": value(n), "label": "a"} for n in range(96)]
        rows[day]["label"] = "b"
        assert learnt(classify, as_csv(rows)) == 96


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS[100:150], ROWS[0], *ROWS[151:]],
        [*ROWS[100:150], *ROWS[151:]],
        [*ROWS[100:150], ROWS[0], *ROWS[150:]],
        ROWS,
    ],
    ids=["edited", "deleted", "inserted", "goes further back"],
)
def test_other_rows_above_the_learnt_ones_are_neither_skipped_nor_learnt_twice(classify, rows):
    learnt(classify, as_csv(ROWS[100:300]))
    line = rows.index(ROWS[299]) + 2
    classify(as_csv(rows), *STATE).assert_refused(f"down to line {line},", "--from-start")
    assert events_saved(Path("model")) == 200
    assert learnt(classify, as_csv(rows), "--from-start") == len(rows)
    assert learnt(classify, as_csv(rows)) == 0


def test_a_file_that_only_begins_alike_is_learnt_with_a_word(classify):
    learnt(classify, as_csv(ROWS[:200]))
    result = classify(as_csv([ROWS[0], *ROWS[200:]]), *STATE)
    assert result.summary["events"] == 201
    assert "begins like a file that has been learnt" in result.err
