"""Memory stops growing."""

import gc
import tracemalloc

import numpy as np
import pandas as pd

import streamdens as sd
from streamdens.compiled import layout
from streamdens.events.values import RECENT_CODES
from tests.cases import CASES, CLASSIFIERS, DEFAULTS, ask, each, learn, learn_many


@each(DEFAULTS)
def test_memory_is_fixed_even_when_every_event_brings_a_category(case):
    rng, model = (
        np.random.default_rng(0),
        case(**{"capacity": 100} if case.takes("capacity") else {}),
    )

    def feed(first, stop):
        """Return nbytes, and all that Python and NumPy hold, after more events."""
        X = pd.DataFrame({"a": rng.standard_cauchy(stop - first)})
        if case.cls is not sd.BinnedParzenDensity:
            X["id"] = [f"user {i}" for i in range(first, stop)]
        learn_many(model, X[2000:], np.arange(len(X) - 2000) % 3)
        for i, x in enumerate(X[:2000].to_dict("records")):
            ask(model, x)
            learn(model, x, i % 3)
        assert len(RECENT_CODES) <= 4096
        RECENT_CODES.clear()
        del X
        gc.collect()
        return model.nbytes, tracemalloc.get_traced_memory()[0]

    feed(0, 5000)
    tracemalloc.start()
    early, late = feed(5000, 10_000), feed(10_000, 100_000)
    tracemalloc.stop()
    assert late[0] == early[0]
    assert late[1] - early[1] < 20_000


@each(DEFAULTS)
def test_nbytes_covers_the_state_and_not_the_limits(case):
    model = case.trained(2000)
    assert len(model.to_bytes()) - 4000 < model.nbytes < 600_000
    assert case().nbytes < 5000


@each(CLASSIFIERS)
def test_memory_is_taken_as_needed(case):
    model, rows = case(), np.random.default_rng(0).normal(size=(20, 8))
    model.learn_many(rows, rows[:, 0] > 0)
    assert max(model.nbytes, len(model.to_bytes())) <= 32 * 1024


@each(CASES)
def test_growth_changes_no_answer(case, monkeypatch):
    grown = case.trained(700)
    monkeypatch.setattr(layout, "_LEAST_ROOM", 4096)
    roomy = case.trained(700)
    assert case.answers(roomy) == case.answers(grown)
    assert roomy.to_bytes() == grown.to_bytes()
