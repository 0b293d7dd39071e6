"""Save estimators as fixtures of the newest format: `python -m tests.make_fixtures [NAME...]`."""

import json
import pickle
import sys
from pathlib import Path

import streamdens as sd
from streamdens.storage import FORMAT_VERSION
from tests.cases import DEFAULTS, FORECASTER, WRAPPERS, Case, ask, learn, takes_one_feature, teach

FIXTURES = Path(__file__).parent / "fixtures"
FURTHER = json.loads((FIXTURES / "further.json").read_text())


def fitted(model, x):
    if type(model) is sd.PerKey:
        return x | {"c": x["c"] or "p"}
    return {"a": x["a"]} if takes_one_feature(model) else x


def answers(model):
    return [ask(model, fitted(model, x)) for x in FURTHER["queries"]]


def teach_further(model):
    for id in range(70) if type(model) is sd.LateLabels else ():
        model.label_one(id, "y")
    for x, y, t in FURTHER["events"]:
        learn(model, fitted(model, x), y, t=t)
    return model


def wrapped():
    """Return both wrappers, with events that wait, labels that are due or early, and keys."""
    events = list(Case(sd.KNNClassifier).stream(60))
    per_key = teach(sd.PerKey(sd.KNNClassifier(), "c"), (e for e in events if e[0]["c"]))
    late = sd.LateLabels(sd.AdaptiveClassifier(capacity=60), wait=30, default="x")
    for id, (x, _) in enumerate(events):
        late.answer_one(id, x)
        late.label_one(id - 9 if id % 3 else id + 9, events[id - 9][1])
    return [late, per_key]


def write(model):
    path = FIXTURES / f"format-{FORMAT_VERSION}" / type(model).__name__
    path.parent.mkdir(exist_ok=True)
    model.save(path.with_suffix(".model"))
    path.with_suffix(".pickle").write_bytes(pickle.dumps(model, 4))
    expected = {"answers": answers(model), "after_learning": answers(teach_further(model))}
    path.with_suffix(".expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    names = sys.argv[1:] or sd.__all__
    for case in [*DEFAULTS, FORECASTER]:
        if case.cls.__name__ in names:
            write(case.trained(120, **{"capacity": 60} if case.takes("capacity") else {}))
    for wrapper in wrapped() if set(WRAPPERS) & set(names) else ():
        write(wrapper)
