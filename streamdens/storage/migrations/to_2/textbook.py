"""The histogram, Parzen, kNN and binned models, from format 1 to format 2."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping

import numpy as np

from streamdens.storage.migrations.to_2.quantiles import add_sketch
from streamdens.storage.migrations.to_2.usage import add_usage
from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    name, arrays = snapshot.estimator, snapshot.arrays
    if name in ("BinnedParzenDensity", "HistogramDensity", "ParzenDensity"):
        add_sketch(snapshot)
    if name in ("KNNClassifier", "ParzenClassifier"):
        arrays["record.mistakes"], arrays["record.leaders_mistakes"] = np.zeros((0, 0)), np.zeros(0)
    if name.startswith("Parzen"):
        _parzen(snapshot)
    elif name.startswith("Histogram"):
        _histogram(snapshot)
    elif name.startswith("Binned"):  # these ended in working space
        for key in "centroids.centres", "centroids.weights":
            arrays[key] = arrays[key][: snapshot.arguments["bins"]]


def _parzen(snapshot: Snapshot) -> None:
    arrays, bandwidth = snapshot.arrays, snapshot.arguments["bandwidth"]
    arrays.setdefault("bandwidth.refreshes_to_go", np.asarray(0, np.int64))  # if it is not tuned
    is_tuned = isinstance(bandwidth, Mapping) or bandwidth == "auto"
    atoms = 16 * (is_tuned and snapshot.estimator == "ParzenDensity")
    arrays["atoms.values"] = np.full((len(snapshot.features), atoms), math.nan)
    arrays["atoms.steps"] = np.zeros(len(snapshot.features))


def _histogram(snapshot: Snapshot) -> None:
    arrays, half_life = snapshot.arrays, snapshot.arguments["half_life"]
    events, mass = int(arrays["clock.events"]), arrays["histogram.totals"].sum()
    arrivals = float(events)
    if isinstance(half_life, dt.timedelta):  # their times are gone, so take each to have weighed 1
        arrivals = mass
    elif half_life is not None:
        rate = math.log(2) / half_life
        newest = np.exp(rate * (arrays["clock.newest"] - arrays["clock.landmark"]))
        arrivals = newest * math.expm1(-rate * events) / math.expm1(-rate)
    arrays["histogram.arrivals"] = np.asarray(arrivals, np.float64)
    add_usage(snapshot, arrays["axes.named"], mass)
    if snapshot.estimator == "HistogramClassifier":  # it has its bins, and so needs no pyramid
        for key in "pyramid.counts", "pyramid.margins", "pyramid.observed":
            arrays[key] = np.zeros((0, len(arrays["histogram.totals"])))
