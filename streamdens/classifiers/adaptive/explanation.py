"""A prediction in words and tables."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from streamdens.base.report import MOST_LINES, table
from streamdens.classifiers.adaptive.ensemble import Ensemble
from streamdens.classifiers.adaptive.pool import Expert
from streamdens.events.features import Event
from streamdens.events.values import show

_NEIGHBORS_SHOWN = 5


def explain(ensemble: Ensemble, x: Event, labels: Sequence[Hashable]) -> str:
    """Describe the prediction that the ensemble has just made."""
    sections = _classes(ensemble, labels), _neighbors(ensemble, labels), _features(ensemble, x)
    return "\n\n".join(sections)


def _classes(ensemble: Ensemble, labels: Sequence[Hashable]) -> str:
    votes = ensemble.pool.opinions[Expert.VOTE] / ensemble.pool.opinions[Expert.VOTE].sum()
    return table(
        ["class", "probability", "neighbours' vote"],
        [
            [show(labels[k]), f"{ensemble.posterior[k]:.1%}", f"{votes[k]:.1%}"]
            for k in _highest(ensemble.posterior, MOST_LINES)
        ],
    )


def _neighbors(ensemble: Ensemble, labels: Sequence[Hashable]) -> str:
    vote, weights = ensemble.vote, ensemble.search.weights
    votes = vote.votes[: vote.count] / vote.scores.sum()
    ages = (
        ensemble.clock.events + 1 - ensemble.store.born[ensemble.search.nearest.slots[: vote.count]]
    )
    distances = weights @ vote.differences
    return table(
        ["neighbour", "vote", "distance", "events ago"],
        [
            [
                show(labels[vote.labels[i]]),
                f"{votes[i]:.1%}",
                f"{distances[i]:.3f}",
                f"{ages[i]:,.0f}",
            ]
            for i in _highest(votes, _NEIGHBORS_SHOWN)
        ],
    )


def _features(ensemble: Ensemble, x: Event) -> str:
    """List the features by weight, each with how far it lies from the neighbours, in spreads."""
    vote, names = ensemble.vote, ensemble.layout.names
    votes = vote.votes[: vote.count]
    weights = ensemble.metric.weights(ensemble.store)
    apart = vote.differences[:, : vote.count] @ votes / votes.sum()
    return table(
        ["feature", "value", "weight", "from neighbours"],
        [
            [
                show(names[j]),
                show(x.get(names[j])),
                f"{weights[j]:.1%}",
                f"{apart[j]:.3f}" if ensemble.search.weights[j] else "unused",
            ]
            for j in _highest(weights, MOST_LINES)
        ],
    )


def _highest(values: np.ndarray, n: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:n].tolist()
