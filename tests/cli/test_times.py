"""`--time` in every spelling and order, and `--time-zone`."""

import csv
import gzip
import json
import random
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import streamdens
from streamdens.io import read

from .support import as_csv, as_jsonl, make_rows, saved_bytes, split
from .test_monitor import ROWS as METRICS

ROWS = make_rows(120)
START = datetime(2025, 3, 3, 0, 57, 36, tzinfo=UTC)
TIMES = [START + n * timedelta(minutes=36) for n in range(len(ROWS))]
TIMED = ["--set", "half_life=1d", "--state", "model"]
MONITOR = ["monitor", "events.csv", "--time", "at", "--json"]


def timed(cells):
    return [row | {"at": cell} for row, cell in zip(ROWS, cells, strict=True)]


def faded(times, **arguments):
    model = streamdens.HistogramClassifier(half_life=timedelta(days=1), **arguments)
    for row, t in zip(ROWS, times, strict=True):
        x, y = split(row)
        if arguments:
            model.learn_one(x | {"at": t}, y)
        else:
            model.learn_one(x, y, t=t)
    return model.to_bytes()


def incidents(cli, rows, *options):
    Path("events.csv").write_text(as_csv(rows))
    result = cli(*MONITOR, *options)
    assert result.code == 0, result.err
    return list(csv.DictReader(result.out.splitlines()))


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_any_unit(classify, write, unit):
    text = write(timed(int(t.timestamp()) * unit for t in TIMES))
    assert classify(text, "--time", "at", *TIMED).code == 0
    assert saved_bytes("model") == faded(TIMES)


def test_a_time_feature_in_milliseconds(classify):
    text = as_csv(timed(int(t.timestamp()) * 1000 for t in TIMES))
    assert classify(text, "--set", "time_feature=at", *TIMED).code == 0
    assert saved_bytes("model") == faded(TIMES, time_feature="at")


def test_a_serial_date_is_named_and_can_be_read(classify):
    text = as_csv(timed(f"{45719.04 + n / 40:.3f}" for n in range(len(ROWS))))
    refused = classify(text, "--time", "at", *TIMED)
    refused.assert_refused("line 2: column 'at'", "serial date", "--date-format excel")
    assert classify(text, "--time", "at", "--date-format", "excel", *TIMED).code == 0
    assert saved_bytes("model") == faded(TIMES)


@pytest.mark.parametrize("step", [1, 300, 700, 30_000])
def test_seconds_from_0_are_no_serial_dates(classify, step):
    seconds = [n * step for n in range(len(ROWS))]
    assert classify(as_csv(timed(seconds)), "--time", "at", *TIMED).code == 0
    assert saved_bytes("model") == faded(seconds)


def test_a_restart_on_a_pipe_remembers_that_the_column_counts_seconds(classify, start):
    classify("at,x,label\n5,1,a\n", "--time", "at", "--state", "model")
    process = start("classify", "-", "--state", "model")
    process.send("at,x,label\n45719,2,b\n")
    assert process.finish()[0] == 0, process.messages()


@pytest.mark.parametrize("keys", [[], ["--by", "host"]])
def test_newest_first_gives_what_oldest_first_does(cli, keys):
    rows = [row | {"host": host} for row in METRICS for host in "ab"[: 1 + bool(keys)]]
    expected = incidents(cli, rows, *keys, "--state", "forward")
    assert len(expected) >= 4
    assert incidents(cli, rows[::-1], *keys, "--state", "backward") == expected
    assert saved_bytes("backward") == saved_bytes("forward")


