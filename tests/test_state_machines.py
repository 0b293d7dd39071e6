"""Random runs of learning, asking, refusing, merging, saving and loading, against the oracles."""

import copy
import datetime as dt
import math

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import streamdens as sd
from tests import oracles
from tests.cases import Case, ask, is_sound, learn, learn_many

EDGES = [-4.0, -1.0, 0.5, 1.0, 4.0]
FADING = {"half_life": dt.timedelta(seconds=40)}
PLAIN = FADING | {"alpha": 0}

coordinates = st.integers(-20, 20).map(lambda n: n / 4)
events = st.tuples(
    coordinates,
    coordinates,
    st.sampled_from("xyz"),
    st.sampled_from([0.5, 1.0, 3.0]),
    st.integers(0, 300),
)
queries = st.tuples(coordinates, coordinates).map(lambda point: np.array(point) + 0.01)


def log_histogram(points, weights, query):
    density = oracles.histogram_pdf(points, weights, [EDGES] * 2, np.clip(query, -4, 4))
    return math.log(density) if density else -math.inf


# Each takes points, labels, faded weights and a query.
ORACLES = {
    "HistogramDensity": lambda p, y, w, q: oracles.histogram_pdf(p, w, [EDGES] * 2, q),
    "HistogramClassifier": lambda p, y, w, q: oracles.bayes(
        y, w, lambda k: log_histogram(p[k], w[k], q)
    ),
    "ParzenDensity": lambda p, y, w, q: math.exp(oracles.parzen_logpdf(p, w, 1.5, q)),
    "ParzenClassifier": lambda p, y, w, q: oracles.bayes(
        y, w, lambda k: oracles.parzen_logpdf(p[k], w[k], 1.5, q)
    ),
    "KNNDensity": lambda p, y, w, q: oracles.knn_pdf(p, w, 3, q),
    "KNNClassifier": lambda p, y, w, q: oracles.knn_posterior(p, y, w, 3, q),
}
MACHINES = [
    Case(sd.HistogramDensity, FADING | {"bins": EDGES}),
    Case(sd.HistogramClassifier, PLAIN | {"bins": EDGES}),
    Case(sd.ParzenDensity, FADING | {"bandwidth": 1.5}),
    Case(sd.ParzenClassifier, PLAIN | {"bandwidth": 1.5}),
    Case(sd.KNNDensity, FADING | {"k": 3, "scale": False, "index": "kdtree"}),
    Case(sd.KNNClassifier, PLAIN | {"k": 3, "scale": False}),
    Case(sd.BinnedParzenDensity, FADING | {"bins": 8}),
    Case(sd.AdaptiveClassifier, {"capacity": 12}),
    Case(sd.DensityDetector, FADING | {"capacity": 12}),
]


class Machine(RuleBasedStateMachine):
    """Keeps every event for the oracle, and a twin that only learns, one by one, and merges."""

    def __init__(self, case):
        super().__init__()
        self.case, self.model, self.twin, self.history = case, case(), case(), []
        self.width = 1 if case.cls is sd.BinnedParzenDensity else 2

    def as_dict(self, point):
        return dict(enumerate(point[: self.width]))

    def teach(self, model, batch):
        for *point, y, w, t in batch:
            learn(model, self.as_dict(point), y, w=w, t=t)
        return model

    def columns(self):
        u, v, labels, weights, times = map(np.array, zip(*self.history, strict=True))
        faded = oracles.faded(weights, times, 40 if self.case.takes("half_life") else math.inf)
        return np.c_[u, v], labels, faded

    @rule(batch=st.lists(events, min_size=1, max_size=8), at_once=st.booleans())
    def learn(self, batch, at_once):
        if at_once:
            u, v, y, w, t = zip(*batch, strict=True)
            learn_many(self.model, np.c_[u, v][:, : self.width], y, w=w, t=t)
        else:
            self.teach(self.model, batch)
        self.teach(self.twin, batch)
        self.history += batch

    @rule(batch=st.lists(events, max_size=15))
    def merge(self, batch):
        other = self.teach(self.case(), batch)
        self.model.merge(other)
        self.twin.merge(other)
        self.history += batch

    @rule(by_bytes=st.booleans())
    def save_and_load(self, by_bytes):
        self.model = sd.from_bytes(self.model.to_bytes()) if by_bytes else copy.deepcopy(self.model)

    @rule(value=st.sampled_from([math.inf, [1]]), at_once=st.booleans())
    def refuse(self, value, at_once):
        rows = np.array([[1.0], [None]])
        rows[1, 0] = value
        with pytest.raises((ValueError, TypeError)):  # noqa: PT012
            if at_once:
                learn_many(self.model, rows, ["new", "x"], t=1000)
            else:
                learn(self.model, {0: value}, "new", t=1000)

    @precondition(lambda self: self.history)
    @rule(query=queries)
    def ask(self, query):
        answer = ask(self.model, self.as_dict(query))
        assert is_sound(answer)
        assert answer == ask(copy.deepcopy(self.twin), self.as_dict(query))
        if oracle := ORACLES.get(self.case.cls.__name__):
            assert answer == pytest.approx(oracle(*self.columns(), query), rel=1e-8, abs=1e-13)

    @invariant()
    def equals_its_twin(self):
        assert self.model.to_bytes() == self.twin.to_bytes()

    @precondition(lambda self: self.history)
    @invariant()
    def has_counted_every_event(self):
        points, labels, weights = self.columns()
        summary = self.model._summary
        if self.case.is_classifier:
            assert self.model.class_counts == pytest.approx(
                {y: weights[labels == y].sum() for y in labels}
            )
        elif self.case.cls is sd.BinnedParzenDensity:
            cells = summary.cells
            moment = cells.centres[: cells.size] @ cells.weights[: cells.size]
            moment += cells.new_values[: cells.waiting] @ cells.new_weights[: cells.waiting]
            assert moment / summary.clock.unit() == pytest.approx(points[:, 0] @ weights, abs=1e-9)
        else:
            assert summary.class_weights()[0] / summary.clock.unit() == pytest.approx(weights.sum())


@pytest.mark.parametrize("case", MACHINES, ids=lambda case: case.cls.__name__)
def test_any_sequence_of_calls(case):
    limits = settings(
        max_examples=25,
        stateful_step_count=25,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Machine(case), settings=limits)
