"""Bands of leads, each of which learns from trial forecasts of its own."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.forecasters.blends import Blends
from streamdens.forecasters.errors import INHERITED, Errors
from streamdens.forecasters.guesses import SIGNS, Guesses
from streamdens.forecasters.hours import Hours
from streamdens.forecasters.loudness import MOST, PARTS, learn_loudness, loudness_at
from streamdens.forecasters.plan import Sized
from streamdens.summaries.rng import Rng

_FREE = 2**62  # in place of a target
_TRIALS = (1, 2, 5, 10, 10, 10, 6)  # under way in each band. The last holds for all the rest
_THINNING, _THINNEST = 400, 4  # after every so many errors, a band begins fewer trials, to 1 in 4
_CALM = 1.5  # unless the recent errors are so many times the typical ones
_SOFTNESS = 0.3  # in mean errors: below that, an error counts by its square
_OVERLAP = 2**0.15  # by which a band's examples are shrunk against the last's, as they overlap more
_WIDEST = 1e4  # guesses are scaled to no more than this, so that the squares stay well conditioned
_SEASONED = 100  # errors, before which a long lead keeps nearer to the base
_SHORT = 5  # steps
_LEAST_COUNT = 8  # errors, before a band is asked


class Bands(Sized):
    """Band b is for leads near 2ᵇ. It keeps a few trial forecasts until their targets come.

    The blends minimise the absolute error, by reweighted least squares, so they aim at the median.
    A long lead has no more trials under way than a short one, so it adds little to a step's cost.
    """

    blends: Blends = part()
    errors: Errors = part()
    rng: Rng = part()
    targets: Ints = saved("bands.targets", "trials", fill=_FREE)
    rows: Table = saved("bands.rows", "trials", "guesses")
    signs: Table = saved("bands.signs", "trials", "signs", low=0)
    bases: Floats = saved("bands.bases", "trials")
    plains: Floats = saved("bands.plains", "trials")
    corrections: Floats = saved("bands.corrections", "trials")
    medians: Floats = saved("bands.medians", "trials")
    spreads: Floats = saved("bands.spreads", "trials", low=0)
    loudness: Table = saved("bands.loudness", "loud_cycles", "parts", low=-MOST, high=MOST)
    overlaps: Floats = cached("bands")
    starts: Ints = cached("edges")  # each band's first trial

    def __init__(self, bands: int, guesses: Guesses, seed: int) -> None:
        terms, cycles = len(guesses.row), guesses.main + 1
        super().__init__(
            _lengths(bands)
            | {"guesses": terms, "signs": SIGNS, "loud_cycles": cycles, "parts": PARTS},
            blends=Blends(bands, terms, guesses.count),
            errors=Errors(bands),
            rng=Rng(seed=seed),
        )

    def grow(self, bands: int) -> None:
        for band in range(len(self.overlaps), bands):
            widening = 2 ** self.errors.growth(band - 1)
            self.blends.add_band(widening)
            self.errors.add_band(widening)
        self.set_lengths(self.lengths | _lengths(bands))

    def rebuild(self) -> None:
        bands = self.lengths["bands"]
        self.overlaps[:] = [_OVERLAP ** max(band - 1, 0) for band in range(bands)]
        self.starts[:] = [_lengths(band)["trials"] for band in range(bands + 1)]

    @inner
    def issue(self, guesses: Guesses, hours: Hours) -> None:
        """Begin a trial in each band that has room for one."""
        is_calm = guesses.noise.recent < _CALM * guesses.noise.typical
        for band in range(len(self.overlaps)):
            every = min(1 + self.errors.counts[band] // _THINNING, _THINNEST)
            if band and is_calm and every > 1 and self.rng.uniform() * every > 1:
                continue
            for i in range(self.starts[band], self.starts[band + 1]):
                if self.targets[i] == _FREE:
                    self._begin(band, i, guesses, hours)
                    break

    @inlined
    def _begin(self, band: int, i: int, guesses: Guesses, hours: Hours) -> None:
        lead = round(np.exp2(band + self.rng.uniform() - 0.5)) if band > 1 else band + 1
        self.targets[i] = hours.ahead(guesses.history.head, lead)
        guesses.make(self.targets[i], lead, band == 0)
        for j in range(len(guesses.row)):
            self.rows[i, j] = guesses.row[j]
        plain, correction = self.blends.parts_of(band, guesses.row)
        self.bases[i], self.plains[i], self.corrections[i] = guesses.base, plain, correction
        median = guesses.base + plain + self.blends.trust(band) * correction
        self.medians[i] = median if guesses.is_signed else max(median, 0.0)
        guesses.read_signs(self.medians[i], self.blends.favours[band])
        for j in range(SIGNS):
            self.signs[i, j] = guesses.signs[j]
        self.spreads[i] = self.errors.spread(band, guesses.signs) + guesses.resolution()

    @inner
    def settle(self, guesses: Guesses, value: float) -> float:
        """Learn from the trials for the present step. Return the blip in its value, if any."""
        head, blip = guesses.history.head, 0.0
        factor = loudness_at(self.loudness, guesses.cycles.periods, head)
        if self.targets[0] == head:
            blip = guesses.noise.learn(value - self.medians[0], self.spreads[0])
        for band in range(len(self.overlaps)):
            for i in range(self.starts[band], self.starts[band + 1]):
                if self.targets[i] <= head:
                    if self.targets[i] == head:
                        self._learn(band, i, value, factor, guesses)
                    self.targets[i] = _FREE
        return blip

    @inner
    def abandon(self) -> None:
        for i in range(len(self.targets)):
            self.targets[i] = _FREE

    @inner
    def meet(self, guesses: Guesses, cycle: int) -> None:
        """Take it that a cycle has come round. If the base follows it, most is learnt anew."""
        if cycle > guesses.main:
            for i in range(guesses.count):
                if guesses.is_minor(i):
                    self.blends.doubt(i)
            return
        self.abandon()
        for band in range(len(self.overlaps)):
            self.errors.counts[band] = min(self.errors.counts[band], INHERITED)
            self.blends.loosen(band)

    @inner
    def _learn(self, band: int, i: int, value: float, factor: float, guesses: Guesses) -> None:
        row, tiny, truth = self.rows[i], guesses.resolution(), value - self.bases[i]
        issued = guesses.noise.bounded(value - self.medians[i], self.spreads[i])
        spread = max(self.spreads[i], tiny)
        self.errors.learn(band, self.signs[i], issued, spread * factor)
        surprise = abs(issued) / (spread * factor)
        learn_loudness(self.loudness, guesses.cycles.periods, guesses.history.head, surprise)
        n, size = self.errors.counts[band], self.errors.sizes[band] + tiny
        fitted = self.bases[i] + self.blends.ridge.predict(band, row)
        error = abs(value - (fitted if guesses.is_signed else max(fitted, 0.0)))
        widest = abs(truth)
        for j in range(len(row)):
            widest = max(widest, abs(row[j]))
        # An example's weight is 1 / (|error| · scale), with a scale between the band's and its own.
        root = math.sqrt(math.sqrt(size) * math.sqrt(spread + 0.1 * size))
        unit = root * math.sqrt(error + _SOFTNESS * size) * self.overlaps[band]
        self.blends.learn(band, row, truth, max(unit, widest / _WIDEST), n)
        unit = root * math.sqrt(abs(value - self.medians[i]) + _SOFTNESS * size)
        correction, needed = self.corrections[i], truth - self.plains[i]
        unit = max(unit, max(abs(correction), abs(needed)) / _WIDEST)
        self.blends.judge(band, correction / unit, needed / unit, n)
        self.blends.refresh(band, n, error > 4 * size + 4 * spread)

    @inner
    def answer(self, guesses: Guesses, target: int, lead: int) -> tuple[float, float, float, float]:
        """Return the median, the spread and the mean for the guesses at hand, and their band.

        That lies between two bands, which are mixed. Beyond the last, the spread goes on growing
        by the power of the lead that the last bands show.
        """
        top = 0
        while top + 1 < len(self.overlaps) and self.errors.counts[top + 1] >= _LEAST_COUNT:
            top += 1
        # Band 1 has seen only the lead 2, which in a very short cycle says nothing of 3.
        is_short = len(guesses.cycles.periods) > 0 and guesses.cycles.periods[0] < _SHORT
        place = min(np.log2(lead + (lead == 3 and is_short)), float(top))
        median = spread = bias = 0.0
        for band in range(int(place), math.ceil(place) + 1):
            share, parts = 1 - abs(place - band), self.blends.parts_of(band, guesses.row)
            median += share * (parts[0] + self.blends.trust(band) * parts[1])
        median *= min(self.errors.counts[0] / min(2 * lead, _SEASONED), 1.0)
        median = guesses.base + median if guesses.is_signed else max(guesses.base + median, 0.0)
        for band in range(int(place), math.ceil(place) + 1):
            guesses.read_signs(median, self.blends.favours[band])
            spread += (1 - abs(place - band)) * self.errors.spread(band, guesses.signs)
            bias += (1 - abs(place - band)) * self.errors.bias(band)
        spread *= loudness_at(self.loudness, guesses.cycles.periods, target)
        if np.log2(lead) > top:
            spread *= np.exp2(self.errors.growth(top) * (np.log2(lead) - top))
        return median, spread, median + bias * spread, place


def _lengths(bands: int) -> dict[str, int]:
    trials = sum(_TRIALS[min(band, len(_TRIALS) - 1)] for band in range(bands))
    return {"bands": bands, "edges": bands + 1, "trials": trials}
