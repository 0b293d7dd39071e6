"""Each incident that was announced is closed once, whatever a merge does to its monitor."""

import csv
import random
from pathlib import Path

import pytest

from streamdens.run.state import load_state

from .support import as_csv


def watch(cli, state, host, minutes, fault, *options):
    rng = random.Random(minutes.start)
    rows = [
        {"at": 1_700_000_000 + 60 * i, "host": host, "queue": rng.gauss(40 * (i in fault), 1)}
        for i in minutes
    ]
    Path("events.csv").write_text(as_csv(rows))
    command = "monitor", "events.csv", "--time", "at", "--by", "host", "--state", state
    assert cli(*command, "--output", "out.csv", *options).code == 0
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    return [(row["host"], row["start"], row["status"]) for row in rows]


@pytest.mark.parametrize(
    ("hosts", "limit"), [("ab", 1), ("aa", 1), ("ab", 2)], ids=["dropped", "shared", "apart"]
)
def test_incidents_that_are_open_at_a_merge(cli, hosts, limit):
    opened = [
        *watch(cli, "one", hosts[0], range(610), range(600, 610), "--key-limit", limit),
        *watch(cli, "two", hosts[1], range(2, 612), range(603, 612), "--key-limit", limit),
    ]
    assert [status for *_, status in opened] == ["open", "open"]
    assert cli("merge", "one", "two", "--output", "both").code == 0
    merged = load_state(Path("both"))
    assert len(merged.scores["board"]["open"]) == 2
    later = [row for host in merged.model for row in watch(cli, "both", host, range(612, 900), ())]
    closed = [row[:2] for row in later if row[2] == "closed"]
    assert [closed.count(row[:2]) for row in opened] == [1, 1]
