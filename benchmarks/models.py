"""The classifiers that are compared, with their default settings unless the name has another."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import pandas as pd
from river import dummy, ensemble, forest, neighbors, preprocessing, tree

import streamdens
from benchmarks.settings import Stream

# Every model that needs no other within it, with the method that answers an event, if it has one.
QUESTIONS = {
    name: next((q for q in ("score_one", "predict_proba_one") if hasattr(cls, q)), None)
    for name in streamdens.__all__
    if name[0].isupper() and name not in ("LateLabels", "PerKey")
    for cls in [getattr(streamdens, name)]
}


def river_knn() -> Any:
    search = neighbors.LazySearch(window_size=1000)
    return preprocessing.StandardScaler() | neighbors.KNNClassifier(engine=search)


def _srp(nominal: list[str] | None) -> Any:
    # SRP's own default tree, which has no other way to learn what is nominal.
    member = tree.HoeffdingTreeClassifier(grace_period=50, delta=0.01, nominal_attributes=nominal)
    return ensemble.SRPClassifier(member, seed=1)


@dataclasses.dataclass(frozen=True)
class Entrant:
    make: Callable[[list[str] | None, int], Any]  # from the nominal features and the label delay
    needs_numbers: bool = False


OURS = {
    "Adaptive": Entrant(lambda _, delay: streamdens.AdaptiveClassifier(label_delay=delay)),
    "Parzen": Entrant(lambda *_: streamdens.ParzenClassifier()),
    "Parzen record": Entrant(lambda *_: streamdens.ParzenClassifier(bandwidth="record")),
    "kNN": Entrant(lambda *_: streamdens.KNNClassifier()),
    "kNN auto": Entrant(lambda *_: streamdens.KNNClassifier(k="auto")),
    "Histogram": Entrant(lambda *_: streamdens.HistogramClassifier()),
}
PEERS = {
    "river HT": Entrant(lambda names, _: tree.HoeffdingTreeClassifier(nominal_attributes=names)),
    "river ARF": Entrant(lambda names, _: forest.ARFClassifier(nominal_attributes=names, seed=1)),
    "river AMF": Entrant(lambda *_: forest.AMFClassifier(seed=1), needs_numbers=True),
    "river SRP": Entrant(lambda names, _: _srp(names)),
    "river kNN": Entrant(lambda *_: river_knn(), needs_numbers=True),
}
BASELINE = "No change"
ENTRANTS = OURS | PEERS | {BASELINE: Entrant(lambda *_: dummy.NoChangeClassifier())}


def nominal_features(stream: Stream) -> list[str] | None:
    names = {name for x, _ in stream for name, value in x.items() if isinstance(value, str)}
    return sorted(names) or None


def as_numbers(stream: Stream) -> Stream:
    """Encode categories one-hot and fill gaps with the mean, ahead of any timing."""
    frame = pd.get_dummies(pd.DataFrame([x for x, _ in stream]), dtype=float)
    rows = frame.fillna(frame.mean()).to_dict("records")
    return [(row, y) for row, (_, y) in zip(rows, stream, strict=True)]
