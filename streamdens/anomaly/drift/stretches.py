"""A test of the latest stretch of a signal against like stretches of its own past."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.drift.contrasts import (
    LARGEST_CONTRAST,
    PERSISTENCE,
    RISE,
    STRETCH,
    blend,
    contrast_of,
    least_contrast,
    mean_of,
    normal_limit,
    persists,
    quantile,
    sizes_of_contrasts,
    tail_factor,
)
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Singles, Table, cached, fixed, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

BLOCK = 8  # events at the lowest scale, where a stretch is a day of hourly data. Each scale doubles
NEAREST = STRETCH + 1  # the least lag leaves a block between two stretches, for a change to lie in
SURE = 2.0  # a finding's strength from which it needs no other support
LEVEL_LAGS = 64
LEVEL_BLOCKS = LEVEL_LAGS + NEAREST + 2 * STRETCH - 1

_SCALES = 9
_FIRST_BLOCKS = 9  # a scale begins once it would have so many
_ALL_SCALES_FROM = 2048  # blocks, after which nothing grows
_MEMORY = 1024  # contrasts
_FEWEST = 12  # contrasts before a lag is used, or as many as it has blocks
_FEWEST_TO_CAP = 4
_CAP = 20.0  # spreads: the most that is learnt of one contrast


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
    spreads: Singles = saved("stretches.spreads", "features", "scales", "lags", low=0)
    counts: Singles = saved("stretches.counts", "features", "scales", "lags", low=0, high=_MEMORY)
    # The mean size of the contrasts at the nearest lag.
    sizes: Singles = saved("stretches.sizes", "features", "scales", low=0)
    # Of the strongest finding that has not been taken: its strength, and its block and lag.
    strengths: Floats = cached("features")
    found: Ints = cached("features", "pair")
    # Of the last test: the like lag, and the contrast in spreads, or 0 if it did not persist.
    like: Ints = cached("features")
    scores: Floats = cached("features")
    work: Floats = cached("lags")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        blocks = layout.room // BLOCK
        begun = min(max(blocks // _FIRST_BLOCKS, 1).bit_length(), blocks)
        return {
            "scales": _SCALES if blocks >= _ALL_SCALES_FROM else begun,
            "blocks": min(blocks, self.lags + NEAREST + 2 * STRETCH - 1),
            "lags": min(blocks, self.lags),
            "pair": 2,
        }

    @inlined
    def add(self, j: int, value: float) -> None:
        self.sums[j] += value
        self.terms[j] += 1

    @inner
    def close(
        self, j: int, scale: int, events: int, age: int, is_habit: bool, interval: float
    ) -> None:
        """End a scale's block, after those of the scales below it, and test the latest stretch.

        `age` counts the blocks since the last reported change. No contrast across that is tested,
        nor learnt unless such changes are a habit. An `interval` of 0 tests nothing.
        """
        means = self.means[j, scale]
        for i in range(len(means) - 1, 0, -1):
            means[np.uint64(i)] = means[np.uint64(i - 1)]
        if scale == 0:
            means[0] = self.sums[j] / self.terms[j] if self.terms[j] else math.nan
            self.sums[j], self.terms[j] = 0.0, 0
        else:
            for i in range(_FIRST_BLOCKS if events == _FIRST_BLOCKS * BLOCK << scale else 1):
                means[i] = mean_of(self.means[j, scale - 1], 2 * i, 2)
        self.learn(j, scale, len(means) if is_habit else min(age, len(means)), is_habit)
        self.scores[j] = 0.0
        if interval > 0:
            self.test(j, scale, age, interval)

    @inner
    def learn(self, j: int, scale: int, blocks: int, is_habit: bool) -> None:
        """Learn the contrasts of a stretch ago, so that a change does not raise its own limit."""
        spreads, counts = self.spreads[j, scale], self.counts[j, scale]
        if blocks < NEAREST + 2 * STRETCH:
            return
        sizes = self.work[: blocks - NEAREST - 2 * STRETCH + 1]
        sizes_of_contrasts(self.kind, self.means[j, scale, STRETCH:], NEAREST, sizes)
        capped_from = math.inf if is_habit else _FEWEST_TO_CAP
        for i in range(len(sizes)):
            size, spread, count = sizes[i], 1.0 * spreads[i], 1.0 * counts[i]
            # A constant past says nothing of how it varies.
            count = 0.0 if (spread == 0) & (size > 0) else count
            size = _CAP * spread if (count >= capped_from) & (size > _CAP * spread) else size
            count = min(count + (size >= 0), _MEMORY)
            blended = blend(spread, size, 1 / count)
            sizes[i], spreads[i], counts[i] = size, blended if size >= 0 else spread, count
        if sizes[0] >= 0:
            self.sizes[j, scale] += (sizes[0] - self.sizes[j, scale]) / counts[0]

    @inner
    def test(self, j: int, scale: int, age: int, interval: float) -> None:
        means, block = self.means[j, scale], BLOCK << scale
        squared = normal_limit(interval, block)
        lag = self.like[j] = self.like_lag(j, scale, age, squared)
        now, was = mean_of(means, 0, STRETCH), mean_of(means, lag, STRETCH)
        contrast = contrast_of(self.kind, now, was)
        size = min(contrast if self.kind == RISE else abs(contrast), LARGEST_CONTRAST)
        least = least_contrast(self.kind, now, STRETCH * block)
        if not (size > least and persists(self.kind, means, lag, contrast)):
            return
        # If it is like the stretch of two lags ago, the one in between was the odd one.
        earlier = mean_of(means, 2 * lag, STRETCH) if 2 * lag + STRETCH <= age else math.nan
        if contrast_of(self.kind, now, earlier) / contrast < PERSISTENCE:
            return
        spread, count = self.spreads[j, scale, lag - NEAREST], self.counts[j, scale, lag - NEAREST]
        self.scores[j] = size / max(spread, least)
        if size * size > squared * spread * spread:
            tails = tail_factor(self.kind, self.spreads[j, scale, 0], self.sizes[j, scale])
            excess = size / max(spread * tails * quantile(squared, count, lag > NEAREST), least)
            self.note(j, (excess > 1) * SURE * excess, block, lag * block)

    @inner
    def note(self, j: int, strength: float, block: int, lag: int) -> None:
        """Keep a finding if it is the strongest. Its block and its lag are in events."""
        if strength > self.strengths[j]:
            self.strengths[j], self.found[j, 0], self.found[j, 1] = strength, block, lag

    @inner
    def like_lag(self, j: int, scale: int, age: int, squared: float) -> int:
        """Return the lag in blocks whose contrasts have the lowest limit, or 0 if none is known."""
        means, spreads, counts = self.means[j, scale], self.spreads[j, scale], self.counts[j, scale]
        lowest, narrowest, lag = math.inf, math.inf, 0
        for i in range(min(len(spreads), age - NEAREST - STRETCH + 1)):
            # A longer lag has no more contrasts, so it needs a narrower spread to do better.
            is_known = spreads[i] < narrowest and counts[i] >= max(_FEWEST, NEAREST + i)
            if is_known and not math.isnan(mean_of(means, NEAREST + i, STRETCH)):
                narrowest, limit = spreads[i], spreads[i] * quantile(squared, counts[i], i > 0)
                if limit < lowest:
                    lowest, lag = limit, NEAREST + i
        return lag

    def changed_part(self, j: int, length: int, lag: int) -> int:
        """Return the latest stretch's events, less its oldest block's if that changed far less."""
        block = length // STRETCH
        means, place = self.means[j, self._scale_of(length)], lag // block
        latest, _, oldest = means[:STRETCH] - means[place : place + STRETCH]
        return length - block * bool(block > BLOCK and abs(oldest) < abs(latest) / 2)

    def _scale_of(self, length: int) -> int:
        return min(max(length // STRETCH // BLOCK, 1).bit_length(), self.means.shape[1]) - 1

    def like_lag_within(self, j: int, length: int, reach: int) -> int:
        """Return the lag of least spread, in events, whose stretch lies within `reach`, or 0."""
        block, scale = length // STRETCH, self._scale_of(length)
        spreads = np.where(self.counts[j, scale] >= _FEWEST, self.spreads[j, scale], math.inf)
        spreads = spreads[: max((reach - length) // block - NEAREST + 1, 0)]
        return (NEAREST + int(spreads.argmin())) * block if np.isfinite(spreads).any() else 0

    def sides(self, j: int, run: int) -> tuple[float, float]:
        """Return the signal's mean in the latest `run` events or so, and well before them."""
        means = self.means[j, self._scale_of(run)]
        return mean_of(means, 0, 2), mean_of(means, 2 * STRETCH, 2 * STRETCH)

    def pool(self, other: Stretches) -> None:
        """Take each spread from the side that has learnt it longer. No block follows the last."""
        is_theirs = other.counts > self.counts
        self.sizes = np.where(is_theirs[..., :1].any(axis=2), other.sizes, self.sizes)
        self.spreads = np.where(is_theirs, other.spreads, self.spreads)
        self.counts = np.maximum(self.counts, other.counts)
        self.sums[:], self.terms[:], self.means[:] = 0.0, 0, math.nan


@compiled
def scales_ending(events: int) -> int:
    """Return at how many scales, from the lowest up, a block ends with this event."""
    scale = 0
    while scale < _SCALES and events & (BLOCK << scale) - 1 == 0:
        if scale > 0 and events < _FIRST_BLOCKS * BLOCK << scale:
            break
        scale += 1
    return scale
