import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamdens as sd

from .support import as_jsonl, events_saved, saved_bytes, wait_until


@pytest.fixture
def frame(folder):
    """A number moves at event 1,000, and a category that looks like a formula comes at 2,000."""
    rng, i = np.random.default_rng(0), np.arange(3000)
    frame = pd.DataFrame(
        {
            "kind": [f"e{n}" for n in i],
            "at": pd.date_range("2024-01-01", periods=3000, freq="min"),
            "load": (rng.normal(size=3000) + 2 * (i >= 1000)).round(3),
            "=zone": np.where(i >= 2000, "south", rng.choice(["north", "east"], 3000)),
        }
    )
    frame.to_csv("events.csv", index=False)
    return frame


OPTIONS = ["--id", "kind", "--time", "at"]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_row_for_each_change_as_the_library_finds_it(cli, frame):
    summary = cli("drift", "events.csv", *OPTIONS, "--output", "out.csv", "--json").summary
    expected = sd.DensityDrift().update_many(frame[["load", "=zone"]])
    rows = rows_of(Path("out.csv").read_text())
    assert summary["changes"] == len(rows) == 2
    assert [row["feature"] for row in rows] == ["load", "'=zone"]
    for row, change in zip(rows, expected, strict=True):
        assert (row["event"], row["_kind"]) == (str(change.event), "distribution")
        assert row["kind"] == f"e{change.event - 1}"
        assert pd.Timestamp(row["at"]) == frame["at"][change.event - 1].tz_localize("UTC")
        assert (row["description"], float(row["size"])) == (str(change), round(change.size, 3))


@pytest.mark.parametrize("cut", [500, 1030, 2040])
def test_two_runs_give_what_one_does(cli, frame, cut):
    cli("drift", "events.csv", *OPTIONS, "--state", "whole", "--output", "whole.csv")
    for part in frame[:cut], frame:
        part.to_csv("events.csv", index=False)
        cli(
            "drift", "events.csv", *OPTIONS, "--state", "parts", "--resume", "--output", "parts.csv"
        )
    assert Path("parts.csv").read_text() == Path("whole.csv").read_text()
    assert saved_bytes(Path("parts")) == saved_bytes(Path("whole"))


def test_a_row_reaches_a_pipe_at_once_and_is_saved_with_the_state(start, frame):
    events = frame[["load"]].to_dict("records")
    (change,) = sd.DensityDrift().update_many(frame[["load"]])
    process = start("drift", "-", "--state", "state")
    process.send(as_jsonl(events[: change.event]))
    assert json.loads(process.stdout.readline())["event"] == change.event
    wait_until(lambda: events_saved(Path("state")) == change.event, process)


def test_a_report_is_saved_before_the_next_event(cli, frame, monkeypatch):
    saved = []
    monkeypatch.setattr(
        "streamdens.run.checkpoints.save_state", lambda state, _: saved.append(state.model.n_events)
    )
    rows = rows_of(cli("drift", "events.csv", *OPTIONS, "--state", "state").out)
    assert saved == [*(int(row["event"]) for row in rows), 3000]


def test_without_learning_a_file_is_held_against_a_saved_reference(cli, frame):
    reference = sd.DensityDrift()
    reference.learn_many(frame[["load", "=zone"]][:1000])
    reference.save("reference")
    frame[1000:1500].to_csv("later.csv", index=False)
    result = cli("drift", "later.csv", *OPTIONS, "--state", "reference", "--no-learn", "--resume")
    assert [row["feature"] for row in rows_of(result.out)] == ["load"]
    assert saved_bytes(Path("reference")) == reference.to_bytes()
    assert cli("info", "reference", "--json").summary["model"] == "DensityDrift"


def test_what_is_refused(cli, frame):
    cli("drift", "events.csv", "--weight", "load").assert_refused("--weight")
    cli("drift", "events.csv", "--set", "false_alarm_interval=5").assert_refused("at least 100")
    sd.DensityDetector().save("other")
    cli("drift", "events.csv", "--state", "other").assert_refused("DensityDrift")


def test_a_row_names_the_key_that_has_changed(cli, frame):
    hosts = np.where(frame.index % 2, "odd", "even")
    loads = np.where(hosts == "odd", frame["load"], frame["load"] - 2 * (frame.index >= 1000))
    pd.DataFrame({"host": hosts, "load": loads}).to_csv("hosts.csv", index=False)
    rows = rows_of(cli("drift", "hosts.csv", "--by", "host").out)
    assert [(row["host"], row["feature"]) for row in rows] == [("odd", "load")]
