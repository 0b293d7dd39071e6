"""Jumps of the target's level. They are taken out of the targets, so the old points stay useful."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST

_KEPT = 8  # regimes, for the targets that are still to come
_LEAST_BEFORE, _LEAST_AFTER = 30, 5  # points
_LATEST, _COMPARED = (
    400,
    200,
)  # points that are searched for a jump, and that it is measured against
_LEAST_SIZE, _LEAST_EVIDENCE = 3.0, 15.0  # in deviations of a residual, and of their mean
_FAR = 4.0  # typical errors


class Regimes(State):
    """The latest regimes, the present one last. A target less its regime's offset is *adjusted*.

    A regime began after the event `after`, and no later than `start`. With late targets, those of
    the events between the two may not have come yet.
    """

    after: Floats = saved("regimes.after", "regimes", low=0, high=2.0**63)
    starts: Floats = saved("regimes.starts", "regimes", low=0, high=2.0**63)
    offsets: Floats = saved("regimes.offsets", "regimes", low=-LARGEST, high=LARGEST)
    # How many of the newest events in a row lay far above their answers or, if negative, below.
    run: int = saved("regimes.run", low=-(2**62), high=2**62)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"regimes": _KEPT if layout.classes else 0}

    @inner
    def present(self) -> float:
        return self.offsets[_KEPT - 1]

    @inner
    def offset_of(self, time: float, residual: float) -> float:
        """Return an event's offset, given its target less its adjusted answer."""
        for k in range(_KEPT - 1, 0, -1):
            is_nearer = abs(residual - self.offsets[k]) < abs(residual - self.offsets[k - 1])
            if time >= self.starts[k] or (time > self.after[k] and is_nearer):
                return self.offsets[k]
        return self.offsets[0]

    @inner
    def observe(self, error: float) -> bool:
        """Take the newest event's error, in typical ones, and tell whether to look for a jump."""
        side = (error > _FAR) - (error < -_FAR)
        self.run = self.run + side if side * self.run > 0 else side
        multiple, rest = abs(self.run) // _LEAST_AFTER, abs(self.run) % _LEAST_AFTER
        return multiple > 0 and rest == 0 and multiple & (multiple - 1) == 0

    def is_in_run(self) -> bool:
        return abs(self.run) >= _LEAST_AFTER

    def begin(self, after: float, start: float, offset: float) -> None:
        for values, new in (self.after, after), (self.starts, start), (self.offsets, offset):
            values[:] = *values[1:], new

    def realign(self, offsets: Floats, residuals: Floats) -> Floats:
        """Return the points' offsets, moved so that each regime's mean residual is the largest's.

        A regime that then differs little from that one is joined to it, which undoes a false alarm.
        """
        old, regime, counts = np.unique(offsets, return_inverse=True, return_counts=True)
        means, largest = np.bincount(regime, residuals) / counts, counts.argmax()
        new = (old + (means - means[largest])).clip(-LARGEST, LARGEST)
        spread = np.abs(residuals - means[regime]).mean()
        new[np.abs(new - old[largest]) < _LEAST_SIZE / 2 * spread] = old[largest]
        places = np.searchsorted(old, self.offsets).clip(max=len(old) - 1)
        self.offsets = np.where(old[places] == self.offsets, new[places], self.offsets)
        return new[regime]


def find_jump(residuals: Floats, first: int, reach: float) -> int:
    """Return the place, from `first` on, where the residuals jump for good, or 0 if there is none.

    The candidate is the split with the greatest likelihood ratio. The jump must be large and
    sudden, since recency follows a drift, and nearly every point after it must show it.
    A residual beyond `reach` is absurd.
    """
    first = max(first, len(residuals) - _LATEST, _LEAST_BEFORE)
    if len(residuals) - first < _LEAST_AFTER or not reach:
        return 0
    scaled = residuals.clip(-1e9 * reach, 1e9 * reach) / reach
    latest = scaled[first:].clip(-1, 1) - scaled[first - _LEAST_BEFORE : first].clip(-1, 1).mean()
    sums, counts = latest[::-1].cumsum(), np.arange(1, len(latest) + 1)
    count = int((sums * sums / counts).argmax()) + 1
    before, after = scaled[:-count], scaled[-count:]
    spread = before[np.abs(before) < 1].std() if np.abs(before).min() < 1 else math.inf
    if count < _LEAST_AFTER or abs(after.mean() - before[-_COMPARED:].mean()) < 2 * spread:
        return 0
    level = np.median(before[-_COMPARED:])
    size = np.median(after) - level
    if abs(size) <= spread * max(_LEAST_SIZE, _LEAST_EVIDENCE / math.sqrt(count)):
        return 0
    parts = (after - level) / size
    sudden = np.median(after[:_LEAST_AFTER]) - np.median(before[-_LEAST_AFTER:])
    is_clear = parts[0] > 0.5 and np.mean(np.abs(parts - 1) < 0.5) > 0.8
    return len(before) if is_clear and sudden / size > 0.6 else 0
