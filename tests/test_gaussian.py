"""The short way to a Gaussian estimate keeps the formula's answers."""

import numpy as np
import pytest
from scipy.special import logsumexp

import streamdens as sd
from streamdens.smoothing import gaussian


def test_powers_of_a_half_are_right_to_15_digits():
    halvings = np.append(np.random.default_rng(0).uniform(0, 900, 3000), np.arange(0, 900.5, 0.5))
    heights = [gaussian.sum_of_heights(np.array([each]), np.ones(1)) for each in halvings]
    np.testing.assert_allclose(heights, np.exp2(-halvings), rtol=1e-15)


@pytest.mark.parametrize("features", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("weight", [1.0, 1e-280, 1e90])
def test_log_densities_near_and_far(features, weight):
    rng, h = np.random.default_rng(0), 0.3
    points, labels = 1e6 + rng.normal(size=(203, features)), rng.integers(2, size=203)
    weights = weight * rng.uniform(0.5, 2, size=203)
    queries = 1e6 + rng.normal(size=(300, features)) * np.geomspace(0.1, 100, 300)[:, None]
    squares = (((queries[:, None] - points) / h) ** 2).sum(axis=2)

    def formula(chosen):
        shares = weights[chosen] / weights[chosen].sum()
        log_volume = features * np.log(h * np.sqrt(2 * np.pi))
        return logsumexp(-squares[:, chosen] / 2, 1, shares) - log_volume

    density, classifier = sd.ParzenDensity(bandwidth=h), sd.ParzenClassifier(bandwidth=h)
    density.learn_many(points, w=weights)
    classifier.learn_many(points, labels, w=weights)
    np.testing.assert_allclose(density.logpdf(queries), formula(labels >= 0), 1e-13, 1e-12)
    np.testing.assert_allclose(classifier.logpdf(queries, 1), formula(labels == 1), 1e-13, 1e-12)
