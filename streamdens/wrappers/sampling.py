"""Which events stay when too many wait, so that what is learnt from them is still unbiased."""

from __future__ import annotations

import inspect

import numpy as np

from streamdens.adaptive.order import phase
from streamdens.wrappers.pending import Pending

_phase = inspect.unwrap(phase)  # as Python, so that a full join need not stop to compile


def thin(events: list[Pending], keep: int, now: int, horizon: float) -> list[Pending]:
    """Lower the events' chances so that `keep` stay, and return the others.

    This is priority sampling. Each event's chance to have stayed so far becomes the same, times
    (horizon / age)² if it is older than `horizon` events. An event that is learnt with the weight
    1 / chance stands for those that went, however long its label took (Horvitz and Thompson).
    """
    chances = np.array([event.chance for event in events])
    ages = now + 1 - np.array([event.number for event in events])
    shares = np.minimum(horizon / ages, 1.0) ** 2
    ranks = (1 - np.random.default_rng(now).random(len(events))) * chances / shares
    threshold = np.partition(ranks, keep)[keep]
    stays, lowered = ranks < threshold, threshold * shares
    (places,) = np.nonzero(stays & (lowered < chances))
    for place, chance in zip(places.tolist(), lowered[places].tolist(), strict=True):
        events[place].chance = chance
    return [events[place] for place in np.flatnonzero(~stays).tolist()]


def would_stay(event: Pending, chance: float) -> bool:
    """Thin the events whose labels came soon to the lower chance of those that wait to the end."""
    return _phase(event.number) * event.chance < chance
