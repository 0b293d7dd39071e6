"""The reader of times, the calendar, and whether a time is believed."""

import datetime as dt
import math
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamdens.events import times
from streamdens.events.calendars import Calendar, day_of_week, time_of_day, time_of_week
from streamdens.events.pace import Pace

BERLIN = ZoneInfo("Europe/Berlin")
START = dt.datetime(2025, 3, 3, tzinfo=dt.UTC).timestamp()
WRONG = dt.datetime(2099, 1, 1, tzinfo=dt.UTC).timestamp()
HOUR, DAY = 3600.0, 86_400.0


@pytest.mark.parametrize(
    "t",
    [
        dt.datetime(2025, 3, 3),
        dt.date(2025, 3, 3),
        np.datetime64("2025-03-03"),
        np.datetime64("2025-03-03", "ns"),
        pd.Timestamp("2025-03-03"),
        "2025-03-03",
        "2025-03-03T00:00:00Z",
        START,
        int(START),
        np.int64(START),
        Decimal(START),
    ],
    ids=repr,
)
def test_every_spelling_is_the_same_time(t):
    assert Calendar().read(t) == (START, START)
    assert np.array_equal(Calendar().read_many([t]), [[START], [START]])


@pytest.mark.parametrize("t", [None, math.nan, pd.NaT, pd.NA, np.datetime64("NaT", "s")], ids=repr)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_no_time_has_one_spelling(t, zone):
    assert np.isnan(Calendar(zone).read(t)).all()
    assert np.isnan(Calendar(zone).read_many([t])).all()


@pytest.mark.parametrize(
    "t", ["noon", "1701011200000", START * 1000, 10**400, math.inf, np.timedelta64(1, "s"), {}]
)
def test_what_is_no_time_is_refused_by_name(t):
    with pytest.raises(ValueError, match="the time 'when' must be"):
        Calendar().read(t, "when")
    with pytest.raises(ValueError, match="the time 'when' must be"):
        Calendar().read_many(np.array([t]), "when")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "../x", "Europe", 2])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ValueError, match="time_zone must be"):
        Calendar(zone)


@pytest.mark.parametrize("day", [29, 31])
def test_nine_stays_nine_across_the_change_to_summer_time(day):
    aware = dt.datetime(2025, 3, day, 9, tzinfo=BERLIN)
    zoned = [aware.timestamp(), aware.astimezone(dt.UTC), aware.replace(tzinfo=None)]
    readings = [Calendar("Europe/Berlin").read(t) for t in zoned]
    for instant, wall in [*readings, Calendar().read(aware), Calendar().read(aware.isoformat())]:
        assert instant == aware.timestamp()
        assert (time_of_day(wall), day_of_week(wall)) == (9 * HOUR, aware.weekday())
        assert time_of_week(wall) == aware.weekday() * DAY + 9 * HOUR


@pytest.mark.parametrize("zone", [None, "America/New_York", "Australia/Lord_Howe"])
def test_a_column_is_read_as_its_values_are(zone):
    aware = pd.Series(pd.date_range("2025-01-01", "2026-01-01", freq="317min", tz="Europe/Berlin"))
    aware[5] = pd.NaT
    naive, calendar = aware.dt.tz_localize(None), Calendar(zone)
    for column in aware, naive, pl.from_pandas(aware), pd.Series(START + 9000.0 * np.arange(4000)):
        expected = np.transpose([calendar.read(t) for t in column])
        assert np.array_equal(calendar.read_many(column), expected, equal_nan=True)
    if zone:
        wall = aware.dt.tz_convert(zone).dt.tz_localize(None).to_numpy()
        assert np.array_equal(calendar.read_many(aware)[1], times.as_seconds(wall), equal_nan=True)


