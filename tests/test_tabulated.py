"""A distribution from a table of quantiles, against SciPy's."""

import math

import numpy as np
import pytest
from scipy import stats

from streamdens.regressors.tabulated import TabulatedDistribution

LEVELS = np.linspace(0.01, 0.99, 99)


def test_a_table_of_laplaces_quantiles_gives_that_distribution_with_its_tails():
    answer = TabulatedDistribution(3.0, 100, LEVELS, stats.laplace.ppf(LEVELS, 3))
    values, levels = np.linspace(-20, 20, 81), [0, 1e-6, 0.05, 0.5, 0.995, 1]
    np.testing.assert_allclose(answer.cdf(values), stats.laplace.cdf(values, 3), atol=1e-3)
    np.testing.assert_allclose(answer.logpdf(values), stats.laplace.logpdf(values, 3), atol=0.3)
    np.testing.assert_allclose(answer.quantile(levels), stats.laplace.ppf(levels, 3))
    assert not answer.pmf([*values, *answer.quantile(LEVELS)]).any()


def test_repeated_values_and_the_floor_have_their_own_mass():
    values = np.array([-1.0, 1.0, 2.0, 2.0, 4.0, 4.0])
    answer = TabulatedDistribution(2, 100, np.array([0.1, 0.3, 0.4, 0.7, 0.9, 0.95]), values, 0.0)
    assert answer.pmf([-1, 0, 1, 2, 4, 5]) == pytest.approx([0, 0.2, 0, 0.3, 0.1, 0])
    assert answer.cdf([-1e-9, 0, 2, 3, 4]) == pytest.approx([0, 0.2, 0.7, 0.8, 1])
    assert answer.pdf([-1, 2, 3, 5]) == pytest.approx([0, 0.3, 0.1, 0])
    assert answer.interval() == (0, 4) == tuple(answer.quantile([0, 1]))
    assert answer.interval(0.999) == (-math.inf, math.inf)
