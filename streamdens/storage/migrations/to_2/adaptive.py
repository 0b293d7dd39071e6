"""The adaptive classifier, from format 1 to format 2."""

from __future__ import annotations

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
