"""A column of ISO times is read as its cells are one by one."""

import random
from datetime import datetime, timedelta

import pytest

from streamdens.events import times
from streamdens.io.reading.dates import Dates
from streamdens.io.reading.times import iso_column

DATES = Dates(None, ".", None)


@pytest.mark.parametrize("length", [10, 16, 19, 21, 23, 26])
@pytest.mark.parametrize("zones", [[""], ["Z"], ["+01:00", "+05:45"], ["-03:30"], ["Z", "-08:00"]])
@pytest.mark.parametrize("first_year", [1000, 1950])
def test_the_same_as_cell_by_cell(length, zones, first_year):
    rng, start = random.Random(0), datetime(first_year, 1, 1)
    walls = [str(start + timedelta(seconds=rng.uniform(0, 3e9)))[:length] for _ in range(50)]
    cells = [wall + (rng.choice(zones) if length > 10 else "") for wall in walls]
    expected = times.dates(*zip(*map(times.split, map(datetime.fromisoformat, cells)), strict=True))
    assert iso_column(cells, DATES).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "bad",
    ["2023-02-29T00:00:00+01:00", "0000-01-01T00:00:00+01:00", "2023-01-01T00:00:60+01:00",
     "2023-01-01T25:00:00+01:00", "2023-01-01T00:00:00+25:00", "", None, 7],
)  # fmt: skip
def test_a_cell_that_is_no_time_is_left_to_be_read_singly(bad):
    assert iso_column(["2023-01-01T00:00:00+01:00", bad], DATES) is None
