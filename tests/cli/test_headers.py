"""No event is taken for a header, and no line is passed over without a word."""

import csv
import io
from pathlib import Path

import pytest

import streamdens

from .support import as_csv, make_rows, saved_bytes, taught

ROWS = make_rows(120)
CLEAN = as_csv(ROWS)
BODY = CLEAN.split("\n", 1)[1]
NUMBERED = [{"1": r["mass"], "2": r["length"], "3": r["coat"], "label": r["label"]} for r in ROWS]


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("Pets, by weight\n\nExported,2024-01-31\n", "2 lines, 1 to 3, above the header on line 4"),
        ("Label\n", "skipped line 1 above the header on line 2: 'Label'"),
        ("Pets by label\nFrom 3 May\n", "2 lines, 1 to 2,"),
        ('"Pets\n', "skipped line 1 "),
        ("sep=,\n", "'sep=,'"),
        ("% a comment\n", "skipped line 1 "),
    ],
)
def test_lines_above_the_header_are_reported_once(classify, top, message):
    result = classify(top + CLEAN, "--state", "model")
    assert result.err.count(message) == result.err.count("\n") == 1
    assert saved_bytes("model") == taught(ROWS).to_bytes()


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("5\t7\t1\n6\t8\t2\n4\t3\t1\n9\t9\t2\n", "3"),
        ("5\t7\t1\n1\t2\t3\n9\t9\t2\n", "3"),
        ("3\t7\t1\n6\t8\t2\n", "3"),
        ("5\t7\t1\n6\t8\t2\n", "3"),
        ("5 7 1\n6 3 2\n4 4 1\n", "3"),
        ("red,7,a\nblue,3,b\nred,4,a\n", "3"),
        ("red,wool,a\nblue,silk,b\n", "3"),
        ("1.5,no\n2.5,yes\n3.5,no\n", "yes"),
        ("7\n1\n8\n", "1"),
    ],
)
def test_an_event_is_not_taken_for_the_header(classify, text, target):
    classify(text, "--target", target, "--state", "model").assert_refused("--no-header")
    assert not Path("model").exists()


@pytest.mark.parametrize(
    "text", ["5.1,3.5,setosa\n4.9,3.0,setosa\n", "2024-01-31 10:00,7\n2024-01-31 10:05,8\n"]
)
def test_an_event_is_not_taken_for_the_header_when_no_column_is_named(cli, text):
    Path("events.csv").write_text(text)
    cli("detect", "events.csv").assert_refused("line 1 holds values", "--no-header")


@pytest.mark.parametrize(
    ("header", "target", "is_doubtful"),
    [("2019,2020,label", "label", False), ("2019,2020,2021", "2021", True), ("0,1,2", "2", True)],
)
def test_numbers_can_name_columns(classify, header, target, is_doubtful):
    result = classify(f"{header}\n5,6,1\n0,1,2\n", "--target", target)
    assert result.summary["events"] == 2
    assert ("--no-header" in result.err) == is_doubtful


@pytest.mark.parametrize(
    ("body", "options"),
    [
        *((BODY.replace(",", mark), []) for mark in [",", "\t", ";", "|", " ", ", "]),
        (BODY.replace(",", ";").replace(".", ","), ["--decimal", ","]),
        ("\n" + BODY.replace("\n", ",\n"), []),
    ],
    ids=range(8),
)
def test_no_header_numbers_the_columns(classify, body, options):
    result = classify(body, "--no-header", "--target", 4, "--state", "model", *options)
    assert (result.summary["events"], result.err) == (len(ROWS), "")
    assert saved_bytes("model") == taught(NUMBERED).to_bytes()


def test_no_header_keeps_every_row_and_resumes(classify):
    options = ["--no-header", "--target", 3, "--state", "model", "--resume"]
    assert classify("1,2,\n1,2,3\n", *options).summary["unlabelled"] == 1
    assert classify("1,2,\n1,2,3\n1,2,3\n", *options).summary["events"] == 1
    assert streamdens.load("model").class_counts == {"3": 2}
    classify("1,2\n", *options[:3]).assert_refused("no column '3'", "has ['1', '2']")
    classify("1,2,3\n1,2\n", *options[:3]).assert_refused("first row on line 1 has 3 cells")


