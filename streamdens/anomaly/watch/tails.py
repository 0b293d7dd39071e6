"""How large a departure must be to be rare for a measurement, by those that it has had."""

from __future__ import annotations

from streamdens.anomaly.watch.bands import STRANGE
from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

JUMP, HOLD, DRIFT, STILLNESS, NOVELTY = range(5)  # the witnesses

# For each witness, a limit is so many times its fourth highest peak, and among blips its highest.
_OVER_FOURTH = (1.2, 1.5, 1.5, 4.0, 0.75)
_OVER_HIGHEST = (4.0, 1.0, 0.0, 0.0, 0.0)
_TAILS, _KEPT = 2 * len(_OVER_FOURTH), 4
_LEAST, _MOST = 0.4, 100.0  # a peak is above so many floors, and counts for at most so many limits
_APART = 8  # values without a higher one, after which a peak is over
_MEMORY, _FADED_EVERY = 8000, 16  # values
_FADING = 0.5 ** (_FADED_EVERY / _MEMORY)
_BLIP, _COMMON = 4.0, 1 / 200  # spreads, and the share of values at which blips count in full
_UNCOUNTED = 30  # values, whose spreads are not yet known


class Tails(State):
    """Keeps the four highest peaks of each witness on each side, and lets them fade.

    Peaks are in the measurement's own unit where they have one. In spreads, each quiet spell would
    make the next ordinary burst a record.
    """

    peaks: Table = saved("tails.peaks", "features", "tails", "peaks", low=0)  # descending
    present: Table = saved("tails.present", "features", "tails", low=0)  # the peak under way
    ages: Ints = saved("tails.ages", "features", "tails", low=0, high=_APART)
    blips: Floats = saved("tails.blips", "features", low=0, high=1)  # their share of the values

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"tails": _TAILS * bool(layout.room), "peaks": _KEPT * bool(layout.room)}

    @inlined
    def limit(self, j: int, witness: int, amount: float) -> float:
        """Return what is rare on the side of `amount`. Common blips often set a new record."""
        k, share = 2 * witness + (amount < 0), min(self.blips[j] / _COMMON, 1.0)
        among_blips = share * share * share * _OVER_HIGHEST[witness] * self.peaks[j, k, 0]
        return max(_OVER_FOURTH[witness] * self.peaks[j, k, _KEPT - 1], among_blips)

    @inlined
    def note(self, j: int, witness: int, amount: float, floor: float) -> None:
        """Take what a witness has found. `floor` is its limit where there are no peaks."""
        if abs(amount) > _LEAST * floor:
            k = 2 * witness + (amount < 0)
            peak = min(abs(amount), _MOST * max(floor, self.limit(j, witness, amount)))
            if peak > self.present[j, k]:
                self.present[j, k], self.ages[j, k] = peak, 0

    @inner
    def discard(self, j: int) -> None:
        """Forget the peaks under way. An outage that lasts must not raise the bar for the next."""
        fill(self.present[j], 0.0)

    @inner
    def grow_older(self, j: int, count: int, is_calm: bool) -> None:
        """Count a measurement's `count`-th value. Peaks are only entered between departures."""
        present, ages = self.present[j], self.ages[j]
        if count <= _UNCOUNTED:
            self.discard(j)
        for k in range(_TAILS):
            if present[k] and ages[k] == _APART and is_calm:
                for i in range(_KEPT):
                    kept = self.peaks[j, k, i]
                    self.peaks[j, k, i], present[k] = max(kept, present[k]), min(kept, present[k])
                present[k] = 0.0
            ages[k] = min(ages[k] + 1, _APART)
        if count % _FADED_EVERY == 0:
            for k in range(_TAILS):
                for i in range(_KEPT):
                    self.peaks[j, k, i] *= _FADING * (count > _UNCOUNTED)

    @inlined
    def count_blips(self, j: int, count: int, before: float, at: float, after: float) -> None:
        """Take three departures in a row. A blip leaves the band, and its neighbours do not."""
        is_blip = abs(at) > _BLIP and max(abs(before), abs(after)) < STRANGE
        rate = 1 / min(max(count - _UNCOUNTED, 1), _MEMORY)
        self.blips[j] += rate * (is_blip - self.blips[j])
