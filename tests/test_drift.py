import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from river import base
from scipy import stats

import streamdens as sd
from streamdens.anomaly.drift.cusum import Cusum, Tilts
from streamdens.compiled.layout import Layout

NAMES = list("abcdefghij")
AT = 3000


def steady(n, seed=0, correlation=0.6):
    """Ten correlated features, every other one skewed."""
    rng = np.random.default_rng(seed)
    rows = correlation**0.5 * rng.normal(size=(n, 1))
    rows = rows + (1 - correlation) ** 0.5 * rng.normal(size=(n, 10))
    rows[:, 1::2] = np.exp(rows[:, 1::2])
    return pd.DataFrame(rows, columns=NAMES)


def changed(frame, **columns):
    """Apply a function to each of some columns, from row AT on."""
    frame = frame.copy()
    for name, change in columns.items():
        frame.loc[AT:, name] = change(frame.loc[AT:, name].to_numpy())
    return frame


def reports(frame, **arguments):
    return sd.DensityDrift(**arguments).update_many(frame)


def shuffled(values):
    return np.random.default_rng(0).permutation(values)


KINDS = {
    "up": (lambda v: v + v.std() / 2, "distribution"),
    "down": (lambda v: v - v.std() / 2, "distribution"),
    "wider": (lambda v: v.mean() + 1.5 * (v - v.mean()), "distribution"),
    "narrower": (lambda v: np.median(v) + 0.6 * (v - np.median(v)), "distribution"),
    "stuck": (lambda v: v[0], "distribution"),
    "rounded": (np.round, "distribution"),
    "missing": (lambda v: np.nan, "missing"),
    "gappy": (lambda v: np.where(np.arange(len(v)) % 10, v, np.nan), "missing"),
    "shuffled": (shuffled, "dependence"),
    "reversed": (lambda v: np.sort(v)[::-1][v.argsort(kind="stable").argsort()], "dependence"),
}


@pytest.mark.parametrize("name", ["c", "d"])
@pytest.mark.parametrize("way", KINDS)
def test_a_change_is_reported_once_and_by_name(way, name):
    change, kind = KINDS[way]
    (found,) = reports(changed(steady(8000), **{name: change}))
    assert (found.feature, found.kind) == (name, kind)
    assert AT < found.event < AT + 300
    assert 0 < found.size <= 1
    assert str(found).startswith(repr(name))


def test_a_small_shift_is_found_in_the_end():
    (found,) = reports(changed(steady(6000), a=lambda v: v + 0.22))
    assert found.feature == "a"


@pytest.mark.parametrize("correlation", [0, 0.6, 0.97])
def test_a_steady_stream_raises_no_alarm(correlation):
    frame, rng = steady(100_000, 1, correlation), np.random.default_rng(0)
    frame["flag"], frame["flat"] = frame["a"] > 2, 1.0
    frame["town"] = rng.zipf(1.5, len(frame)).astype(str)
    frame["count"] = rng.poisson(frame["b"])
    assert reports(frame.mask(rng.random(frame.shape) < 0.02)) == []


def test_young_references_of_close_features_raise_no_alarm():
    """The first fits are rough, and the product's scale moves with each one."""
    found = [reports(steady(2000, seed, 0.97), false_alarm_interval=1e5) for seed in range(30)]
    assert sum(change.kind == "dependence" for each in found for change in each[:1]) <= 1


@pytest.mark.parametrize("features", [1, 3, 30])
def test_the_interval_holds_whatever_the_number_of_features(features):
    rows = np.random.default_rng(0).exponential(size=(60_000, features))
    alarms = {change.event for change in reports(rows, false_alarm_interval=1000)}
    assert 5 < len(alarms) < 60


def test_a_tilts_ratio_has_a_mean_of_one_over_all_orders():
    ratios = []
    for *earlier, last in itertools.permutations([-1.0, 0.0, 0.3, 2.0]):
        tilts = Tilts(cusum=Cusum(tests=1, threshold_per_feature=1e9))
        tilts.resize(Layout(("x",), (False,), (np.nan,), 1, 32))
        tilts.recount(0, np.array(earlier), np.ones(3), ((0.5, 0.28),))
        tilts.cusum.products[:] = 1e6
        tilts.add(0, last, ((0.5, 0.28),), 0.0, True)
        ratios.append(tilts.cusum.products[0, 0] / 1e6)
    assert np.mean(ratios) == pytest.approx(1)
    assert max(ratios) > 2


def test_changes_come_together_and_the_largest_first():
    frame = changed(steady(6000), a=lambda v: v + 1.2, c=lambda v: v + 4, e=lambda v: v - 2)
    found = reports(frame)
    assert [change.feature for change in found] == ["c", "e", "a"]
    assert len({change.event for change in found}) == 1
    for change in found:
        assert change.size == pytest.approx(stats.ks_2samp(change.before, change.after).statistic)


