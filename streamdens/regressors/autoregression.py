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

PROMPT = 30.0  # events: a target that is later than this is slow to correct an error
_DEPTH = 8  # events


class Lag(enum.IntEnum):
    """A miss is a target less its base. All but the plain one are scaled to the width at hand."""

    LAST_TARGET = 0
    TARGET_BEFORE = 1
    LAST_MISS = 2
    MISS_BEFORE = 3
    MEAN_MISS = 4
    PLAIN_MISS = 5
    WIDTH = 6  # its share makes up for a lasting bias, as under a trend
    MEAN_RESIDUAL = 7  # of the additive fit, less what the base has already added to the fit


class Autoregression(State):
    """A regression of the experts' error on the events just before."""

    constants: ClassVar = {"series.lags": [each.name for each in Lag]}

    blend: Blend = part("series.")
    skipped: int = cached()
    depth: int = cached()
    delay: int = cached()

    def __init__(self) -> None:
        super().__init__(blend=Blend(length=len(Lag), start=0.0, ridge=30.0))

    @inner
    def look_back(self, memory: Examples, horizon: float, delay: int) -> None:
        """Take the latest events learnt before `horizon`, if tuning at `delay` can reach them."""
        self.skipped, self.delay = int(max(memory.now + 1 - horizon, 0.0)), delay
        self.depth = max(min(min(memory.size, memory.ring) - max(self.skipped, delay), _DEPTH), 0)
        self.depth *= not memory.order.is_biased  # the latest targets are then no fair sample

    @inner
    def recent_error(self, memory: Examples, otherwise: float) -> float:
        result = 0.0
        for k in range(self.depth):
            result += abs(memory.error(memory.latest(self.skipped + k))) / self.depth
        return result if self.depth else otherwise

    @inner
    def correct(self, memory: Examples, copy: int, fit: float, base: float, width: float) -> float:
        """Return what to add to the base.

        A late miss fades: the base has since moved to meet it, so it would be corrected twice.
        """
        inputs = self.blend.inputs
        fill(inputs, 0.0)
        for k in range(self.depth):
            slot = memory.latest(self.skipped + k)
            target = memory.usable_target(slot)
            plain = (target - memory.span.confine(memory.bases[slot])) * (memory.widths[slot] > 0)
            lateness = self.delay + memory.known[slot] - memory.born[slot]
            fading = 1 / (1 + (lateness / PROMPT) * (lateness / PROMPT))
            plain *= fading
            residual = target - memory.fitted[copy, slot] - (base - fit)
            inputs[Lag.MEAN_RESIDUAL] += residual / self.depth
            miss = plain * clip(width / memory.widths[slot], 0.0, 5.0)
            inputs[Lag.MEAN_MISS] += miss / _DEPTH
            if k == 0:
                inputs[Lag.LAST_TARGET], inputs[Lag.LAST_MISS] = target - base, miss
                inputs[Lag.PLAIN_MISS] = plain
                inputs[Lag.WIDTH] = fading * width / memory.span.heaviness
            elif k == 1:
                inputs[Lag.TARGET_BEFORE], inputs[Lag.MISS_BEFORE] = target - base, miss
        return memory.span.confine(base + self.blend.combine()) - base
