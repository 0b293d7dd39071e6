import copy
import itertools

import numpy as np
import pytest
from river import datasets
from river.datasets import synth

import streamdens as sd
from streamdens.adaptive.metric import Parameter
from streamdens.classifiers.adaptive.line import to_residuals
from streamdens.events.values import category
from tests.cases import Case, accuracy, hits, teach

BANANAS = list(datasets.Bananas())
RNG = np.random.default_rng


def slope(function, values, i):
    """The central difference of a function in one entry of an array."""
    start, results = values[i], []
    for step in 1e-6, -1e-6:
        values[i] = start + step
        results.append(function())
    values[i] = start
    return (results[0] - results[1]) / 2e-6


@pytest.fixture(params=range(4))
def ensemble(request):
    """A trained model that has just predicted."""
    case = Case(sd.AdaptiveClassifier)
    model = case.trained(400, seed=request.param)
    model.predict_proba_one({"a": 1.0 + request.param / 2, "b": 1.0, "c": "p", "late": -0.5})
    return model._summary


def test_the_votes_gradients(ensemble):
    near, vote, others = ensemble.neighborhood, ensemble.vote, np.array([0.3, -0.2, 0.5])
    metric, smoothing = near.metric, [vote.log_smoothing]
    plain_trusts = near.trusts - metric.parameters[Parameter.BOOST] * near.surprises

    def scores():
        near.trusts[:] = plain_trusts + metric.parameters[Parameter.BOOST] * near.surprises
        (vote.log_smoothing,) = smoothing
        near.weigh(np.exp(metric.log_weights))
        vote.tally(near, ensemble.priors)
        return np.log(vote.scores) + others

    def log_posterior():
        return scores()[1] - np.logaddexp.reduce(scores())

    residuals = scores()
    to_residuals(residuals, 1)
    in_smoothing, weakest = vote.differentiate(near, residuals), near.weights.argmin()
    near.differentiate(np.exp(metric.log_weights))
    found = [*metric.weight_gradients, *metric.parameter_gradients]
    found += [near.gradients[weakest], in_smoothing]
    entries = [(metric.log_weights, j) for j in range(4)]
    entries += [(metric.parameters, d) for d in Parameter]
    entries += [(plain_trusts, weakest), (smoothing, 0)]
    assert found == pytest.approx([slope(log_posterior, *e) for e in entries], rel=1e-4, abs=1e-8)


def test_the_pools_gradients(ensemble):
    pool, posterior = ensemble.pool, np.empty(3)

    def log_posterior():
        pool.combine(posterior)
        return np.log(posterior[1])

    residuals = np.eye(3)[1] - ensemble.posterior
    for expert in range(len(pool.powers)):
        assert pool.gradient(expert, residuals) == pytest.approx(
            slope(log_posterior, pool.powers, expert), abs=1e-7
        )


def test_the_margins_gradients(ensemble):
    margins, line = ensemble.margins, ensemble.margins.line

    def log_likelihood():
        margins.score(0, 0)
        return sum(s[1] - np.logaddexp.reduce(s) for s in (margins.by_cells, line.scores))

    entries = [
        (margins.ratios[0, 0, margins.cells[0]], margins.ratio_squares[0, 0, margins.cells[0]]),
        (line.slopes[0, 1], line.slope_squares[0, 1]),
        (line.biases[0], line.bias_squares[0]),
    ]
    expected = [[slope(log_likelihood, values, k) for k in range(3)] for values, _ in entries]
    before = [values.copy() for values, _ in entries]
    margins.score(0, 0)
    margins.learn(0, 0, 1, 1.0)
    for (values, squares), old, gradient in zip(entries, before, expected, strict=True):
        assert (values - old) * np.sqrt(squares) / 0.25 == pytest.approx(gradient, abs=1e-7)


def test_the_scan_finds_the_strongest_votes(ensemble):
    near = ensemble.neighborhood
    memory, search, metric = near.memory, near.search, near.metric
    recency, sharpness, boost = metric.recency(), metric.sharpness(), metric.parameters[-1]
    for events in range(16):
        near.trust.review(memory, events, boost)
    search.find(memory, metric, 401.0, 0.0, np.inf, -1)
    differences = np.empty((4, memory.size))
    for j in range(4):
        search.describe(memory, j, np.arange(memory.size), differences[j])
    costs = [
        sharpness * search.weights @ differences[:, i]
        + sharpness * recency * np.log1p(401 - memory.born[i])
        - near.trust.of(memory, i, boost, True)
        for i in range(memory.size)
    ]
    assert len(set(np.argsort(costs)[:32]) & set(search.nearest.slots[:32])) >= 31


