"""A model that was saved, copied or pickled goes on exactly as the original does."""

import copy
import datetime as dt
import enum
import os
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import streamdens as sd
from tests.cases import CASES, DEFAULTS, each, teach

ROUND_TRIPS = {
    "bytes": lambda model: sd.from_bytes(model.to_bytes()),
    "pickle": lambda model: pickle.loads(pickle.dumps(model)),
    "deepcopy": copy.deepcopy,
    "copy": copy.copy,
    "clone": lambda model: model.clone(include_attributes=True),
}


@each(CASES)
@pytest.mark.parametrize("way", ROUND_TRIPS)
def test_a_restored_model_goes_on_byte_for_byte(case, way):
    options = {"half_life": 3} if case.takes("half_life") and way == "bytes" else {}
    stream = list(case.stream(1300))
    original, restored = case(**options), case(**options)
    for start, stop in (0, 1), (1, 50), (50, 700), (700, 1300):
        restored = ROUND_TRIPS[way](restored)
        assert case.answers(restored) == case.answers(original)
        teach(original, stream[start:stop])
        teach(restored, stream[start:stop])
    assert type(restored) is type(original)
    assert restored.to_bytes() == original.to_bytes()
    assert restored.nbytes == original.nbytes


@each(CASES)
def test_a_copy_shares_nothing_that_learns(case):
    model = case.trained(50)
    before = model.to_bytes()
    for way in ROUND_TRIPS.values():
        teach(way(model), case.stream(50))
    assert model.to_bytes() == before


def test_clone_takes_empty_tuples_and_rivers_form_for_a_nested_model():
    assert sd.KNNDensity(nominal_attributes=()).clone().nominal_attributes == ()
    nested = sd.DensityDetector(sd.KNNDensity(k=3, capacity=50, nominal_attributes=()))
    assert nested.clone({"density": (sd.KNNDensity, {"k": 5})}).density.capacity == 50
    for detector in nested, sd.DensityDetector():
        density = detector.clone({"density": (sd.ParzenDensity, {"bandwidth": 2})}).density
        assert (type(density), density.bandwidth) == (sd.ParzenDensity, 2)


def test_another_process_goes_on_byte_for_byte(tmp_path):
    for i, case in enumerate(DEFAULTS):
        case.trained(1200).save(tmp_path / str(i))
    script = (
        "import sys, streamdens; from tests.cases import DEFAULTS, teach\n"
        "for i, case in enumerate(DEFAULTS):\n"
        "    path = f'{sys.argv[1]}/{i}'\n"
        "    teach(streamdens.load(path), case.stream(500, seed=1)).save(path)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        check=True,
        env=environment,
        cwd=Path(__file__).parent.parent,
    )
    for i, case in enumerate(DEFAULTS):
        unbroken = teach(case.trained(1200), case.stream(500, seed=1))
        assert (tmp_path / str(i)).read_bytes() == unbroken.to_bytes()


def test_labels_and_names_keep_their_types():
    names = ["1", 2, 2.5, False, (1, ("a", 2.0)), np.int64(7), np.str_("s"), "\ud800", float("inf")]
    names.append(Decimal("0.10"))
    model = teach(sd.KNNClassifier(), (({name: 1.0}, name) for name in names))
    loaded = sd.from_bytes(model.to_bytes())
    expected = [name.item() if isinstance(name, np.generic) else name for name in names]
    assert repr(list(loaded.class_counts)) == repr(loaded._features.names) == repr(expected)


class Colour(enum.Enum):
    RED = 1


@pytest.mark.parametrize(
    "odd", [Colour.RED, dt.date(2020, 1, 1), frozenset([1]), (1, b"x")], ids=repr
)
def test_other_labels_are_named_by_save_and_carried_by_pickle(odd, tmp_path):
    model = teach(sd.KNNClassifier(), [({"a": 1.0}, odd)])
    with pytest.raises(TypeError, match="cannot save the label"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    for way in "pickle", "deepcopy":
        assert ROUND_TRIPS[way](model).predict_one({"a": 1.0}) == odd


def test_arguments_come_back():
    model = sd.HistogramClassifier(
        bins={"a": np.array([0.0, 1.0, 4.0]), 3: "integer"},
        bounds={3: (0, 9)},
        priors={(1, 2): 0.5},
        half_life=dt.timedelta(days=1, microseconds=5),
        nominal_attributes={"p", "q"},
    )
    loaded = sd.from_bytes(model.to_bytes())
    assert loaded._get_params() == model._get_params() | {"bins": {"a": [0, 1, 4], 3: "integer"}}
    loaded.merge(model)


def tent(r):
    return max(1 - r, 0)


@pytest.mark.parametrize("way", ROUND_TRIPS)
@pytest.mark.parametrize("kernel", [tent, lambda r: max(1 - r, 0)])
def test_a_kernel_of_ones_own_is_kept(way, kernel):
    model = sd.ParzenDensity(kernel=kernel, bandwidth=2)
    model.learn_many([0.0, 1.0])
    restored = ROUND_TRIPS[way](model)
    assert restored.pdf(0.3) == model.pdf(0.3)
    restored.merge(model)
    assert restored.clone().to_bytes() == model.clone().to_bytes()
