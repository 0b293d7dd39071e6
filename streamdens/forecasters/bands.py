"""For each band of leads, a blend of the guesses that learns from its own forecasts."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import least
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.jit import compiled
from streamdens.forecasters.errors import Errors
from streamdens.forecasters.guesses import SIGNS, Guesses
from streamdens.forecasters.hours import Hours
from streamdens.forecasters.plan import Sized
from streamdens.forecasters.ridge import Ridge
from streamdens.summaries.rng import Rng

_FREE = 2**62  # in place of a target
_TRIALS = (1, 2, 6, 12)  # how many are under way in each band. The last holds for all the rest
_PENALTY, _MEMORY = 20.0, 600  # in examples
_SOFTNESS = 0.3  # in mean errors: below that, an error counts by its square
_OVERLAP = 2**0.15  # by which a band's examples are shrunk against the last's, as they overlap more
_WIDEST = 1e4  # guesses are scaled to no more than this, so that the squares stay well conditioned
_THINNING, _THINNEST = 400, 4  # after every so many errors, a band begins fewer trials, to 1 in 4
_SOLVING, _RAREST = 48, 16  # likewise, it is solved after one more example, up to 16
_CALM = 1.5  # unless the recent errors are so many times the typical ones
_INHERITED = 0.1  # of the examples of the band below, by a new one
_LOSS_RATE, _SHARPNESS = 0.01, 10.0
_SIZE_RATE = 0.005
_LEAST_COUNT = 8  # errors, before a band is asked


class Bands(Sized):
    """Band b is for leads near 2ᵇ. Each keeps a few trial forecasts until their targets come.

    The weights minimise the absolute error, by reweighted least squares, so they aim at the median.
    A long lead has no more trials under way than a short one, so it adds little to a step's cost.
    """

    ridge: Ridge = part()
    errors: Errors = part()
    rng: Rng = part()
    sizes: Floats = saved("bands.sizes", "bands", low=0)  # the mean |error|
    losses: Table = saved("bands.losses", "bands", "candidates", low=0)  # the same for each guess
    targets: Ints = saved("bands.targets", "trials", fill=_FREE)
    rows: Table = saved("bands.rows", "trials", "guesses")
    signs: Table = saved("bands.signs", "trials", "signs", low=0)
    bases: Floats = saved("bands.bases", "trials")
    medians: Floats = saved("bands.medians", "trials")
    spreads: Floats = saved("bands.spreads", "trials", low=0)
    overlaps: Floats = cached("bands")
    starts: Ints = cached("edges")  # each band's first trial

    def __init__(self, bands: int, guesses: int, seed: int) -> None:
        parts = {"ridge": Ridge(bands, guesses), "errors": Errors(bands), "rng": Rng(seed=seed)}
        super().__init__(self._lengths_for(bands, guesses), **parts)

    def _lengths_for(self, bands: int, guesses: int) -> dict[str, int]:
        self.trials = [_TRIALS[min(band, len(_TRIALS) - 1)] for band in range(bands)]
        lengths = {"bands": bands, "edges": bands + 1, "trials": sum(self.trials)}
        return lengths | {"guesses": guesses, "candidates": guesses + 1, "signs": SIGNS}

    def grow(self, bands: int) -> None:
        """Add bands, each of which starts from what the one below has learnt."""
        old, guesses = len(self.sizes), self.lengths["guesses"]
        self.set_lengths(self._lengths_for(bands, guesses))
        self.ridge.grow(bands, guesses)
        self.errors.set_lengths(self.errors.lengths | {"bands": bands})
        for band in range(old, bands):
            widening = 2 ** _growth.function(self.sizes, band - 1)  # type: ignore[attr-defined]
            self.sizes[band] = self.sizes[band - 1] * widening
            self.losses[band] = self.losses[band - 1] * widening
            self.ridge.start_from(band, band - 1, _INHERITED)
            self.errors.start_from(band, band - 1, widening)

    def rebuild(self) -> None:
        self.overlaps[:] = _OVERLAP ** (np.arange(len(self.trials)) - 1).clip(min=0)
        self.starts[1:] = np.cumsum(self.trials)

    @inlined
    def _median(self, band: int, base: float, row: Floats, is_signed: bool) -> float:
        median = base + self.ridge.predict(band, row)
        return median if is_signed else max(median, 0.0)

    @inner
    def issue(self, guesses: Guesses, hours: Hours) -> None:
        """Begin a trial in each band that has room for one."""
        is_calm = guesses.noise.recent < _CALM * guesses.noise.typical
        for band in range(len(self.sizes)):
            i = self.starts[band]
            while i < self.starts[band + 1] and self.targets[i] != _FREE:
                i += 1
            every = (
                min(1 + self.errors.counts[band] // _THINNING, _THINNEST) if band and is_calm else 1
            )
            if i == self.starts[band + 1] or (every > 1 and self.rng.uniform() * every > 1):
                continue
            lead = round(np.exp2(band + self.rng.uniform() - 0.5)) if band > 1 else band + 1
            self.targets[i] = hours.ahead(guesses.history.head, lead)
            guesses.make(self.targets[i], lead, band == 0)
            for j in range(len(guesses.row)):
                self.rows[i, j] = guesses.row[j]
            for j in range(SIGNS):
                self.signs[i, j] = guesses.signs[j]
            self.bases[i] = guesses.base
            self.medians[i] = self._median(band, guesses.base, guesses.row, guesses.is_signed)
            self.spreads[i] = self.errors.spread(band, guesses.signs) + guesses.resolution()

    @inner
    def settle(self, guesses: Guesses, value: float) -> float:
        """Learn from the trials for the present step. Return the blip in its value, if any."""
        head, blip = guesses.history.head, 0.0
        if self.targets[0] == head:
            blip = guesses.noise.learn(value - self.medians[0], self.spreads[0])
        for band in range(len(self.sizes)):
            for i in range(self.starts[band], self.starts[band + 1]):
                if self.targets[i] == head:
                    self._learn(band, i, value, guesses)
                if self.targets[i] <= head:
                    self.targets[i] = _FREE
        return blip

    @inner
    def abandon(self) -> None:
        for i in range(len(self.targets)):
            self.targets[i] = _FREE

    @inner
    def _learn(self, band: int, i: int, value: float, guesses: Guesses) -> None:
        row, spread, tiny = self.rows[i], self.spreads[i], guesses.resolution()
        issued = guesses.noise.bounded(value - self.medians[i], spread)
        self.errors.learn(band, self.signs[i], issued, max(spread, tiny), guesses.noise.typical)
        n = self.errors.counts[band]
        error = abs(value - self._median(band, self.bases[i], row, guesses.is_signed))
        self.sizes[band] += max(_SIZE_RATE, 3 / (n + 2)) * (abs(issued) - self.sizes[band])
        size, widest = self.sizes[band] + tiny, 0.0
        for j in range(len(row)):
            widest = max(widest, abs(row[j]))
        # The weight is 1 / (|error| · scale), with a scale between the band's and this trial's.
        scale = math.sqrt(size) * math.sqrt(spread + 0.1 * size)
        unit = math.sqrt(scale) * math.sqrt(error + _SOFTNESS * size)
        unit = max(unit * self.overlaps[band], max(widest, error) / _WIDEST)
        self.ridge.add(band, row, value - self.bases[i], unit, 1 - max(1 / _MEMORY, 1.5 / (n + 10)))
        self._score(band, row[: guesses.count], value - self.bases[i])
        if n % min(1 + n // _SOLVING, _RAREST) == 0 or error > abs(issued) + 4 * size:
            self._favour(band, guesses.count)
            self.ridge.solve(band, _PENALTY)

    @inlined
    def _score(self, band: int, guesses: Floats, truth: float) -> None:
        losses, rate = self.losses[band], max(_LOSS_RATE, 3 / (self.errors.counts[band] + 2))
        for j in range(len(guesses)):
            losses[j] += rate * (abs(truth - guesses[j]) - losses[j])
        losses[-1] += rate * (abs(truth) - losses[-1])

    @inner
    def _favour(self, band: int, count: int) -> None:
        """Let the weights start from the guesses that have done best alone, the base included."""
        losses, prior = self.losses[band], self.ridge.prior
        best = min(least(losses[:count]), losses[-1]) + 1e-300
        mass = math.pow(best / (losses[-1] + 1e-300), _SHARPNESS)
        for j in range(count):
            prior[j] = math.pow(best / (losses[j] + 1e-300), _SHARPNESS)
            mass += prior[j]
        for j in range(count):
            prior[j] /= mass

    @inner
    def answer(self, guesses: Guesses, lead: int) -> tuple[float, float, float, float]:
        """Return the median, the spread and the mean for the guesses at hand, and their band.

        That lies between two bands, which are mixed. Beyond the last, the spread goes on growing
        by the power of the lead that the last bands show.
        """
        top = 0
        while top + 1 < len(self.sizes) and self.errors.counts[top + 1] >= _LEAST_COUNT:
            top += 1
        place = min(np.log2(lead), float(top))
        median = spread = bias = 0.0
        for band in range(int(place), math.ceil(place) + 1):
            share = 1 - abs(place - band)
            median += share * self.ridge.predict(band, guesses.row)
            spread += share * self.errors.spread(band, guesses.signs)
            bias += share * self.errors.bias(band)
        if np.log2(lead) > top:
            spread *= np.exp2(_growth(self.sizes, top) * (np.log2(lead) - top))
        median *= min(self.errors.counts[0] / (2 * lead), 1.0)  # it has seen too little to say more
        median = guesses.base + median if guesses.is_signed else max(guesses.base + median, 0.0)
        return median, spread, median + bias * spread, place


@compiled
def _growth(sizes: Floats, top: int) -> float:
    """Return the power of the lead by which errors grow, over the bands up to this one."""
    low = max(top - 2, 0)
    if top == low or not sizes[low] or not sizes[top]:
        return 0.5  # as for a random walk
    return min(max(np.log2(sizes[top] / sizes[low]) / (top - low), 0.0), 1.0)
