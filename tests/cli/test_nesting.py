"""The members of nested objects are columns, with names such as data.value."""

import json
from pathlib import Path

import pandas as pd
import pytest

import streamdens
from streamdens.io import read
from streamdens.io.errors import InputError

from .support import as_jsonl, make_rows, saved_bytes, taught

NESTED = [
    {
        "meta": {"id": f"e{n}", "at": 1_700_000_000 + n, "host": {"name": "ab"[n % 2]}},
        "data": {"mass": row["mass"], "body": {"length": row["length"], "coat": row["coat"]}},
        "trace": {"spans": [n], "id": n},
        "outcome": {"label": row["label"], "weight": 1 + n % 2},
    }
    for n, row in enumerate(make_rows(150))
]
FLAT = pd.json_normalize(NESTED).to_dict("records")


def events(rows, **options):
    Path("log").write_text(as_jsonl(rows))
    return list(read("log", **options))


def test_every_role_takes_a_full_name(cli):
    roles = "--target outcome.label --id meta.id --time meta.at --by meta.host.name"
    options = [*roles.split(), "--weight", "outcome.weight", "--model", "histogram"]
    for name, rows, ignored in [
        ("nested", NESTED, "--ignore trace --ignore data.body.coat"),
        ("flat", FLAT, "--ignore trace.spans --ignore trace.id --ignore data.body.coat"),
    ]:
        Path("log").write_text(as_jsonl(rows))
        files = "--state", name, "--output", f"{name}.csv"
        result = cli("classify", "log", *options, *ignored.split(), *files)
        assert (result.code, result.err) == (0, "")
    assert saved_bytes("nested") == saved_bytes("flat")
    assert Path("nested.csv").read_text() == Path("flat.csv").read_text()
    assert set(streamdens.load("nested")["a"].features) == {"data.mass", "data.body.length"}


def test_a_member_of_an_ignored_object_can_have_a_role(folder):
    rows = [{"x": 1, "meta": {"label": "a", "tags": [1], "more": {"n": 2}}}]
    assert events(rows, target="meta.label", ignore=["meta"]) == [({"x": 1}, "a")]


def test_an_ignored_column_spares_those_whose_names_begin_alike(folder):
    assert events([{"a": 1, "a.1": 2, "ab": 3}], ignore=["a"]) == [({"a.1": 2, "ab": 3}, None)]


def test_objects_may_be_absent_empty_or_text(folder):
    rows = [{"e": {"code": "5 ms"}}, {"e": None}, {"e": {}}, {"e": "none found"}, {"e.code": "1 s"}]
    expected = [{"e.code": 0.005}, {}, {}, {"e": "none found"}, {"e.code": 1}]
    assert [x for x, _ in events(rows)] == expected


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ({"a.b": 1, "a": {"b": 2}}, {"target": "a.b"}, "two columns named 'a.b'"),
        ({"a": {"b": [1]}}, {}, "column 'a.b': it holds a list"),
        ({"x": 1, "_id": {"$oid": "f"}}, {"id": "_id"}, "name a member, such as '_id.$oid'"),
        ({"k" * 400_000: dict.fromkeys(map(str, range(40_000)))}, {}, "limit of 1 MiB"),
    ],
    ids=range(4),
)
def test_refusals_name_the_cause(folder, row, options, words):
    with pytest.raises(InputError, match="line 1") as refusal:
        events([row], **options)
    assert words in str(refusal.value)


def test_a_saved_model_answers_nested_events(cli):
    rows = [{"data.mass": row["data.mass"], "label": row["outcome.label"]} for row in FLAT]
    model = taught(rows)
    model.save("model")
    Path("log").write_text(as_jsonl(NESTED))
    result = cli("classify", "log", "--state", "model", "--no-learn", "--output", "-")
    answers = [json.loads(line)["prediction"] for line in result.out.splitlines()]
    assert answers == [model.predict_one({"data.mass": row["data.mass"]}) for row in rows]


def test_an_unusual_event_is_written_with_its_objects(cli):
    rows = [{"data": {"mass": row["mass"]}} for row in make_rows(400)]
    Path("log").write_text(as_jsonl([*rows, {"data": {"mass": 99}}]))
    assert json.loads(cli("detect", "log").out.splitlines()[-1])["data"] == {"mass": 99}