def test_a_small_change_is_not_lost_behind_a_large_one():
    found = reports(changed(steady(5000), a=lambda v: np.nan, c=lambda v: v + 0.35))
    assert [change.feature for change in found] == ["a", "c"]
    assert found[0].event < found[1].event


def test_a_return_is_a_change_too():
    frame = steady(5000)
    frame.loc[2000:3000, "a"] += 2
    frame.loc[3500:3700, "b"] = np.nan
    found = reports(frame)
    assert [(c.feature, c.event // 100) for c in found] == [
        *zip("aabb", [20, 30, 35, 37], strict=True)
    ]
    assert str(found[2]) == "'b' is missing from 100% of events, was 0%"


def test_a_partner_is_not_blamed_for_a_stuck_feature_but_another_pair_is():
    frame = steady(4000, correlation=0)[list("aceg")]
    frame["c"], frame["g"] = frame["a"] + 0.1 * frame["c"], frame["e"] + 0.1 * frame["g"]
    found = reports(changed(frame, a=lambda v: 0.5, g=shuffled))
    assert {(c.feature, c.kind, c.partner) for c in found} == {
        ("a", "distribution", None),
        ("e", "dependence", "g"),
        ("g", "dependence", "e"),
    }


def test_a_total_is_blamed_and_not_its_parts():
    frame = steady(4000, correlation=0)[list("acegi")]
    (found,) = reports(changed(frame.assign(total=frame.sum(axis=1)), total=shuffled))
    assert (found.feature, found.kind) == ("total", "dependence")


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ({"p": 5, "q": 3, "r": 2}, {"p": 3, "q": 2, "r": 5}, "r"),
        ({"p": 1, "q": 1}, {"p": 10, "q": 10, "line\nbreak": 5}, "line\nbreak"),
        ({"ok": 999, "error": 1}, {"ok": 9, "error": 1}, "error"),
        (
            dict.fromkeys(map(str, range(900)), 1),
            dict.fromkeys(map(str, range(900)), 1) | {"bot": 300},
            "bot",
        ),
    ],
    ids=["shares", "new", "rare", "many"],
)
def test_categories_drift_and_are_named(before, after, named):
    rng = np.random.default_rng(0)
    values = [
        rng.choice(list(side), AT, p=np.array([*side.values()]) / sum(side.values()))
        for side in (before, after)
    ]
    (found,) = reports(pd.DataFrame({"c": np.concatenate(values)}))
    assert AT < found.event < AT + 400
    assert f"{named!r} is" in str(found)
    assert named in found.after


def test_the_values_after_a_change_are_from_after_it():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        values = np.r_[rng.choice(list("ppqqr"), 2000), rng.choice(list("pq"), 400)]
        (found,) = reports(pd.DataFrame({"c": values}))
        assert found.after.count("r") < 0.04 * len(found.after)


def test_a_category_that_no_longer_follows_a_number():
    frame = steady(4000)[["a"]]
    found = reports(changed(frame.assign(sign=np.where(frame["a"] > 0, "+", "-")), sign=shuffled))
    assert {(change.feature, change.kind) for change in found} == {
        ("a", "dependence"),
        ("sign", "dependence"),
    }


