"""`cdf` and `quantile` describe the events, whatever they are and whenever they are asked."""

import datetime as dt
import functools
import pickle
from pathlib import Path

import numpy as np
import pytest

import streamdens as sd
from benchmarks.quantiles import streams
from streamdens.cli.chart import chart_lines
from streamdens.exceptions import RoughQuantileWarning
from tests.cases import DISTRIBUTIONS, Case, each
from tests.oracles import Ranks, faded

N = 30_000
STREAMS = streams(N)
LEVELS = np.unique(np.r_[np.linspace(0, 1, 201), 1e-4, 1e-3, 1 - 1e-3, 1 - 1e-4])
# What the manual promises at each level.
ALLOWED = np.interp(np.minimum(LEVELS, 1 - LEVELS), [1e-3, 1e-2, 0.03], [3e-4, 1.5e-3, 5e-3])
FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = [
    *DISTRIBUTIONS,
    Case(sd.BinnedParzenDensity, {"bins": 8}),
    Case(sd.HistogramDensity, {"bins": "integer"}),
    Case(sd.ParzenDensity, {"bandwidth": {"other": 1.0}}),
]


def fitted(case, values, w=None, **arguments):
    model = case(**arguments)
    model.learn_many(values, w=w)
    return model


def assert_true_ranks(model, values, weights=None):
    truth, answers = Ranks(values, weights), model.quantile(LEVELS)
    assert truth.cdf_error(model) <= 0.005
    assert (truth.quantile_errors(answers, LEVELS) <= ALLOWED).all()
    assert (answers[0], answers[-1]) == (values.min(), values.max())
    assert (np.diff(answers) >= 0).all()
    assert (np.diff(model.cdf(truth.values)) >= 0).all()


@each(EXAMPLES)
def test_a_late_jump_and_repeated_values(case):
    rng = np.random.default_rng(0)
    latencies = np.r_[rng.normal(40, 5, 1000), rng.normal(5000, 200, 12)]
    assert fitted(case, latencies).quantile(0.99) == np.sort(latencies)[1001]
    sizes = fitted(case, rng.permutation(np.repeat([500, 2000, 8000], [3000, 1200, 300])))
    assert sizes.quantile([0, 0.05, 2 / 3, 0.7, 0.99]).tolist() == [500, 500, 500, 2000, 8000]
    assert sizes.cdf([499.9, 500, 1999, 8000]).tolist() == [0, 2 / 3, 2 / 3, 1]


@each([*DISTRIBUTIONS, Case(sd.ParzenDensity, {"keep": "latest"})])
def test_a_short_stream_is_exact_after_every_event(case):
    values, model = np.random.default_rng(0).lognormal(size=100).round(2), case()
    for n, value in enumerate(values.tolist(), 1):
        model.learn_one(value)
        ordered = np.sort(values[:n])
        assert model.quantile(np.arange(1, n + 1) / n).tolist() == ordered.tolist()
        assert model.cdf(value) == (ordered <= value).mean()
    assert np.isnan(model.cdf(np.nan))


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.parametrize("weighing", ["even", "heavy", "fading"])
def test_ranks_hold_at_any_moment(name, weighing):
    values, rng = STREAMS[name], np.random.default_rng(0)
    given = rng.pareto(0.8, N) if weighing == "heavy" else np.ones(N)
    half_life = 1500 if weighing == "fading" else None
    model, start = sd.BinnedParzenDensity(half_life=half_life), 0
    for stop in np.geomspace(700, N, 9).astype(int):
        model.learn_many(values[start:stop], w=given[start:stop])
        weights = faded(given[:stop], range(stop), half_life or np.inf)
        assert_true_ranks(model, values[:stop], weights)
        start = stop
    assert model.nbytes <= 64 * 1024


@each(DISTRIBUTIONS)
def test_late_events_count_with_their_own_time(case):
    rng = np.random.default_rng(0)
    times = np.arange(N) + rng.exponential(300, N)
    values, model = times / 100 + rng.normal(size=N), case(half_life=dt.timedelta(seconds=100))
    with pytest.warns(sd.exceptions.StaleEventWarning):
        model.learn_many(values, t=times)  # long enough for the landmark to move
    assert_true_ranks(model, values, faded(np.ones(N), times, 100))


@pytest.mark.parametrize("name", STREAMS)
def test_ranks_hold_through_many_merges(name):
    def merge(a, b):
        a.merge(b)
        return a

    def shards():
        return [fitted(sd.BinnedParzenDensity, part) for part in np.array_split(STREAMS[name], 16)]

    tree = shards()
    while len(tree) > 1:
        tree = list(map(merge, tree[::2], tree[1::2]))
    for model in tree[0], functools.reduce(merge, shards()):
        assert_true_ranks(model, STREAMS[name])


