import json

import numpy as np
import pandas as pd
import pytest
from river import anomaly, datasets
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import streamdens as sd
from streamdens.anomaly.tail import chance_beyond
from tests.cases import DENSITIES, Case, each
from tests.make_fixtures import FIXTURES, FURTHER


def scores(detector, stream):
    result = []
    for x in stream:
        result.append(detector.score_one(x))
        detector.learn_one(x)
    return np.array(result)


def steady(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": rng.normal(size=n), "b": 1e6 * rng.lognormal(size=n), "c": rng.choice(list("pqr"), n)}
    )
    return frame.mask(rng.random(frame.shape) < 0.03).to_dict("records")


@each(
    [
        Case(sd.DensityDetector),
        Case(sd.DensityDetector, {"half_life": 300}),
        *(Case(sd.DensityDetector, {"density": d()}) for d in DENSITIES),
    ]
)
def test_the_score_is_a_share(case):
    stream = steady(15_000)
    if isinstance(case.arguments.get("density"), sd.BinnedParzenDensity):
        stream = [x["b"] for x in stream]
    found = scores(case(), stream)
    assert 0.005 < (found > 0.99).mean() < 0.015
    assert (found > 0.5).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("density", [None, sd.HistogramDensity])
@pytest.mark.parametrize("values", ["abc", "abcdefg", [False, True], range(6)])
def test_a_common_value_raises_no_alarm(values, density):
    stream = np.random.default_rng(0).choice(list(values), size=(10_000, 2)).tolist()
    found = scores(sd.DensityDetector(density and density()), [dict(enumerate(x)) for x in stream])
    assert (found[1000:] > 0.99).mean() < 0.005


def test_the_distance_against_brute_force():
    points = np.random.default_rng(0).laplace(size=(500, 3)) * [1, 10, 1e4]
    detector = sd.DensityDetector()
    detector.learn_many(points)
    deviations = detector._summary.store.scale.deviation
    assert deviations == pytest.approx(
        np.abs(points - np.median(points, axis=0)).mean(axis=0), rel=0.1
    )
    for query in points[:10] * 1.5:
        detector.score_one(dict(enumerate(query)))
        distances = np.sort((np.abs(points - query) / deviations).mean(axis=1))
        assert detector._summary.distance == pytest.approx(distances[:50].mean(), rel=1e-3)


def test_it_ranks_the_shuttles_anomalies():
    xs, ys = zip(*datasets.Shuttle().take(5000), strict=True)
    assert roc_auc_score(ys[256:], scores(sd.DensityDetector(), xs)[256:]) > 0.98


@pytest.mark.parametrize("protect", [True, False])
def test_it_is_steady_behind_a_quantile_filter(protect):
    alarm, flags = anomaly.QuantileFilter(sd.DensityDetector(), 0.99, protect), []
    for x in steady(100_000):
        flags.append(alarm.classify(alarm.score_one(x)))
        alarm.learn_one(x)
    rates = np.reshape(flags, (5, -1)).mean(axis=1)
    assert 0.005 < rates.min() <= rates.max() < 0.02


def test_a_lasting_change_raises_an_alarm_and_becomes_normal():
    values = np.random.default_rng(0).normal(size=9000) + 20 * (np.arange(9000) >= 5000)
    found = scores(sd.DensityDetector(half_life=300), values.tolist())
    assert found[5000:5003].min() > 0.99
    assert found[-1000:].mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("change", "cause"), [({"a": 9.0}, "a"), ({"c": "never seen"}, "c"), ({"flat": 0.001}, "flat")]
)
def test_it_names_the_feature_at_fault(change, cause):
    detector = sd.DensityDetector()
    detector.learn_many(pd.DataFrame(steady(3000)).assign(flat=0.0))
    x = {"a": 0.0, "b": 1e6, "c": "p", "flat": 0.0} | change
    assert detector.score_one(x) > 0.98
    assert next(iter(detector.causes_one(x))) == cause
    assert detector.debug_one(x).splitlines()[3].startswith(repr(cause))


def test_reports_and_errors_show_numpy_values_plainly():
    detector = sd.DensityDetector()
    detector.learn_one({np.str_("volts"): np.float64(230)})
    assert detector.debug_one({"volts": np.float64(2.5)}).split()[7:9] == ["'volts'", "2.5"]
    with pytest.raises(ValueError, match="feature 'volts' is numeric, but got the text 'high'"):
        detector.learn_one({"volts": np.str_("high")})


