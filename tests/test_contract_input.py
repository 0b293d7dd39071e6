"""What every estimator does with good input and with bad."""

import collections
import datetime as dt
import math
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamdens as sd
from tests.cases import (
    CASES,
    CLASSIFIERS,
    DEFAULTS,
    DENSITIES,
    Case,
    ask,
    each,
    is_sound,
    learn,
    learn_many,
    takes_one_feature,
    teach,
)


@each(CASES)
def test_a_query_before_learning(case):
    assert ask(case(), {"a": 1.0}, t=5) == ({} if case.is_classifier else 0.0)


@each(CASES)
def test_queries_change_nothing(case):
    quiet, asked = case.trained(), case()
    for x, y in case.stream(300):
        ask(asked, {"a": 0.5, "unknown": 1})
        ask(asked, x)
        learn(asked, x, y)
    assert asked.to_bytes() == quiet.to_bytes()
    assert asked.nbytes == quiet.nbytes


@each(CASES)
def test_the_order_of_keys_and_the_kind_of_dict_have_no_effect(case):
    backwards = ((collections.OrderedDict(reversed(x.items())), y) for x, y in case.stream(300))
    assert teach(case(), backwards).to_bytes() == case.trained().to_bytes()


@each(CASES)
@pytest.mark.parametrize(
    "gap", [math.nan, np.float32("nan"), pd.NA, pd.NaT, Decimal("nan"), "absent"], ids=repr
)
def test_all_spellings_of_a_gap_are_alike(case, gap):
    def respell(x):
        kept = {k: v for k, v in x.items() if v is not None or not isinstance(gap, str)}
        return {k: gap if v is None else v for k, v in kept.items()}

    model = teach(case(), ((respell(x), y) for x, y in case.stream(200)))
    assert model.to_bytes() == case.trained(200).to_bytes()


@each(DEFAULTS)
@pytest.mark.parametrize(
    "spell",
    [
        int,
        np.int8,
        np.float32,
        Decimal,
        lambda v: dt.datetime(1970, 1, 1) + dt.timedelta(seconds=v),
        lambda v: pd.Timestamp(v, unit="s", tz="Asia/Tokyo"),
        lambda v: np.datetime64(v * 10**9, "ns"),
    ],
)
def test_all_kinds_of_number_are_alike(case, spell):
    values = np.random.default_rng(0).integers(50, size=40).tolist()
    first = [({"a": 1.0}, 1)]  # or an adaptive model would take the dates by their calendar
    floats = teach(case(), first + [({"a": float(v)}, v % 2) for v in values])
    spelt = teach(case(), first + [({"a": spell(v)}, v % 2) for v in values])
    assert spelt.to_bytes() == floats.to_bytes()


@each(CASES)
@pytest.mark.filterwarnings("ignore::streamdens.exceptions.UnknownFeaturesWarning")
def test_a_feature_never_learnt_is_ignored(case):
    model = case.trained()
    assert ask(model, {"a": 1.0, "never": "seen", "nor": [1]}) == ask(model, {"a": 1.0})


@each(CASES)
@pytest.mark.parametrize("value", [1e200, -1.7e308, 1e-320, 10**30])
def test_extreme_values_give_sound_answers(case, value):
    model = case.trained()
    for _ in range(3):
        answer = ask(model, {"a": value, "b": -value, "c": "unheard of"})
        assert is_sound(answer)
        assert not case.is_classifier or set(answer) == set("xyz")
        learn(model, {"a": value}, "x")
        teach(model, case.stream(100))
    assert all(map(is_sound, case.answers(sd.from_bytes(model.to_bytes()))))


@each([case for case in CASES if "density" not in case.arguments])
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.filterwarnings("error")
def test_units_do_not_matter_however_far_out(case, unit):
    def scaled(stream):
        return [(x | {"a": x["a"] and x["a"] * unit}, y) for x, y in stream]

    if "bounds" in case.arguments:
        case = Case(case.cls, case.arguments | {"bounds": None})
    plain, model = case.trained(), teach(case(), scaled(case.stream(300)))
    for (x, _), expected in zip(scaled(case.stream(20, seed=99)), case.answers(plain), strict=True):
        volume = unit if hasattr(model, "pdf") and x["a"] else 1
        answer = ask(model, x)
        assert (answer if volume == 1 else answer * volume) == pytest.approx(expected, rel=1e-6)


@each(CASES)
def test_what_a_model_tells_of_itself(case):
    model = case()
    assert (model.features, model.n_events) == ([], 0)
    events = [({"a": 1.0} if takes_one_feature(model) else {"b": 1.0}, "y"), ({"a": 2.0}, "x")]
    teach(model, events)
    assert (model.features, model.n_events) == (sorted({*events[0][0], "a"}), 2)
    assert not case.is_classifier or model.classes_ == ["x", "y"]


