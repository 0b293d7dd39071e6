"""What the latest targets add to the features, where one event's error runs on into the next."""

from __future__ import annotations

import enum
from typing import ClassVar

from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import cached, part
from streamdens.compiled.state import State
from streamdens.regressors.blend import Blend
from streamdens.regressors.examples import Examples

_DEPTH = 8  # events


class Lag(enum.IntEnum):
    """A miss is a target less its base. All but the plain one are scaled to the width at hand."""

    LAST_TARGET = 0
    TARGET_BEFORE = 1
    LAST_MISS = 2
    MISS_BEFORE = 3
    MEAN_MISS = 4
    PLAIN_MISS = 5
    WIDTH = 6  # its share makes up for a lasting bias


class Autoregression(State):
    """A regression of the experts' error on the events just before."""

    constants: ClassVar = {"series.lags": [each.name for each in Lag]}

    blend: Blend = part("series.")
    skipped: int = cached()
    depth: int = cached()

    def __init__(self) -> None:
        super().__init__(blend=Blend(length=len(Lag), start=0.0, ridge=30.0))

    @inner
    def look_back(self, memory: Examples, skipped: int, delay: int) -> None:
        """Take the latest events, but for some. Only those that tuning can also reach are used."""
        self.skipped = skipped
        self.depth = max(min(min(memory.size, memory.ring) - delay, _DEPTH), 0)

    @inner
    def _slot(self, memory: Examples, k: int) -> int:
        return (memory.head - 1 - self.skipped - k) % memory.ring

    @inner
    def recent_error(self, memory: Examples, otherwise: float) -> float:
        result = 0.0
        for k in range(self.depth):
            result += abs(memory.error(self._slot(memory, k))) / self.depth
        return result if self.depth else otherwise

    @inner
    def correct(self, memory: Examples, base: float, width: float) -> float:
        """Return the mean, given what the features say."""
        inputs = self.blend.inputs
        fill(inputs, 0.0)
        inputs[Lag.WIDTH] = width
        for k in range(self.depth):
            slot = self._slot(memory, k)
            target = memory.usable_target(slot)
            plain = (target - memory.span.confine(memory.bases[slot])) * (memory.widths[slot] > 0)
            miss = plain * clip(width / memory.widths[slot], 0.0, 5.0)
            inputs[Lag.MEAN_MISS] += miss / _DEPTH
            if k == 0:
                inputs[Lag.LAST_TARGET], inputs[Lag.LAST_MISS] = target - base, miss
                inputs[Lag.PLAIN_MISS] = plain
            elif k == 1:
                inputs[Lag.TARGET_BEFORE], inputs[Lag.MISS_BEFORE] = target - base, miss
        return memory.span.confine(base + self.blend.combine())