@pytest.mark.parametrize(
    "t",
    [lambda n: n * 7 % 5 * 2 + n, lambda n: n // 3 * 9 - n % 3, lambda n: n // 40 * 99 - n % 40],
)
def test_newest_first_on_the_whole_is_refused(classify, t):
    rows = [{"at": 10**9 + t(n), "x": 1, "label": "a"} for n in range(900)]
    classify(as_csv(rows[::-1]), "--time", "at").assert_refused("newest rows first", "sort")


@pytest.mark.parametrize("period", [9, 17, 33, 130])
def test_series_one_after_another_are_not_newest_first(classify, period):
    rows = [{"at": 10**9 + n % period, "x": 1, "label": "a"} for n in range(900)]
    assert classify(as_csv(rows), "--time", "at").summary["events"] == 900


def test_zeros_do_not_hide_serial_dates(classify):
    rows = [{"at": (45719.5 + n) * (n % 4 > 0), "x": 1, "label": "a"} for n in range(20)]
    classify(as_csv(rows), "--time", "at").assert_refused("serial date")


def test_newest_first_by_a_nested_time(classify):
    rows = [row | {"meta": {"at": str(t)}} for row, t in zip(ROWS, TIMES, strict=True)]
    assert classify(as_jsonl(rows[::-1]), "--time", "meta.at", *TIMED).code == 0
    assert saved_bytes("model") == faded(TIMES)


def test_newest_first_within_each_of_many_keys(classify):
    rows = [{"host": k, "at": -n, "x": 1, "label": "a"} for n in range(5) for k in range(150)]
    assert "read from its end" in classify(as_csv(rows), "--time", "at", "--by", "host").err


@pytest.mark.parametrize("how", [[], ["--resume"]])
def test_a_file_that_grows_at_its_top_is_learnt_once(classify, how):
    rows = timed(t.isoformat() for t in TIMES)
    for count, new in [(50, 50), (50, 0), (len(rows), 70)]:
        data = gzip.compress(as_csv(rows[:count][::-1]).rstrip().encode())
        assert classify(data, "--time", "at", *TIMED, *how).summary["events"] == new
    assert saved_bytes("model") == faded(TIMES)


def test_a_bad_event_in_a_reversed_file_has_its_own_line(classify):
    rows = timed(t.isoformat() for t in TIMES)[::-1]
    rows[3]["mass"] = "heavy"
    classify(as_csv(rows), "--time", "at").assert_refused("line 5: column 'mass'")


def test_answers_without_an_id_are_not_put_in_another_order(classify):
    Path("out.csv").write_text("earlier answers")
    text, options = as_csv(timed(TIMES[::-1])), ["--time", "at", "--output", "out.csv"]
    classify(text, *options, "--state", "model").assert_refused("newest row first", "--id")
    assert Path("out.csv").read_text() == "earlier answers"
    classify(as_csv(timed(TIMES)), *options, "--state", "model")
    assert classify(text, *options, "--state", "model", "--no-learn").err == ""


@pytest.mark.parametrize("count", [6, 100])
def test_a_pipe_with_its_newest_row_first_is_refused_and_nothing_is_saved(start, count):
    process = start("monitor", "-", "--time", "at", "--state", "model")
    process.send(as_csv(METRICS[:count][::-1]))
    assert process.finish()[0] == 1
    assert "newest row first" in process.messages()
    assert not Path("model").exists()


@pytest.mark.parametrize("seed", range(10))
def test_shuffled_times_are_read_as_they_come(classify, seed):
    times = random.Random(seed).sample(TIMES, len(TIMES))
    assert "newest row" not in classify(as_csv(timed(times)), "--time", "at", *TIMED).err
    assert saved_bytes("model") == faded(times)


@pytest.mark.parametrize("empty", [range(600, 601), range(601, 700), range(601)])
def test_an_empty_time_gives_no_event_number(cli, empty):
    rows = [row | {"at": ""} if n in empty else row for n, row in enumerate(METRICS)]
    opened, closed, *_ = incidents(cli, rows)
    assert opened["start"] == closed["start"]
    known = [row[end] for row in (opened, closed) for end in ("start", "last") if row[end]]
    assert len(known) == (1 if 0 in empty else 4)
    assert all(each.startswith("2023-11-15T") for each in known)


def test_one_event_of_2099_does_no_harm_to_a_monitor(cli):
    expected = [(row["status"], row["start"]) for row in incidents(cli, METRICS, "--span", "3h")]
    rows = [*METRICS[:300], METRICS[300] | {"at": "2099-01-01"}, *METRICS[301:]]
    found = incidents(cli, rows, "--span", "3h")
    assert [(row["status"], row["start"]) for row in found] == expected


@pytest.mark.parametrize("time", [("--time", "at"), ("--set", "time_feature=at")])
def test_one_event_of_2099_makes_no_model_forget(classify, time):
    counts = []
    for wrong in TIMES[59], "2099-01-01":
        Path("model").unlink(missing_ok=True)
        assert classify(as_csv(timed([*TIMES[:60], wrong, *TIMES[61:]])), *time, *TIMED).code == 0
        counts.append(streamdens.load("model").class_counts)
    assert counts[1] == pytest.approx(counts[0], rel=0.01)


def test_one_event_of_2099_expires_nothing(classify):
    events = [{"id": n, "x": n, "at": str(t)} for n, t in enumerate(TIMES[:40])]
    events[30]["at"] = "2099-01-01"
    records = events + [{"id": n, "label": "fraud"} for n in range(40)]
    options = "--id", "id", "--time", "at", "--join-labels", "--wait", "14d"
    summary = classify(as_jsonl(records), *options, "--default-label", "no").summary
    assert (summary["learnt"], summary["expired"]) == (40, 0)


@pytest.mark.parametrize(
    ("cell", "zone", "expected"),
    [
        ("2025-07-01T09:00+05:30", None, "2025-07-01T09:00:00+05:30"),
        ("2025-07-01 09:00", None, "2025-07-01T09:00:00"),
        ("2025-07-01 09:00", "Europe/Berlin", "2025-07-01T09:00:00+02:00"),
        ("2025-01-01 09:00", "Europe/Berlin", "2025-01-01T09:00:00+01:00"),
        ("2025-07-01T09:00Z", "America/New_York", "2025-07-01T05:00:00-04:00"),
    ],
)
def test_dates_keep_or_get_their_offset(folder, cell, zone, expected):
    Path("events.csv").write_text(f"at,since\n{cell},{cell}\n")
    [(x, _, more)] = read("events.csv", time="at", time_zone=zone)
    assert x["since"].isoformat() == more["t"].isoformat() == expected


def test_a_zone_is_that_of_naive_times_and_of_the_rows(cli):
    zone = ZoneInfo("Asia/Kolkata")
    wall = [datetime.fromtimestamp(row["at"], zone).replace(tzinfo=None) for row in METRICS]
    rows = [row | {"at": at} for row, at in zip(METRICS, wall, strict=True)]
    found = incidents(cli, rows, "--time-zone", "Asia/Kolkata", "--state", "model")
    assert found == incidents(cli, METRICS, "--time-zone", "Asia/Kolkata")
    assert found[0]["start"] == "2023-11-15T13:43:20+05:30"
    assert cli("info", "model", "--json").summary["arguments"]["time_zone"] == "Asia/Kolkata"
    cli(*MONITOR, "--time-zone", "UTC", "--set", "time_zone=Asia/Tokyo").assert_refused("Tokyo")
    cli(*MONITOR, "--time-zone", "Mars/Olympus").assert_refused("Mars/Olympus", "Europe/Berlin")


def test_without_a_zone_rows_are_in_utc(cli):
    east = timezone(timedelta(hours=3))
    rows = [row | {"at": datetime.fromtimestamp(row["at"], east)} for row in METRICS]
    assert incidents(cli, rows)[0]["start"] == "2023-11-15T08:13:20+00:00"


def test_held_events_keep_their_dates_across_a_restart(classify):
    rows = [row | {"since": row["at"]} for row in timed(t.isoformat() for t in TIMES)]
    options = "--time", "at", "--label-delay", 10, "--output-format", "jsonl", "--output", "-"
    unbroken = classify(as_csv(rows), *options).out
    parts = [classify(as_csv(rows[:n]), *options, "--state", "model").out for n in (60, 120)]
    assert "".join(parts) == unbroken
    assert json.loads(unbroken.splitlines()[-1])["prediction"]


def test_an_adaptive_model_takes_its_calendar_from_a_date_cell(cli):
    zone = ZoneInfo("Europe/Berlin")
    times = [(START + n * timedelta(hours=7)).astimezone(zone) for n in range(len(ROWS))]
    Path("events.csv").write_text(as_csv([{"at": t, "label": t.hour < 12} for t in times]))
    assert cli("classify", "events.csv", "--target", "label", "--state", "model").code == 0
    model = streamdens.AdaptiveClassifier()
    for t in times:
        model.predict_proba_one({"at": t})
        model.learn_one({"at": t}, str(t.hour < 12))
    assert saved_bytes("model") == model.to_bytes()
    assert "at (time of day)" in streamdens.load("model").feature_weights
