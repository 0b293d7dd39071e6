"""Compound keys, and limits that say so at once."""

import csv
import json
from pathlib import Path

import pytest

import streamdens

from .support import as_csv, as_jsonl, make_rows, taught
from .test_monitor import ROWS as METRICS

PLAIN = make_rows(120)
ROWS = [row | {"host": f"web-{n % 2}", "port": 80 + n % 3} for n, row in enumerate(PLAIN)]
BY = ["--by", "host", "--by", "port"]


def test_a_repeated_by_makes_a_compound_key(classify, cli):
    assert classify(as_csv(ROWS[:60]), *BY, "--state", "model").summary["keys"] == 6
    assert classify(as_jsonl(ROWS[60:]), "--state", "model").summary["keys"] == 6
    assert streamdens.load("model")["web-1", "81"].to_bytes() == taught(PLAIN[1::6]).to_bytes()
    assert cli("info", "model", "--json").summary["by"] == ["host", "port"]
    refused = classify(as_csv(ROWS), "--by", "host", "--state", "model")
    refused.assert_refused("made with --by host --by port, not with --by host")
    classify(as_csv([ROWS[0] | {"port": ""}]), *BY).assert_refused("line 2", "'port'")


def test_quantiles_by_a_compound_key(cli):
    Path("events.csv").write_text(as_csv(ROWS), "utf-8")
    found = cli("density", "events.csv", "--column", "mass", *BY, "--json").summary["quantiles"]
    assert sorted(map(json.loads, found))[0] == ["web-0", "80"]
    assert len(found) == 6


@pytest.mark.parametrize("command", ["monitor", "drift"])
def test_rows_name_every_part_of_the_key(cli, command):
    rows = [
        {"at": row["at"], "host": "a", "metric": name, "value": row[name]}
        for row in METRICS
        for name in ("cpu", "queue")
    ]
    Path("events.csv").write_text(as_csv(rows))
    result = cli(command, "events.csv", "--time", "at", "--by", "host", "--by", "metric")
    found = {(row["host"], row["metric"]) for row in csv.DictReader(result.out.splitlines())}
    assert found == {("a", "queue")}


def test_a_dropped_key_has_its_incident_closed(cli):
    rows = [row | {"host": "gone", "n": n} for n, row in enumerate(METRICS[:620])]
    later = [row | {"at": row["at"] + 86_400, "queue": 0.0} for row in METRICS[:500]]
    rows += [row | {"host": "new", "n": 0} for row in later]
    Path("events.csv").write_text(as_csv(rows))
    options = "--time", "at", "--id", "n", "--by", "host", "--key-limit", 1, "--state", "model"
    result = cli("monitor", "events.csv", *options)
    rows = list(csv.DictReader(result.out.splitlines()))
    opened, closed = (row for row in rows if row["kind"] == "value")
    assert [row["status"] for row in rows if row["kind"] == "silence"] == ["open", "closed"]
    assert (closed["host"], closed["n"], closed["status"]) == ("gone", "", "closed")
    assert closed["start"] == opened["start"]
    assert "--key-limit" in result.err
    assert list(streamdens.load("model")) == ["new"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--by id --key-limit 3", "--key-limit"),
        ("--id id --join-labels --most-waiting 3", "--most-waiting"),
    ],
)
def test_a_limit_is_told_while_the_run_goes_on(start, options, words):
    process = start("classify", "-", "--target", "label", "--model", "histogram", *options.split())
    labelled = {"label": "a"} if "--by" in options else {}
    process.send(as_jsonl({"id": n, "x": n, **labelled} for n in range(10)))
    process.wait_for_message(words)
    assert process.messages().startswith("streamdens: line ")
    assert process.finish()[0] == 0


def test_the_summary_counts_the_events_that_found_no_room(classify):
    options = "--by", "port", "--key-limit", 2, "--ignore", "host"
    summary = classify(as_csv(ROWS), *options).summary
    assert (summary["keys"], summary["dropped"], summary["over_key_limit"]) == (2, 0, 40)