@pytest.mark.parametrize("zone", ["Africa/Casablanca", "America/Boa_Vista", "Pacific/Apia"])
def test_the_table_of_offsets_agrees_with_python(zone):
    seconds, info = np.random.default_rng(0).integers(-5e8, 5e9, 20_000), ZoneInfo(zone)
    offsets = [dt.datetime.fromtimestamp(t, info).utcoffset().total_seconds() for t in seconds]
    assert np.array_equal(Calendar(zone).read_many(seconds)[1], seconds + offsets)
    naive = seconds.astype("M8[s]")
    instants = [t.replace(tzinfo=info).timestamp() for t in naive.tolist()]
    assert np.array_equal(Calendar(zone).read_many(naive)[0], instants)


@pytest.mark.parametrize("units", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("seconds", [2e8, START, WRONG])
def test_a_unix_number_shows_its_unit_by_its_size(seconds, units):
    assert times.units_a_second(seconds * units) == units


def believed(stream, tolerance=0.0):
    pace = Pace(tolerance=tolerance)
    return np.array([pace.advance(t) for t in stream]), pace


def steady(n, step=60.0):
    return START + step * np.arange(n)


@pytest.mark.parametrize("step", [1e-3, 1.0, HOUR, 31 * DAY, 366 * DAY])
def test_a_steady_stream_is_believed_at_any_pace(step):
    assert np.array_equal(believed(steady(200, step))[0], steady(200, step))


@pytest.mark.parametrize("places", [[1], [2], [150], [50, 51], [50, 52, 54, 56], [299]])
def test_wrong_dates_move_no_clock(places):
    stream = steady(300)
    stream[places] = WRONG
    result, pace = believed(stream)
    assert np.array_equal(np.delete(result, places), np.delete(stream, places))
    assert result.max() == pace.now <= steady(300)[-1]


@pytest.mark.parametrize("wrong", [WRONG, START + 30 * DAY, START - 30 * DAY, 0.0])
@pytest.mark.parametrize("places", [[0], [1], [0, 2], [150], range(150, 160)], ids=str)
def test_the_clock_recovers_from_wrong_dates_that_it_has_believed(wrong, places):
    stream = steady(300)
    stream[places] = wrong
    result, pace = believed(stream)
    assert np.array_equal(result[175:], stream[175:])
    assert pace.now == stream[-1]
    assert pace.is_leap(WRONG)


def test_a_silence_counts_once_it_is_confirmed_and_a_wrong_date_after_it_does_not():
    after = steady(5) + 3650 * DAY
    result, pace = believed([*steady(100), *after[:2], WRONG, *after[2:]])
    assert result[100:].tolist() == [steady(100)[-1]] * 2 + [after[0], *after[2:]]
    assert pace.is_leap(WRONG)


@pytest.mark.parametrize("size", [1, 2, 5, 50])
def test_a_stream_that_turns_bursty_is_soon_believed(size):
    bursts = (steady(20, HOUR)[:, None] + DAY + 1e-3 * np.arange(size)).ravel()
    result, _ = believed([*steady(100, 1e-3), *bursts])
    assert np.array_equal(result[103:], bursts[3:])


@pytest.mark.parametrize("seed", range(20))
def test_late_shuffled_or_reversed_times_do_not_set_the_clock_back(seed):
    backfilled = [*steady(150) + 300 * DAY, *steady(400)]
    for stream in (
        np.random.default_rng(seed).permutation(steady(300)),
        steady(300)[::-1],
        backfilled,
    ):
        pace = Pace()
        assert not any(pace.advance(t) and pace.set_back for t in stream)


def test_a_step_within_the_tolerance_is_believed():
    stream = [*steady(100), START + DAY]
    assert believed(stream, DAY)[1].now == START + DAY > believed(stream)[1].now


def test_a_pace_goes_on_from_its_values():
    stream = [math.nan, WRONG, *steady(50), *steady(50) + 100 * DAY]
    pace, result = Pace(), []
    for t in stream:
        values, pace = pace.values(), Pace()
        pace.set_values(values)
        result.append(pace.advance(t))
    assert np.array_equal(result, believed(stream)[0], equal_nan=True)
    with pytest.raises(ValueError, match=r"pace\.steps"):
        pace.set_values([START, -1, *values[2:]])
