import numpy as np
import pandas as pd
import pytest
from river import anomaly, datasets
from sklearn.metrics import roc_auc_score

import streamdens as sd
from tests.cases import DENSITIES, Case, each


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
