"""A file as people save it gives the model that the clean file gives, or a message."""

import bz2
import csv
import gzip
import lzma
import re
import unicodedata
from pathlib import Path

import pytest

import streamdens

from .support import as_csv, as_jsonl, make_rows, saved_bytes, split, taught

ROWS = make_rows(150)
CLEAN = as_csv(ROWS)
HEADER, BODY = CLEAN.split("\n", 1)
DECIMAL_COMMAS = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces around separators": CLEAN.replace(",", " , "),
    "quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "spaces and quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "byte order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n , , , \n"),
    "spaces as separators": CLEAN.replace(",", " "),
    "columns lined up": re.sub("(?m)^|,", "   ", CLEAN),
    "capital target": CLEAN.replace("label", "LABEL"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "unnamed index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "header repeated": CLEAN + HEADER + "\n",
    "tabs and quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL, delimiter="\t"),
    "columns reversed": as_csv([dict(reversed(row.items())) for row in ROWS]),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "typographic minus": CLEAN.replace("-", "−"),
    "json lines": as_jsonl(ROWS),
    "json lines, gzip": gzip.compress(as_jsonl(ROWS).encode()),
    "json lines from windows": "\ufeff" + as_jsonl(ROWS).replace("\n", "\r\n\r\n"),
    "json numbers as text": as_jsonl([{k: str(v) for k, v in row.items()} for row in ROWS]),
    "json capital target": as_jsonl(ROWS).replace("label", "Label"),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_same_model_as_python(classify, form):
    result = classify(FORMS[form], "--state", "model")
    assert result.summary["events"] == len(ROWS)
    assert result.err == ""
    assert saved_bytes("model") == taught(ROWS).to_bytes()


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (DECIMAL_COMMAS, "--decimal", ","),
        (re.sub(r";1(\d\d\d),", r";1.\1,", DECIMAL_COMMAS), "--decimal", ","),
        (CLEAN.encode("cp1252"), "--encoding", "cp1252"),
        (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
        (CLEAN.encode("utf-16-le"), "--encoding", "utf-16-le"),
    ],
    ids=["decimal comma", "thousands points", "cp1252", "utf-16", "utf-16 without a mark"],
)
def test_message_names_the_option_that_makes_it_work(classify, content, option, value):
    classify(content).assert_refused(option, value, "line")
    assert classify(content, option, value, "--state", "model").code == 0
    assert saved_bytes("model") == taught(ROWS).to_bytes()


