"""Monitors, from format 2 to format 3."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from streamdens.storage import schema
from streamdens.storage.snapshot import Snapshot

_STREAM, _CRITICAL = -1, 2
_LEAST_SHARE = 0.1  # of a cause that keeps the incident open
_KINDS = {"bool": np.bool_, "int": np.int64, "float": np.float64}


def migrate(snapshot: Snapshot) -> None:
    """Its expectations start empty, and it takes them up from its detector when it is opened."""
    if snapshot.estimator != "Monitor":
        return
    old = snapshot.values
    snapshot.arguments |= {"min_severity": "critical", "direction": "both", "hold": 1}
    snapshot.arguments["time_zone"] = None
    for key, written in schema.schemas(3)["Monitor"].arrays.items():
        kind, *dims = schema.parsed(written)
        snapshot.arrays[key] = np.zeros((0,) * len(dims), _KINDS[kind])
    detector = snapshot.arguments["detector"]
    learnt = (
        int(detector.arrays["clock.events"])
        if isinstance(detector, Snapshot)
        else detector.n_events
    )
    events = learnt + old["uncounted"]
    snapshot.arrays |= {"pace.now": np.array(math.nan), "watch.events": np.array(events)}
    snapshot.values = {"episodes": [], "routines": []}
    if old["incident"] is None:
        return
    (normal,) = old["normal"].values()
    snapshot.values["episodes"] = episodes = _episodes(old, normal, events)
    before = _before_incident(normal, [each[0] for each in episodes])
    if isinstance(detector, Snapshot):
        snapshot.arguments["detector"] = before
    else:  # a pickle has the detector as a model
        snapshot.arguments["detector"] = twin = detector.clone()
        twin._restore(before)


def _episodes(old: dict[str, Any], normal: Snapshot, events: int) -> list[list[Any]]:
    """Return an episode for each main cause. Counts of values are 0 at the latest event."""
    (start, last, length, peak, causes), (number, seconds) = old["incident"], old["onset"]
    rarity = math.sqrt(peak / max(1 - peak, 1e-16) / 99)
    columns, most = (
        {name: j for j, name in enumerate(normal.features)},
        max(causes.values(), default=1),
    )
    parts: list[tuple[int, float, Any]] = [
        (columns[name], rarity * share / most, None)
        for name, share in causes.items()
        if share >= min(_LEAST_SHARE, most) and name in columns
    ]
    if normal.estimator != "SeriesDetector":
        parts = [(_STREAM, rarity, dict(causes))]
    instant = math.nan if seconds is None else seconds
    began = [start, number, instant, math.nan, float(number + 1 - events)]
    latest = [last, number + length - 1, *[float(number + length - events)] * 2]
    unknown = [0.0, 0.0, math.nan, math.nan, math.nan]
    return [
        [
            j,
            False,
            *began,
            *latest,
            _CRITICAL,
            own,
            *unknown,
            shares,
            0,
            False,
            False,
            start,
            number,
        ]
        for j, own, shares in parts
    ]


def _before_incident(normal: Snapshot, columns: list[int]) -> Snapshot:
    """Return the copy of the detector from before the incident. Only its level had moved on."""
    if normal.estimator != "SeriesDetector":
        return normal
    level = normal.arrays["baseline.level"].copy()
    level[columns] = normal.arrays["ranges.mean"][columns, 0, 0]
    return dataclasses.replace(normal, arrays=normal.arrays | {"baseline.level": level})
