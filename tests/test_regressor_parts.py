"""The regressor's algebra against NumPy and SciPy, and its pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import streamdens as sd
from streamdens.integrations import plot
from streamdens.regressors.cholesky import factorise, solve
from streamdens.regressors.kernels import evaluate, invert
from tests.test_regressor import events, taught, trial, wavy


@pytest.fixture
def ax():
    plt.switch_backend("agg")
    yield plt.subplots()[1]
    plt.close("all")


@pytest.mark.parametrize("n", [1, 7, 17, 32])
def test_cholesky_solves_as_numpy_does(n):
    rng = np.random.default_rng(n)
    half, ridges, values = rng.normal(size=(32, 40)), rng.random(n), rng.normal(size=n)
    matrix, factor, inverses = half @ half.T, np.full((32, 32), np.nan), np.empty(32)
    expected = np.linalg.solve(matrix[:n, :n] + np.diag(ridges), values)
    factorise(matrix, ridges, factor, inverses)
    solve(factor, inverses, values)
    np.testing.assert_allclose(values, expected, rtol=1e-9)


def test_kernels_are_students():
    kernels = np.array([[-30.0, 0.0, 2.0], [50.0, 1.0, 4.0], [0.2, 0.5, 0.3]])
    parts, weights = stats.t(4, kernels[0], 1 / kernels[1]), kernels[2]
    for value in -31.0, -10.0, 0.3, 9.0:
        below, density, _ = evaluate(kernels, 0, 3, value)
        assert (below, density) == pytest.approx(
            (weights @ parts.cdf(value), weights @ parts.pdf(value))
        )
        assert invert(kernels, 3, below) == pytest.approx(value, abs=1e-4)


def test_kriging_weights_and_slopes_are_those_of_the_formula():
    model = taught(*wavy(500))
    model.predict_one({0: 0.4, 1: 0.6, 2: 0.5})
    near, kriging = model._summary.neighborhood, model._summary.experts.kriging
    scales = near.search.weights * (near.search.weights > 0.05 * near.search.weights.max())
    points = np.c_[near.memory.scores[:, near.slots()], near.search.query].T * scales
    squares = ((points[:, None] - points) ** 2).sum(axis=-1)

    def weights(log_steepness, log_nugget):
        covariances = 1 / (1 + np.exp(log_steepness) * squares / squares[-1, :-1].mean())
        nuggets = np.diag(np.exp(log_nugget) / near.weights**0.25)
        return np.linalg.solve(covariances[:-1, :-1] + nuggets, covariances[-1, :-1])

    at, offsets = np.array([kriging.log_steepness, kriging.log_nugget]), np.sin(np.arange(32.0))
    np.testing.assert_allclose(kriging.weights, weights(*at), atol=1e-9)
    slopes = [(weights(*at + h) - weights(*at - h)) @ offsets / 2e-4 for h in 1e-4 * np.eye(2)]
    assert kriging.differentiate(offsets) == pytest.approx(slopes, rel=1e-4)


def test_the_band_is_the_answers_that_were_given(ax):
    X, y = wavy(100)
    means, low, high = trial(X, y)
    assert plot.prediction_band(sd.AdaptiveRegressor(), events(X, y), ax) is ax
    assert ax.lines[0].get_ydata()[1:].tolist() == means[1:].tolist()
    assert ax.lines[1].get_ydata().tolist() == y.tolist()
    drawn = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(drawn) == {*low[np.isfinite(high)], *high[np.isfinite(high)]}


def test_the_conditional_density_is_the_pdf(ax):
    model, x = taught(*wavy(300)), {0: 0.5, 1: 0.5}
    values, heights = plot.conditional_density(model, x, ax).lines[0].get_data()
    assert heights == pytest.approx(model.predict_proba_one(x).pdf(values))
    assert np.trapezoid(heights, values) > 0.98
    with pytest.raises(TypeError, match="no regressor"):
        plot.conditional_density(sd.KNNClassifier(), x, ax)
    with pytest.raises(ValueError, match="learnt nothing"):
        plot.conditional_density(sd.AdaptiveRegressor(), x, ax)
