"""A call that cannot mean what it says gets one warning, and an ordinary one gets none."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.exceptions import StaleEventWarning, UnknownFeaturesWarning, UnnamedColumnsWarning
from tests.cases import CASES, DEFAULTS, ask, ask_many, each, learn, learn_many

pytestmark = pytest.mark.filterwarnings("error")
HOUR = dt.timedelta(hours=1)


def only_warning(category, call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call()
        call()
    (warning,) = caught
    assert warning.category is category
    assert "streamdens/" not in warning.filename.rpartition("tests")[2]
    return str(warning.message)


@each([case for case in CASES if case.takes_queries])
@pytest.mark.parametrize("x", [{"A": 1e6}, {"A": 1e6, "a": None}, {"A": "text"}], ids=str)
@pytest.mark.parametrize("way", ["one", "many"])
def test_a_query_of_unknown_features_only(case, x, way):
    model = case.trained(60)
    query = (lambda: ask(model, x)) if way == "one" else lambda: ask_many(model, pd.DataFrame([x]))
    message = only_warning(UnknownFeaturesWarning, query)
    assert "['A']" in message
    assert "'a'" in message


@each(CASES)
def test_ordinary_queries_and_new_features_are_silent(case):
    model = case.trained(60)
    for x in {"a": 1.0, "A": 1.0}, {}, {"a": None}, {"A": None}:
        ask(model, x)
    if len(model.features) > 1:
        learn(model, {"wholly new": 1.0}, "x")
        assert "wholly new" in model.features


NAMES = [f"f{j}" for j in range(14)]
SEVERAL = [
    case for case in DEFAULTS if case.takes_queries and case.cls is not sd.BinnedParzenDensity
]


def taught_many_names(model):
    for i, row in enumerate(np.random.default_rng(0).normal(size=(20, 14)).tolist()):
        learn(model, dict(zip(NAMES, row, strict=True)), "xy"[i % 2])
    return model


@each(SEVERAL)
@pytest.mark.parametrize("mistyped", [8, 13])
@pytest.mark.parametrize("way", ["one", "many"])
def test_a_query_with_most_names_mistyped(case, mistyped, way):
    model = taught_many_names(case())
    x = dict.fromkeys([*map(str.upper, NAMES[:mistyped]), *NAMES[mistyped:]], 0.5)
    query = (lambda: ask(model, x)) if way == "one" else lambda: ask_many(model, pd.DataFrame([x]))
    assert "'F0'" in only_warning(UnknownFeaturesWarning, query)


def test_mistyped_names_behind_the_wrappers():
    x = dict.fromkeys([*map(str.upper, NAMES[1:]), NAMES[0]], 0.5)
    late, ids = sd.LateLabels(taught_many_names(sd.KNNClassifier())), iter(range(9))
    only_warning(UnknownFeaturesWarning, lambda: late.answer_one(next(ids), x))
    keyed = sd.PerKey(sd.KNNClassifier(), key="host")
    keyed.learn_one(dict.fromkeys([*NAMES, "host"], 1), "x")
    only_warning(UnknownFeaturesWarning, lambda: keyed.predict_one(x | {"host": 1}))


@each(SEVERAL)
def test_extra_columns_and_subsets_of_the_features_are_silent(case):
    model, extras = taught_many_names(case()), [f"id{j}" for j in range(30)]
    for names in [*NAMES, *extras], NAMES[:1], [*NAMES[:3], "id", "source"]:
        ask(model, dict.fromkeys(names, 0.5))
        ask_many(model, pd.DataFrame([dict.fromkeys(names, 0.5)]))


def test_unknown_words_are_ordinary_where_absent_means_zero():
    model = sd.KNNClassifier(absent="zero")
    model.learn_one({"spam": 1}, "a")
    assert model.predict_one({"eggs": 1}) == "a"
    assert model.predict_many(pd.DataFrame({"eggs": [1]})).tolist() == ["a"]


@each([case for case in DEFAULTS if case.takes_queries and not case()._supervised], taking="absent")
def test_an_array_for_named_features(case):
    model, rows = case(), np.random.default_rng(0).normal([230, 5], size=(50, 2))
    model.learn_many(pd.DataFrame(rows, columns=["volts", "amps"]))
    assert model.features == ["amps", "volts"]
    assert "['amps', 'volts']" in only_warning(UnnamedColumnsWarning, lambda: ask_many(model, rows))
    named = ask_many(model, pd.DataFrame(rows, columns=model.features))
    np.testing.assert_array_equal(ask_many(model, rows), named)


@each(DEFAULTS, taking="half_life")
@pytest.mark.parametrize("way", ["one", "many"])
def test_a_time_far_in_the_past(case, way):
    model, noon = case(half_life=HOUR), dt.datetime(2024, 5, 1, 12)

    def teach(times):
        if way == "many":
            learn_many(model, np.ones((len(times), 1)), ["x"] * len(times), t=times)
            return
        for t in times:
            learn(model, {0: 1.0}, "x", t=t)

    teach([noon, noon - 10 * HOUR, noon + 1000 * HOUR])  # a late event, and a long silence
    teach([dt.datetime(2042, 5, 1), noon + 1001 * HOUR])  # a wrong date makes nothing stale
    times = [noon + 1002 * HOUR, noon]
    assert "2024-05-01 12:00:00" in only_warning(StaleEventWarning, lambda: teach(times))


def test_a_warning_that_is_made_an_error_changes_nothing():
    model = sd.DensityDetector(sd.KNNDensity(), half_life=HOUR)
    model.learn_one(1.0, t=2e9)
    before = model.to_bytes()
    for _ in range(2):
        with pytest.raises(StaleEventWarning):
            model.learn_one(1.0, t=1e9)
    assert model.to_bytes() == before
