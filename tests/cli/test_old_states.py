"""State files that earlier releases wrote in the middle of a file, with labels held."""

import json
import shutil
from pathlib import Path

import pytest

from tests.make_fixtures import FIXTURES

SAVED = FIXTURES / "format-1/command"


def read_answers(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", ["adaptive", "knn"])
def test_a_run_goes_on_where_it_stopped(cli, name):
    shutil.copy(SAVED / f"{name}.state", "state")
    assert cli("info", "state", "--json").summary["held"] == 14
    columns = "--target", "label", "--id", "id", "--time", "at"
    options = "--label-delay", 15, "--state", "state", "--resume", "--output", "answers.jsonl"
    assert cli("classify", SAVED / "events.csv", *columns, *options).code == 0
    found, expected = (
        read_answers(Path("answers.jsonl")),
        read_answers(SAVED / f"{name}.answers.jsonl"),
    )
    assert [row["id"] for row in found] == [row["id"] for row in expected]
    for i, (row, old) in enumerate(zip(found, expected, strict=True)):
        is_exact = name == "knn" or i == 0  # from its first label on, the adaptive one may improve
        tolerance = {"rel": 1e-6} if is_exact else {"abs": 0.1}
        assert row["probabilities"] == pytest.approx(old["probabilities"], **tolerance)
