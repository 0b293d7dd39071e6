"""Save estimators as fixtures of the newest format: `python -m tests.make_fixtures [NAME...]`."""

import json
import pickle
import sys
from pathlib import Path

from streamdens.storage import FORMAT_VERSION
from tests.cases import DEFAULTS, ask, learn, takes_one_feature

FIXTURES = Path(__file__).parent / "fixtures"
FURTHER = json.loads((FIXTURES / "further.json").read_text())


def fitted(model, x):
    return {"a": x["a"]} if takes_one_feature(model) else x


def answers(model):
    return [ask(model, fitted(model, x)) for x in FURTHER["queries"]]


def teach_further(model):
    for x, y, t in FURTHER["events"]:
        learn(model, fitted(model, x), y, t=t)
    return model


def write(case):
    path = FIXTURES / f"format-{FORMAT_VERSION}" / case.cls.__name__
    path.parent.mkdir(exist_ok=True)
    model = case.trained(120, **{"capacity": 60} if case.takes("capacity") else {})
    model.save(path.with_suffix(".model"))
    path.with_suffix(".pickle").write_bytes(pickle.dumps(model, 4))
    expected = {"answers": answers(model), "after_learning": answers(teach_further(model))}
    path.with_suffix(".expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    for each in DEFAULTS:
        if each.cls.__name__ in (sys.argv[1:] or [each.cls.__name__]):
            write(each)
