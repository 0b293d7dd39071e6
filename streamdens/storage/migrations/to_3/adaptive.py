"""The neighbourhood and the adaptive classifier, from format 2 to format 3."""

from __future__ import annotations

import numpy as np

from streamdens.storage.schema import parsed, schemas
from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    if snapshot.estimator in ("AdaptiveClassifier", "AdaptiveRegressor"):
        _add_tests_of_order(snapshot)
        if snapshot.arrays["clock.events"] <= 32:  # so few now share one epoch
            snapshot.arrays["trust.epochs"] = snapshot.arrays["trust.epochs"][:1]
    if snapshot.estimator == "AdaptiveClassifier":
        _add_orderless_tuning(snapshot)
        if not snapshot.arguments["recency"]:
            _form_a_ring(snapshot)


def _add_tests_of_order(snapshot: Snapshot) -> None:
    features, sums = len(snapshot.features), 2 if snapshot.labels else 0
    snapshot.arrays |= {
        "order.nearness": np.zeros((features, sums)),
        "order.label_nearness": np.zeros(sums),
        "order.growth": np.zeros((features, sums)),
        "order.is_dependent": np.asarray(False),
        "order.is_biased": np.asarray(False),
        "metric.key_weights": np.zeros(features),
        "metric.key_squares": np.full(features, 0.01),
    }


def _add_orderless_tuning(snapshot: Snapshot) -> None:
    """It has no say until it has rehearsed, so the answers stay as they were."""
    arrays = snapshot.arrays
    for name in "slopes", "slope_squares", "biases", "bias_squares":
        copies = arrays.pop(f"margins.{name}")
        arrays[f"line.{name}"] = np.concatenate([copies, np.zeros_like(copies[:1])])
    for key in "pool.powers", "pool.squares", "vote.log_smoothing", "vote.smoothing_squares":
        arrays["orderless." + key.partition(".")[2]] = arrays[key]
    labels = arrays["store.labels"][np.argsort(arrays["store.born"][: arrays["store.size"]])]
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    longest = np.zeros(len(snapshot.labels), np.int64)
    np.maximum.at(longest, labels[starts[:-1]], np.diff(starts))
    arrays |= {
        "absences.presences": np.ones(len(longest)),
        "absences.lengths": np.zeros_like(longest),
        "absences.are_many_lost": np.asarray(False),
        "ensemble.afresh_until": np.asarray(0.0),
        "memory.is_sweeping": np.asarray(False),
        "orderless.rehearsals": np.zeros((), np.int64),
        "orderless.lasting_share": np.asarray(0.1),
        "orderless.log_sharpening": np.asarray(0.0),
        "orderless.sharpening_squares": np.asarray(0.0),
        "orderless.lateness": np.asarray(0.0),
        # The stored points tell how often a class has come back, at the least.
        "runs.returns": np.asarray(len(starts) - len(set(labels.tolist())), np.int64),
        "runs.longest": longest,
        "runs.label": np.zeros((), np.int64),
        "runs.length": np.zeros((), np.int64),
    }


def _form_a_ring(snapshot: Snapshot) -> None:
    """The points were one sample. Put the latest first, where the ring now is, oldest to newest."""
    arrays = snapshot.arrays
    size, ring = int(arrays["store.size"]), max(snapshot.arguments["capacity"] // 4, 1)
    by_age = np.argsort(arrays["store.born"][:size], kind="stable")
    order = np.r_[by_age[-ring:], by_age[:-ring], size : len(arrays["store.born"])]
    for key, kind in schemas(2)[snapshot.estimator].arrays.items():
        if parsed(kind)[-1] == "slots":
            arrays[key] = arrays[key][..., order]
    arrays["store.head"] = np.asarray(min(size, ring) % ring, np.int64)
    arrays["reservoir.thresholds"] = np.zeros_like(arrays["reservoir.thresholds"])
