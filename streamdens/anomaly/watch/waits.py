"""How long a stream, or one of its measurements, is usually waited for."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.times import NO_TIME

KNOWN = 32  # waits, before which none is too long
_MEANS, _LONGESTS = 6.0, 3.0  # a silence is longer than so many of both
_NEAR, _GROWTH = 4.0, 1.5  # a silence within so many limits lengthens the longest wait by this
_FADING = 0.5 ** (1 / 8000)


class Waits(State):
    """The stream's waits are in seconds. A measurement's are in the stream's events."""

    is_stream: bool = fixed()
    count: Ints = saved("waits.count", "sources", low=0, high=2**62)  # of arrivals
    known: Ints = saved("waits.known", "sources", low=0, high=KNOWN)
    last: Floats = saved("waits.last", "sources", fill=math.nan)
    mean: Floats = saved("waits.mean", "sources", low=0)
    longest: Floats = saved("waits.longest", "sources", low=0)
    instant: Floats = saved("waits.instant", "sources", fill=NO_TIME)  # of the last arrival

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"sources": min(layout.room, 1) if self.is_stream else len(layout.names)}

    @inner
    def limit(self, j: int) -> float:
        if self.known[j] < KNOWN:
            return math.inf
        return max(_MEANS * self.mean[j], _LONGESTS * self.longest[j])

    @inner
    def arrive(self, j: int, now: float, instant: float) -> None:
        wait, limit = now - self.last[j], self.limit(j)
        if 0 < wait <= limit:
            self.known[j] = min(self.known[j] + 1, KNOWN)
            self.mean[j] += (wait - self.mean[j]) / self.known[j]
            self.longest[j] = max(self.longest[j] * _FADING, wait)
        elif limit < wait <= _NEAR * limit:
            self.longest[j] *= _GROWTH
        self.count[j] += 1
        if not math.isnan(now):
            self.last[j], self.instant[j] = now, instant
