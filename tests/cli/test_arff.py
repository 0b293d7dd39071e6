"""ARFF as Weka and MOA write it."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from river import stream

import streamdens

from .support import make_rows, saved_bytes, split, taught

ROWS = [row | {"legs": str(2 + n % 3)} for n, row in enumerate(make_rows(120))]
ROWS[0]["mass"] = ROWS[1]["coat"] = ROWS[2]["legs"] = None
HEADER = """% Pets
%
@RELATION 'pets -x 1'

@ATTRIBUTE mass NUMERIC
@attribute\t'length'\treal % in mm
@attribute coat {short, long, 'café'}
@attribute label {cat,dog}
@attribute legs {2,3,4}

@data
"""


def as_arff(rows, separator=",", ending="\n"):
    cells = (("?" if cell is None else str(cell) for cell in row.values()) for row in rows)
    return HEADER + "".join(separator.join(row) + ending for row in cells)


FORMS = {
    "weka": as_arff(ROWS),
    "moa": as_arff(ROWS, ending=",\n"),
    "spaces": as_arff(ROWS, ", "),
    "tabs": as_arff(ROWS, "\t"),
    "comments": as_arff(ROWS, ending=" % it's fine\n%\n\n"),
    "a long preface": "% Donated, 1988\n" * 300 + as_arff(ROWS),
    "a preface in latin-1": b"% Jos\xe9\n" + as_arff(ROWS).encode(),
    "quotes": as_arff(ROWS).replace("cat", "'cat'").replace("dog", '"dog"'),
    "windows": "\ufeff" + as_arff(ROWS).replace("\n", "\r\n"),
    "gzip": gzip.compress(as_arff(ROWS).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_same_model_as_python(classify, form):
    result = classify(FORMS[form], "--state", "model")
    assert (result.summary["events"], result.err) == (len(ROWS), "")
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_agrees_with_river(classify):
    text = as_arff(ROWS).replace(" % in mm", "").replace("café", "cafe").replace("'cafe'", "cafe")
    model = streamdens.HistogramClassifier()
    for x, y in stream.iter_arff(io.StringIO(text), target="label"):
        model.learn_one(x, y)
    classify(text, "--state", "model")
    assert saved_bytes("model") == model.to_bytes()


def test_pipe_has_the_declared_types(start):
    process = start("classify", "-", "--target", "label", "--model", "histogram", "--state", "m")
    process.send(as_arff(ROWS))
    assert (process.finish()[0], process.messages()) == (0, "")
    assert saved_bytes("m") == taught(ROWS).to_bytes()


def test_resume_and_answer(classify):
    options = ["--state", "model", "--resume"]
    classify(as_arff(ROWS[:50]), *options)
    assert classify(as_arff(ROWS), *options).summary["events"] == 70
    model = taught(ROWS)
    assert saved_bytes("model") == model.to_bytes()
    result = classify(as_arff(ROWS), "--state", "model", "--no-learn", "--output", "-")
    answers = [row["prediction"] for row in csv.DictReader(io.StringIO(result.out))]
    assert answers == [model.predict_one(split(row)[0]) for row in ROWS]


def test_declared_values_are_never_taken_for_gaps_or_numbers(classify):
    text = r"""@relation r
        @attribute veneer {None,'12 kg','?'}
        @attribute 'it\'s, a note' string
        @attribute label {NA,'a,b'}
        @data
        None,'7',NA
        '12 kg','50% {sic}\n\'x\'','a,b'
        '?',?,?
        '?',?,NA
    """
    rows = [["None", "7", "NA"], ["12 kg", "50% {sic}\n'x'", "a,b"], ["?", None, "NA"]]
    assert classify(text, "--state", "model").summary["unlabelled"] == 1
    expected = [dict(zip(["veneer", "it's, a note", "label"], row, strict=True)) for row in rows]
    assert saved_bytes("model") == taught(expected).to_bytes()


def test_sparse_and_weighted_rows(classify):
    text = HEADER + "{0 1.5, 3 dog}\n{}\n{1 ?,2 'café',4 4}, {3}\n1,2,long,cat,3,{0.5}\n"
    zero = {"mass": 0, "length": 0, "coat": "short", "legs": "2"}
    model = streamdens.HistogramClassifier()
    model.learn_one(zero | {"mass": 1.5}, "dog")
    model.learn_one(zero, "cat")
    model.learn_one(zero | {"length": None, "coat": "café", "legs": "4"}, "cat", w=3)
    model.learn_one({"mass": 1, "length": 2, "coat": "long", "legs": "3"}, "cat", w=0.5)
    classify(text, "--state", "model")
    assert saved_bytes("model") == model.to_bytes()


@pytest.mark.parametrize(
    ("declared", "cell", "options"),
    [
        ("", "1970-01-02T01:00:00", []),
        ('"yyyy-MM-dd HH:mm:ss"', '"1970-01-02 01:00:00"', []),
        ("\"dd/MM/yy'T'hh a Z\"", "'02/01/70T02 AM +0100'", []),
        ("yyyyMMddHH", "1970010201", []),
        ("yyyy-DDD-HH", "1970-002-01", ["--date-format", "%Y-%j-%H"]),
    ],
)
def test_dates(classify, declared, cell, options):
    text = f"@relation r\n@attribute at date {declared}\n@attribute label {{a}}\n@data\n{cell},a\n"
    classify(text, "--state", "model", *options)
    assert saved_bytes("model") == taught([{"at": 90_000, "label": "a"}]).to_bytes()


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("1,2,long,cat", "there are 5 attributes, but this row has 4"),
        ("1,2,curly,cat,2", "column 'coat': 'curly' is not among its declared values"),
        ("heavy,2,long,cat,2", "column 'mass': 'heavy' is not a number"),
        ("1,2,'long,cat,2", "quotes do not pair up"),
        ("{9 1}", "'9' is not the index"),
        ("{0 1, 2}", "a sparse row"),
        ("1,2,long,cat,2,{-1}", "not a weight"),
    ],
)
def test_bad_row_costs_only_itself(classify, row, reason):
    text = as_arff(ROWS).replace("@data\n", f"@data\n{row}\n")
    classify(text).assert_refused("line 12: ", reason)
    classify(text, "--rejects", "bad", "--state", "model")
    assert json.loads(Path("bad").read_text())["event"] == row
    assert saved_bytes("model") == taught(ROWS).to_bytes()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("NUMERIC", "relational", "line 5: cannot read the attribute 'mass relational'"),
        ("mass NUMERIC", "", "line 5: cannot read the attribute"),
        ("{2,3,4}", "{2,3", "line 9: cannot read the attribute"),
        ("legs", "mass", "two columns named 'mass'"),
        ("label", "class", "no column 'label'; events.csv has ['mass'"),
        ("@data", "", "not followed by @data"),
        ("@data", "1,2", "line 11: ARFF needs"),
    ],
)
def test_bad_declarations(classify, old, new, words):
    classify(HEADER.replace(old, new)).assert_refused(words)


def small(attribute, *rows, labels="a"):
    top = f"@relation r\n@attribute x {attribute}\n@attribute label {{{labels}}}\n@data\n"
    return top + "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize("space", "\u3000\u2003\u2028\x85")
@pytest.mark.parametrize("ending", ["", " % a comment"])
def test_only_ascii_is_white_space(classify, space, ending):
    word = f"east{space}gate"
    classify(small(f"{{{word},west}}", f"{word}\1a{ending}"), "--state", "model")
    assert saved_bytes("model") == taught([{"x": word, "label": "a"}]).to_bytes()


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("1", "1.0"), ("true", "TRUE"), ("a", "a ")])
def test_declared_values_that_are_alike_stay_apart_across_a_restart(classify, pair):
    declared, rows = ",".join(map(repr, pair)), [f"{each!r},{each!r}" for each in pair]
    for part in rows[:1], rows[::-1], rows:
        classify(small(f"{{{declared}}}", *part, labels=declared), "--state", "m", "--from-start")
    expected = [{"x": pair[at], "label": pair[at]} for at in (0, 1, 0, 0, 1)]
    assert saved_bytes("m") == taught(expected).to_bytes()


def test_the_positive_class_is_the_one_that_is_spelt_so(classify):
    text = small("real", "0,1.1", *["1,1.10", "0,1.1", "0,1.1"] * 20, labels="1.1,1.10")
    result = classify(text, "--positive", "1.10", "--output", "-")
    flags = [row["flag"] for row in csv.DictReader(io.StringIO(result.out))]
    assert flags[-3:] == ["1", "0", "0"]


def test_declared_classes_still_match_those_of_python(classify):
    taught([{"x": 1, "label": 1.0}]).save("model")
    classify(small("real", "2,1", labels="0,1"), "--state", "model")
    assert streamdens.load("model").class_counts == {1.0: 2}


def test_a_quoted_question_mark_is_text(classify):
    classify(small("string", "'?',a", "?,a", r"'\101\f',a"), "--state", "model")
    expected = [{"x": x, "label": "a"} for x in ("?", None, "A")]
    assert saved_bytes("model") == taught(expected).to_bytes()
    for attribute in "real", "{b}", "date":
        classify(small(attribute, "'?',a")).assert_refused("line 5", "a quoted '?' is text")
