"""For each band of leads, the weights of the guesses."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip, dot, least
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, fixed, part, saved
from streamdens.forecasters.plan import Sized
from streamdens.forecasters.ridge import Ridge

_PENALTY, _MEMORY, _TRUST_MEMORY = 35.0, 600, 1500  # in examples
_LOSS_RATE, _SHARPNESS = 0.004, 25.0
_FIRST_TRUST, _TRUST_PRIOR = 0.5, 6.0
_SOLVING, _RAREST = 48, 16  # after every so many examples, it is solved one more rarely, up to 16
_INHERITED = 0.1  # of the examples of the band below, by a new one
_HEAD_START = 0.9  # the base's loss over the best guess's, when a cycle has come round
_HANDICAP = 1.5  # a new guess's loss over the base's


class Blends(Sized):
    """A plain blend favours the guesses that have done best alone. A ridge regression corrects it.

    A correction counts as far as earlier ones have come true. On a random walk, where a regression
    finds only accidents, that is hardly at all.
    """

    count: int = fixed()  # of the guesses, which come first in a row
    ridge: Ridge = part()
    # Each guess's mean |error|, and last the base's.
    losses: Table = saved("blends.losses", "bands", "candidates", low=0)
    favours: Table = saved("blends.favours", "bands", "guesses", low=0, high=1)
    # Sums of correction · what it should have been, and of correction².
    agreements: Floats = saved("blends.agreements", "bands")
    energies: Floats = saved("blends.energies", "bands", low=0)

    def __init__(self, bands: int, terms: int, count: int) -> None:
        lengths = {"bands": bands, "guesses": terms, "candidates": count + 1}
        super().__init__(lengths, count=count, ridge=Ridge(bands, terms))

    def add_band(self, widening: float) -> None:
        """The new band starts from what the last has learnt."""
        band = len(self.losses)
        self.set_lengths(self.lengths | {"bands": band + 1})
        self.ridge.grow(band + 1, self.lengths["guesses"])
        self.ridge.start_from(band, band - 1, _INHERITED)
        self.losses[band], self.favours[band] = self.losses[-2] * widening, self.favours[-2]
        for sums in self.agreements, self.energies:
            sums[band] = _INHERITED * sums[-2]

    @inner
    def loosen(self, band: int) -> None:
        """Go back to the base, with a small share of the examples."""
        self.ridge.fade_by(band, _INHERITED)
        self.agreements[band] = self.energies[band] = 0.0
        self.losses[band, -1] = least(self.losses[band]) * _HEAD_START
        self.refresh(band, 0, True)

    @inner
    def doubt(self, guess: int) -> None:
        """Make a new guess earn its weight."""
        for band in range(len(self.losses)):
            self.losses[band, guess] = _HANDICAP * self.losses[band, -1]
            self.refresh(band, 0, True)

    @inner
    def parts_of(self, band: int, row: Floats) -> tuple[float, float]:
        """Return the plain blend of a row, and the whole correction."""
        plain = dot(self.favours[band], row)
        return plain, self.ridge.predict(band, row) - plain

    @inner
    def trust(self, band: int) -> float:
        agreement = self.agreements[band] + _FIRST_TRUST * _TRUST_PRIOR
        return clip(agreement / (self.energies[band] + _TRUST_PRIOR), 0.0, 1.0)

    @inner
    def judge(self, band: int, correction: float, needed: float, n: int) -> None:
        """Learn how a correction that was made beforehand has turned out, in units of its error."""
        keep = 1 - max(1 / _TRUST_MEMORY, 1.5 / (n + 10))
        self.agreements[band] = keep * self.agreements[band] + correction * needed
        self.energies[band] = keep * self.energies[band] + correction * correction

    @inner
    def learn(self, band: int, row: Floats, truth: float, unit: float, n: int) -> None:
        """Learn the band's n-th example, whose error has the size `unit`."""
        self.ridge.add(band, row, truth, unit, 1 - max(1 / _MEMORY, 1.5 / (n + 10)))
        losses, rate = self.losses[band], max(_LOSS_RATE, 3 / (n + 2))
        for j in range(self.count):
            losses[j] += rate * (abs(truth - row[j]) - losses[j])
        losses[-1] += rate * (abs(truth) - losses[-1])

    @inner
    def refresh(self, band: int, n: int, is_urgent: bool) -> None:
        if not is_urgent and n % min(1 + n // _SOLVING, _RAREST):
            return
        losses, favours = self.losses[band], self.favours[band]
        best = least(losses) + 1e-300
        mass = math.pow(best / (losses[-1] + 1e-300), _SHARPNESS)
        for j in range(self.count):
            favours[j] = math.pow(best / (losses[j] + 1e-300), _SHARPNESS)
            mass += favours[j]
        for j in range(self.count):
            self.ridge.prior[j] = favours[j] = favours[j] / mass
        self.ridge.solve(band, _PENALTY)
