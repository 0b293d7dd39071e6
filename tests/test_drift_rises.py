"""`DensityDrift` on a lasting rise that is no larger than a feature's own wander."""

import copy

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from benchmarks.drift_streams import shop
from tests.test_drift_in_time import reports, wander
from tests.test_drift_words import check


def after_rises(frame, name, places, allowed, onset=4):
    """Return for each place the features named soon after a rise of 40% that comes on there.

    With an `onset` of several events, no single step gives it away.
    """
    drift, named = sd.DensityDrift(), []
    factors = np.minimum(1 + 0.4 * np.arange(1, allowed + 1) / onset, 1.4)
    for at in places:
        drift.update_many(frame[drift.n_events : at])
        rest = frame[at : at + allowed]
        found = copy.copy(drift).update_many(rest.assign(**{name: factors * rest[name]}))
        named.append([change.feature for change in found])
    return named


@pytest.mark.parametrize("day", [24, 96])
def test_healthy_shops_are_quiet(day):
    counts = [len(reports(shop(day, 0.15, np.random.default_rng(seed)))) for seed in range(6)]
    assert max(counts) <= 3
    assert np.mean(counts) <= 1


def test_a_rise_is_found_by_what_the_other_features_did():
    weather = 20 * np.exp(0.2 * wander(6000, 0.95))
    frame = pd.DataFrame({k: weather * np.exp(0.02 * wander(6000, 0.8, k)) for k in (1, 2, 3)})
    frame.columns, places = list("abc"), range(2000, 5800, 380)
    assert after_rises(frame, "a", places, 200).count(["a"]) >= 8
    assert after_rises(frame[["a"]], "a", places, 200).count(["a"]) <= 2
    assert reports(frame) == []


@pytest.mark.parametrize("name", ["orders", "basket", "revenue"])
def test_of_a_product_and_its_factors_only_the_one_that_rose_is_named(name):
    frame = shop(48, 0.15, np.random.default_rng(0))
    named = after_rises(frame, name, range(1500, 3800, 230), 96, onset=1)
    assert named.count([name]) >= 8
    assert all(set(each) <= {name} for each in named)


@pytest.mark.parametrize("factor", [1.4, 1 / 1.4])
def test_a_jump_shows_a_change_that_wander_could_have_made_slowly(factor):
    values, drift, found = 50 + 7 * wander(9000, 0.99), sd.DensityDrift(), 0
    for at in range(3000, 9000, 600):
        assert drift.update_many(values[drift.n_events : at]) == []
        found += len(copy.copy(drift).update_many(factor * values[at : at + 100]))
    assert found >= 8


def test_the_end_of_a_passing_rise_is_no_change():
    values = 50 + wander(6000, 0.9)
    values[4000:4030] *= 2
    drift = sd.DensityDrift()
    drift.learn_many(values[:4032])
    assert drift.update_many(values[4032:]) == []


@pytest.mark.parametrize("factor", [1.15, 1.4, 1 / 1.609])
def test_a_near_unit_shows_in_numbers_that_never_came_before(factor):
    wind = np.round(12 * np.exp(0.5 * wander(4000, 0.9)))
    wind[3000:] *= factor
    (change,) = reports(wind)
    assert 3000 < change.event <= 3100
    assert check(change, wind) == "new numbers"


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_new_numbers_on_the_same_grid_are_no_change(decimals):
    frame = pd.DataFrame({seed: 100 + 3 * wander(20_000, 0.998, seed) for seed in range(4)})
    assert not [change for change in reports(frame.round(decimals)) if "new" in str(change)]
