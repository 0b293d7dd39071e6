"""Which features make an event strange, as shares or as a report."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from streamdens.base.tables import MOST_LINES, table
from streamdens.compiled.fields import Floats
from streamdens.events.features import Event, Features
from streamdens.events.values import show


def causes(features: Features, row: Floats, parts: Floats) -> dict[Hashable, float]:
    """Return the share in `parts` of each feature that the row has, the largest first."""
    (present,) = np.nonzero(~np.isnan(row))
    parts = parts[present] if parts[present].any() else np.ones(len(present))
    shares = (parts / parts.sum()).tolist()
    return {features.names[present[i]]: shares[i] for i in np.argsort(-parts, kind="stable")}


def causes_table(features: Features, x: Event, parts: Floats, medians: Floats) -> str:
    """List the features that have the largest parts in the distance of `x`."""
    rows = [
        [
            show(features.names[j]),
            show(x.get(features.names[j])),
            "" if features.nominal[j] else f"{medians[j]:.6g}",
            f"{parts[j]:.3g}",
            f"{parts[j] / (parts.sum() or 1):.1%}",
        ]
        for j in np.argsort(-parts, kind="stable")[:MOST_LINES]
    ]
    return table(["feature", "value", "median", "distance", "share"], rows)
