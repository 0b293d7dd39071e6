"""Format 1 named an array by its path of attributes, and saved it at its full capacity."""

from __future__ import annotations

import dataclasses
from typing import Any

from numpy.typing import NDArray

from streamdens.storage.schema import parsed, schemas
from streamdens.storage.snapshot import Snapshot

# Applied in this order, each to the start of a key.
_RENAMED = {
    "axes.sample.": "store.",
    "store.dice.trail": "rng.state",
    "store.reservoir.": "reservoir.",
    "store.scale.": "scale.",
    "store.surprises": "memory.surprises",
    "store.credits": "memory.credits",
    "store.luck": "memory.drawn_priorities",
    "store.reputations": "memory.trusts",
    "metric.dials": "metric.parameters",
    "metric.dial_squares": "metric.parameter_squares",
    "first_seen": "ensemble.first_seen",
    "refreshes_to_go": "bandwidth.refreshes_to_go",
    "totals": "histogram.totals",
    "astray": "histogram.outside",
}
# The dimensions that an event adds at most one entry to.
_GROWING = {"slots", "recent", "centroids", "buffer", "bins", "categories"}


def renamed(snapshot: Snapshot) -> dict[str, NDArray[Any]]:
    return {_new_key(key, snapshot.estimator): array for key, array in snapshot.arrays.items()}


def _new_key(key: str, estimator: str) -> str:
    if estimator == "BinnedParzenDensity":
        return key.replace("cells.", "centroids.") if "." in key else f"curve.{key}"
    for old, new in _RENAMED.items():
        key = new + key.removeprefix(old) if key.startswith(old) else key
    return key


def without_unused_room(snapshot: Snapshot) -> Snapshot:
    events, types = int(snapshot.arrays["clock.events"]), schemas(2)[snapshot.estimator].arrays

    def trimmed(key: str, array: NDArray[Any]) -> NDArray[Any]:
        _, *dims = parsed(types[key])
        return array[(*(slice(events if dim in _GROWING else None) for dim in dims), ...)]

    arrays = {key: trimmed(key, array) for key, array in snapshot.arrays.items()}
    return dataclasses.replace(snapshot, arrays=arrays)
