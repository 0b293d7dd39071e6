"""`streamdens monitor`, and that each of its rows comes once."""

import csv
import json
import random
import time
from pathlib import Path

import pytest

from streamdens.events.calendars import Calendar
from streamdens.io.output import Output
from streamdens.run import checkpoints
from streamdens.run.jobs.rounds import Rounds

from .support import as_csv, as_jsonl
from .test_pipes import next_line

_rng = random.Random(0)
ROWS = [
    {
        "at": 1_700_000_000 + 60 * i,
        "cpu": round(_rng.gauss(0, 1), 3),
        "queue": round(_rng.gauss(25 * (600 <= i < 650 or 1000 <= i < 1050), 1), 3),
    }
    for i in range(1300)
]
MONITOR = ["monitor", "events.csv", "--time", "at", "--output", "out.csv", "--json"]
RESUMED = [*MONITOR, "--state", "model", "--resume", "--checkpoint-every", "5000"]


@pytest.fixture(autouse=True)
def events(folder):
    Path("events.csv").write_text(as_csv(ROWS))


def written():
    return list(csv.DictReader(Path("out.csv").read_text().splitlines()))


@pytest.mark.parametrize("model", ["series", "density"])
def test_a_row_opens_and_a_row_closes_each_incident(cli, model):
    assert cli(*MONITOR, "--model", model).summary["incidents"] == 2
    opened, closed, *_ = rows = written()
    assert [row["status"] for row in rows] == ["open", "closed"] * 2
    assert opened["start"] == opened["last"] == closed["start"] == "2023-11-15T08:13:20+00:00"
    assert int(opened["events"]) == 1 < 50 <= int(closed["events"]) < 200
    assert json.loads(closed["causes"])["queue"] > 0.9


def test_without_a_clock_events_are_numbered(cli):
    options = ["--id", "at", "--output-format", "jsonl", "--span", "20"]
    opened, closed, *_ = map(json.loads, cli("monitor", "events.csv", *options).out.splitlines())
    assert (opened["at"], opened["start"], closed["last"]) == (str(ROWS[600]["at"]), 600, 619)


def test_each_key_has_its_own_incidents(cli):
    calm = [row | {"host": "calm", "queue": row["cpu"]} for row in ROWS]
    pairs = zip(calm, (row | {"host": "busy"} for row in ROWS), strict=True)
    rows = [row for pair in pairs for row in pair]
    for count in 1240, len(rows):  # the first run ends within an incident
        Path("events.csv").write_text(as_csv(rows[:count]))
        assert cli(*RESUMED, "--by", "host").summary["incidents"] == 1
    found = [(row["host"], row["status"]) for row in written()]
    assert found == [("busy", "open"), ("busy", "closed")] * 2


def test_a_row_says_what_was_seen_and_what_was_expected(cli):
    cli(*MONITOR)
    row = written()[0]
    assert (row["severity"], row["kind"]) == ("critical", "value")
    assert float(row["value"]) == ROWS[600]["queue"]
    assert [float(row["low"]), float(row["high"])] == pytest.approx([-3, 3], abs=0.6)


def test_a_warning_that_becomes_critical_gets_a_row(cli):
    rows = [
        row | {"cpu": {90: 9, 400: 7.4, 401: 40}.get(i, row["cpu"])}
        for i, row in enumerate(ROWS[:500])
    ]
    Path("events.csv").write_text(as_csv(rows))
    cli(*MONITOR, "--min-severity", "warning")
    found = [(row["status"], row["severity"]) for row in written()]
    assert found == [("open", "warning"), ("escalated", "critical"), ("closed", "critical")]


@pytest.mark.parametrize("by", [[], ["--by", "host"]])
@pytest.mark.parametrize(
    ("policy", "count"),
    [
        (["--direction", "down"], 0),
        (["--direction", "queue=down", "--direction", "cpu=up"], 0),
        (["--direction", "cpu=down"], 2),
        (["--hold", "2h"], 0),
        (["--hold", "10"], 2),
        (["--threshold", "0.999999"], 0),
    ],
)
def test_a_saved_monitor_takes_a_new_policy(cli, by, policy, count):
    rows = [row | {"host": "a"} for row in ROWS]
    Path("events.csv").write_text(as_csv(rows[:590]))
    cli(*RESUMED, *by)
    Path("events.csv").write_text(as_csv(rows))
    assert cli(*RESUMED, *by, *policy).summary["incidents"] == count
    assert cli("info", "model", "--json").summary["events"] == len(ROWS)


