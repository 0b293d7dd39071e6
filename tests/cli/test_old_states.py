"""State files that earlier releases wrote in the middle of a file, with labels held."""

import csv
import json
import shutil
import struct
from collections import Counter
from pathlib import Path

import pytest

import streamdens as sd
from tests.make_fixtures import FIXTURES

EVENTS = FIXTURES / "format-1/command/events.csv"


def read_answers(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def header_of(path):
    data = path.read_bytes()
    (length,) = struct.unpack_from("<Q", data, 12)
    return json.loads(data[28 : 28 + length])["model"]


@pytest.mark.parametrize("name", ["adaptive", "knn"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_run_goes_on_where_it_stopped(cli, name, version):
    folder = FIXTURES / f"format-{version}/command"
    shutil.copy(folder / f"{name}.state", "state")
    assert cli("info", "state", "--json").summary["held"] == 14
    columns = "--target", "label", "--id", "id", "--time", "at"
    options = "--label-delay", 15, "--state", "state", "--resume", "--output", "answers.jsonl"
    assert cli("classify", EVENTS, *columns, *options).code == 0
    found, expected = (
        read_answers(Path("answers.jsonl")),
        read_answers(folder / f"{name}.answers.jsonl"),
    )
    assert [row["id"] for row in found] == [row["id"] for row in expected]
    exact = None if name == "knn" else 1  # from its first label on, the adaptive one may improve
    for row, old in zip(found[:exact], expected[:exact], strict=True):
        assert row["probabilities"] == pytest.approx(old["probabilities"], rel=1e-6)
    with EVENTS.open() as file:
        labels = [row["label"] for row in csv.DictReader(file)]
    held = cli("info", "state", "--json").summary["held"]
    model, learnt = sd.load("state"), Counter(filter(None, labels[:-15]))
    assert held == sum(map(bool, labels[-15:]))
    assert model.n_events == learnt.total()
    assert model.class_counts == learnt or name == "knn"  # whose counts fade
    saved = header_of(folder / f"{name}.state")
    resaved = header_of(Path("state"))
    assert saved["arguments"].items() <= resaved["arguments"].items()
    assert resaved["features"] == saved["features"]