def long_run(stream):
    return [(x, True) for x, _ in itertools.islice(itertools.cycle(stream), 20_000)]


def one_class_only(stream):
    return list(itertools.islice(itertools.cycle(e for e in stream if e[1]), 20_000))


def wrong_labels(stream):
    return [(x, not y) for x, y in stream[:500]]


def absurd_value(stream):
    return [({"1": 1e300, "2": -1e18}, True)]


@pytest.mark.parametrize("upset", [long_run, one_class_only, wrong_labels, absurd_value])
def test_it_never_gets_stuck(upset):
    model = teach(sd.AdaptiveClassifier(), BANANAS[:2000])
    undisturbed = hits(copy.deepcopy(model), BANANAS[2000:])[-1500:].mean()
    teach(model, upset(BANANAS[:2000]))
    assert hits(model, BANANAS[2000:])[-1500:].mean() > undisturbed - 0.015


@pytest.mark.parametrize(
    "extra",
    [
        lambda i, rng: {f"noise {j}": rng.normal() for j in range(20)},
        lambda i, rng: {"id": f"event {i}"},
        lambda i, rng: {"id": i},
        lambda i, rng: {"sleeper": 1e6 * rng.normal() * (i > 2500)},
    ],
    ids=["noise", "unique text", "unique number", "wakes up"],
)
def test_useless_features_cost_little(extra):
    rng, model = RNG(0), sd.AdaptiveClassifier()
    padded = [(x | extra(i, rng), y) for i, (x, y) in enumerate(BANANAS)]
    assert hits(model, padded).mean() > hits(sd.AdaptiveClassifier(), BANANAS).mean() - 0.02


def test_it_explains_itself():
    rng, model = RNG(0), sd.AdaptiveClassifier()
    teach(model, ((x | {"noise": rng.normal(), "constant": 1}, y) for x, y in BANANAS))
    weights = model.feature_weights
    assert sum(weights.values()) == pytest.approx(1)
    assert weights["constant"] == 0
    assert weights["noise"] < min(weights["1"], weights["2"]) / 5
    classes, neighbours, features = model.debug_one(BANANAS[0][0]).split("\n\n")
    assert classes.splitlines()[1].startswith(str(model.predict_one(BANANAS[0][0])))
    assert len(neighbours.splitlines()) == 6
    assert features.splitlines()[1].startswith(repr(max(weights, key=weights.get)))


def test_an_old_concept_is_recognised_when_it_returns():
    concepts = (synth.Sine(classification_function=i % 2, seed=i).take(600) for i in range(10))
    right = hits(sd.AdaptiveClassifier(), itertools.chain(*concepts)).reshape(10, 600)
    assert right[4:, :100].mean() > right[1, :100].mean() + 0.1


def test_knowing_the_delay_helps():
    rng, labels = RNG(0), np.repeat(RNG(1).integers(2, size=200), 30)
    stream = [({"x": rng.normal(y)}, y) for y in labels.tolist()]

    def delayed(model):
        right = 0
        for (x, y), late in zip(stream[100:], stream, strict=False):
            right += model.predict_one(x) == y
            model.learn_one(*late)
        return right / 5900

    assert delayed(sd.AdaptiveClassifier(label_delay=100)) > max(
        0.65, delayed(sd.AdaptiveClassifier()) + 0.05
    )


def test_a_merge_keeps_both_sides_points_and_blends_their_tuning():
    rng = RNG(0)
    a, b = (
        teach(sd.AdaptiveClassifier(), ((x | {"noise": rng.normal()}, y) for x, y in half))
        for half in (BANANAS[:900], BANANAS[900:1800])
    )
    expected = (
        a._summary.neighborhood.metric.log_weights + b._summary.neighborhood.metric.log_weights
    ) / 2
    a.merge(b)
    assert a._summary.neighborhood.memory.size == 1800
    assert a._summary.neighborhood.metric.log_weights == pytest.approx(expected)
    assert accuracy(a, BANANAS[1800:]) > 0.87


def test_it_stays_within_two_mebibytes_on_54_features():
    model = sd.AdaptiveClassifier()
    model.learn_many(RNG(0).normal(size=(100, 54)), np.arange(100) % 7)
    assert model.nbytes <= 2 * 2**20


def test_a_category_that_has_died_out_gives_up_its_cell():
    model = sd.AdaptiveClassifier(category_limit=4)
    teach(model, (({"shop": f"old {i % 4}"}, i % 2) for i in range(40)))
    teach(model, (({"shop": f"new {i % 4}"}, i % 2) for i in range(400)))
    assert set(model._summary.margins.codes[0]) == {category("", f"new {i}") for i in range(4)}
