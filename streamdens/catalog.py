"""Every estimator, and how a saved one is brought back."""

from __future__ import annotations

import os
from typing import Any

from streamdens import storage
from streamdens.anomaly.detector import DensityDetector
from streamdens.base.estimator import Estimator
from streamdens.classifiers.adaptive.classifier import AdaptiveClassifier
from streamdens.classifiers.histogram import HistogramClassifier
from streamdens.classifiers.knn import KNNClassifier
from streamdens.classifiers.parzen import ParzenClassifier
from streamdens.densities.binned import BinnedParzenDensity
from streamdens.densities.histogram import HistogramDensity
from streamdens.densities.knn import KNNDensity
from streamdens.densities.parzen import ParzenDensity

ESTIMATORS: dict[str, type[Estimator]] = {
    cls.__name__: cls
    for cls in (
        AdaptiveClassifier,
        BinnedParzenDensity,
        DensityDetector,
        HistogramClassifier,
        HistogramDensity,
        KNNClassifier,
        KNNDensity,
        ParzenClassifier,
        ParzenDensity,
    )
}


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that `save` wrote to a file. Loading never runs code from the file.

    Raises `ValueError` if the file is truncated, damaged, foreign or from a newer streamdens.
    """
    return load_with_notes(path)[0]


def from_bytes(data: bytes) -> Any:
    """Return the model whose `to_bytes` gave `data`. It is checked as by `load`.

    Examples
    --------
    >>> import streamdens
    >>> model = streamdens.KNNClassifier()
    >>> model.learn_one({"x": 1.0}, "a")
    >>> streamdens.from_bytes(model.to_bytes()).predict_one({"x": 2.0})
    'a'
    """
    return _unpack(data)[0]


def save_with_notes(model: Estimator, path: str | os.PathLike[str], notes: Any) -> None:
    """Save a model and a program's own data in one file, so that they are always in step."""
    with model._lock:
        data = storage.pack(model._snapshot(), notes)
    storage.write_atomically(path, data)


def load_with_notes(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    return _unpack(storage.read(path))


def _unpack(data: bytes) -> tuple[Estimator, Any]:
    snapshot, notes = storage.unpack(data)
    if isinstance(snapshot.estimator, str) and snapshot.estimator not in ESTIMATORS:
        raise ValueError(f"unknown estimator {snapshot.estimator!r}: the file is newer or damaged")
    with storage.as_damage():
        return _revive(snapshot), notes


def _revive(snapshot: storage.Snapshot) -> Estimator:
    arguments: dict[str, Any] = {
        name: _revive(value) if isinstance(value, storage.Snapshot) else value
        for name, value in snapshot.arguments.items()
    }
    model = ESTIMATORS[snapshot.estimator](**arguments)
    model._restore(snapshot)
    return model