@pytest.mark.parametrize("spelling", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", "#N/A"])
def test_spellings_of_a_missing_value(classify, spelling):
    gaps = {0: "mass", 1: "coat", 70: "length", 71: "coat"}

    def with_gaps(gap):
        return [row | ({gaps[n]: gap} if n in gaps else {}) for n, row in enumerate(ROWS)]

    unlabelled = ROWS[0] | {"label": spelling}
    result = classify(as_csv([*with_gaps(spelling), unlabelled]), "--state", "model")
    assert result.summary["unlabelled"] == 1
    assert saved_bytes("model") == taught(with_gaps(None)).to_bytes()


def test_json_events_may_each_have_their_own_keys(classify):
    rows = [
        {name: row[name] for name in list(row)[n % 3 :][:: 1 if n % 2 else -1]}
        for n, row in enumerate(ROWS)
    ]
    classify(as_jsonl(rows), "--state", "model")
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_words_that_could_mean_missing_are_still_labels(classify):
    classify("x,label\n1,none\n2,-\n3,+\n", "--state", "model")
    assert set(streamdens.load("model").class_counts) == {"none", "-", "+"}


@pytest.mark.parametrize("row", [0, 1, 120])
@pytest.mark.parametrize("cell", ["approx 3", "#DIV/0!", "3 kg", "(3.5)", "1,234.5", "$3", "inf"])
def test_text_never_turns_numbers_into_categories(classify, row, cell):
    rows = [each | {"mass": cell} if n == row else each for n, each in enumerate(ROWS)]
    classify(as_csv(rows)).assert_refused(f"line {row + 2}:", "'mass'", cell)


@pytest.mark.parametrize(
    "dress",
    [
        *("({})", "1,00{}", "3{}/01/2024"),
        *("USD {}", "SEK {}.50", "'{}.5", '="{}.5"', "{}.5D+00", "<={}"),
    ],
)
def test_a_whole_column_of_dressed_numbers_is_refused(classify, dress):
    rows = [{"x": dress.format(n % 2), "label": "a"} for n in range(5)]
    classify(as_csv(rows)).assert_refused("line 2:", "'x'", "nominal_attributes=x")
    assert classify(as_csv(rows), "--set", "nominal_attributes=x").code == 0


def test_categories_that_start_with_digits_are_fine(classify):
    result = classify("grade,label\n11th,a\n7th-8th,b\n4K,a\n", "--state", "model")
    assert (result.code, result.err) == (0, "")
    assert streamdens.load("model")._features.nominal == [True]


@pytest.mark.parametrize("code", ["KLM 1234", "v1.2", "<=50K", "A1"])
def test_codes_that_hold_digits_are_categories(classify, code):
    assert classify(f"code,label\n{code},a\n").code == 0


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
def test_declared_truth_values_are_the_categories_of_python(classify, write):
    rows = [{"on": n % 3 == 0, "label": "ab"[n % 2]} for n in range(20)]
    classify(write(rows), "--set", "nominal_attributes=on", "--state", "model")
    expected = taught(rows, streamdens.HistogramClassifier(nominal_attributes=["on"]))
    assert saved_bytes("model") == expected.to_bytes()


def test_json_keys_in_another_letter_case_are_one_feature(classify):
    classify(as_jsonl(ROWS[:5]) + as_jsonl(ROWS[5:]).replace("mass", "Mass"), "--state", "model")
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_numbers_among_categories_are_mentioned_once(classify):
    rows = [row | {"coat": n} if n in (50, 60) else row for n, row in enumerate(ROWS)]
    result = classify(as_csv(rows))
    assert result.code == 0
    assert result.err.count("column 'coat' holds text") == 1


def test_iso_times_and_truth_values_are_numbers(classify):
    text = "at,on,label\n1970-01-02,TRUE,a\n1970-01-02 02:00+01:00,false,b\n"
    classify(text, "--state", "model")
    rows = [{"at": 86_400, "on": 1, "label": "a"}, {"at": 90_000, "on": 0, "label": "b"}]
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_quoted_cells_may_hold_separators_and_line_breaks(classify):
    rows = [row | {"coat": f'{row["coat"]},\n"wavy"'} for row in ROWS]
    classify(as_csv(rows), "--state", "model")
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_saved_features_are_matched_in_any_letter_case(classify):
    taught(ROWS).save("model")
    classify(HEADER.upper() + "\n" + BODY, "--state", "model")
    assert saved_bytes("model") == taught(ROWS + ROWS).to_bytes()


def test_labels_keep_the_type_that_the_model_knows(classify):
    rows = [row | {"label": int(row["label"] == "dog")} for row in ROWS]
    taught(rows).save("model")
    classify(as_csv([row | {"label": float(row["label"])} for row in rows]), "--state", "model")
    assert saved_bytes("model") == taught(rows + rows).to_bytes()


def test_labels_that_look_alike_are_mentioned(classify):
    assert "'spam' and 'Spam.' look alike" in classify("x,label\n1,spam\n2,Spam.\n").err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        (CLEAN.replace("label", "kind"), "no column 'label'; line 1 has ['mass', 'length'"),
        (as_jsonl(ROWS).replace("label", "kind"), "no event had a column 'label'"),
        (CLEAN.replace("length", "mass"), "two columns named 'mass'"),
        (CLEAN + "Total,5,,\n", "line 152: it is a row of totals"),
        (gzip.compress(CLEAN.encode())[:-40], "gzip data is damaged"),
        ('[{"x": 1, "label": "a"}]', "one object for each event"),
        ('[\n{"x": 1, "label": "a"}\n]', "opens a JSON array"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_refusals_name_the_cause(classify, content, words):
    classify(content).assert_refused(words)


@pytest.mark.parametrize("title", ["Pets\nReport,,\n\n", "Pets, weighed in May\n\n", "Pets; all\n"])
def test_header_is_found_when_no_column_is_named(cli, title):
    features = as_csv([split(row)[0] for row in ROWS])
    Path("clean.csv").write_text(features, "utf-8")
    Path("titled.csv").write_text(title + features, "utf-8")
    Path("bare.csv").write_text("1.5,2.5\n3.5,4.5\n")
    assert cli("detect", "clean.csv", "--state", "clean").code == 0
    assert cli("detect", "titled.csv", "--state", "titled").code == 0
    assert saved_bytes("titled") == saved_bytes("clean")
    cli("detect", "bare.csv").assert_refused("put a header")


def test_a_row_of_text_with_commas_is_no_header(cli):
    Path("events.csv").write_text("tags;shop\nred,round,small;north\nblue;south\n")
    assert cli("detect", "events.csv", "--state", "model").code == 0
    assert streamdens.load("model")._features.names == ["shop", "tags"]
