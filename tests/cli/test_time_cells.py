"""The quick ways to read a time cell give what the careful way and the standard library do."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from streamdens.events import times
from streamdens.io.errors import BadEvent
from streamdens.io.reading.notation import Notation
from streamdens.io.reading.times import TimeColumn

PLAIN = ["2024-01-31", "2024-01-31T12:00", "2024-01-31 12:00:01.5Z", "1706702400.25", 17 * 10**11]
ODD = ["", "nan", "inf", "-5", "1e30", 10**400, "2024-13-01", "2024-01-31T12", "2024-W05-1"]
ODD += ["2024-01-31x12:00", " 2024-01-31", "20240131", "2024-01", "1.500", True, None, [1], "0"]


@pytest.mark.parametrize("counts_seconds", [True, False])
@pytest.mark.parametrize(
    "options",
    [{}, {"time_zone": "Asia/Kolkata"}, {"decimal": ","}, {"missing": ["0", "2024-01-31"]}]
    + [{"date_format": each} for each in ("%Y-%d-%m", "excel", "%s")],
    ids=str,
)
def test_a_plain_cell_is_read_as_any_other(options, counts_seconds):
    column = TimeColumn(Notation(**options))
    column.counts_seconds = counts_seconds
    for cell in PLAIN + ODD:
        if (t := column.convert_plain(cell)) is not None:
            assert repr(t) == repr(column.convert(cell))
    if counts_seconds and not options:
        assert None not in map(column.convert_plain, PLAIN)


@pytest.mark.parametrize("name", ["Europe/Berlin", "Australia/Lord_Howe", "America/Adak"])
def test_each_time_of_a_year_gets_its_zones_offset(name):
    zone, dates = ZoneInfo(name), Notation(time_zone=name).dates
    for step in range(0, 366 * 24, 7):
        t = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=step)
        local = t.astimezone(zone)
        far = [t.astimezone(timezone(timedelta(hours=hours))) for hours in (-12, 14)]
        for each in t.timestamp(), *far, *[local.replace(tzinfo=None)] * (not local.fold):
            assert dates.in_zone(each).isoformat() == local.isoformat()


def test_a_column_whose_offset_changes_is_read_as_its_cells_are():
    cells = [f"2024-01-31T12:00+0{hours}:00" for hours in (2, 2, 1, 2, 3, 3)]
    column = TimeColumn(Notation())
    assert column.convert_many(cells).tolist() == [times.split(column.convert(c)) for c in cells]


@pytest.mark.parametrize("cell", ["2020-13", "2020-00", "0000-01", "2020-Q5"])
def test_a_month_or_a_quarter_that_does_not_exist(cell):
    with pytest.raises(BadEvent, match="is not a time"):
        TimeColumn(Notation()).convert(cell)