@each(DISTRIBUTIONS)
def test_heavy_tails_before_and_after_a_merge(case):
    values = np.random.default_rng(0).pareto(0.7, N)
    model = fitted(case, values[:20_000])
    assert_true_ranks(model, values[:20_000])
    model.merge(fitted(case, values[20_000:], w=5))
    assert_true_ranks(model, values, np.where(np.arange(N) < 20_000, 1, 5))


@each(DISTRIBUTIONS)
def test_a_loop_a_batch_and_a_reload_agree(case):
    values, loop = STREAMS["random walk"][:2500], case()
    for i, value in enumerate(values.tolist()):
        loop.learn_one(value)
        loop.quantile(0.5)
        loop = pickle.loads(pickle.dumps(loop)) if i % 500 == 20 else loop
    assert loop.to_bytes() == fitted(case, values).to_bytes()


def test_a_window_gives_the_ranks_of_its_own_events():
    values = STREAMS["random walk"][:3000]
    model = fitted(sd.ParzenDensity, values, keep="latest", capacity=900, half_life=400)
    assert Ranks(values[-900:], faded(np.ones(900), range(900), 400)).cdf_error(model) < 1e-12


@each(DISTRIBUTIONS, taking="absent")
def test_absent_values_count_as_zero_and_missing_ones_not_at_all(case):
    model, other = case(absent="zero"), case(absent="zero")
    for x in {}, {}, {"a": 5}, {"a": None}, {}:
        model.learn_one(x)
    assert model.cdf(0) == 3 / 4
    other.learn_one({}, w=4)
    model.merge(other)
    assert model.cdf(0) == 7 / 8
    model.learn_one({"b": 1})
    assert sd.from_bytes(model.to_bytes()).features == ["a", "b"]


@pytest.mark.parametrize("bandwidth", [1.0, {0: 1.0}, "scott", "sqrt"], ids=str)
def test_a_bandwidth_that_is_not_tuned_gives_the_curve(bandwidth):
    model = fitted(sd.ParzenDensity, [0.0, 10.0], bandwidth=bandwidth)
    assert model.cdf(0) == model.cdf(0, smooth=True) == pytest.approx(0.25, abs=0.01)
    assert model.quantile(0.01) < 0


@pytest.mark.parametrize("name", ["BinnedParzenDensity", "HistogramDensity", "ParzenDensity"])
def test_a_short_stream_in_format_1_gives_exact_quantiles(name):
    model = sd.load(FIXTURES / f"format-1/quantiles/{name}-short.model")
    assert Ranks(old_stream(300)).cdf_error(model) < 1e-12


def old_stream(n):
    """What the files in `format-1/quantiles` learnt: every third value is 7."""
    levels = np.arange(1, n + 1) * 0.6180339887498949 % 1
    return np.where(np.arange(n) % 3, (1 / levels).round(4), 7.0)


def test_the_cells_of_format_1_give_true_ranks_and_go_on():
    values, model = (
        old_stream(N),
        sd.load(FIXTURES / "format-1/quantiles/BinnedParzenDensity.model"),
    )
    assert Ranks(values).cdf_error(model) < 0.003
    assert values.min() <= model.quantile(0) < model.quantile(0.7) == 7
    model.learn_many(STREAMS["normal"])
    assert Ranks(np.r_[values, STREAMS["normal"]]).cdf_error(model) < 0.003


@pytest.mark.parametrize("name", ["HistogramDensity", "ParzenDensity"])
@pytest.mark.filterwarnings("error")
def test_a_sample_of_format_1_warns_until_it_is_outweighed(name):
    warned, outweighed = (sd.load(FIXTURES / f"format-1/quantiles/{name}.model") for _ in "ab")
    with pytest.warns(RoughQuantileWarning, match="format 1"):
        assert Ranks(old_stream(N)).cdf_error(warned) < 0.05
    outweighed.learn_many(STREAMS["normal"], w=10)
    truth = Ranks(np.r_[old_stream(N), STREAMS["normal"]], np.repeat([1, 10], N))
    assert truth.cdf_error(outweighed) < 0.005


def test_the_chart_shows_the_least_value_and_no_teeth():
    codes = fitted(sd.BinnedParzenDensity, np.repeat([200, 404, 500], [80, 10, 10]))
    *bars, axis = chart_lines(codes, 31, ascii_only=True)
    assert bars == ["#"] * 7 + ["#" + " " * 19 + "#" + " " * 9 + "#"]
    assert axis.split() == ["200", "350", "500"]
    even = fitted(sd.BinnedParzenDensity, np.arange(100).repeat(3))
    assert chart_lines(even, 64, ascii_only=True)[:-1] == ["#" * 50] * 8
