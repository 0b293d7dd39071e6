"""Timing that is fair to both sides of a comparison."""

from __future__ import annotations

import gc
import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from benchmarks.settings import Example


def race(*jobs: Callable[[], Any], repeats: int) -> list[float]:
    """Return each job's best time in seconds.

    The jobs take turns, so that a slow spell of the machine falls on all of them. With two rounds
    or more, compiling does not count.
    """
    best = [math.inf] * len(jobs)
    gc.collect()
    for _ in range(repeats):
        for number, job in enumerate(jobs):
            started = time.perf_counter()
            job()
            best[number] = min(best[number], time.perf_counter() - started)
    return best


def predict_and_learn(model: Any, events: Iterable[Example]) -> Any:
    for x, y in events:
        model.predict_proba_one(x)
        model.learn_one(x, y)
    return model
