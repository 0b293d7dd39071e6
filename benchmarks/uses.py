"""The adaptive classifier on files that are sorted, and after it has stopped learning."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import pandas as pd

import streamdens as sd
from benchmarks.classification import LEAST_PROBABILITY
from benchmarks.report import Tables, table
from benchmarks.settings import Settings, Stream

ROWS, LEARNT = 20_000, 0.8


def split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    count = int(LEARNT * len(rows))
    return rows[:count], rows[count:]


def trained(rows: pd.DataFrame, **arguments: Any) -> sd.AdaptiveClassifier:
    model = sd.AdaptiveClassifier(**arguments)
    model.learn_many(rows.drop(columns="label"), rows["label"])
    return model


def accuracy(model: sd.AdaptiveClassifier, rows: pd.DataFrame) -> str:
    return f"{100 * np.mean(model.predict_many(rows.drop(columns='label')) == rows['label']):.1f}"


def log_loss(model: sd.AdaptiveClassifier, rows: pd.DataFrame) -> str:
    answers = model.predict_proba_many(rows.drop(columns="label")).to_dict("records")
    chances = [answer.get(y, 0.0) for answer, y in zip(answers, rows["label"], strict=True)]
    return f"{-np.log(np.maximum(chances, LEAST_PROBABILITY)).mean():.3f}"


def compare(name: str, stream: Stream) -> list[str]:
    print(f"  {name}", file=sys.stderr)
    rows = pd.DataFrame([x | {"label": y} for x, y in stream[:ROWS]])
    shuffled, held_out = split(rows.sample(frac=1, random_state=0))
    model = trained(shuffled)
    weights, turns = model.feature_weights, shuffled.groupby("label").cumcount()
    orders = ["label"], [max(weights, key=weights.__getitem__)], ["turn", "label"]
    arranged = (shuffled.assign(turn=turns).sort_values(by, kind="stable") for by in orders)
    models = [model, *(trained(each.drop(columns="turn")) for each in arranged)]
    past, future = split(rows)
    return [
        name,
        *(accuracy(each, held_out) for each in [*models, trained(shuffled, recency=False)]),
        *(log_loss(trained(past, recency=recency), future) for recency in (True, False)),
    ]


def run(settings: Settings) -> Tables:
    header = ["Stream", "Shuffled", "By label", "By a feature", "In turns", "Shuffled, no recency"]
    rows = [compare(*each) for each in settings.labelled_streams().items()]
    return {"uses": table([*header, "Idle", "Idle, no recency"], rows)}
