"""A forecaster for each key."""

import datetime as dt
import math

import pandas as pd
import polars as pl
import pytest
from river import evaluate, metrics, time_series

import streamdens as sd
from streamdens.exceptions import KeyLimitWarning
from tests.test_contract_saving import ROUND_TRIPS

START = dt.datetime(2025, 3, 3, tzinfo=dt.timezone(dt.timedelta(hours=1)))
LEVELS = {"a": 10, "b": 500}


def readings(hours, extra=False):
    for hour in range(hours):
        for shop, level in LEVELS.items():
            x = {"shop": shop} | ({"sale": hour % 5 == 0} if extra else {})
            y = level * (2 + math.sin(hour * math.tau / 24) + x.get("sale", 0))
            yield y, x, START + dt.timedelta(hours=hour)


def taught(model, events):
    for event in events:
        model.learn_one(*event)
    return model


def per_shop(**more):
    return sd.PerKey(sd.AdaptiveForecaster(), "shop", **more)


@pytest.mark.parametrize("extra", [False, True])
@pytest.mark.parametrize("way", ["bytes", "pickle", "copy"])
def test_each_key_forecasts_as_if_it_were_alone(extra, way):
    events = list(readings(100, extra))
    per_key = taught(ROUND_TRIPS[way](taught(per_shop(), events[:70])), events[70:])
    ahead = [{"sale": step == 1} if extra else {} for step in range(3)]
    for shop in LEVELS:
        own = [
            (y, {"sale": x["sale"]} if extra else None, t)
            for y, x, t in events
            if x["shop"] == shop
        ]
        alone, xs = taught(sd.AdaptiveForecaster(), own), [x | {"shop": shop} for x in ahead]
        assert per_key[shop].to_bytes() == alone.to_bytes()
        assert per_key.forecast(3, xs) == alone.forecast(3, ahead)
        intervals = [each.interval() for each in per_key.forecast_proba(3, xs=xs)]
        assert intervals == [each.interval() for each in alone.forecast_proba(3, ahead)]


def test_each_x_stands_for_the_next_step_of_its_key():
    per_key = taught(per_shop(), readings(60))
    a, b = (per_key.forecast(2, [{"shop": shop}]) for shop in "ab")
    assert a == per_key["a"].forecast(2)
    assert per_key.forecast(4, [{"shop": shop} for shop in "abba"]) == [a[0], *b, a[1]]
    assert str(per_key.forecast(2, [{"shop": "new"}])) == str(sd.AdaptiveForecaster().forecast(2))
    assert list(per_key) == ["a", "b"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("extra", [False, True])
def test_a_batch_is_a_loop(frame, extra):
    ys, xs, times = zip(*(events := list(readings(60, extra))), strict=True)
    batched = per_shop()
    batched.learn_many(list(ys), frame(list(xs)), t=list(times))
    assert batched.to_bytes() == taught(per_shop(), events).to_bytes()


def test_in_rivers_evaluation_with_the_time_and_a_compound_key_in_x():
    plain = [({"at": t}, y) for y, _, t in readings(200)][::2]
    keyed = [(x | {"shop": "a", "till": 1}, y) for x, y in plain]
    alone = sd.AdaptiveForecaster(time_feature="at")
    per_key = sd.PerKey(alone, ["shop", "till"])
    assert isinstance(per_key, time_series.base.Forecaster)
    errors = evaluate.evaluate(keyed, per_key, metrics.MAE(), horizon=4).get()
    assert errors == evaluate.evaluate(plain, alone, metrics.MAE(), horizon=4).get()
    assert per_key["a", 1].to_bytes() == alone.to_bytes()


def test_a_call_without_the_key_is_refused_and_a_key_without_room_is_skipped():
    per_key = per_shop(key_limit=1)
    for call in (
        lambda: per_key.learn_one(1.0),
        lambda: per_key.learn_many([1.0]),
        lambda: per_key.forecast(2),
        lambda: per_key.forecast(1, [{"sale": 1}]),
    ):
        with pytest.raises(ValueError, match="'shop'"):
            call()
    with pytest.raises(ValueError, match="each of 3 steps"):
        per_key.forecast(3, [{"shop": "a", "sale": 1}])
    with pytest.warns(KeyLimitWarning):
        taught(per_key, readings(9))
    assert (list(per_key), per_key.n_events, per_key.skipped) == (["a"], 9, 9)