def test_a_density_keeps_its_own_arguments():
    detector = sd.DensityDetector(sd.ParzenDensity(time_feature="at", bandwidth=1))
    detector.learn_one({"x": 0, "at": 5})
    assert detector.density.pdf(0) == pytest.approx(0.39894228)
    with pytest.raises(ValueError, match="time_feature must be given to the density"):
        sd.DensityDetector(sd.ParzenDensity(), time_feature="at")


def blockwise(detector, rows, size):
    """Score and then learn a few rows at a time, which is quicker than one by one."""
    result = []
    for block in np.split(rows, len(rows) // size):
        result.append(detector.score_many(block))
        detector.learn_many(block)
    return np.concatenate(result)


def test_the_far_tail_is_calibrated():
    values = np.random.default_rng(0).normal(size=200_000)
    found = blockwise(sd.DensityDetector(capacity=300), values, 200)
    assert 140 < (found > 0.999).sum() < 260
    assert 8 < (found > 0.9999).sum() < 40


def test_faded_events_do_not_count_as_many():
    values = np.random.default_rng(0).normal(size=20_000).tolist()
    found = scores(sd.DensityDetector(capacity=100, half_life=50), values)
    assert 10 < (found > 0.999).sum() < 60


@pytest.mark.parametrize("shape", [0.1, 0.3])
def test_the_tail_against_scipy(shape):
    tail = stats.genpareto(shape)
    highest = tail.isf(np.arange(1, 20_001) / 20_000)
    assert chance_beyond(highest, tail.isf(0.1 / 20_000)) == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize("learnt", [np.zeros(50), np.arange(3.0), np.sin(np.arange(3000))])
def test_scores_rise_for_ever_and_stay_below_one(learnt):
    detector = sd.DensityDetector()
    detector.learn_many(learnt)
    found = detector.score_many(np.geomspace(3, 1e100, 300))
    assert (np.diff(found) > 0).all()
    assert found[-1] < 1


@pytest.mark.parametrize("others", [0, 6])
def test_swapped_flags_do_not_deafen_it(others):
    rng, detector = np.random.default_rng(0), sd.DensityDetector()
    noise = pd.DataFrame(rng.normal(size=(1200, 1 + others))).add_prefix("x")
    detector.learn_many(noise.assign(old=noise.index < 600, new=noise.index >= 600))
    x = dict.fromkeys(noise, 0.0) | {"x0": 200.0, "old": 0, "new": 1}
    assert detector.score_one(x) > 0.999
    assert detector.causes_one(x)["x0"] > 0.9


def test_a_wild_start_is_forgotten():
    values = np.r_[0.0, 1e-9, 1e-6, 1e-3, np.random.default_rng(0).normal(size=500)]
    detector = sd.DensityDetector()
    detector.learn_many(values)
    assert detector.score_one(8.0) > 0.999


def twins(n, seed=0):
    """Features a and b agree to within 5% of their spread."""
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 4)), columns=list("abcd"))
    return frame.assign(b=frame["a"] + 0.05 * frame["b"])


@pytest.mark.parametrize("flaw", ["none", "gaps", "anomalies", "merged", "late"])
def test_broken_dependence(flaw):
    frame, detector, other = twins(3000), sd.DensityDetector(), sd.DensityDetector()
    least = 0.999
    if flaw == "gaps":
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    if flaw == "anomalies":  # these would spoil a plain correlation
        frame.loc[::40, "b"], least = 6 * frame["c"][::40] + 6, 0.97
    if flaw == "late":
        frame.loc[:400, "b"] = np.nan
    if flaw == "merged":
        other.learn_many(twins(2000, seed=1)[list("dcba")])
    detector.learn_many(frame)
    detector.merge(other)
    for x in {"a": 0.7, "b": -0.7, "c": 0.0, "d": 0.0}, {"a": 0.7, "b": -0.7, "d": 1.0}:
        assert detector.score_one(x) > least
        causes = detector.causes_one(x)
        assert causes["a"] + causes["b"] > 0.9
    for x in {"a": 0.7, "b": 0.7, "c": 0.0, "d": 0.0}, {"a": 0.7, "c": 0.0, "d": 0.0}:
        assert detector.score_one(x) < 0.5


