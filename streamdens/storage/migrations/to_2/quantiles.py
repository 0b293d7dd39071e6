"""Format 1 had no sketch of quantiles. One is made from the cells or the sample that it had."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdens.storage.snapshot import Snapshot

Floats = NDArray[np.float64]
Points = tuple[Floats, Floats, float]  # values, weights, and the error of the ranks that they give

_KNOTS, _LATEST = 784, 32


def add_sketch(snapshot: Snapshot) -> None:
    arrays = snapshot.arrays
    points = _POINTS[snapshot.estimator](snapshot) if snapshot.nominal == [False] else None
    room = int(arrays["clock.events"]) if points else 0
    values, weights, error = points or (np.empty(0), np.empty(0), 0.0)
    knots = _knots(values[weights > 0], weights[weights > 0])
    mass: float = weights.sum()
    if not snapshot.features:  # events that lack a feature may yet count as 0 in it
        mass = sum(arrays.get(key, weights).sum() for key in ("histogram.totals", "store.counts"))
    for name, array in zip(("values", "atoms", "gaps"), knots, strict=True):
        arrays[f"sketch.{name}"] = np.pad(array, (0, min(room, _KNOTS) - len(array)))
    arrays["sketch.latest"] = np.full(min(room, _LATEST), math.nan)
    scalars: dict[str, Any] = {"size": len(knots[0]), "head": 0, "tolerance": 0.0}
    scalars |= {"mass": float(mass), "inherited_error": float(error * mass)}
    arrays |= {f"sketch.{name}": np.asarray(value) for name, value in scalars.items()}


def _knots(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Keep every value or, of too many, those at levels that lie closer together in the tails."""
    values, places = np.unique(values, return_inverse=True)
    atoms = np.bincount(places, weights).astype(np.float64)
    if len(values) < _KNOTS:
        return values, atoms, np.zeros_like(values)
    up_to, levels = np.cumsum(atoms), np.sin(np.linspace(0, np.pi / 2, _KNOTS - 2)) ** 2
    kept = np.union1d(np.searchsorted(up_to[:-1], levels * up_to[-1]), [len(values) - 1])
    gaps = np.bincount(
        np.searchsorted(kept, np.arange(len(values))), atoms * ~np.isin(values, values[kept])
    )
    return values[kept], atoms[kept], gaps.astype(np.float64)


def _of_centroids(snapshot: Snapshot) -> Points:
    arrays, bins = snapshot.arrays, snapshot.arguments["bins"]
    size, waiting = int(arrays["centroids.size"]), int(arrays["centroids.waiting"])
    values, weights = (
        np.append(arrays[f"centroids.{old}"][:size], arrays[f"centroids.{new}"][:waiting])
        for old, new in (("centres", "new_values"), ("weights", "new_weights"))
    )
    return values, weights, 0.0 if size < bins else 4 / bins  # the most that merged cells held


def _of_sample(snapshot: Snapshot) -> Points:
    arrays, size = snapshot.arrays, int(snapshot.arrays["store.size"])
    values, threshold = arrays["store.points"][0, :size], arrays["reservoir.thresholds"].sum()
    weights = np.maximum(arrays["store.weights"][:size], threshold)
    if threshold and weights.any():
        weights = weights / weights.sum() * arrays["store.counts"].sum()
    is_present = ~np.isnan(values)
    return values[is_present], weights[is_present], 1 / math.sqrt(size) if threshold else 0.0


def _of_histogram(snapshot: Snapshot) -> Points | None:
    """Share each cell's count among its sampled values. A cell that has none gets its middle."""
    if not len(snapshot.arrays["store.points"]):  # given edges need no sample, and no sketch
        return None
    values, weights, error = _of_sample(snapshot)
    if not (error and len(values)):
        return values, weights, error
    edges, counts = snapshot.arrays["axes.edges"], snapshot.arrays["cells.counts"][:-1, 0]
    cells = np.searchsorted(edges[1:-1], values, side="right")
    sampled = np.bincount(cells, weights, len(counts))
    shares = weights / np.where(sampled, sampled, 1.0)[cells]
    middles = np.clip(edges[:-1] / 2 + edges[1:] / 2, values.min(), values.max())
    weights = np.append(shares * counts[cells], counts * (sampled == 0))
    return np.append(values, middles), weights, error


def _of_parzen(snapshot: Snapshot) -> Points | None:
    bandwidth, (feature,) = snapshot.arguments["bandwidth"], snapshot.features
    is_tuned = feature not in bandwidth if isinstance(bandwidth, Mapping) else bandwidth == "auto"
    return _of_sample(snapshot) if is_tuned and snapshot.arguments["keep"] == "sample" else None


_POINTS = {
    "BinnedParzenDensity": _of_centroids,
    "HistogramDensity": _of_histogram,
    "ParzenDensity": _of_parzen,
}
