"""The neighbours that were last found, in tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.base.tables import MOST_LINES, table
from streamdens.compiled.fields import Floats
from streamdens.events.features import Event
from streamdens.events.values import show

_NEIGHBORS_SHOWN = 5


def neighbors_table(
    near: Neighborhood, now: float, targets: Sequence[str], title: str, shares: Floats
) -> str:
    """List the strongest neighbours, given each one's target and its share under a title."""
    ages, distances = now - near.memory.born[near.slots()], near.search.weights @ near.differences
    return table(
        ["neighbour", title, "distance", "events ago"],
        [
            [targets[i], f"{shares[i]:.1%}", f"{distances[i]:.3f}", f"{ages[i]:,.0f}"]
            for i in highest(shares, _NEIGHBORS_SHOWN)
        ],
    )


def features_table(near: Neighborhood, x: Event) -> str:
    """List the features by weight, each with how far it lies from the neighbours, in spreads."""
    names, weights, shares = near.layout.names, near.feature_weights(), near.weights[: near.count]
    apart = near.differences[:, : near.count] @ shares / shares.sum()
    return table(
        ["feature", "value", "weight", "from neighbours"],
        [
            [
                show(names[j]),
                show(x.get(names[j])),
                f"{weights[j]:.1%}",
                f"{apart[j]:.3f}" if near.search.weights[j] else "unused",
            ]
            for j in highest(weights, MOST_LINES)
        ],
    )


def highest(values: Floats, n: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:n].tolist()
