"""`DensityDrift` on rare bursts, and on categories and like stretches of a cycle."""

import copy

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests.test_drift_in_time import wander
from tests.test_drift_words import check, reports


def rare_bursts(chance, n, seed=0):
    """Return the number of each event's burst. Most bursts are of one event."""
    rng = np.random.default_rng(seed)
    lengths = np.where(rng.random(n) < chance, rng.integers(5, 25, n), 1)
    return np.repeat(np.arange(n), lengths)[:n]


@pytest.mark.parametrize("chance", [0.002, 0.01])
@pytest.mark.parametrize("kind", ["user", "time", "number"])
def test_rare_bursts_are_no_change(chance, kind):
    burst = rare_bursts(chance, 50_000)
    users = np.random.default_rng(1).integers(3000, size=len(burst))[burst]
    times = np.datetime64("2026-01-01T00:00:00") + burst
    values = {"user": users.astype(str), "time": times.astype(str), "number": 1.0 * users}
    assert len(reports(values[kind])) <= 1


@pytest.mark.parametrize("share", [0.3, 1])
def test_one_user_who_takes_over_is_found_among_bursts(share):
    rng, burst = np.random.default_rng(1), rare_bursts(0.01, 9000)
    users = rng.integers(3000, size=9000)[burst].astype(str)
    users[8000:][rng.random(9000)[burst[8000:]] < share] = "bot"
    (change,) = reports(users)
    assert 8000 < change.event < 8300
    assert "'bot' is" in str(change)


def interrupted_bursts(chance, share, n, seed):
    """Return orders of which some begin a burst: about 20 more from that user, among others."""
    rng, first = np.random.default_rng(seed), np.arange(n)
    for start in np.flatnonzero(rng.random(n) < chance):
        places = start + np.cumsum(rng.geometric(share, rng.integers(10, 30)))
        first[places[places < n]] = start
    return pd.DataFrame(
        {
            "user": rng.integers(3000, size=n)[first].astype(str),
            "country": rng.choice(list("aaabbc"), n)[first],
            "sum": np.exp(rng.normal(size=n)[first] + 0.3 * rng.normal(size=n)),
        }
    )


@pytest.mark.parametrize(("chance", "share"), [(0.0005, 0.8), (0.002, 0.5), (0.002, 0.25)])
def test_bursts_that_others_interrupt_are_no_change(chance, share):
    streams = [interrupted_bursts(chance, share, 15_000, seed) for seed in range(3)]
    assert sum(len(sd.DensityDrift(45_000).update_many(each)) for each in streams) <= 3


def test_a_change_is_found_among_bursts_that_others_interrupt():
    frame = interrupted_bursts(0.002, 0.5, 7000, 0)
    frame.loc[6000:, "sum"] *= 10
    (change,) = sd.DensityDrift().update_many(frame)
    assert (change.feature, change.event // 400) == ("sum", 15)


@pytest.mark.parametrize("cycle", [24, 144, 288])
@pytest.mark.parametrize("values", [("heat", "idle"), (1.0, 0.0)])
def test_a_cycle_that_sticks_at_its_usual_value_is_found_in_two_turns(cycle, values):
    at, events = 62 * cycle + 9, np.arange(80 * cycle)
    line = np.where((events < at) & (np.sin(2 * np.pi * events / cycle) < -0.3), *values)
    (change,) = [change for change in reports(line) if change.event > 9 * cycle]
    assert at < change.event <= at + 2 * cycle
    assert set(change.after) == {values[1]}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("share", [0.04, 0.1])
def test_a_new_category_is_named_in_a_daily_mix(seed, share):
    rng, at = np.random.default_rng(seed), 7000
    is_night = np.cumsum(rng.exponential(1 / 200, at + 600)) % 1 < 0.25
    values = np.where(rng.random(len(is_night)) < np.where(is_night, 0.8, 0.1), "US", "DE")
    values[at:][rng.random(600) < share] = "FR"
    (change,) = [change for change in reports(values) if change.event > at]
    assert change.event < at + 300
    assert check(change, values) == "FR"


def test_a_date_whose_events_come_a_little_late_soon_becomes_usual():
    sent = np.arange(60_000) + np.random.default_rng(0).normal(0, 15, 60_000)
    assert len(reports((sent // 2000).astype(str))) <= 5


@pytest.mark.parametrize("seed", range(3))
def test_a_rise_is_described_against_the_same_part_of_the_week(seed):
    days = np.arange(11_000) / 144
    power = (100 + 40 * np.sin(2 * np.pi * days)) * np.where(days % 7 < 5, 1, 0.6)
    power += 3 * wander(len(days), 0.8, seed)
    drift = sd.DensityDrift()
    for at in range(8800, 9800, 100):
        drift.update_many(power[drift.n_events : at])
        change = copy.copy(drift).update_many(1.4 * power[at : at + 1000])[0]
        assert np.median(change.after) > np.median(change.before)