@each(DENSITIES)
def test_one_row_of_a_frame_is_one_event(case):
    model, frame = case.trained(), pd.DataFrame([x for x, _ in case.stream(20, seed=1)])
    for rows in frame, frame.select_dtypes("number"):
        for _, row in rows.iterrows():
            assert model.pdf(row) == model.pdf(row.to_dict())
    assert len(model.pdf(frame["a"].set_axis([f"host {i}" for i in range(20)]))) == 20


def test_decimals_are_numbers_wherever_numbers_go():
    def made(kind):
        model = sd.HistogramDensity(
            bins={"x": [kind(0), kind("1.5"), kind(4)]},
            half_life=kind(9),
            nominal_attributes=["id"],
        )
        for value in "0.5", "1.5", "3":
            x = {"x": kind(value), "id": 10**20 + 1 if kind is float else kind(10**20 + 1)}
            model.learn_one(x, w=kind(value))
        return sd.from_bytes(model.to_bytes()).pdf({"x": kind(2), "id": 10**20 + 1})

    assert made(Decimal) == made(float) > 0


BAD = [
    ({"a": math.inf}, {}, ValueError, "'a'.*inf"),
    ({"a": -np.float32("inf")}, {}, ValueError, "'a'.*inf"),
    ({"a": 10**400}, {}, ValueError, "'a'"),
    ({"a": "12"}, {}, ValueError, "'a'.*'12'"),
    ({"a": [1.0]}, {}, TypeError, r"'a'.*\[1.0\]"),
    ({"a": {"b": 1}}, {}, TypeError, "'a'.*dict"),
    ({"a": 1j}, {}, TypeError, "'a'.*complex"),
    ({"a": 1.0, "new": 1.0, "newer": math.inf}, {}, ValueError, "'newer'.*inf"),
    ({"a": 1.0}, {"w": -1}, ValueError, "w .*-1"),
    ({"a": 1.0}, {"w": math.nan}, ValueError, "w .*nan"),
    ({"a": 1.0}, {"w": math.inf}, ValueError, "w .*inf"),
    ({"a": 1.0}, {"w": "1"}, ValueError, "w .*'1'"),
    ({"a": 1.0}, {"t": 1.7e12}, ValueError, "milliseconds.*1700000000000"),
    ({"a": 1.0}, {"t": "noon"}, ValueError, "'noon'"),
]


@each(CASES)
def test_bad_input_is_named_and_changes_nothing(case):
    model = case.trained()
    before = model.to_bytes()
    for x, details, error, message in BAD:
        with pytest.raises(error, match=message):
            learn(model, x, "a new class", **details)
        with pytest.raises(error, match=message):
            learn(model, x, "x", **details)
        if not details and len(x) == 1 and case.takes_queries:
            with pytest.raises(error, match=message):
                ask(model, x)
        if "t" in details and case.takes_queries:
            for asked in model, case():
                with pytest.raises(error, match=message):
                    ask(asked, x, **details)
    assert model.to_bytes() == before


@each(CLASSIFIERS)
def test_bad_labels_and_events(case):
    model = case.trained(class_limit=3)
    before = model.to_bytes()
    for y, error, message in [
        (None, ValueError, "label.*None"),
        (math.nan, ValueError, "label.*nan"),
        (["x"], TypeError, "label"),
        ("fourth", ValueError, "'fourth'.*class_limit"),
    ]:
        with pytest.raises(error, match=message):
            model.learn_one({"a": 1.0, "new": 2.0}, y)
    for call in lambda: model.learn_one(None, "x"), lambda: model.predict_one([1, 2]):
        with pytest.raises(TypeError, match="dict"):
            call()
    assert model.to_bytes() == before


@each(DEFAULTS, taking="feature_limit")
def test_one_feature_past_the_limit(case):
    model = case.trained(feature_limit=4)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=r"'fifth'.*feature_limit"):
        learn(model, {"a": 1.0, "fifth": 1.0}, "x")
    assert model.to_bytes() == before


@each(CASES)
def test_no_weight_teaches_nothing(case):
    model = case.trained()
    before = model.to_bytes()
    learn(model, {"a": 1.0}, "a new class", w=0)
    assert model.to_bytes() == before


