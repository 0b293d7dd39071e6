"""The adaptive classifier, from format 1 to format 2."""

from __future__ import annotations

import math

import numpy as np

from streamdens.storage.migrations.to_2.usage import add_usage
from streamdens.storage.snapshot import Snapshot

_SMOOTHING = 2  # its place among the metric's parameters
_NUMERIC_CELLS = 16


def migrate(snapshot: Snapshot) -> None:
    snapshot.arrays["memory.known"] = snapshot.arrays["store.born"]
    snapshot.arrays["trust.late_share"] = np.asarray(0.0)
    _give_smoothing_to_the_vote(snapshot)
    _put_the_shared_category_first(snapshot)
    _add_empty_experts(snapshot)
    add_usage(snapshot, snapshot.arrays["margins.named"], float(snapshot.arrays["clock.events"]))


def _give_smoothing_to_the_vote(snapshot: Snapshot) -> None:
    arrays = snapshot.arrays
    for old, new, start in (
        ("metric.parameters", "vote.log_smoothing", -4.0),
        ("metric.parameter_squares", "vote.smoothing_squares", 0.01),
    ):
        if len(arrays[old]):
            arrays[new] = np.asarray(arrays[old][_SMOOTHING])
            arrays[old] = np.delete(arrays[old], _SMOOTHING)
        else:
            arrays[new] = np.asarray(start)


def _put_the_shared_category_first(snapshot: Snapshot) -> None:
    """It came after the named ones, whose number now grows."""
    arrays = snapshot.arrays
    limit, events = arrays["margins.codes"].shape[1], int(arrays["clock.events"])
    for key in "margins.ratios", "margins.ratio_squares":
        table = arrays[key].copy()
        for j in np.flatnonzero(snapshot.nominal):
            table[:, j, : limit + 1] = np.roll(table[:, j, : limit + 1], 1, axis=1)
        arrays[key] = table[:, :, : max(_NUMERIC_CELLS, min(limit, events) + 1)]


def _add_empty_experts(snapshot: Snapshot) -> None:
    """They start with no power, so the answers stay as they were."""
    arrays, arguments = snapshot.arrays, snapshot.arguments
    features, classes = len(snapshot.features), len(arrays["ensemble.first_seen"])
    have_begun = int(arrays["clock.events"]) > 32
    axes = have_begun * min(
        features - sum(snapshot.nominal), 24, math.isqrt(2**15 // max(classes, 1))
    )
    trees = 16 if have_begun and features and classes <= 64 else 0
    spans = 3 if have_begun and arguments["recency"] and not arguments["label_delay"] else 0
    shapes = {
        "discriminant.origins": (axes,),
        "discriminant.factors": (axes,),
        "discriminant.counts": (classes,),
        "discriminant.means": (classes, axes),
        "discriminant.covariances": (classes, axes, axes),
        "discriminant.whiteners": (axes, axes, classes),
        "discriminant.shifts": (axes, classes),
        "discriminant.log_heights": (classes,),
        "discriminant.waits": (classes,),
        "forest.values": (trees, 32, classes),
        "forest.curvatures": (trees, 32, classes),
        "trend.sizes": (2, spans, features),
        "trend.shares": (spans, classes),
        "trend.slopes": (classes, spans, features),
        "trend.slope_squares": (classes,),
        "trend.persistences": (spans,),
        "trend.persistence_squares": (spans,),
    }
    arrays |= {key: np.zeros(shape) for key, shape in shapes.items()} | {
        "discriminant.columns": np.zeros(axes, np.int64),
        "forest.columns": np.zeros((trees, 32), np.int64),
        "forest.cuts": np.full((trees, 32), np.nan),
        "forest.masks": np.zeros((trees, 32), np.int64),
        "forest.grown": np.zeros((), np.int64),
        "forest.waited": np.zeros((), np.int64),
        "trend.levels": np.full((2, spans, features), np.nan),
    }
    for key in "pool.powers", "pool.squares":
        arrays[key] = np.append(arrays[key], np.zeros(3 if classes else 0))
