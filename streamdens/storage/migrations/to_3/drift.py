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
    events, nominal = int(arrays["clock.events"]), np.array(snapshot.nominal, bool)
    latest = arrays["samples.latest"] = arrays.pop("comparison.latest")
    arrays["samples.sparse"] = np.full((features, 2, min(events // 11, 256)), math.nan)
    is_begun = events >= _FEWEST
    # Every number counts as new at first, so that none comes as a surge.
    is_first = np.repeat(~nominal[:, None], min(events, 256) * is_begun, axis=1)
    arrays["seen.is_first"] = is_first.astype(np.uint8)
    arrays["seen.numbers"] = np.zeros((features, 128 * is_begun), np.int64)
    seen = arrays["seen.categories"] = np.zeros((nominal.sum(), 1024 * is_begun), np.int64)
    for words, j in zip(seen, np.flatnonzero(nominal), strict=True) if is_begun else ():
        first = arrays["marginals.first"][j, : arrays["marginals.counts"][j]]
        _note_seen(words, np.r_[latest[j], first])
    met_after = arrays["comparison.met_after"]
    arrays["comparison.met_after"] = met_after * (met_after >= _FEWEST)

    arrays["history.cycles"] = np.zeros(features)
    arrays["history.cycles_until"] = np.zeros(features, np.int64)
    arrays["history.longest_burst"] = np.zeros(())
    by_aspect = features, 2 * is_begun
    arrays["history.reports"] = np.zeros(by_aspect)
    for name in "is_ordered", "rests_until", "changed_at":
        arrays[f"history.{name}"] = np.zeros(by_aspect, np.int64)
    _add_signals(arrays, *((features, events // 8) if is_begun else (0, 0)))


def _add_signals(arrays: dict[str, NDArray[Any]], features: int, blocks: int) -> None:
    arrays["novelty.cusum.products"] = np.ones((features, 2))
    arrays["novelty.cusum.runs"] = np.zeros((features, 2), np.int64)
    arrays["novelty.tilts.counts"] = np.zeros(features)
    arrays["novelty.tilts.sums"] = np.zeros((features, 2))
    arrays["repeats.last"] = np.full(features, math.nan)
    for key in "repeats.longest", "repeats.usual", "serial.counts", "serial.centres":
        arrays[key] = np.zeros(features)
    for key in "jumps.records", "jumps.steps", "jumps.ratios":
        arrays[key] = np.zeros(features)
    for key in "repeats.runs", "repeats.counts", "jumps.events":
        arrays[key] = np.zeros(features, np.int64)
    arrays["serial.means"] = np.zeros((features, 2))
    arrays["serial.sums"], arrays["serial.settled"] = np.zeros((2, features, 2, 2))
    scales = 9 if blocks >= 2048 else min(max(blocks // 9, 1).bit_length(), blocks)
    for signal, lags in _LAGS.items():
        key, by_lag = f"{signal}.stretches.", (features, scales, min(blocks, lags))
        arrays[key + "sums"] = np.zeros(features)
        arrays[key + "terms"] = np.zeros(features, np.int64)
        arrays[key + "means"] = np.full((features, scales, min(blocks, lags + 9)), math.nan)
        arrays[key + "spreads"] = np.zeros(by_lag, np.float32)
        arrays[key + "counts"] = np.zeros(by_lag, np.float32)
        arrays[key + "sizes"] = np.zeros((features, scales), np.float32)


def _note_seen(words: NDArray[np.int64], codes: NDArray[Any]) -> None:
    """Only the categories among the kept values are known to have been seen."""
    bits = codes[~np.isnan(codes)].view(np.int64)
    whole = bits ^ bits >> 32
    for shift in 16, 32, 48:
        word, bit = np.divmod((whole * 0x2545F4914F6CDD1D >> shift) % 2**16, 64)
        np.bitwise_or.at(words, word, 1 << bit)
