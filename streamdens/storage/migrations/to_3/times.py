"""Clocks and dates, from format 2 to format 3."""

from __future__ import annotations

import datetime as dt
import math

import numpy as np

from streamdens.storage.snapshot import Snapshot

_ESTABLISHED = 100  # events
_RENAMED = {"course": "moving", "forecast": "baseline"}


def migrate(snapshot: Snapshot) -> None:
    if "clock.events" in snapshot.arrays:
        _add_pace(snapshot)
    if snapshot.estimator in ("AdaptiveClassifier", "AdaptiveRegressor"):
        snapshot.arguments["time_zone"] = None
        snapshot.values["dates"] = [False] * len(snapshot.features)  # a date was a number
    if snapshot.estimator == "SeriesDetector":
        _migrate_series(snapshot)


def _add_pace(snapshot: Snapshot) -> None:
    """A timed clock has reached its newest event. Its steps are not known."""
    arrays = snapshot.arrays
    is_timed = isinstance(snapshot.arguments.get("half_life"), dt.timedelta)
    support = min(int(arrays["clock.events"]), _ESTABLISHED) * is_timed
    arrays["pace.now"] = np.array(float(arrays["clock.newest"]) if support else math.nan)
    arrays["pace.support"] = np.array(support)
    for name in "steps", "ahead", "behind":
        arrays[f"pace.{name}"] = np.array(0)
    for name in "mean_step", "longest_step", "earliest", "latest":
        arrays[f"pace.{name}"] = np.array(0.0)


def _migrate_series(snapshot: Snapshot) -> None:
    """No time was spelt 0, and a calendar was in UTC whatever the times' offsets."""
    arrays = snapshot.arrays
    for key in list(arrays):
        group, _, name = key.partition(".")
        if group in _RENAMED:
            arrays[f"{_RENAMED[group]}.{name}"] = arrays.pop(key)
    arrays["novelty.is_in_utc"] = np.array(arrays["baseline.slot_count"].any())
    for key in "moving.last_time", "ranges.born":
        arrays[key] = np.where(arrays[key] == 0, math.nan, arrays[key])
    snapshot.arguments["time_zone"] = None
