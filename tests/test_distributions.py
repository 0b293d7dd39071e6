"""`pdf`, `logpdf`, `sample` and the smooth `cdf` and `quantile` tell one story."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, stats

import streamdens as sd
from tests.cases import DISTRIBUTIONS, Case, each

VARIANTS = [
    *DISTRIBUTIONS,
    Case(sd.HistogramDensity, {"bins": 40, "bounds": [-1, 9], "min_count": 50}),
    Case(sd.BinnedParzenDensity, {"bounds": [0, 5]}),
    *(
        Case(sd.ParzenDensity, {"kernel": k, "bandwidth": 2})
        for k in (
            "box",
            "ball",
            "triangular",
            "exponential",
            "epanechnikov",
            lambda r: 1 / (1 + r**6),
        )
    ),
]


@pytest.mark.parametrize("case", VARIANTS, ids=range(len(VARIANTS)))
def test_all_agree(case):
    rng, model, grid = np.random.default_rng(0), case(), np.linspace(-30, 40, 70_001)
    model.learn_many(np.r_[rng.gamma(2, size=600), [np.nan] * 60], w=rng.random(660))
    density, levels = model.pdf(grid), np.linspace(0.001, 0.999, 30)
    cdf, quantile = (functools.partial(f, smooth=True) for f in (model.cdf, model.quantile))
    assert np.exp(model.logpdf(grid[::50])) == pytest.approx(density[::50])
    assert integrate.cumulative_trapezoid(density, grid, initial=0)[::100] == pytest.approx(
        cdf(grid[::100]), abs=1e-3
    )
    assert cdf([-np.inf, np.inf]).tolist() == model.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert cdf(quantile(levels)) == pytest.approx(levels)
    assert quantile(0) < quantile(1e-9) < quantile(1)
    assert stats.kstest(model.sample(5000, seed=1), cdf).pvalue > 0.001
    assert model.sample(5, seed=1).tolist() == model.sample(5, seed=1).tolist()


@each(
    [Case(sd.HistogramDensity, {"bins": 6, "joint": j}) for j in (True, False)]
    + [
        Case(sd.ParzenDensity, {"kernel": k, "bandwidth": 1.5})
        for k in ("gaussian", "box", "triangular", "epanechnikov")
    ]
)
def test_samples_in_two_dimensions_follow_the_density(case):
    rng, model = np.random.default_rng(0), case()
    model.learn_many(pd.DataFrame({"z": rng.normal(size=30)}))
    model.learn_many(pd.DataFrame({"z": (z := rng.normal(size=300)), "a": z + rng.random(300)}))
    axis = np.arange(-7.99, 8, 0.02)
    grid = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)[::7]
    masses, sample = model.pdf(grid) * 0.02**2 * 7, model.sample(40_000, seed=0)
    for region in lambda p: p[:, 0] > 1, lambda p: np.abs(p[:, 0] - p[:, 1]) < 0.61:
        assert region(sample).mean() == pytest.approx(masses[region(grid)].sum(), abs=0.015)


@each(DISTRIBUTIONS)
def test_one_feature_in_every_form(case):
    model = case()
    model.learn_many(pd.Series(np.arange(50.0), name="ms"))
    for question in model.pdf, model.cdf:
        answer = question(7)
        assert isinstance(answer, float)
        assert question({"ms": 7}) == question(np.array(7.0)) == answer
        for many in [7], np.array([7]), np.array([[7]]), pd.DataFrame({"ms": [7]}), pl.Series([7]):
            assert list(question(many)) == pytest.approx([answer])


@each(DISTRIBUTIONS)
def test_questions_without_an_answer(case):
    model = case()
    assert model.cdf(0) == 0
    for call in lambda: model.quantile(0.5), lambda: model.sample(1):
        with pytest.raises(ValueError, match="learnt nothing"):
            call()
    model.learn_one({"a": 1})
    with pytest.raises(ValueError, match=r"q .*1\.5"):
        model.quantile([0.5, 1.5])
    if case.takes("absent"):
        model.learn_one({"a": 1, "b": "text"})
        with pytest.raises(ValueError, match="one feature"):
            model.cdf(0)
        with pytest.raises(ValueError, match="'b' is nominal"):
            model.sample(1)
