"""The drift detector, from format 2 to format 3."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdens.storage.snapshot import Snapshot

_LAGS = {"level": 64, "magnitude": 3, "steps": 3, "gaps": 3, "firsts": 3}
_FEWEST = 64  # events before there is a history, and before a feature can be new


def migrate(snapshot: Snapshot) -> None:
    """The references and the tests go on. The history of stretches begins empty."""
    if snapshot.estimator != "DensityDrift":
        return
    arrays, features = snapshot.arrays, len(snapshot.features)
    events, has_categories = int(arrays["clock.events"]), any(snapshot.nominal)
    latest = arrays["samples.latest"] = arrays.pop("comparison.latest")
    arrays["samples.sparse"] = np.full((features, 2, min(events // 11, 256)), math.nan)
    arrays["samples.is_first"] = np.zeros((features, min(events, 256) * has_categories), np.int64)
    seen = arrays["samples.seen"] = np.zeros((features, 1024 * has_categories), np.int64)
    for j in np.flatnonzero(snapshot.nominal):
        first = arrays["marginals.first"][j, : arrays["marginals.counts"][j]]
        _note_seen(seen[j], np.r_[latest[j], first])
    met_after = arrays["comparison.met_after"]
    arrays["comparison.met_after"] = met_after * (met_after >= _FEWEST)

    arrays["novelty.cusum.products"] = np.ones((features, 2))
    arrays["novelty.cusum.runs"] = np.zeros((features, 2), np.int64)
    arrays["novelty.tilts.counts"] = np.zeros(features)
    arrays["novelty.tilts.sums"] = np.zeros((features, 2))
    arrays["history.cycles"] = np.zeros(features)
    arrays["history.cycles_until"] = np.zeros(features, np.int64)
    by_aspect = features, 2 * (events >= _FEWEST)
    arrays["history.reports"] = np.zeros(by_aspect)
    for name in "is_ordered", "rests_until", "changed_at":
        arrays[f"history.{name}"] = np.zeros(by_aspect, np.int64)
    _add_signals(arrays, *((features, events // 8) if events >= _FEWEST else (0, 0)))


def _add_signals(arrays: dict[str, NDArray[Any]], features: int, blocks: int) -> None:
    arrays["repeats.last"] = np.full(features, math.nan)
    arrays["repeats.longest"] = np.zeros(features)
    for key in "repeats.usual", "serial.last", "serial.steps", "serial.sums", "serial.squares":
        arrays[key] = np.zeros(features)
    for key in "repeats.runs", "repeats.counts":
        arrays[key] = np.zeros(features, np.int64)
    scales = min((blocks // 8).bit_length(), 9)
    for signal, lags in _LAGS.items():
        key, by_lag = f"{signal}.stretches.", (features, scales, min(blocks, lags))
        arrays[key + "sums"] = np.zeros(features)
        arrays[key + "terms"] = np.zeros(features, np.int64)
        arrays[key + "means"] = np.full((features, scales, min(blocks, lags + 9)), math.nan)
        arrays[key + "spreads"] = np.zeros(by_lag)
        arrays[key + "counts"] = np.zeros(by_lag, np.int64)
        arrays[key + "sizes"] = np.zeros((features, scales))


def _note_seen(words: NDArray[np.int64], codes: NDArray[Any]) -> None:
    """Only the categories among the kept values are known to have been seen."""
    whole = codes[(codes >= 0) & (codes < 2**52)].astype(np.int64)
    for shift in 32, 48:
        word, bit = np.divmod((whole * 0x2545F4914F6CDD1D >> shift) % 2**16, 64)
        np.bitwise_or.at(words, word, 1 << bit)
