"""Timing that is fair to both sides of a comparison."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.settings import Example

TURN = 1000  # events: enough that refilling the processor's caches does not count


class Pass(NamedTuple):
    """A new model's way through a stream. `feed` gives the model some of the events."""

    make: Callable[[], Any]
    feed: Callable[[Any, Any], Any]
    events: Sequence[Any]


def race(*jobs: Callable[[], Any], repeats: int) -> list[float]:
    """Return each job's typical time in seconds.

    The jobs take turns, so that a slow spell of the machine falls on all of them. The first of
    several rounds is not counted, since it may compile.
    """
    gc.collect()
    times = [[_seconds(job) for job in jobs] for _ in range(repeats)]
    return _typical(times[1:] or times)


def race_passes(rounds: Sequence[Sequence[Pass]]) -> list[float]:
    """Return the typical seconds per event of each round's first pass, its second, and so on.

    The passes of a round are of one length, and take turns within it.
    """
    for make, feed, events in rounds[0]:
        feed(make(), events[: 2 * TURN])  # compiles
    times = np.zeros((len(rounds), len(rounds[0])))
    for passes, spent in zip(rounds, times, strict=True):
        gc.collect()
        models, length = [each.make() for each in passes], len(passes[0].events)
        for start in range(0, length, TURN):
            for k, (_, feed, events) in enumerate(passes):
                spent[k] += _seconds(feed, models[k], events[start : start + TURN]) / length
    return _typical(times)


def _typical(rounds: Any) -> list[float]:
    """Return the first job's median time, and for each other that times its median ratio to it."""
    times = np.array(rounds)
    return (np.median(times[:, 0]) * np.median(times / times[:, :1], axis=0)).tolist()


def _seconds(job: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def predict_and_learn(model: Any, events: Iterable[Example]) -> Any:
    for x, y in events:
        model.predict_proba_one(x)
        model.learn_one(x, y)
    return model
