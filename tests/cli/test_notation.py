"""--missing and --date-format."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import streamdens

from .support import as_csv, as_jsonl, make_rows, saved_bytes, split, taught

ROWS = make_rows(130)
DAYS = [datetime(2021, 6, 3, tzinfo=UTC) + timedelta(days=n) for n in range(len(ROWS))]
TIMED = ["--time", "at", "--set", "half_life=10d", "--state", "model"]


def with_gaps(gap):
    """Most of the surveyed masses are gaps, so that they could outvote the numbers."""
    gaps = dict.fromkeys(range(80), "mass") | {1: "coat", 110: "length", 111: "coat"}
    return [row | ({gaps[n]: gap} if n in gaps else {}) for n, row in enumerate(ROWS)]


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize("gap", [-999, -999.0, "-999.00", "−999", " -9.99e2", "No data", "no DATA"])
def test_missing_covers_features_and_labels(classify, write, gap):
    rows = [*with_gaps(gap), ROWS[0] | {"label": gap}]
    options = ["--missing", "-999", "--missing", "no data", "--state", "model"]
    assert classify(write(rows), *options).summary["unlabelled"] == 1
    assert saved_bytes("model") == taught(with_gaps(None)).to_bytes()


@pytest.mark.parametrize("code", ["-99,9", "-99.9"])
def test_missing_with_decimal_commas(classify, code):
    text = as_csv(with_gaps(-99.9), delimiter=";").replace(".", ",")
    classify(text, "--decimal", ",", "--missing", code, "--state", "model")
    assert saved_bytes("model") == taught(with_gaps(None)).to_bytes()


def test_missing_spares_ids_and_truth_values(classify):
    rows = [{"key": 0, "on": False, "x": 0, "label": "a"}, {"key": 1, "x": 2, "label": "a"}]
    options = ["--missing", 0, "--id", "key", "--output", "-", "--state", "model"]
    assert json.loads(classify(as_jsonl(rows), *options).out.splitlines()[0])["key"] == 0
    expected = taught([{"on": 0, "label": "a"}, {"x": 2, "label": "a"}])
    assert saved_bytes("model") == expected.to_bytes()


def test_missing_is_no_weight_and_no_time(classify):
    text = "x,z,label\n1,1,a\n2,999,b\n"
    classify(text, "--weight", "z", "--missing", 999).assert_refused("line 3", "not a weight")
    options = ["--time", "z", "--set", "half_life=1d", "--missing", 999]
    classify(text, *options).assert_refused("line 3", "needs a time")


def test_missing_in_a_density(cli):
    Path("x.csv").write_text("x\n-999\n5\n-999.0\n")
    summary = cli("density", "x.csv", "--column", "x", "--missing", "-999", "--json").summary
    assert summary["missing"] == 2


def dated(spell):
    return [row | {"at": spell(day)} for row, day in zip(ROWS, DAYS, strict=True)]


def faded(times):
    model = streamdens.HistogramClassifier(half_life=timedelta(days=10))
    for row, time in zip(ROWS, times, strict=True):
        model.learn_one(*split(row), t=time)
    return model.to_bytes()


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y %I:%M %p", "%Y%m%d", "%d%m%Y", "%Y%m%d%H%M", "%Y%m%d%H%M%S",
             "%Y%m%dT%H%M%S%z", "%b %d, %Y", "%Y-%j"],
)  # fmt: skip
def test_date_format_reads_times_and_is_named_without(classify, form):
    text = as_csv(dated(lambda day: day.strftime(form)))
    classify(text, *TIMED).assert_refused("line 2: column 'at'", "--date-format")
    assert classify(text, *TIMED, "--date-format", form).code == 0
    assert saved_bytes("model") == faded(DAYS)


@pytest.mark.parametrize("number", [int, float])
def test_dates_as_json_numbers(classify, number):
    text = as_jsonl(dated(lambda day: number(day.strftime("%Y%m%d"))))
    classify(text, *TIMED).assert_refused("could be a date or seconds", "--date-format")
    classify(text, *TIMED, "--date-format", "%Y%m%d")
    assert saved_bytes("model") == faded(DAYS)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%Y%m%d"])
def test_date_format_reads_features(classify, form):
    text = as_csv(dated(lambda day: day.strftime(form)))
    assert classify(text, "--date-format", form, "--state", "model").code == 0
    assert saved_bytes("model") == taught(dated(datetime.timestamp)).to_bytes()
    classify(text, "--state", "model", "--from-start").assert_refused(
        "column 'at'", "--date-format"
    )


def test_a_short_format_leaves_numbers_alone(classify):
    classify("at,x,label\n2020,1999,a\n", "--time", "at", "--date-format", "%Y", "--state", "model")
    assert saved_bytes("model") == taught([{"x": 1999, "label": "a"}]).to_bytes()


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("%Y%m%d", "20241301"),
        ("%Y%m%d", "2024111"),
        ("%d/%m/%Y", "01/31/2024"),
        ("%d/%m/%Y", "45322"),
        ("%Y-%d-%m", "2024-01-31"),
    ],
)
def test_a_time_that_does_not_fit_the_format_is_bad(classify, form, cell):
    result = classify(f"at,x,label\n{cell},1,a\n", "--time", "at", "--date-format", form)
    result.assert_refused("line 2", f"does not fit --date-format {form}")


@pytest.mark.parametrize("first", [20_240_050, 20_240_131])
def test_seconds_may_pass_through_what_looks_like_a_date(classify, first):
    seconds = range(first, first + len(ROWS))
    classify(as_csv([row | {"at": at} for row, at in zip(ROWS, seconds, strict=True)]), *TIMED)
    assert saved_bytes("model") == faded(seconds)


def test_seconds_can_be_insisted_on(classify):
    rows = dated(lambda day: int(day.strftime("%Y%m%d")))
    classify(as_csv(rows), *TIMED, "--date-format", "%s")
    assert saved_bytes("model") == faded([row["at"] for row in rows])


def test_on_a_pipe_the_first_time_decides(start):
    command = ["classify", "-", "--target", "label", "--model", "histogram", "--time", "at"]
    for first, code in [(20240130, 1), (5, 0)]:
        process = start(*command)
        process.send(f"at,x,label\n{first},1,a\n20240131,2,b\n")
        assert process.finish()[0] == code
        assert ("--date-format" in process.messages()) == bool(code)


@pytest.mark.parametrize("form", ["dd/mm/yyyy", "%Q", "%d/%d/%Y", "%"])
def test_a_format_that_strptime_cannot_use(classify, form):
    classify(as_csv(ROWS), "--date-format", form).assert_refused("--date-format", "strptime")
