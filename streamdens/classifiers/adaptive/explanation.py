"""A prediction in words and tables."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamdens.adaptive.explanation import features_table, highest, neighbors_table
from streamdens.base.tables import MOST_LINES, table
from streamdens.classifiers.adaptive.ensemble import Ensemble
from streamdens.classifiers.adaptive.pool import Expert
from streamdens.compiled.fields import Floats
from streamdens.events.features import Event
from streamdens.events.values import show


def explain(
    ensemble: Ensemble, x: Event, answer: Mapping[Any, float], labels: Sequence[Hashable]
) -> str:
    """Describe the prediction that the ensemble has just made."""
    near = ensemble.neighborhood
    names = [show(labels[k]) for k in ensemble.vote.labels[: near.count]]
    votes = near.weights[: near.count] / ensemble.vote.scores.sum()
    neighbors = neighbors_table(near, ensemble.clock.passed + 1, names, "vote", votes)
    return "\n\n".join(
        [
            _classes(ensemble, np.array([answer[y] for y in labels]), labels),
            neighbors,
            features_table(near, x),
        ]
    )


def _classes(ensemble: Ensemble, posterior: Floats, labels: Sequence[Hashable]) -> str:
    votes = ensemble.pool.opinions[Expert.VOTE] / ensemble.pool.opinions[Expert.VOTE].sum()
    return table(
        ["class", "probability", "neighbours' vote"],
        [
            [show(labels[k]), f"{posterior[k]:.1%}", f"{votes[k]:.1%}"]
            for k in highest(posterior, MOST_LINES)
        ],
    )
