"""`DensityDrift` on streams that cycle, wander, come in bursts or count up."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import streamdens as sd
from tests.make_fixtures import FIXTURES

DAY = 288


def wander(n, coefficient, seed=0):
    noise = np.random.default_rng(seed).normal(size=n + 1000) * (1 - coefficient**2) ** 0.5
    return lfilter([1], [1, -coefficient], noise)[1000:]


def host(day=DAY, seed=0):
    days = np.arange(84 * day) / day
    load = (1 - 0.5 * np.cos(2 * np.pi * days)) * np.where(days % 7 < 5, 1, 0.7)
    noise = [wander(len(days), 0.9, 3 * seed + k) for k in range(3)]
    return pd.DataFrame(
        {
            "cpu": 40 * load + 2 * noise[0],
            "requests": np.round(200 * load * np.exp(0.05 * noise[1])),
            "memory": 60 + 2 * noise[2],
        }
    )


def reports(frame, **arguments):
    return sd.DensityDrift(**arguments).update_many(frame)


@pytest.mark.parametrize(("day", "seed"), [(24, 0), (DAY, 0), (DAY, 1), (1440, 0)])
def test_a_healthy_host_is_quiet(day, seed):
    assert len(reports(host(day, seed))) <= 3


FAULTS = {
    "larger unit": lambda v: v / 1000,
    "smaller unit": lambda v: v * 100,
    "stuck": lambda v: v[0],
    "missing": lambda v: np.nan,
    "up": lambda v: 1.4 * v,
}


@pytest.mark.parametrize("day", [24, DAY])
@pytest.mark.parametrize(("days", "allowed"), [(44.3, 2), (61.5, 3)], ids=["weekday", "weekend"])
def test_a_fault_is_named_once_and_soon(day, days, allowed):
    """A rise of 40% makes a weekend look like weekdays, so it may show only on Monday."""
    frame, at, drift = host(day), int(days * day), sd.DensityDrift()
    drift.update_many(frame[:at])
    rest = frame[at : at + 10 * day]
    for way, fault in FAULTS.items():
        found = copy.copy(drift).update_many(rest.assign(cpu=fault(rest["cpu"].to_numpy())))
        assert [change.feature for change in found] == ["cpu"], way
        assert found[0].event <= at + allowed * day, way


@pytest.mark.parametrize(
    ("coefficient", "mean"), [(0.2, 0), (0.6, 0), (0.99, 0), (0.9, 3), (0.99, 3), (0.99, 10)]
)
def test_the_interval_holds_for_values_that_follow_one_another(coefficient, mean):
    """Four streams make four intervals, and the rate may be three times that which is asked for."""
    streams = [mean + wander(100_000, coefficient, seed) for seed in range(4)]
    assert sum(len(reports(each, false_alarm_interval=100_000)) for each in streams) <= 3 * 4
    assert sum(len(reports(each)) for each in streams) <= 3 * 0.4


def test_a_slight_wander_under_noise_is_known_for_one():
    """Neighbours are hardly alike, and only a long past shows that they are."""
    noise = np.random.default_rng(9).normal(size=(8, 12_000))
    streams = [45 + 0.3 * wander(12_000, 0.98, seed) + noise[seed] for seed in range(8)]
    assert sum(len(reports(each)) for each in streams) <= 3


@pytest.mark.parametrize("length", [5, 30])
def test_the_interval_holds_for_bursts(length):
    rng, n = np.random.default_rng(0), 60_000
    burst = np.cumsum(rng.random(n) < 1 / length)
    frame = pd.DataFrame(
        {
            "user": rng.integers(3000, size=n)[burst].astype(str),
            "country": rng.choice(list("aaabbc"), n)[burst],
            "sum": np.exp(rng.normal(size=n)[burst] + 0.3 * rng.normal(size=n)),
        }
    )
    assert len(reports(frame, false_alarm_interval=60_000)) <= 3


def test_a_season_that_comes_on_slowly_is_at_most_one_report():
    days = np.arange(365 * 24) / 24
    warmth = 15 - 10 * np.cos(2 * np.pi * days / 365) + 3 * np.sin(2 * np.pi * days)
    assert len(reports(273 + warmth + wander(len(days), 0.95))) <= 1


def test_times_and_serial_numbers_are_not_reported():
    rng, n = np.random.default_rng(0), 20_000
    times = 1.7e9 + np.cumsum(rng.exponential(np.where(rng.random(n) < 0.001, 5000, 10)))
    columns = {"time": times, "sent": times + rng.normal(0, 30, n), "date": times // 86400 * 86400}
    assert reports(pd.DataFrame(columns | {"n": range(n), "id": list(map(str, range(n)))})) == []


def test_a_feature_that_was_constant_at_first_is_watched_afterwards():
    values = host()["cpu"].to_numpy()[:15_000].copy()
    values[:6000], values[14_000:] = 40.0, values[14_000]
    found = [change.event for change in reports(values)]
    assert 6000 < found[0] < 6100
    assert 14_000 < found[-1] < 14_100
    assert len(found) <= 4


def test_one_wild_value_neither_reports_nor_blinds():
    values = 50 + wander(6000, 0.9)
    values[3000], values[5000:] = 1e12, 1.4 * values[5000:]
    (found,) = reports(values)
    assert 5000 < found.event < 5100


def test_steps_that_keep_coming_become_usual():
    months = np.arange(24 * 720) // 720 % 12
    assert 1 <= len(reports(1.0 * months)) <= 5


def test_a_stream_in_time_order_resumes_from_a_file():
    frame, drift, found = host()[:7000].copy(), sd.DensityDrift(), []
    frame.loc[6000:, "cpu"] *= 1.4
    for start in range(0, len(frame), 333):
        found += drift.update_many(frame[start : start + 333])
        drift = sd.from_bytes(drift.to_bytes())
    assert found == reports(frame) != []


def test_a_merged_detector_knows_the_categories_of_both():
    rng, ours, theirs = np.random.default_rng(0), sd.DensityDrift(), sd.DensityDrift()
    frame = pd.DataFrame({"a": [f"a{k}" for k in range(200)], "x": 1.0})
    frame["b"] = "b" + frame["a"]
    ours.learn_many(frame[:100])
    theirs.learn_many(frame[100:][["b", "x", "a"]])
    ours.merge(theirs)
    ours.learn_many(frame.iloc[rng.permutation(200)].iloc[np.arange(256) % 200])
    assert not ours._summary.seen.is_first.any()


def test_a_detector_of_format_2_goes_on_and_learns_a_cycle():
    drift = sd.load(FIXTURES / "format-2/DensityDrift.model")
    frame, start = host()[["cpu"]][:13_000].copy(), drift.n_events
    frame.loc[12_700:, "cpu"] *= 100
    found = [change for change in drift.update_many(frame) if change.feature == "cpu"]
    assert len(found) <= 4
    assert 12_700 < found[-1].event - start < 12_800


def calendar(day, lost=0.02):
    """Half a year of a date's parts, less some rows and three outages."""
    rng, rows = np.random.default_rng(0), np.arange(182 * day)
    is_kept = rng.random(len(rows)) > lost
    for start in rng.integers(20 * day, len(rows), 3):
        is_kept[start : start + rng.integers(day // 4, day)] = False
    dates = pd.to_datetime(rows[is_kept] * (86_400 // day), unit="s")
    return pd.DataFrame({"hour": dates.hour, "weekday": dates.day_of_week, "day": dates.day}) * 1.0


@pytest.mark.parametrize("day", [24, 96, DAY])
def test_the_parts_of_a_date_are_quiet_after_their_first_steps(day):
    assert [str(change) for change in reports(calendar(day)) if change.event > 4 * day] == []


@pytest.mark.parametrize("way", FAULTS)
def test_a_fault_in_the_hour_is_found(way):
    frame, drift = calendar(24, lost=0)[["hour"]], sd.DensityDrift()
    drift.update_many(frame[:2005])
    rest = frame[2005:2053]
    assert drift.update_many(rest.assign(hour=FAULTS[way](rest["hour"].to_numpy())))
