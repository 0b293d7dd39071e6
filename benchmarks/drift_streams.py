"""Generated streams in time order in which nothing changes."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from streamdens.compiled.fields import Floats


def wander(n: int, coefficient: float, rng: np.random.Generator) -> Floats:
    """Return an AR(1) series with a deviation of 1."""
    noise = rng.normal(size=n + 1000) * math.sqrt(1 - coefficient**2)
    return np.asarray(lfilter([1], [1, -coefficient], noise)[1000:])


def host(rng: np.random.Generator) -> pd.DataFrame:
    """Return twelve weeks of five-minute metrics, with a daily cycle and quiet weekends."""
    days = np.arange(84 * 288) / 288
    load, n = (1 - 0.5 * np.cos(2 * np.pi * days)) * np.where(days % 7 < 5, 1, 0.7), len(days)
    return pd.DataFrame(
        {
            "cpu": 40 * load + 3 * wander(n, 0.9, rng),
            "requests": 1.0 * rng.poisson(200 * load * np.exp(0.05 * wander(n, 0.9, rng))),
            "latency": np.exp(3 + 0.3 * load + 0.15 * wander(n, 0.9, rng)),
            "memory": 60 + 2 * wander(n, 0.98, rng),
        }
    )


def shop(day: int, noise: float, rng: np.random.Generator) -> pd.DataFrame:
    """Return twelve weeks of a shop's figures, with a day of so many events and busy weekends.

    The load wanders by a share `noise` of itself, and each figure about the load.
    """
    days = np.arange(84 * day) / day

    def swing(size: float = 1.0) -> Floats:
        return np.exp(size * noise * wander(len(days), 0.9, rng))

    load = (1 - 0.6 * np.cos(2 * np.pi * days)) * np.where(days % 7 < 5, 1, 1.3) * swing()
    visits = 1.0 * rng.poisson(400 * load * swing(0.3))
    orders, basket = 1.0 * rng.poisson(0.06 * visits * swing(0.5)), 45 * swing(0.6)
    return pd.DataFrame(
        {
            "visits": visits,
            "orders": orders,
            "basket": basket,
            "revenue": orders * basket,
            "searches": 1.0 * rng.poisson(150 * load * swing()),
            "cpu": (10 + 30 * load) * swing(0.5),
            "latency": 50 * np.exp(0.3 * load) * swing(),
            "queue": 20 * load * swing(),
            "memory": 60 * swing(0.3),
        }
    )


def bursts(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return events in bursts of 20 on average, each from one user with one typical amount."""
    burst = np.cumsum(rng.random(n) < 1 / 20)
    amounts = np.exp(rng.normal(size=n + 1)[burst] + 0.3 * rng.normal(size=n))
    return pd.DataFrame({"user": rng.integers(3000, size=n + 1)[burst].astype(str), "sum": amounts})


def interrupted_bursts(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return events of which one in 500 begins a burst of 20 on average, among as many others."""
    first = np.arange(n)
    for start in np.flatnonzero(rng.random(n) < 1 / 500):
        places = start + np.cumsum(rng.geometric(0.5, rng.geometric(1 / 20)))
        first[places[places < n]] = start
    amounts = np.exp(rng.normal(size=n)[first] + 0.3 * rng.normal(size=n))
    return pd.DataFrame({"user": rng.integers(3000, size=n)[first].astype(str), "sum": amounts})
