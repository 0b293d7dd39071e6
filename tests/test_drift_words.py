"""Every number in a description is recomputed from the stream."""

import re

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.anomaly.drift.changes import Describer
from streamdens.anomaly.drift.sides import Sides
from streamdens.compiled.layout import Layout
from tests.test_drift_in_time import host

AT = 3000
NUMBER = r"-?[\d.]+(?:e[-+]\d+)?"


def reports(values):
    return sd.DensityDrift().update_many(pd.DataFrame({"x": values, "other": 1.0}))


def rounds_to(share, percent):
    return f"{100 * share:.{len(percent.partition('.')[2])}f}" == percent


def is_part_of(sample, values):
    rest = iter(values)
    return all(value in rest for value in sample)


def check(change, values):
    """Check the first change of a stream, and return which wording it has."""
    text, values, after = str(change), list(values[: change.event]), list(change.after)
    cut = len(values) - len(after)
    if found := re.search(r"missing from (.+)% of events, was (.+)%$", text):
        gaps = np.isnan(values)
        assert rounds_to(gaps[cut:].mean(), found[1])
        assert rounds_to(gaps[:cut].mean(), found[2])
        return "missing"
    assert is_part_of(change.before, values[:cut])
    assert is_part_of(after, values)
    if found := re.search(r"(?:all|at least (\d+)%) of its last (\d+) values are new (\w+)", text):
        latest, old = values[-int(found[2]) :], set(values[: -int(found[2])])
        share = 100 * np.mean([value not in old for value in latest])
        # The Bloom filter may take one value for known, and that may be a common one.
        slack = max(5, 100 * max(map(latest.count, latest)) / len(latest) + 1)
        assert share - slack <= int(found[1] or 100) <= share + 1e-9
        if found[3] == "categories":
            return "new categories"
        text = text[found.end() :]
    if found := re.search(
        r": '?(.+?)'? is (.+)% of its values, was (.+)%(?: in a .* (\d+))?$", text
    ):
        is_it = np.array([str(value) == found[1] for value in values])
        assert rounds_to(is_it[cut:].mean(), found[2])
        if found[4]:
            assert int(found[4]) == len(change.before)
            assert rounds_to(np.mean([str(v) == found[1] for v in change.before]), found[3])
        else:  # of all values up to where the test's run began
            starts = range(len(values) - 256, cut + 1)
            assert any(rounds_to(is_it[:start].mean(), found[3]) for start in starts)
        return found[1]
    said = [float(each) for each in re.findall(NUMBER, text.replace("80%", ""))]
    true = [np.quantile(side, [0.5, 0.1, 0.9]) for side in (after, change.before)]
    assert said == pytest.approx(np.concatenate(true), rel=0.006)
    return "new numbers" if "new numbers" in str(change) else "quantiles"


@pytest.mark.parametrize("seed", range(12))
def test_a_new_category_is_the_one_named(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice(list("abcdefghij"), AT + 600).astype(object)
    values[AT:][rng.random(600) < 0.1] = "new"
    (change,) = reports(values)
    assert check(change, values) == "new"
    assert "was 0%" in str(change)


@pytest.mark.parametrize("seed", range(4))
def test_an_earlier_share_is_of_all_earlier_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice(list("abcdefghij"), AT + 600)
    values[AT:][rng.random(600) < 0.3] = "c"
    (change,) = reports(values)
    assert check(change, values) == "c"
    assert "sample" not in str(change)


@pytest.mark.parametrize("at", [AT, 20_000])
@pytest.mark.parametrize("skew", [0, 1])
def test_codes_that_are_all_replaced_are_called_new(at, skew):
    """In streams this short, one false alarm may be chance, and two are a fault."""
    shares, false_alarms = 1 / np.arange(1, 5001) ** skew, 0
    for seed in range(4):
        codes = np.random.default_rng(seed).choice(5000, at + 3000, p=shares / shares.sum())
        values = (codes + 5000 * (np.arange(len(codes)) >= at)).astype(str)
        *earlier, change = reports(values)
        assert at < change.event < at + 1000
        assert check(change, values) == "new categories"
        false_alarms += len(earlier)
    assert false_alarms <= 1


@pytest.mark.parametrize("in_time_order", [False, True])
@pytest.mark.parametrize(
    ("fault", "wording"),
    [
        (lambda v: 1.4 * v, "quantiles"),
        (lambda v: v / 1000, "quantiles"),
        (lambda v: 41.5, "41.5"),
        (lambda v: np.where(np.arange(len(v)) % 3, v, np.nan), "missing"),
    ],
)
def test_what_is_said_of_numbers(in_time_order, fault, wording):
    values = host()["cpu"].to_numpy()[:9000]
    values = values.copy() if in_time_order else np.random.default_rng(0).permutation(values)
    values[8000:] = fault(values[8000:])
    assert check(reports(values)[0], values) == wording


@pytest.mark.parametrize("absent", [1, 5, 40])
def test_a_feature_that_only_missed_the_first_events_is_not_new(absent):
    drift, found = sd.DensityDrift(), []
    for i, (a, b) in enumerate(np.random.default_rng(0).normal(size=(6000, 2)).tolist()):
        drift.update({"a": a + 3 * (i >= 5000)} | ({"b": b} if i >= absent else {}))
        found += drift.changes
    assert [change.feature for change in found] == ["a"]


def test_a_number_that_came_twice_does_not_describe_a_change():
    before, after = np.r_[17.0, np.arange(14.0, 23)], np.arange(14.1, 24, 0.5)
    describer = Describer(Layout(names=("x",), nominal=(False,)), {}, 0)
    assert "median" in str(describer.distribution(0, Sides(before, after), False))
