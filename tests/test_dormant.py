"""A run with many keys restarts without making their models, and goes on as if it had."""

import math

import pandas as pd
import pytest

import streamdens
from streamdens import HistogramClassifier, LateLabels, Monitor, PerKey
from streamdens.run import Classification, Monitoring, Runner
from streamdens.run.state import load_state
from streamdens.service.status import Status
from streamdens.wrappers.keyed import Keyed

from .cli.support import make_rows

KEYS = 120
RECORDS = [row | {"id": n, "shop": f"s{n % KEYS}"} for n, row in enumerate(make_rows(4 * KEYS))]
RUNS = {
    "classify": lambda: (Classification("label"), PerKey(HistogramClassifier(), "shop")),
    "joined": lambda: (
        Classification("label", join_labels=True),
        LateLabels(PerKey(HistogramClassifier(), "shop")),
    ),
    "monitor": lambda: (Monitoring(), PerKey(Monitor(), "shop")),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_restart_makes_only_the_models_that_it_uses(name, tmp_path, monkeypatch):
    def runner(**options):
        return Runner(*RUNS[name](), id="id", ignore=["coat"], **options)

    records = [r if name != "monitor" else r | {"label": None} for r in RECORDS]
    unbroken, path, made, make = runner(), tmp_path / "state", [], Keyed._new_model
    expected = unbroken.feed_all(records)
    with runner(state=path) as first:
        rows = first.feed_all(records[:300])
    monkeypatch.setattr(Keyed, "_new_model", lambda *a: made.append(1) or make(*a))
    with runner(state=path) as second:
        rows += second.feed_all(records[300:310])
        assert (second.summary()["keys"], second.model.n_events) == (KEYS, 310)
        assert Status(second).report("s60", "")["keys"]["count"] == KEYS
        assert len(made) == 10
    assert load_state(path).model.features == unbroken.model.features
    with runner(state=path) as third:
        rows += third.feed_all(records[310:])
    assert rows == expected
    assert streamdens.load(path).to_bytes() == unbroken.model.to_bytes()


def test_a_program_meets_only_real_models_and_a_refused_batch_changes_none(tmp_path):
    with Runner(*RUNS["classify"](), id="id", state=tmp_path / "state") as runner:
        runner.feed_all(RECORDS)
    model, before = load_state(tmp_path / "state").model, runner.model.to_bytes()
    with pytest.raises(ValueError, match="mass"):
        model.learn_many(
            pd.DataFrame({"shop": ["s1", "s2"], "mass": [1.0, math.inf]}), ["cat", "dog"]
        )
    assert model.to_bytes() == before
    found = [model["s3"], model.get("s4"), *model.values(), *dict(model.items()).values()]
    assert {type(each) for each in found} == {HistogramClassifier}
    assert model["s3"] is found[0]
