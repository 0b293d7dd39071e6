"""How large the errors of a one-step forecast are."""

from __future__ import annotations

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import saved
from streamdens.compiled.state import State

_QUICK, _RECENT, _TYPICAL = 0.2, 0.05, 0.005  # rates
_COUNTED = 600
_SURPRISE, _TRUSTING = 4.0, 20  # spreads, and the errors before which none is a surprise
_MOST_SPREADS, _MOST_LARGE = 8.0, 3.0


class Noise(State):
    """Means of the absolute error, over about 5, 20 and 200 steps."""

    count: int = saved("noise.count", low=0, high=_COUNTED)
    quick: float = saved("noise.quick", low=0)
    recent: float = saved("noise.recent", low=0)
    typical: float = saved("noise.typical", low=0)
    # The mean in which each error counts by its size. Among zeros, that is the size of a spike.
    large: float = saved("noise.large", low=0)
    surprise: int = saved("noise.surprise", low=-1, high=1)  # the last error's side, if it was one

    @inlined
    def bounded(self, error: float, spread: float) -> float:
        """Clip an error that is far beyond its spread, and beyond this series' large errors."""
        most = max(_MOST_SPREADS * spread, _MOST_LARGE * self.large)
        return clip(error, -most, most)

    @inner
    def learn(self, error: float, spread: float) -> float:
        """Return the part of an error that is taken for a blip: none if the last was one too."""
        self.count = n = min(self.count + 1, _COUNTED)
        is_known = n > _TRUSTING and self.large > 0
        size = abs(self.bounded(error, spread) if is_known else error)
        youth = 3 / (n + 2)  # the first errors, from before any cycle was known, soon fade
        self.quick += max(_QUICK, youth) * (size - self.quick)
        self.recent += max(_RECENT, youth) * (size - self.recent)
        rate = max(_TYPICAL, youth)
        self.typical += rate * (size - self.typical)
        if self.typical:
            self.large += min(rate * (size / self.typical), 1.0) * (size - self.large)
        excess = error - clip(error, -_SURPRISE * spread, _SURPRISE * spread)
        before, self.surprise = self.surprise, int(excess > 0) - int(excess < 0)
        return excess if is_known and self.surprise != before else 0.0