@pytest.mark.parametrize("absent", ["missing", "zero"])
@pytest.mark.parametrize("value", [1.5, "text"])
def test_a_new_feature_is_new_once(absent, value):
    drift, found = sd.DensityDrift(absent=absent), []
    for i, x in enumerate(steady(3000)[["a", "b"]].to_dict("records")):
        drift.update(x | {"late": value} if 1000 <= i < 2000 else x)
        found += drift.changes
    kind = "missing" if absent == "missing" else "distribution"
    assert [(c.feature, c.kind, c.event // 100) for c in found] == [
        ("late", "new", 10),
        ("late", kind, 20),
    ]
    assert None not in found[0].after


def test_a_rare_key_is_no_change():
    frame = steady(20_000)
    frame["note"] = np.where(np.random.default_rng(0).random(len(frame)) < 0.001, 1.0, np.nan)
    assert reports(frame) == []


def test_units_do_not_matter_and_the_words_show_the_change():
    frame = changed(steady(4000), a=lambda v: v + 1)
    (plain,), (scaled,) = reports(frame), reports(frame / 100 + 1e6)
    assert (scaled.event, scaled.size) == (plain.event, plain.size)
    assert f"median {np.median(scaled.after):.3f}" in str(scaled)


def test_it_is_a_river_drift_detector_of_bare_values():
    drift, flags = sd.DensityDrift(), []
    assert isinstance(drift, base.DriftDetector)
    assert not drift.drift_detected
    for value in np.random.default_rng(0).normal(size=2000) + 3 * (np.arange(2000) >= 1000):
        assert drift.update(value) is None
        flags.append(drift.drift_detected)
    (at,) = np.flatnonzero(flags)
    assert 1000 < at < 1060


def test_a_time_is_no_feature():
    frame = steady(2000).assign(at=pd.date_range("2024", periods=2000, freq="min"))
    assert reports(frame, time_feature="at") == []
    assert reports(frame) == []


def test_learning_builds_the_reference_and_reports_nothing():
    frame, drift = changed(steady(3400), a=lambda v: v + 1), sd.DensityDrift()
    drift.learn_many(frame[:AT])
    silent = copy.copy(drift)
    assert [change.feature for change in drift.update_many(frame[AT:])] == ["a"]
    for x in frame[AT:].to_dict("records"):
        silent.learn_one(x)
        assert not silent.drift_detected


def test_it_resumes_at_any_event_with_its_changes_and_their_names():
    frame = steady(700)[["a", "b"]].assign(c=["p", "q"] * 200 + ["r", "s"] * 150)
    unbroken, resumed, found = sd.DensityDrift(), sd.DensityDrift(), []
    for i, x in enumerate(frame.to_dict("records")):
        unbroken.update(x)
        resumed.update(x)
        if i % 50 == 0 or 430 < i < 460:
            resumed = pickle.loads(pickle.dumps(sd.from_bytes(resumed.to_bytes())))
        assert resumed.changes == unbroken.changes
        found += resumed.changes
    assert found == reports(frame)
    assert {"r", "s"} <= set(found[0].after)
    assert resumed.to_bytes() == unbroken.to_bytes()


def test_a_refused_event_leaves_the_report_standing():
    frame, drift = changed(steady(3300), a=lambda v: v + 3), sd.DensityDrift()
    (found,) = reports(frame)
    drift.update_many(frame[: found.event])
    with pytest.raises(ValueError, match="finite"):
        drift.update({"a": np.inf})
    assert drift.changes == [found]


def test_a_merged_reference_is_the_mixture_of_both():
    rng, a, b = np.random.default_rng(0), sd.DensityDrift(), sd.DensityDrift()
    a.learn_many(rng.normal(0, 1, 9000))
    b.learn_many(rng.normal(9, 1, 3000))
    a.merge(b)
    mixture = rng.normal(size=5000) + 9 * (rng.random(5000) < 0.25)
    assert copy.copy(a).update_many(mixture) == []
    assert len(a.update_many(rng.normal(size=1000))) == 1


def test_a_wide_stream_goes_without_correlations():
    rows, drift = np.random.default_rng(0).normal(size=(700, 200)), sd.DensityDrift()
    rows[:300, 100:], rows[500:, 7] = np.nan, 0.0
    found = drift.update_many(rows)
    assert [c.feature for c in found if c.kind == "distribution"] == [7]
    assert sorted(c.feature for c in found if c.kind == "new") == list(range(100, 200))
    assert drift.nbytes < 200 * 16_500


def test_a_quiet_detector_is_small():
    drift = sd.DensityDrift()
    drift.update_many(steady(20))
    assert drift.nbytes < 12_000


def test_each_key_drifts_alone():
    per_key, found = sd.PerKey(sd.DensityDrift(), key="host"), []
    for i, value in enumerate(np.random.default_rng(0).normal(size=3000).tolist()):
        host = "ab"[i % 2]
        per_key.update(
            {"host": host, "load": value + 9 * (host == "a") + (host == "b") * (i > 2000)}
        )
        found += [(host, change.feature) for change in per_key.changes]
    assert found == [("b", "load")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_every_report_on_an_unruly_stream_is_sound(seed):
    """Stretches of sorted, tied, huge, tiny, rare and missing values, each of a random length."""
    rng, drift = np.random.default_rng(seed), sd.DensityDrift(100, nominal_attributes=["d"])
    ways = [np.sort, np.round, np.sign, shuffled, lambda v: v * 1e200, lambda v: v * 1e-310]
    ways += [lambda v: v * np.nan, lambda v: np.where(v > 2, v, np.nan), *[np.positive] * 8]
    for stretch in range(25):
        frame = steady(rng.integers(1, 500), stretch, 0.9)[list("abcd")].round({"d": 0})
        frame = frame.apply(lambda column: ways[rng.integers(len(ways))](column.to_numpy()))
        for change in drift.update_many(frame):
            assert 0 <= change.size <= 1
            assert change.after or change.kind == "dependence"
            assert len(str(change).splitlines()) == 1
            assert "nan" not in str(change)
            assert "None" not in str(change)
        drift = sd.from_bytes(drift.to_bytes())