def test_the_one_of_three_that_disagrees_is_the_cause():
    frame, detector = twins(3000), sd.DensityDetector()
    detector.learn_many(frame.assign(c=frame["a"] + 0.05 * frame["c"]))
    assert detector.causes_one({"a": 1.0, "b": 1.0, "c": 0.0, "d": 1.0})["c"] > 0.9


@pytest.mark.parametrize("name", "ab")
@pytest.mark.parametrize("value", [3.0, 200.0])
def test_of_two_that_disagree_the_stranger_is_the_cause(name, value):
    detector = sd.DensityDetector()
    detector.learn_many(twins(3000))
    assert detector.causes_one(dict.fromkeys("abcd", 0.0) | {name: value})[name] > 0.7


def test_a_category_that_does_not_go_with_the_numbers():
    frame, detector = twins(3000)[["a", "c"]], sd.DensityDetector()
    detector.learn_many(frame.assign(side=np.where(frame["a"] > 0, "right", "left")))
    assert detector.score_one({"a": 1.2, "c": 0.0, "side": "left"}) > 0.99
    assert detector.score_one({"a": 1.2, "c": 0.0, "side": "right"}) < 0.6


@pytest.mark.parametrize("present", [[0, 1, 2, 3], [0, 2, 3], [1, 3]])
def test_the_whitened_distance_against_mahalanobis(present):
    points = twins(800).to_numpy() @ np.triu(np.ones((4, 4)))
    detector = sd.DensityDetector()
    detector.learn_many(points)
    summary = detector._summary
    matrix, spreads = summary.whitened.matrix, summary.store.scale.spread
    correlations = np.linalg.inv(matrix @ matrix)
    assert correlations == pytest.approx(np.corrcoef(points.T), abs=0.05)
    precision = np.linalg.inv((correlations * np.outer(spreads, spreads))[np.ix_(present, present)])
    for query in points[:10, present] + 0.3:
        detector.score_one(dict(zip(present, query, strict=True)))
        distances = np.sort(cdist([query], points[:, present], "mahalanobis", VI=precision)[0])
        assert summary.whitened_distance == pytest.approx(distances[:8].mean(), rel=1e-3)


def test_a_stream_that_grows_too_wide_for_correlations():
    rows, detector = np.random.default_rng(0).normal(size=(3000, 130)), sd.DensityDetector()
    rows[:300, 100:] = np.nan
    found = blockwise(detector, rows, 100)
    assert 0.003 < (found[1500:] > 0.99).mean() < 0.02
    assert sd.from_bytes(detector.to_bytes()).nbytes < 1.3 * 8 * 130 * 1000


@pytest.mark.parametrize("density", [None, sd.HistogramDensity])
def test_causes_are_shares_of_the_features_that_are_there(density):
    detector, events = sd.DensityDetector(density and density()), steady(600)
    assert detector.causes_one(events[0]) == {}
    for x in events:
        before = detector.to_bytes() if detector.n_events % 100 == 0 else None
        causes = detector.causes_one(x | {"unknown": 1}, t=5)
        assert before in (None, detector.to_bytes())
        assert set(causes) == {name for name in detector.features if not pd.isna(x[name])}
        assert list(causes.values()) == sorted(causes.values(), reverse=True)
        assert not causes or sum(causes.values()) == pytest.approx(1)
        detector.learn_one(x)


@pytest.mark.parametrize("form", ["", "-binned", "-parzen"])
def test_a_detector_of_format_1_keeps_its_ranks(form):
    path = FIXTURES / f"format-1/DensityDetector{form}.model"
    detector = sd.load(path)
    old = json.loads(path.with_suffix(".expected.json").read_text())["answers"]
    queries = [{"a": x["a"]} if form == "-binned" else x for x in FURTHER["queries"]]
    assert list(map(detector.score_one, queries)) == pytest.approx(old, abs=0.02)


def test_a_detector_of_format_1_stays_calibrated_as_it_learns_the_second_measure():
    detector = sd.load(FIXTURES / "format-1/DensityDetector.model")
    stream = [x for x, _ in Case(sd.DensityDetector).stream(12_000, seed=3) if "late" in x]
    found = scores(detector, stream)
    assert detector._summary.ranks.slope > 0
    assert (np.reshape(found[-5000:] > 0.95, (5, -1)).mean(axis=1) - 0.05).round(2).tolist() == (
        pytest.approx([0] * 5, abs=0.025)
    )
