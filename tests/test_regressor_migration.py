"""Regressors that 0.2.0 saved, after 400 counts with a mean of 4u². Never regenerate the files."""

from pathlib import Path

import numpy as np
import pytest

import streamdens as sd
from streamdens import storage

FOLDER = Path(__file__).parent / "fixtures/regressors-2"


def counts(n):
    rng = np.random.default_rng(1)
    u = rng.random(n)
    return u[:, None], rng.poisson(4 * u * u)


@pytest.mark.parametrize("name", ["counts", "label_delay", "no_recency"])
def test_an_old_regressor_keeps_its_floor_and_goes_on(name):
    model, (X, y) = sd.load(FOLDER / f"{name}.model"), counts(1000)
    arrays = storage.unpack(model.to_bytes())[0].arrays
    assert (model.n_events, arrays["store.size"], arrays["width.errors"] > 370) == (400, 100, True)
    for _ in range(2):
        low, high = model.predict_interval_many(X).T
        assert np.mean((low <= y) & (y <= high)) > 0.85
        assert np.abs(model.predict_many(X) - 4 * X[:, 0] ** 2).mean() < 0.35
        assert model.predict_proba_one({0: 0.1}).pmf(0) > 0.6
        model.learn_many(X[:300], y[:300])


def test_an_old_regressor_may_be_empty():
    assert sd.load(FOLDER / "empty.model").to_bytes() == sd.AdaptiveRegressor().to_bytes()


def test_events_that_waited_in_an_old_file_are_learnt():
    late = sd.load(FOLDER / "late.model")
    before = late.predict_one({0: 0.5})
    for id in range(390, 400):
        late.label_one(id, 6)
    assert late.n_events == 400
    assert late.predict_one({0: 0.5}) > before
