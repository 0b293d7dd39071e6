"""A Dask frame gives the model that its rows give in pandas, whatever Dask has made of them."""

import datetime as dt
import warnings
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.exceptions import KeyLimitWarning, StreamdensWarning
from streamdens.integrations.dask import learn, predict_proba


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def make_rows(count=200):
    rng = np.random.default_rng(0)
    cents, days = rng.integers(1000, size=(2, count)).tolist()
    zone = dt.timezone(dt.timedelta(hours=2))
    columns = {
        "price": [Decimal(n) / 100 if n % 9 else None for n in cents],
        "day": [dt.date(2024, 1, 1) + dt.timedelta(n) for n in days],
        "at": [dt.datetime(2024, 1, 1, tzinfo=zone) + dt.timedelta(hours=n) for n in days],
        "is_member": [[True, False, None][n % 3] for n in days],
        "count": [n if i > count // 2 else None for i, n in enumerate(cents)],
        "code": [f"1.{n % 3}0" for n in cents],
        "label": [n > 500 for n in cents],
    }
    return pd.DataFrame(columns, dtype=object)


ROWS = make_rows()
HALVES = ROWS[:100], ROWS[100:]
SOURCES = {
    "pandas": lambda: dd.from_pandas(ROWS, 2),
    "delayed": lambda: dd.from_delayed([dask.delayed(half) for half in HALVES]),
    "map": lambda: dd.from_map(HALVES.__getitem__, [0, 1]),
    "joined": lambda: dd.concat([dd.from_pandas(half, 1) for half in HALVES])[list(ROWS)],
}


def by_pandas(model, parts):
    for rows in parts:
        part = model.clone()
        part.learn_many(rows.drop(columns="label"), rows["label"])
        model.merge(part)
    return model


@pytest.mark.parametrize("source", SOURCES)
def test_objects_that_dask_makes_text_are_learnt_as_they_were(source):
    frame, expected = SOURCES[source](), by_pandas(sd.KNNClassifier(), HALVES)
    assert set(map(str, frame.dtypes)) == {"string"}
    with warnings.catch_warnings(action="error", category=StreamdensWarning):
        model = learn(sd.KNNClassifier(), frame, "label")
        found = predict_proba(model, frame.drop(columns="label")).compute()
    assert model.to_bytes() == expected.to_bytes()
    np.testing.assert_allclose(found, expected.predict_proba_many(ROWS.drop(columns="label")))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_file_gives_what_pandas_reads_from_it(kind, tmp_path):
    getattr(ROWS, f"to_{kind}")(path := tmp_path / "rows", index=False)
    model = learn(sd.KNNClassifier(), getattr(dd, f"read_{kind}")(path), "label")
    expected = by_pandas(sd.KNNClassifier(), [getattr(pd, f"read_{kind}")(path)])
    assert model.to_bytes() == expected.to_bytes()


def test_what_the_user_does_with_the_text_still_holds():
    frame = SOURCES["pandas"]()
    frame = frame[(frame["is_member"] == "True").fillna(False)].assign(day=frame["day"].str[5:7])
    model = learn(sd.KNNClassifier(), frame[["price", "day", "label"]], "label")
    assert model.n_events == ROWS["is_member"].tolist().count(True)
    assert model.predict_one({"price": 9.5, "day": "03"}) is True


@pytest.mark.parametrize("how", ["persisted", "renamed"])
def test_where_the_former_kind_is_lost_it_says_so(how):
    frame = dd.from_pandas(ROWS[["price"]].assign(shop="corner"), 2)
    frame = frame.persist() if how == "persisted" else frame.rename(columns=str.upper)
    with pytest.warns(StreamdensWarning, match="(?i)'price'.*convert-string") as caught:
        learn(sd.KNNDensity(), frame)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error", category=StreamdensWarning):
        learn(sd.KNNDensity(nominal_attributes=["price", "PRICE"]), frame)


def test_compound_keys_are_learnt_key_by_key():
    rows = ROWS[["code", "price", "label"]].assign(is_late=ROWS["day"] > dt.date(2025, 6, 1))
    rows = rows.astype({"is_late": object})
    whole, parts = (
        sd.PerKey(sd.HistogramClassifier(bins=[0, 5, 10]), ["code", "is_late"]) for _ in "ab"
    )
    whole.learn_many(rows.drop(columns="label"), rows["label"])
    learn(parts, frame := dd.from_pandas(rows, 3), "label")
    assert set(parts) == {(f"1.{n}0", is_late) for n in range(3) for is_late in (False, True)}
    np.testing.assert_allclose(
        predict_proba(parts, frame).compute(), whole.predict_proba_many(rows)
    )


def test_events_that_a_worker_skipped_are_reported_to_the_caller():
    frame = dd.from_pandas(pd.DataFrame({"host": [*"abc" * 4], "x": 1.0}), 1)
    with pytest.warns(KeyLimitWarning) as caught:
        learn(sd.PerKey(sd.KNNDensity(), "host", key_limit=2), frame)
    assert "4 events were skipped" in str(caught[-1].message)