def test_a_silent_key_is_noticed_by_the_streams_clock_and_listed_by_info(cli):
    rows = [
        row | {"host": host} for i, row in enumerate(ROWS[:400]) for host in "ab"[: 1 + (i < 300)]
    ]
    Path("events.csv").write_text(as_csv(rows))
    cli(*RESUMED, "--by", "host")
    (row,) = written()
    assert (row["host"], row["kind"], row["value"]) == ("b", "silence", "")
    assert (row["start"], row["last"]) == ("2023-11-15T03:13:20+00:00", "2023-11-15T03:19:20+00:00")
    (listed,) = cli("info", "model", "--json").summary["incidents"]
    assert (listed["key"], listed["kind"]) == ("b", "silence")
    assert "nothing of cpu, queue" in cli("info", "model").out


def test_a_live_source_that_has_stopped_is_noticed_by_the_wall_clock(start):
    late = time.time() - 3600 - ROWS[99]["at"]
    process = start("monitor", "-", "--time", "at", "--state", "model")
    process.send(as_jsonl([row | {"at": round(row["at"] + late)} for row in ROWS[:100]]))
    assert json.loads(next_line(process))["kind"] == "silence"


@pytest.mark.parametrize("lag", [0, 7200, 10**8])
def test_a_stream_that_lags_is_not_silent(lag):
    rounds, now = Rounds({}, Calendar()), 1.7e9
    rounds.is_due(now - lag, now)
    rounds.due_while_idle(now + 30)
    rounds.is_due(now + 60 - lag, now + 60)
    assert rounds.due_while_idle(now + 61) is None
    assert rounds.due_while_idle(now + 90) == now + 90 - lag


def test_options_are_checked(cli):
    cli(*MONITOR, "--threshold", "7").assert_refused("threshold", "0 to 1")
    cli(*MONITOR, "--set", "memroy=500").assert_refused("did you mean memory")
    cli(*MONITOR, "--direction", "sideways").assert_refused("direction", "up")
    cli(*MONITOR, "--direction", "up", "--direction", "cpu=up").assert_refused("--direction")
    cli(*MONITOR, "--no-learn").assert_refused("--no-learn")
    cli("monitor", "events.csv", "--span", "2h").assert_refused("span", "--time")
    assert cli(*RESUMED, "--set", "memory=500", "--span", "2h").code == 0
    assert cli(*RESUMED, "--set", "memory=500", "--model", "series").code == 0
    cli(*RESUMED, "--model", "density").assert_refused("detector=series")
    assert cli("info", "model", "--json").summary["arguments"]["memory"] == 500


class Killed(BaseException):
    """Nothing in the command catches this, so it leaves the files as `kill -9` would."""


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize("moment", ["before saving", "after saving", "after writing"])
def test_a_kill_at_any_step_neither_loses_nor_repeats_a_row(cli, monkeypatch, moment, row):
    cli(*MONITOR)
    expected, saves, save, flush = written(), [], checkpoints.save_state, Output.flush

    def dying_save(*arguments):
        saves.append(moment)
        if moment != "before saving" or len(saves) <= row:
            save(*arguments)
        if moment != "after writing" and len(saves) > row:
            raise Killed

    def dying_flush(*arguments, **more):
        flush(*arguments, **more)
        if len(saves) > row:
            raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_state", dying_save)
        patch.setattr(Output, "flush", dying_flush)
        with pytest.raises(Killed):
            cli(*RESUMED)
    assert cli(*RESUMED).code == 0
    assert written() == expected
    assert not Path("model.outbox").exists()


@pytest.mark.parametrize("state", [[], ["--state", "model"]])
def test_a_pager_on_a_pipe_hears_at_once(start, state):
    process = start("monitor", "-", "--time", "at", *state)
    process.send(as_jsonl(ROWS[:601]))
    assert json.loads(next_line(process))["status"] == "open"


def test_an_incident_that_is_open_at_a_kill_is_closed_by_the_next_run(start):
    arguments = "monitor", "-", "--time", "at", "--state", "model"
    process = start(*arguments)
    process.send(as_jsonl(ROWS[:601]))
    opened = json.loads(next_line(process))
    process.kill()
    process.wait()
    process = start(*arguments)
    process.send(as_jsonl(ROWS[601:900]))
    (closed,) = map(json.loads, process.finish()[1].splitlines())
    assert (closed["status"], closed["start"]) == ("closed", opened["start"])


def test_a_row_that_no_reader_took_waits_for_the_next_run(start):
    arguments = "monitor", "-", "--time", "at", "--state", "model"
    process = start(*arguments)
    process.stdout.close()
    process.send(as_jsonl(ROWS[:601]))
    assert process.wait() == 141
    process = start(*arguments)
    process.send(as_jsonl(ROWS[601:610]))
    assert json.loads(process.finish()[1])["status"] == "open"
