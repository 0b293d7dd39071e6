"""A test of the latest stretch of a signal against like stretches of its own past."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.drift.contrasts import (
    LEVEL,
    RISE,
    STRETCH,
    blend,
    contrast_of,
    least_contrast,
    mean_of,
    persists,
    quantile,
    tail_factor,
    without_spike,
)
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

BLOCK = 8  # events at the lowest scale, where a stretch is a day of hourly data. Each scale doubles
NEAREST = STRETCH + 1  # the least lag leaves a block between two stretches, for a change to lie in
SURE = 2.0  # a finding's strength from which it needs no other support

_SCALES = 9
_FIRST_BLOCKS = 8  # a scale begins once it would have so many
_MEMORY = 1024  # contrasts
_FEWEST = 12  # contrasts before a lag is used, or as many as it has blocks
_FEWEST_TO_CAP = 4
_CAP = 20.0  # spreads: the most that is learnt of one contrast
_LEAST_SQUARED = 9.0  # of a normal quantile
_LARGE_RATIO = 1.11  # of two roots: the values differ by about a quarter


class Stretches(State):
    """The latest means of blocks at each scale, and the spread of the contrasts at each lag.

    A contrast is the latest stretch less the one a lag before. The lag with the least spread gives
    the like stretch: a whole number of cycles ago if there is a cycle, and else the nearest.
    """

    constants: ClassVar = {"stretches.block": BLOCK, "stretches.stretch": STRETCH}

    kind: int = fixed()
    lags: int = fixed()
    sums: Floats = saved("stretches.sums", "features", low=-1e150, high=1e150)  # of the open block
    terms: Ints = saved("stretches.terms", "features", low=0, high=BLOCK)
    means: Table = saved("stretches.means", "features", "scales", "blocks", fill=math.nan)
    spreads: Table = saved("stretches.spreads", "features", "scales", "lags", low=0)
    counts: Ints = saved("stretches.counts", "features", "scales", "lags", low=0, high=_MEMORY)
    # The mean size of the contrasts at the nearest lag.
    sizes: Table = saved("stretches.sizes", "features", "scales", low=0)
    # Of the strongest finding that has not been taken: its strength, and its block and lag.
    strengths: Floats = cached("features")
    found: Ints = cached("features", "pair")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        blocks = layout.room // BLOCK
        return {
            "scales": min((blocks // _FIRST_BLOCKS).bit_length(), _SCALES),
            "blocks": min(blocks, self.lags + NEAREST + 2 * STRETCH - 1),
            "lags": min(blocks, self.lags),
            "pair": 2,
        }

    @inner
    def add(self, j: int, value: float) -> None:
        self.sums[j] += value
        self.terms[j] += 1

    @inner
    def close(self, j: int, events: int, age: int, is_habit: bool, interval: float) -> bool:
        """End the blocks that end at this event, and tell whether a contrast is past its limit.

        `age` counts the events since the last reported change. No contrast across that is tested,
        nor learnt unless such changes are a habit. An `interval` of 0 tests nothing.
        """
        for scale in range(self.means.shape[1]):
            block, means = BLOCK << scale, self.means[j, scale]
            if events % block or (scale > 0 and events < _FIRST_BLOCKS * block):
                break
            for i in range(len(means) - 1, 0, -1):
                means[i] = means[i - 1]
            if scale == 0:
                means[0] = self.sums[j] / self.terms[j] if self.terms[j] else math.nan
            else:
                for i in range(_FIRST_BLOCKS if events == _FIRST_BLOCKS * block else 1):
                    means[i] = mean_of(self.means[j, scale - 1], 2 * i, 2)
            self.learn(j, scale, age // block, is_habit)
            if interval > 0:
                self.test(j, scale, age // block, interval)
        self.sums[j], self.terms[j] = 0.0, 0
        return self.strengths[j] > 0

    @inner
    def learn(self, j: int, scale: int, age: int, is_habit: bool) -> None:
        """Learn the contrasts of a stretch ago, so that a change does not raise its own limit."""
        means, spreads, counts = self.means[j, scale], self.spreads[j, scale], self.counts[j, scale]
        latest = mean_of(means, STRETCH, STRETCH)
        for i in range(min(len(spreads), len(means) - NEAREST - 2 * STRETCH + 1)):
            start = STRETCH + NEAREST + i
            contrast = contrast_of(self.kind, latest, mean_of(means, start, STRETCH))
            if math.isnan(contrast) or (start + STRETCH > age and not is_habit):
                continue
            size = without_spike(self.kind, means, STRETCH, NEAREST + i, contrast)
            if spreads[i] == 0 and size > 0:  # a constant past says nothing of how it varies
                counts[i] = 0
            is_capped = counts[i] >= _FEWEST_TO_CAP and not is_habit
            learnt = min(size, _CAP * spreads[i]) if is_capped else size
            counts[i] = min(counts[i] + 1, _MEMORY)
            spreads[i] = blend(spreads[i], learnt, 1 / counts[i])
            if i == 0:
                kept = (1 - 1 / counts[0]) * self.sizes[j, scale]
                self.sizes[j, scale] = kept + learnt / counts[0]

    @inner
    def test(self, j: int, scale: int, age: int, interval: float) -> None:
        """A contrast beyond chance is sure. A large one of level that is only unusual is noted."""
        means, block = self.means[j, scale], BLOCK << scale
        squared = max(2 * math.log(interval * BLOCK / block) - 5, _LEAST_SQUARED)
        lag = self.like_lag(j, scale, age, squared)
        if lag == 0:
            return
        now, was = mean_of(means, 0, STRETCH), mean_of(means, lag, STRETCH)
        contrast = contrast_of(self.kind, now, was)
        size = contrast if self.kind == RISE else abs(contrast)
        least = least_contrast(self.kind, now, STRETCH * block)
        if not (size > least and persists(self.kind, means, 0, lag, contrast)):
            return
        spread, count = self.spreads[j, scale, lag - NEAREST], self.counts[j, scale, lag - NEAREST]
        tails = tail_factor(self.kind, self.spreads[j, scale, 0], self.sizes[j, scale])
        excess = size / max(spread * tails * quantile(squared, count, lag > NEAREST), least)
        is_large = self.kind == LEVEL and 0 < _LARGE_RATIO * min(now, was) < max(now, was)
        is_unusual = is_large and size > spread * quantile(_LEAST_SQUARED, count, False)
        strength = SURE * excess if excess > 1 else is_unusual * (1 + scale / _SCALES)
        self.note(j, strength, block, lag * block)

    @inner
    def note(self, j: int, strength: float, block: int, lag: int) -> None:
        """Keep a finding if it is the strongest. Its block and its lag are in events."""
        if strength > self.strengths[j]:
            self.strengths[j], self.found[j, 0], self.found[j, 1] = strength, block, lag

    @inner
    def like_lag(self, j: int, scale: int, age: int, squared: float) -> int:
        """Return the lag in blocks whose contrasts have the lowest limit, or 0 if none is known."""
        means, spreads, counts = self.means[j, scale], self.spreads[j, scale], self.counts[j, scale]
        lowest, lag, normal = math.inf, 0, math.sqrt(squared)
        for i in range(min(len(spreads), age - NEAREST - STRETCH + 1)):
            if counts[i] >= max(_FEWEST, NEAREST + i) and normal * spreads[i] < lowest:
                limit = spreads[i] * quantile(squared, counts[i], i > 0)
                if limit < lowest and not math.isnan(mean_of(means, NEAREST + i, STRETCH)):
                    lowest, lag = limit, NEAREST + i
        return lag

    def like_lag_within(self, j: int, length: int, reach: int) -> int:
        """Return the lag of least spread, in events, whose stretch lies within `reach`, or 0."""
        block = length // STRETCH
        scale = min(max(block // BLOCK, 1).bit_length(), len(self.means[j])) - 1
        spreads = np.where(self.counts[j, scale] >= _FEWEST, self.spreads[j, scale], math.inf)
        spreads = spreads[: max((reach - length) // block - NEAREST + 1, 0)]
        return (NEAREST + int(spreads.argmin())) * block if np.isfinite(spreads).any() else 0

    def sides(self, j: int, run: int) -> tuple[float, float]:
        """Return the signal's mean in the latest `run` events or so, and well before them."""
        scale = min(max(run // STRETCH // BLOCK, 1).bit_length(), len(self.means[j])) - 1
        means = self.means[j, scale]
        return mean_of(means, 0, 2), mean_of(means, 2 * STRETCH, 2 * STRETCH)

    def pool(self, other: Stretches) -> None:
        """Take each spread from the side that has learnt it longer. No block follows the last."""
        is_theirs = other.counts > self.counts
        self.sizes = np.where(is_theirs[..., :1].any(axis=2), other.sizes, self.sizes)
        self.spreads = np.where(is_theirs, other.spreads, self.spreads)
        self.counts = np.maximum(self.counts, other.counts)
        self.sums[:], self.terms[:], self.means[:] = 0.0, 0, math.nan
