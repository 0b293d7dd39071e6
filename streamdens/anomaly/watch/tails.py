"""How large a departure must be to be rare for a measurement."""

from __future__ import annotations

from streamdens.anomaly.watch.bands import STRANGE
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

JUMP, HOLD = 0, 1
LEAST_JUMP, LEAST_HOLD = 9.0, 4.5  # spreads

_KEPT = 4
_FADING = 0.5 ** (1 / 8000)
_BRIEF = 12  # values: a longer departure is no part of a tail, so the next outage counts as much
_HOLD_MARGIN, _HOLD_CAP = 1.5, 2.0
_BLIP, _BLIPPY, _BLIP_RATE, _BLIP_MARGIN = 4.0, 0.004, 1 / 8000, 3.0
_UNCOUNTED = 30  # values, whose spreads are not yet known


class Tails(State):
    """Keeps the four highest peaks of brief departures, of two kinds, and lets them fade.

    A jump is one value's distance from its forecast. A hold is the least distance of three values
    in a row from the band. Either is rare beyond the fourth highest peak. Where blips are
    common, one must be several times the highest.
    """

    peaks: Table = saved("tails.peaks", "features", "kinds", "peaks", low=0)  # descending
    present: Table = saved("tails.present", "features", "kinds", low=0)
    length: Ints = saved("tails.length", "features", low=0, high=_BRIEF + 1)
    surprises: Table = saved("tails.surprises", "features", "kinds", low=0)  # the last two
    blips: Floats = saved("tails.blips", "features", low=0, high=1)  # their share of the values

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"kinds": 2 * bool(layout.room), "peaks": _KEPT * bool(layout.room)}

    @inner
    def has_blips(self, j: int) -> bool:
        return self.blips[j] > _BLIPPY

    @inner
    def limit(self, j: int, kind: int) -> float:
        peaks = self.peaks[j, kind]
        if kind == HOLD:
            return max(LEAST_HOLD, _HOLD_MARGIN * peaks[-1])
        return max(LEAST_JUMP, _BLIP_MARGIN * peaks[0] if self.has_blips(j) else peaks[-1])

    @inner
    def learn(self, j: int, jump: float, hold: float, departure: float, count: int) -> None:
        for kind in range(2):
            for k in range(_KEPT):
                self.peaks[j, kind, k] *= _FADING * (count > _UNCOUNTED)
        if count <= _UNCOUNTED:
            return
        present = self.present[j]
        if max(jump, hold, departure) > STRANGE:
            present[JUMP] = max(present[JUMP], jump)
            present[HOLD] = max(present[HOLD], min(hold, _HOLD_CAP * self.limit(j, HOLD)))
            self.length[j] = min(self.length[j] + 1, _BRIEF + 1)
        elif self.length[j]:
            for kind in range(2):
                self._enter(j, kind, present[kind] * (self.length[j] <= _BRIEF))
                present[kind] = 0.0
            self.length[j] = 0

    @inner
    def count_blips(self, j: int, surprise: float, is_outside: bool, count: int) -> None:
        """A blip leaves both the forecast and the band, and the values beside it do not."""
        if count > _UNCOUNTED:
            earlier = self.surprises[j]
            is_blip = earlier[0] > _BLIP and max(surprise, earlier[1]) < STRANGE and not is_outside
            rate = max(_BLIP_RATE, 1 / (count - _UNCOUNTED))
            self.blips[j] += rate * (is_blip - self.blips[j])
            earlier[0], earlier[1] = surprise if is_outside else min(surprise, _BLIP), earlier[0]

    @inner
    def _enter(self, j: int, kind: int, peak: float) -> None:
        peaks = self.peaks[j, kind]
        for k in range(_KEPT):
            peaks[k], peak = max(peaks[k], peak), min(peaks[k], peak)
