import numpy as np
import pytest
from scipy import stats

import streamdens as sd
from benchmarks.shapes import MARRON_WAND, OTHER_SHAPES, l1_error

N = 100_000
NORMAL = np.random.default_rng(0).normal(size=N)


def fitted(values, **arguments):
    model = sd.BinnedParzenDensity(**arguments)
    model.learn_many(values)
    return model


@pytest.mark.parametrize("shapes", [MARRON_WAND, OTHER_SHAPES], ids=["Marron and Wand", "others"])
@pytest.mark.parametrize("seed", range(2))
def test_batch_accuracy_in_64_kib(shapes, seed):
    rng = np.random.default_rng(seed)
    models = [(fitted(shape.sample(N, rng=rng)), shape) for shape in shapes.values()]
    assert np.mean([l1_error(model.pdf, shape) for model, shape in models]) < 0.025
    assert max(model.nbytes for model, _ in models) <= 64 * 1024


STREAMS = {
    "heavy tails": np.random.default_rng(0).standard_cauchy(N),
    "outlier": np.r_[1e15, NORMAL],
    "sorted": np.sort(NORMAL),
    "falling ramp": -np.arange(N),
    "offset": 1.7e9 + NORMAL / 100,
    "jump": NORMAL + 1e6 * (np.arange(N) > N / 2),
    "late jump": NORMAL + 50 * (np.arange(N) > 0.96 * N),
    "random walk": NORMAL.cumsum(),
}


@pytest.mark.parametrize("name", STREAMS)
def test_the_curve_holds_on_awkward_streams(name):
    values = STREAMS[name]
    probes = np.sort(values)[::200]
    assert fitted(values).cdf(probes, smooth=True) == pytest.approx(
        stats.ecdf(values).cdf.evaluate(probes), abs=0.01
    )


def test_repeated_and_integer_values_do_not_collapse_the_width():
    rng = np.random.default_rng(0)
    assert fitted(rng.integers(1, 7, N)).pdf([3, 3.5]) == pytest.approx(1 / 6, rel=0.1)
    assert fitted(NORMAL.round(1)).pdf([0, 0.05]) == pytest.approx(0.4, rel=0.1)
    assert fitted(rng.permutation(NORMAL[:500].repeat(50))).pdf(
        np.linspace(-0.5, 0.5, 50)
    ) == pytest.approx(0.38, abs=0.15)
    assert fitted(NORMAL * (rng.random(N) > 0.4)).pdf([-1, 1]) == pytest.approx(
        0.6 * 0.242, rel=0.1
    )
    assert fitted(np.full(1000, 7.0)).quantile(0.5, smooth=True) == pytest.approx(7)


@pytest.mark.parametrize("unit", [1, 1e-3, 1e6])
def test_the_curve_stays_near_values_that_stand_alone(unit):
    rng = np.random.default_rng(0)
    codes = fitted(unit * rng.choice([200, 404, 500], N, p=[0.9, 0.07, 0.03]))
    assert codes.quantile([0.01, 0.5, 0.93, 0.99], smooth=True) / unit == pytest.approx(
        [200, 200, 404, 500], abs=40
    )
    waits = fitted(unit * rng.lognormal(4, 0.5, N) * (rng.random(N) < 0.5))
    assert waits.quantile([0.01, 0.49], smooth=True) / unit == pytest.approx(0, abs=4)
    assert fitted(np.full(N, unit)).quantile([0.01, 0.99], smooth=True) == pytest.approx(
        unit, rel=0.01
    )


def test_a_bound_holds_the_mass_and_shows_no_dip():
    model = fitted(np.random.default_rng(0).exponential(size=N), bounds=[0, None])
    assert (model.pdf(-1e-9), model.cdf(0), model.quantile(0, smooth=True)) == (0, 0, 0)
    assert model.pdf(0) > max(0.9, model.pdf(0.1))
    assert model.sample(10_000, seed=0).min() >= 0


@pytest.mark.parametrize(
    ("x", "cause"), [({"a": 1, "b": 2}, "one feature"), ({"a": "text"}, "numeric")]
)
def test_it_takes_one_numeric_feature(x, cause):
    with pytest.raises(ValueError, match=cause):
        sd.BinnedParzenDensity().learn_one(x)
