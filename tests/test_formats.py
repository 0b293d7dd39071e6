"""The code agrees with the schema, and all that was saved in any format still opens.

The fixtures stand for what users have saved. Never regenerate those of a released format.
"""

import ast
import copy
import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import streamdens as sd
from streamdens import storage
from streamdens.storage import migrations
from streamdens.storage.schema import FORMAT_VERSION, schemas
from tests.cases import CASES, DEFAULTS, ask, each, is_sound
from tests.make_fixtures import FIXTURES, answers, teach_further

SAVED = sorted([*FIXTURES.glob("format-*/*.model"), *FIXTURES.glob("format-*/[A-Z]*.pickle")])
# These tune themselves, or gave wrong answers, and no longer answer as that format's release did.
IMPROVED_SINCE = {
    "format-1": {
        (f"AdaptiveClassifier{form}", "after_learning")
        for form in ("", "-empty", "-filling", "-label_delay", "-no_recency")
    },
}

# A score of format 1 was a rank by one distance, and is now a smoothed rank by two. By how much it
# may differ, as it is loaded and after more learning:
RANKS_MOVE = {"answers": 0.002, "after_learning": 0.06}


def as_recorded(path, moment, old):
    if path.parent.name == "format-1" and path.stem.startswith("DensityDetector"):
        return pytest.approx(old, abs=RANKS_MOVE[moment])
    if (path.parent.name, path.stem, moment) == ("format-2", "AdaptiveRegressor", "after_learning"):
        return pytest.approx(old, rel=0.005)  # it tunes itself, and does so otherwise now
    return pytest.approx(old, rel=1e-6)


def declared(state, prefix=""):
    """The keys and types of a state's saved fields, as the schema writes them."""
    names = {"Ints": "int", "Floats": "float", "Table": "float"}
    names |= {"Bytes": "byte", "Singles": "single"}
    for name, field in state.fields.items():
        if field.role == "part":
            yield from declared(getattr(state, name), prefix + field.key)
        elif field.role == "saved":
            kind = "weight" if field.fades else names.get(field.annotation, field.annotation)
            yield prefix + field.key, kind + f"[{', '.join(field.dims)}]" * bool(field.dims)


@each(CASES)
def test_the_code_keeps_to_the_schema(case):
    model, schema = case(), schemas(FORMAT_VERSION)[case.cls.__name__]
    states = model._summary.walk() if hasattr(model, "_summary") else []
    assert sorted(model._get_params()) == sorted(schema.arguments)
    assert {k: v for state in states for k, v in state.constants.items()} == schema.constants
    if states:  # as lists, so that a key that is used twice shows
        assert sorted(declared(model._summary)) == sorted(schema.arrays.items())


def test_the_schema_lists_the_public_estimators():
    assert set(schemas(FORMAT_VERSION)) == {name for name in sd.__all__ if name[0].isupper()}


@pytest.mark.parametrize("name", schemas(FORMAT_VERSION))
def test_an_estimator_has_a_fixture_in_every_format_since_its_first(name):
    since = schemas(FORMAT_VERSION)[name].since
    for version in range(1, FORMAT_VERSION + 1):
        has_fixture = (FIXTURES / f"format-{version}/{name}.model").exists()
        assert has_fixture == (name in schemas(version)) == (version >= since)


def open_saved(path):
    return sd.load(path) if path.suffix == ".model" else pickle.loads(path.read_bytes())


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_saved_model_answers_and_goes_on_as_it_did(path):
    model = open_saved(path)
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    assert type(model).__name__ == path.stem.split("-")[0]
    resaved = sd.from_bytes(model.to_bytes())
    # A monitor now judges in another way. What it had learnt is in its detector.
    is_rebuilt = path.parent.name == "format-2" and type(model) is sd.Monitor
    found = {"answers": answers(model.detector if is_rebuilt else model)}
    teach_further(model)
    found["after_learning"] = answers(model.detector if is_rebuilt else model)
    assert teach_further(resaved).to_bytes() == model.to_bytes()
    for moment, recorded in expected.items():
        for answer, old in zip(found[moment], recorded, strict=True):
            if (path.stem, moment) in IMPROVED_SINCE.get(path.parent.name, ()):
                assert is_sound(answer)
            else:
                assert answer == as_recorded(path, moment, old)


@each([case for case in DEFAULTS if case.cls.__name__ in schemas(1)])
def test_the_first_fixtures_keep_their_own_answers(case):
    path = FIXTURES / "format-1" / case.cls.__name__
    model = sd.load(path.with_suffix(".model"))
    for x, expected in json.loads(path.with_suffix(".json").read_text()):
        assert ask(model, x) == as_recorded(path, "answers", expected)


def test_pickles_of_the_parts_for_river_go_on():
    engine, distribution = pickle.loads((FIXTURES / "format-1/river_parts.pickle").read_bytes())
    further = json.loads((FIXTURES / "further.json").read_text())
    expected = json.loads((FIXTURES / "format-1/river_parts.expected.json").read_text())

    def numbers(x):
        return {name: value for name, value in x.items() if isinstance(value, float)}

    for moment, events in ("answers", []), ("after_learning", further["events"]):
        for x, y, _ in events:
            engine.append((numbers(x), y))
            distribution.update(x["a"])
        distances = [engine.search((numbers(x), None), 3)[1] for x in further["queries"]]
        np.testing.assert_allclose(distances, expected[moment]["distances"])
        densities = list(map(distribution, (-1.0, 0.5, 3.0)))
        assert densities == pytest.approx(expected[moment]["densities"], rel=0.05)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format-1/*.model")), ids=lambda p: p.stem)
def test_a_migration_leaves_its_snapshot_alone(path, monkeypatch):
    def checked(migrate):
        def run(old):
            before = copy.deepcopy(old)
            new = migrate(old)
            np.testing.assert_equal(old.arrays, before.arrays)
            assert list(old.arguments) == list(before.arguments)
            seen.append(old.estimator)
            return new

        return run

    seen = []
    monkeypatch.setitem(migrations._MIGRATIONS, 2, checked(migrations._MIGRATIONS[2]))
    assert type(sd.load(path)).__name__ in seen


def test_migrations_import_nothing_that_may_change_under_them():
    for path in Path(migrations.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("streamdens"):
                assert node.module.startswith("streamdens.storage"), path


def test_a_file_with_other_keys_than_its_format_is_refused():
    snapshot, _ = storage.unpack(sd.KNNDensity().to_bytes())
    for change, words in [
        ({"arrays": snapshot.arrays | {"extra": np.zeros(1)}}, "'extra'"),
        ({"arrays": snapshot.arrays | {"store.size": np.zeros(())}}, "store.size"),
        ({"estimator": "Density"}, "unknown estimator"),
    ]:
        with pytest.raises(ValueError, match=words):
            sd.from_bytes(storage.pack(dataclasses.replace(snapshot, **change)))
