"""From format 2 to format 3."""

from __future__ import annotations

import dataclasses

from streamdens.storage.migrations.to_3 import adaptive, drift, monitor, regression, times, wrappers
from streamdens.storage.snapshot import Snapshot

# Each step changes the snapshots that concern it, and replaces any array or value that it changes.
_STEPS = (
    times.migrate,
    adaptive.migrate,
    regression.migrate,
    drift.migrate,
    wrappers.migrate,
    monitor.migrate,
)


def migrate(old: Snapshot) -> Snapshot:
    new = dataclasses.replace(
        old, arguments=dict(old.arguments), arrays=dict(old.arrays), values=dict(old.values)
    )
    for step in _STEPS:
        step(new)
    return new