@pytest.mark.parametrize(("text", "mark"), [("1.5\n1.5\n1.5\n", "."), ("1,5\n1,5\n1,5\n", ",")])
def test_no_header_on_one_column(cli, text, mark):
    Path("numbers").write_text(text)
    result = cli("density", "numbers", "--no-header", "--column", 1, "--decimal", mark, "--json")
    assert result.summary["events"] == 3
    assert result.summary["quantiles"]["0.5"] == pytest.approx(1.5, abs=0.01)


def as_r_table(rows, separator, quote='"'):
    """What write.table gives."""

    def line(cells):
        texts = (
            quote + cell.replace('"', '\\"') + quote if isinstance(cell, str) else str(cell)
            for cell in cells
        )
        return separator.join(texts) + "\n"

    return line(rows[0]) + "".join(line([str(n), *row.values()]) for n, row in enumerate(rows, 1))


@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_r_table_has_row_names(classify, separator, quote):
    result = classify(as_r_table(ROWS, separator, quote), "--state", "model")
    assert result.err.count("'1', is taken for the row's name") == 1
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_r_table_with_awkward_text_and_its_row_names_as_ids(classify):
    rows = [{"the mass, kg": 1.5, "coat": 'long, "wavy" hair', "label": "a b"}] * 3
    result = classify(as_r_table(rows, " "), "--state", "model", "--id", "", "--output", "-")
    assert [line[0] for line in result.out.splitlines()] == [",", "1", "2", "3"]
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_r_vector(cli):
    Path("x.txt").write_text(as_r_table([{"x": 7.5}] * 4, " "))
    summary = cli("density", "x.txt", "--column", "x", "--json").summary
    assert summary["quantiles"]["0.5"] == pytest.approx(7.5, abs=0.01)


def test_r_table_on_a_pipe(start):
    process = start("detect", "-", "--threshold", 0, "--ignore", "label")
    process.send(as_r_table(make_rows(400), " "))
    code, output = process.finish()
    header, first, *_ = csv.reader(io.StringIO(output))
    assert (code, header) == (0, ["", *ROWS[0], "score"])
    assert float(first[1]) == make_rows(400)[int(first[0]) - 1]["mass"]


@pytest.mark.parametrize(
    "text",
    [
        "x,label\n7,5,a\n2,25,b\n",
        "x,label\n1.5,a,note\n2.5,b,note\n",
        "x,label\nk,1,a\nk,2,b\n",
        "x,label\n1,5,a\n2,b\n3,a\n",
        "x,label,\n1,a,note\n2,b,note\n",
    ],
    ids=["decimal commas", "measurements", "repeats", "one long row", "an unnamed last column"],
)
def test_other_long_rows_have_no_names(classify, text):
    classify(text).assert_refused("line 2: the header on line 1 has 2 cells")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("target", ["the\nlabel", "the label"])
def test_line_break_in_a_header_cell(classify, separator, ending, target):
    rows = [{"mass\n(kg, dry)": row["mass"], "label": row["label"]} for row in ROWS]
    text = as_csv(rows, delimiter=separator).replace("label", '"the\nlabel"').replace("\n", ending)
    result = classify(text, "--target", target, "--state", "model")
    assert (result.code, result.err) == (0, "")
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_line_break_in_a_header_that_is_written_out_and_continued(cli):
    rows = [{"mass\n(kg)": row["mass"], "full\nlength": row["length"]} for row in make_rows(700)]
    options = ["--threshold", 0.5, "--state", "model", "--resume", "--output", "out.csv"]
    for end in (400, 700):
        Path("events.csv").write_text(as_csv(rows[:end]))
        assert cli("detect", "events.csv", *options).err == ""
    header, *found = csv.reader(io.StringIO(Path("out.csv").read_text()))
    assert header == [*rows[0], "score"]
    assert len(found) > 100
    assert all(len(list(map(float, row))) == 3 for row in found)