@each(CLASSIFIERS)
def test_weights_count(case):
    model = case()
    for i in range(200):
        model.learn_one({"a": i // 2 % 5}, i % 2, w=1 + 8 * (i % 2))
    assert model.class_counts == {0: 100, 1: 900}
    assert model.predict_proba_one({"a": 2})[1] > 0.75


@each(CLASSIFIERS)
def test_a_late_feature_is_learnt(case):
    rng, model = np.random.default_rng(0), case()
    for i in range(3000):
        y = int(rng.integers(2))
        model.learn_one({"noise": rng.normal()} | ({"late": 1e6 + y} if i > 1500 else {}), y)
    assert [model.predict_one({"noise": 0.0, "late": 1e6 + y}) for y in (0, 1)] == [0, 1]


@each(CLASSIFIERS)
def test_absent_keys_can_mean_zero(case):
    model = case(absent="zero")
    for i in range(400):
        model.learn_one(*(({"word": 1}, "spam") if i > 100 and i % 3 == 0 else ({}, "ham")))
    assert model.predict_proba_one({}) == model.predict_proba_one({"word": 0})
    assert (model.predict_one({}), model.predict_one({"word": 1})) == ("ham", "spam")


@each(CLASSIFIERS)
def test_nominal_numbers_are_categories(case):
    codes = np.random.default_rng(0).integers(8, size=300).tolist()
    text = teach(case(), (({"zip": str(c)}, c % 2) for c in codes))
    numbers = teach(case(nominal_attributes=["zip"]), (({"zip": c}, c % 2) for c in codes))
    for c in range(9):
        assert numbers.predict_proba_one({"zip": float(c)}) == text.predict_proba_one(
            {"zip": str(c)}
        )


SEVERAL = [case for case in DEFAULTS if case.cls is not sd.BinnedParzenDensity]
CODES = np.random.default_rng(0).integers(8, size=60)
GAPPED = np.where(np.arange(60) % 7 == 3, np.nan, CODES)
INTERVALS = [None if code != code else "(-1, 3]" if code <= 3 else "(3, 9]" for code in GAPPED]


@each(SEVERAL)
@pytest.mark.parametrize(
    ("frame", "texts"),
    [
        (pd.DataFrame({"a": pd.Categorical(CODES)}), CODES.astype(str)),
        (pd.DataFrame({"a": pd.Categorical(CODES + 0.5)}), (CODES + 0.5).astype(str)),
        (pd.DataFrame({"a": pd.cut(GAPPED, [-1, 3, 9])}), INTERVALS),
        (pl.DataFrame({"a": INTERVALS}, {"a": pl.Categorical}), INTERVALS),
        (pl.DataFrame({"a": INTERVALS}, {"a": pl.Enum(["(3, 9]", "(-1, 3]"])}), INTERVALS),
    ],
)
def test_a_categorical_column_is_categories(case, frame, texts):
    model, labels = case(), (CODES % 2).tolist()
    learn_many(model, frame, labels)
    spelt = teach(case(), zip(({"a": text} for text in texts), labels, strict=True))
    assert model.to_bytes() == spelt.to_bytes()


@each(CLASSIFIERS)
def test_an_interval_in_an_event_is_a_category(case):
    frame, labels = pd.DataFrame({"a": pd.cut(GAPPED, [-1, 3, 9])}), (CODES > 3).tolist()
    whole = case()
    whole.learn_many(frame, labels)
    for events in frame.to_dict("records"), [row for _, row in frame.iterrows()]:
        assert teach(case(), zip(events, labels, strict=True)).to_bytes() == whole.to_bytes()
    assert whole.predict_one({"a": pd.Interval(3.0, 9.0)}) is True


def test_a_categorical_column_behind_a_key_and_for_a_numeric_feature():
    frame = pd.DataFrame({"a": pd.Categorical(CODES), "host": "h"})
    keyed, plain = sd.PerKey(sd.KNNClassifier(), key="host"), sd.KNNClassifier()
    keyed.learn_many(frame, CODES % 2)
    assert keyed["h"]._known_features().nominal == [True]
    plain.learn_many(pd.DataFrame({"a": CODES}), CODES % 2)
    assert plain.predict_proba_many(frame).equals(
        plain.predict_proba_many(frame.astype({"a": int}))
    )


@pytest.mark.parametrize("kind", [pl.Int128, pl.UInt128])
def test_the_longest_integers_of_polars(kind):
    values, (long, plain) = [1, None, 10**30, 7], (sd.KNNClassifier() for _ in range(2))
    counts = pl.Series([1, 2, 1, 2], dtype=kind)
    long.learn_many(pl.DataFrame({"a": pl.Series(values, dtype=kind)}), counts, w=counts, t=counts)
    for value, count in zip(values, counts, strict=True):
        plain.learn_one({"a": value}, count, w=count)
    assert long.to_bytes() == plain.to_bytes()


@each(DEFAULTS)
def test_bad_arguments_are_named(case):
    for name in case()._get_params():
        with pytest.raises(ValueError, match=name):
            case(**{name: [[]] if name == "time_feature" else -0.5})


@each(DEFAULTS)
def test_threads_take_turns(case):
    model, failures = case(), []

    def work(seed):
        try:
            for x, y in case.stream(300, seed):
                answer = ask(model, x)
                assert not answer or is_sound(answer)
                learn(model, x | {"a": 1.0 * seed}, y)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert not failures
    assert sd.from_bytes(model.to_bytes()).n_events == 1200
