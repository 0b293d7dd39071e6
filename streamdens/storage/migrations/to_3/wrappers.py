"""The wrappers, from format 2 to format 3."""

from __future__ import annotations

from typing import Any

import numpy as np

from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    if snapshot.estimator == "PerKey":
        keys = list(snapshot.values["models"])
        snapshot.values["roster"] = _roster(keys, int(snapshot.arguments["key_limit"]))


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
