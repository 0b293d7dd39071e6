"""From format 1 to format 2."""

from __future__ import annotations

import dataclasses

from streamdens.storage.migrations.to_2 import adaptive, anomaly, keys, textbook
from streamdens.storage.snapshot import Snapshot

# Each step changes a snapshot that has the new keys, and replaces any array that it changes.
_STEPS = {
    "AdaptiveClassifier": adaptive.migrate,
    "DensityDetector": anomaly.migrate,
}


def migrate(old: Snapshot) -> Snapshot:
    new = dataclasses.replace(
        old, arguments=dict(old.arguments), arrays=keys.renamed(old), values={}
    )
    new.arrays["clock.passed"] = new.arrays["clock.events"].astype(float)
    _STEPS.get(new.estimator, textbook.migrate)(new)
    return keys.without_unused_room(new)
