import math

import numpy as np
import pytest
from scipy import stats

import streamdens as sd
from tests import oracles
from tests.cases import teach

KERNELS = ["box", *oracles.PROFILES]


def quartic(r):
    return 7 * max(1 - r * r, 0) ** 2


def fitted(values, w=None, **arguments):
    model = sd.ParzenDensity(**arguments)
    model.learn_many(values, w=w)
    return model


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dimensions", [1, 3, 20])
def test_against_brute_force(kernel, dimensions):
    rng = np.random.default_rng(0)
    points, labels, weights = (
        rng.normal(size=(150, dimensions)),
        rng.integers(8, size=150),
        rng.random(150),
    )
    h = rng.uniform(0.5, 1, dimensions) * math.sqrt(dimensions) * 2
    arguments = {"kernel": kernel, "bandwidth": dict(enumerate(h / 2)), "bandwidth_factor": 2}
    density, classifier = (
        fitted(points, weights, **arguments),
        sd.ParzenClassifier(**arguments, alpha=0),
    )
    classifier.learn_many(points, labels, w=weights)
    for query in np.r_[rng.normal(size=(10, dimensions)), np.full((1, dimensions), 300)]:

        def oracle(rows, query=query):
            return oracles.parzen_logpdf(points[rows], weights[rows], h, query, kernel)

        x = dict(enumerate(query))
        assert density.logpdf(x) == pytest.approx(oracle(slice(None)), rel=1e-7)
        assert classifier.logpdf(x, 3) == pytest.approx(oracle(labels == 3), rel=1e-7)
        assert classifier.predict_proba_one(x) == pytest.approx(
            oracles.bayes(labels, weights, oracle)
        )


@pytest.mark.parametrize(
    "kernel", [*KERNELS, quartic, lambda r: 1 / math.cosh(r), lambda r: float(r < 0.3)]
)
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_every_kernel_integrates_to_one(kernel, dimensions):
    model = fitted(np.zeros((1, dimensions)), kernel=kernel, bandwidth=0.7)
    reach = 12 if model.pdf(np.ones((1, dimensions)))[0] else 0.75
    cube = (stats.qmc.Sobol(dimensions, seed=0).random(2**18) - 0.5) * 2 * reach
    assert model.pdf(cube).mean() * (2 * reach) ** dimensions == pytest.approx(1, abs=0.01)


def test_a_kernel_of_ones_own_matches_the_one_built_in():
    points = np.random.default_rng(0).normal(size=(50, 4))
    own = fitted(points, kernel=lambda r: math.exp(-r * r / 2), bandwidth=0.8)
    assert own.pdf(points + 0.3) == pytest.approx(
        fitted(points, bandwidth=0.8).pdf(points + 0.3), rel=1e-4
    )


@pytest.mark.parametrize("kernel", [lambda r: 1 - r, lambda r: 0, lambda r: math.nan, "cosine"])
def test_bad_kernels(kernel):
    with pytest.raises(ValueError, match="kernel"):
        sd.ParzenDensity(kernel=kernel)


def test_the_rim_is_inside():
    assert fitted([0.0], kernel="box", bandwidth=0.6).pdf([-0.3, 0.3, 0.3001]) == pytest.approx(
        [1 / 0.6, 1 / 0.6, 0]
    )


def test_rules_of_thumb_count_the_stored_points():
    values = np.random.default_rng(0).normal(0, 3, size=(900, 1))
    window = {"keep": "latest", "capacity": 400}
    for rule, h, tolerance in (
        ("sqrt", 2 / 20, 1e-9),
        ("scott", 2 * values[500:].std() * 400**-0.2, 0.02),
    ):
        model = fitted(values, bandwidth=rule, bandwidth_factor=2, **window)
        assert model.logpdf(0.5) == pytest.approx(
            oracles.parzen_logpdf(values[500:], np.ones(400), h, [0.5]), abs=tolerance
        )


@pytest.mark.parametrize("kernel", KERNELS)
def test_tuning_beats_the_rule_of_thumb_on_several_modes(kernel):
    rng, grid = np.random.default_rng(0), np.linspace(-2, 14, 800)
    values = rng.normal(4 * rng.integers(4, size=3000), 0.2)
    truth = stats.norm.pdf(grid[:, None], [0, 4, 8, 12], 0.2).mean(axis=1)
    tuned, scott = (
        np.abs(fitted(values, kernel=kernel, bandwidth=b).pdf(grid) - truth).mean() * 16
        for b in ("auto", "scott")
    )
    assert tuned < min(0.22, scott / 2)


def test_repeated_values_do_not_collapse_the_width():
    assert 0.3 < fitted(np.random.default_rng(0).normal(size=3000).round(1)).pdf(0.05) < 0.5


def test_categories_sum_to_one_and_gaps_keep_the_integral():
    rng, grid = np.random.default_rng(0), np.linspace(-12, 12, 1201)
    events = [{"x": rng.normal(i % 3), "c": "abc"[i % 3]} for i in range(300)]
    for x in events[::5]:
        x[str(rng.choice(["x", "c"]))] = None
    model = teach(sd.ParzenDensity(bandwidth=1), ((x, None) for x in events))
    by_category = [[model.pdf({"x": v, "c": c}) for v in grid] for c in "abc"]
    assert np.sum(by_category, axis=0) == pytest.approx([model.pdf({"x": v}) for v in grid])
    assert np.sum(by_category) * 0.02 == pytest.approx(1)
    assert model.pdf({"x": -1, "c": "a"}) > 2 * model.pdf({"x": -1, "c": "c"})


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_values_that_stand_alone_get_narrow_windows(kernel, unit):
    rng = np.random.default_rng(0)

    def mass(model, low, high):
        grid = np.linspace(low, high, 4001) * unit
        by_cdf = np.diff(model.cdf(grid[[0, -1]], smooth=True))[0]
        assert np.trapezoid(model.pdf(grid), grid) == pytest.approx(by_cdf, abs=0.01)
        return by_cdf

    codes = fitted(unit * np.repeat([500, 2000, 8000], [600, 240, 60]), kernel=kernel)
    assert mass(codes, 350, 650) == pytest.approx(2 / 3, abs=0.01)
    values = rng.normal(size=1000) * (rng.random(1000) < 0.6)
    zeros = fitted(unit * values, kernel=kernel)
    assert mass(zeros, -0.1, 0.1) == pytest.approx((abs(values) < 0.1).mean(), abs=0.02)
    assert mass(zeros, 0.1, 0.6) == pytest.approx(0.6 * 0.186, abs=0.025)
    assert (abs(zeros.sample(5000, seed=0)) < 0.1 * unit).mean() > 0.4


def test_a_window_narrows_only_along_the_feature_whose_value_stands_alone():
    rng, axis = np.random.default_rng(0), np.linspace(-5, 5, 301)
    points = rng.normal(size=(600, 2))
    points[::2, 1] = 0
    joint = fitted(points).pdf(np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
    masses = joint.reshape(301, 301) / 30**2
    assert masses.sum() == pytest.approx(1, abs=0.01)
    assert masses[abs(axis) < 0.11].sum() == pytest.approx(0.54, abs=0.03)
    assert masses.sum(axis=0) * 30 == pytest.approx(stats.norm.pdf(axis), abs=0.06)


@pytest.mark.parametrize("values", [[0, 1], [1, 2, 3, 4, 5, 6], [10, 20, 30]], ids=str)
def test_evenly_spaced_values_do_not_stand_alone(values):
    model = fitted(np.tile(values, 150))
    assert model.pdf(np.mean(values[:2])) > model.pdf(values[0]) / 2
