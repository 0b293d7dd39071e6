"""The wrappers, from format 2 to format 3."""

from __future__ import annotations

from typing import Any

import numpy as np

from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    if snapshot.estimator == "LateLabels":
        snapshot.values = _join(snapshot.values)
    elif snapshot.estimator == "PerKey":
        snapshot.values["unrouted"] = _join(snapshot.values["unrouted"])
        keys = list(snapshot.values["models"])
        snapshot.values["roster"] = _roster(keys, int(snapshot.arguments["key_limit"]))


def _join(old: dict[str, Any]) -> dict[str, Any]:
    """Every event was held, and each has waited since its own time. No ID is remembered."""
    events, (answered, expired, _) = old["events"], old["counts"]
    chances = np.ones(len(events["id"]), "<f8").tobytes()
    return {
        "events": events | {"chance": chances, "since": events["time"]},
        "labels": [[*label, 0] for label in old["labels"]],
        "counts": [*old["counts"], 0],
        "delays": [float(answered - expired - len(events["id"])), 0.0],
        "pace": None,
        "gone": [0, b""],
    }


def _roster(keys: list[Any], limit: int) -> dict[str, Any]:
    """Only the order of the keys is known, so each has just had an event."""
    activity = np.array([(number + 1, 0, np.nan, 0) for number in range(len(keys))], "<f8")
    return {
        "keys": keys,
        "activity": activity.tobytes(),
        "counts": [len(keys), 0, limit],
        "watched": [{}, 0, 0],
        "pace": None,
    }
