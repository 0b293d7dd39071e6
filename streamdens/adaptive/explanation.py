"""The neighbours that were last found, in tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.base.tables import MOST_LINES, table
from streamdens.compiled.fields import Floats
from streamdens.events.features import Event, named_parts
from streamdens.events.times import is_date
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
    by_column, shares = near.feature_weights(), near.weights[: near.count]
    apart = near.differences[:, : near.count] @ shares / shares.sum()
    parts = named_parts(near.layout)
    weights = np.array([by_column[columns].sum() for _, _, columns in parts])

    def line(i: int) -> list[str]:
        part, name, columns = parts[i]
        value = x.get(name)
        distance = (
            f"{apart[columns].mean():.3f}" if near.search.weights[columns].any() else "unused"
        )
        shown = str(value) if is_date(value) else show(value)
        return [show(part), shown, f"{weights[i]:.1%}", distance]

    header = ["feature", "value", "weight", "from neighbours"]
    return table(header, list(map(line, highest(weights, MOST_LINES))))


def highest(values: Floats, n: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:n].tolist()
