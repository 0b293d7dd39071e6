"""The forecaster keeps the contract of all models, apart from weights and batches of queries."""

import math

import numpy as np
import pandas as pd
import pytest

from tests import test_contract_input as inputs
from tests import test_contract_interrupts as interrupts
from tests import test_contract_memory as memory
from tests import test_contract_merging as merging
from tests import test_contract_saving as saving
from tests import test_formats as formats
from tests.cases import FORECASTER, ask, learn

CHECKS = [
    inputs.test_a_query_before_learning,
    inputs.test_queries_change_nothing,
    inputs.test_the_order_of_keys_and_the_kind_of_dict_have_no_effect,
    inputs.test_a_feature_never_learnt_is_ignored,
    inputs.test_what_a_model_tells_of_itself,
    inputs.test_one_feature_past_the_limit,
    inputs.test_bad_arguments_are_named,
    inputs.test_threads_take_turns,
    memory.test_nbytes_covers_the_state_and_not_the_limits,
    merging.test_empty_is_neutral,
    merging.test_the_other_is_left_alone_and_the_result_goes_on,
    saving.test_a_copy_shares_nothing_that_learns,
    interrupts.test_an_interrupted_merge_is_whole_or_nothing,
    formats.test_the_code_keeps_to_the_schema,
]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_what_all_models_keep_to(check):
    check(FORECASTER)


@pytest.mark.parametrize("gap", [math.nan, pd.NA, pd.NaT, "absent"], ids=repr)
def test_all_spellings_of_a_gap_are_alike(gap):
    inputs.test_all_spellings_of_a_gap_are_alike(FORECASTER, gap)


@pytest.mark.parametrize("value", [1e200, -1.7e308, 1e-320])
def test_extreme_features_give_sound_answers(value):
    inputs.test_extreme_values_give_sound_answers(FORECASTER, value)


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.filterwarnings("error")
def test_a_features_unit_does_not_matter(unit):
    inputs.test_units_do_not_matter_however_far_out(FORECASTER, unit)


@pytest.mark.parametrize("way", saving.ROUND_TRIPS)
def test_a_restored_model_goes_on_byte_for_byte(way):
    saving.test_a_restored_model_goes_on_byte_for_byte(FORECASTER, way)


@pytest.mark.parametrize("way", ["one", "many"])
def test_an_interrupt_anywhere_in_learning(way):
    interrupts.test_an_interrupt_anywhere_in_learning(FORECASTER, way)


def test_memory_that_runs_out_as_the_model_grows(monkeypatch):
    interrupts.test_memory_that_runs_out_as_the_model_grows(FORECASTER, monkeypatch)


def test_bad_input_is_named_and_changes_nothing():
    model = FORECASTER.trained()
    before = model.to_bytes()
    for x, details, error, message in inputs.BAD:
        if "w" not in details:
            with pytest.raises(error, match=message):
                learn(model, x, "x", **details)
        if not details:
            with pytest.raises(error, match=message):
                model.learn_many([1.0, 2.0], pd.DataFrame([{"a": 1.0}, x], dtype=object))
        if not details and len(x) == 1:
            with pytest.raises(error, match=message):
                ask(model, x)
    for call, error, message in [
        (lambda: model.learn_one(None), ValueError, "y must not be missing"),
        (lambda: model.learn_one(math.nan, {"new": 1}), ValueError, "y must not be missing"),
        (lambda: model.learn_one(math.inf), ValueError, "y must be finite"),
        (lambda: model.learn_one("12"), ValueError, "y must be a number.*'12'"),
        (lambda: model.learn_one({"a": 1.0}, 3.0), TypeError, "y must be a number"),
        (lambda: model.learn_one(1.0, 3.0), TypeError, "x must be a dict"),
        (lambda: model.learn_many([1.0, math.inf]), ValueError, "y must be finite"),
        (lambda: model.learn_many(np.ones((3, 2))), ValueError, "y must be .* one dimension"),
        (lambda: model.learn_many([1, 2], t=[0]), ValueError, "t must have 2 rows"),
        (lambda: model.learn_many([1, 2], t=[0, "noon"]), ValueError, "'noon'"),
        (lambda: model.learn_many([1, 2], np.ones((3, 1))), ValueError, "X must have 2 rows"),
        (lambda: model.forecast(-1), ValueError, "horizon.*-1"),
        (lambda: model.forecast(1.5), ValueError, "horizon.*1.5"),
        (lambda: model.forecast_proba(10**9), ValueError, "horizon"),
        (lambda: model.forecast(3, [{}]), ValueError, "xs .* 3 steps, but has 1"),
        (lambda: model.forecast(1, {"a": 1}), TypeError, "xs must be a list"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert model.to_bytes() == before
