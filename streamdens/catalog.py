"""Every estimator, for the package to offer, and how a saved one is brought back."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

from streamdens import storage
from streamdens.anomaly.detector import DensityDetector as DensityDetector
from streamdens.anomaly.drift.detector import DensityDrift as DensityDrift
from streamdens.anomaly.monitor import Monitor as Monitor
from streamdens.anomaly.series.detector import SeriesDetector as SeriesDetector
from streamdens.base.model import Model, revive
from streamdens.classifiers.adaptive.classifier import AdaptiveClassifier as AdaptiveClassifier
from streamdens.classifiers.histogram import HistogramClassifier as HistogramClassifier
from streamdens.classifiers.knn import KNNClassifier as KNNClassifier
from streamdens.classifiers.parzen import ParzenClassifier as ParzenClassifier
from streamdens.densities.binned import BinnedParzenDensity as BinnedParzenDensity
from streamdens.densities.histogram import HistogramDensity as HistogramDensity
from streamdens.densities.knn import KNNDensity as KNNDensity
from streamdens.densities.parzen import ParzenDensity as ParzenDensity
from streamdens.regressors.regressor import AdaptiveRegressor as AdaptiveRegressor
from streamdens.wrappers.late_labels import LateLabels as LateLabels
from streamdens.wrappers.per_key import PerKey as PerKey

if TYPE_CHECKING:
    from streamdens.forecasters.forecaster import AdaptiveForecaster as AdaptiveForecaster

KEY_DIGEST = "key_digest"
# river's forecasters import most of SciPy, which takes longer than another model's first answer.
_ON_DEMAND = {"AdaptiveForecaster": "streamdens.forecasters.forecaster"}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_ON_DEMAND[name]), name)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that `save` wrote to a file. Loading never runs code from the file.

    Raises `ValueError` if the file is truncated, damaged, foreign or from a newer streamdens.
    """
    return from_bytes(storage.read(path))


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
    return _revive(storage.unpack(data)[0])


def save_with_notes(model: Model, path: str | os.PathLike[str], notes: Any) -> None:
    """Save a model and a program's own data in one file, so that they are always in step."""
    model._save(path, notes)


def bytes_with_notes(model: Model, notes: Any) -> bytes:
    """Return what `save_with_notes` writes."""
    return model._checked_bytes(notes)


def load_with_notes(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    """If the notes have a `PerKey`'s digest, each key's model is made when it is first used."""
    snapshot, notes = storage.unpack(storage.read(path))
    if isinstance(notes, dict) and KEY_DIGEST in notes:
        with storage.as_damage():
            keyed = snapshot if "models" in snapshot.values else snapshot.arguments["model"]
            keyed.values["models"].digest = notes[KEY_DIGEST]
    return _revive(snapshot), notes


def _revive(snapshot: storage.Snapshot) -> Model:
    """A class must have been imported to be found by its name."""
    snapshots = [snapshot]
    for each in snapshots:
        snapshots += [x for x in each.arguments.values() if isinstance(x, storage.Snapshot)]
        if each.estimator in _ON_DEMAND:
            importlib.import_module(_ON_DEMAND[each.estimator])
    return revive(snapshot)
