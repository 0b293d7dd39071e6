"""Series that move: trends, growth and jumps."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests.series import DAILY, HOURS, STEPS, miss, noisy, taught

DAYS = 86_400.0 * STEPS
WEEK = np.array([1, 1.1, 1.05, 1, 1.2, 0.7, 0.6])[STEPS % 7]


@pytest.mark.parametrize(("count", "most"), [(30, 0.5), (300, 0.1)])
def test_a_straight_line_goes_on(count, most):
    line = 5 - 2.0 * STEPS
    assert miss(taught(line[:count]), line[count : count + 50]) < most


@pytest.mark.parametrize("times", [HOURS[:700], None], ids=["timed", "untimed"])
def test_a_trend_under_a_season(times):
    course = DAILY + STEPS / 2
    assert miss(taught(noisy(course)[:700], times), course[700:748]) < 1.5


def test_a_trend_goes_on_over_weekends_that_have_no_steps():
    days = pd.bdate_range("2024-01-01", periods=80)
    line = 100 + 2.0 * (days - days[0]).days.to_numpy()
    assert miss(taught(line[:60], days[:60]), line[60:]) < 0.5


def test_a_falling_series_stops_at_zero_unless_it_has_been_below():
    falling = np.arange(200.0, 0, -1)
    model = taught(falling)
    assert (
        min(model.forecast(50)) == min(each.quantile(0) for each in model.forecast_proba(50)) == 0
    )
    assert taught(falling - 5).forecast(50)[-1] < -40


@pytest.mark.parametrize("count", [120, 367, 735])
@pytest.mark.parametrize("growth", [1, 1.01, 1.03])
def test_growth_is_followed_and_covered_four_weeks_ahead_also_as_a_year_comes_round(growth, count):
    course, errors, covered = 100 * growth ** STEPS[:800] * WEEK[:800], [], []
    for seed in range(10):
        values = course * noisy(np.ones(800), 0.03, seed)
        answers = taught(values[:count], DAYS[:count]).forecast_proba(28)
        low, high = np.transpose([each.interval() for each in answers])
        errors.append([each.mean for each in answers] / course[count : count + 28] - 1)
        covered.append((low <= values[count:][:28]) & (values[count:][:28] <= high))
    assert np.abs(errors)[:, 21:].mean() < (
        0.015 if growth == 1 else 0.06 if count < 365 else 0.035
    )
    assert np.reshape(covered, (10, 4, 7)).mean(axis=(0, 2)).min() >= 0.8
    assert 0.85 < np.mean(covered) < 0.98


@pytest.mark.parametrize("sign", [1, -1])
def test_exact_growth_above_a_constant_goes_on(sign):
    course = sign * (500 + 100 * 1.01 ** STEPS[:100])
    assert taught(course[:60], DAYS[:60]).forecast(28) == pytest.approx(course[60:88], rel=0.002)


def test_a_year_earns_its_place_in_a_daily_series():
    course = 100 * WEEK[:1300] + 30 * np.sin(2 * np.pi * STEPS[:1300] / 365.25)
    assert miss(taught(noisy(course, 2)[:1200], DAYS[:1200]), course[1200:]) < 3


@pytest.mark.parametrize(("jump", "count", "most"), [(50, 12, 5.5), (50, 48, 1), (-60, 200, 1)])
def test_a_lasting_jump_is_followed_within_half_a_day(jump, count, most):
    course, count = DAILY + jump * (STEPS >= 1500), 1500 + count
    assert miss(taught(noisy(course)[:count], HOURS[:count]), course[count : count + 24]) < most


@pytest.mark.parametrize("count", [1512, 1548, 1800, 3540, 3600])
@pytest.mark.parametrize(("gain", "shift"), [(1, 300), (1, 1e9), (1, -5000), (20, 0)])
def test_after_a_jump_far_beyond_the_range_the_cycle_and_the_interval_hold(gain, shift, count):
    course = np.where(STEPS < 1500, DAILY, gain * DAILY + shift)
    values = np.where(STEPS < 1500, noisy(DAILY), gain * noisy(DAILY) + shift)
    model = sd.from_bytes(taught(values[:count], HOURS[:count]).to_bytes())
    assert miss(model, course[count : count + 24]) < gain
    assert max(np.ptp(each.interval()) for each in model.forecast_proba(24)) < 6 * gain


def test_the_past_is_shown_and_merged_as_it_came():
    values = noisy(DAILY)[:600] + 500 * (STEPS[:600] >= 400)
    model = taught(values[:500], HOURS[:500])
    model.merge(taught(values[500:], HOURS[500:600]))
    shown = model._past(600)[1]
    assert np.isnan(shown).sum() <= 2  # the jump's first values were doubted
    assert np.nanmax(np.abs(shown - values)) < 1e-9
    assert miss(model, DAILY[600:624] + 500) < 1


def test_a_far_jump_that_comes_back_each_time_is_a_season():
    course = 10 + 1000 * (STEPS % 200 >= 150)
    assert miss(taught(noisy(course)[:1100]), course[1100:1300]) < 1


def test_a_cycle_shrinks_with_the_level_in_a_lockdown():
    course = 10 * (DAILY - 75) * np.where(STEPS < 1500, 1, 0.2)
    values = np.random.default_rng(0).poisson(course)
    misses = [miss(taught(values[:n], HOURS[:n]), course[n : n + 24]) for n in (1600, 1700, 1800)]
    assert np.mean(misses) < 8  # its old swing would be off by 100
