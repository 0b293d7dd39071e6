"""A lasting jump far out of a series' range, and how the past would look at the new level."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamdens.compiled.fields import Floats, Ints
from streamdens.events.arguments import LARGEST

FEWEST_BEFORE, FEWEST_AFTER = 16, 5  # values
_MARGIN = 2.5  # in ranges of the values before it
_COMPARED = 64  # values after it


class Jump(NamedTuple):
    """A value before `position` stands for `gain` · value + `shift`. The default is no jump."""

    position: int = 0
    gain: float = 1.0
    shift: float = 0.0

    def levelled(self, positions: Ints, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            moved = (self.gain * values + self.shift).clip(-LARGEST, LARGEST)
        return np.where(positions < self.position, moved, values)

    def inverse(self) -> Jump:
        return Jump(self.position, 1 / self.gain, -self.shift / self.gain)


def find_jump(positions: Ints, values: Floats, periods: tuple[float, ...]) -> Jump:
    """Return the last jump since which all values have been far beyond all those before."""
    lows, highs = np.minimum.accumulate(values)[:-1], np.maximum.accumulate(values)[:-1]
    later = values[:0:-1]
    gaps = np.maximum(
        np.minimum.accumulate(later)[::-1] - highs, lows - np.maximum.accumulate(later)[::-1]
    )
    starts = 1 + np.flatnonzero((gaps > _MARGIN * (highs - lows)) & ((lows != 0) | (highs != 0)))
    starts = starts[(starts >= FEWEST_BEFORE) & (starts <= len(values) - FEWEST_AFTER)]
    if not len(starts):
        return Jump()
    start = starts[-1]
    at, new = positions[start : start + _COMPARED], values[start : start + _COMPARED]
    # Each new value is compared with the old one at the same point of the longest cycle.
    span, old = positions[start - 1] - positions[0], np.full(len(new), values[start - 1])
    if period := max((each for each in periods if each % 1 == 0 and each < span), default=0):
        then = at - period * np.ceil((at - positions[start - 1]) / period)
        old = values[np.searchsorted(positions, then)]
    shift, total = float(np.median(new - old)), float(old.sum())
    gain = float(new.sum()) / total if total > 0 and values.min() >= 0 else 0.0
    is_scaled = 1e-9 < gain < 1e9 and (
        np.abs(new - gain * old).sum() < np.abs(new - old - shift).sum()
    )
    return Jump(int(at[0]), gain, 0.0) if is_scaled else Jump(int(at[0]), 1.0, shift)
