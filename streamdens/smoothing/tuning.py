"""A Parzen estimate that tunes its own width, by leaving one point out at a time."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, cached
from streamdens.smoothing.parzen import Parzen
from streamdens.summaries.scale import resample

_TUNING_BUDGET = 4_000_000  # arithmetic for one trial of a width: about a millisecond


class TunedParzen(Parzen):
    """Now and then moves to the width at which the stored points best predict one another."""

    shares: Floats = cached("classes")

    def refresh(self) -> None:
        super().refresh()
        self.atoms.find(self.store, self.bandwidth.given)
        self.bandwidth.refreshes_to_go -= 1
        if self.bandwidth.refreshes_to_go <= 0:
            self._tune()

    def absorb(self, other: TunedParzen) -> None:  # type: ignore[override]
        super().absorb(other)
        self.atoms.find(self.store, self.bandwidth.given)
        self.bandwidth.steps = (self.bandwidth.steps + other.bandwidth.steps) // 2
        self.bandwidth.category_steps = 0
        for _ in range(3):  # the sides may have been far apart, or have seen one class each
            self._tune()

    def _tune(self) -> None:
        store = self.store
        self.bandwidth.refreshes_to_go = 1 if store.size < 32 else 3
        affordable = _TUNING_BUDGET // (store.size * (len(self.row) + 8) + 1)
        if store.size:
            probes = resample(store.standing(), min(store.size, max(affordable, 32)))
            self.bandwidth.tune(lambda: self._loss(probes))

    @method
    def _loss(self, probes: Ints) -> float:
        """Return the error on some stored points, each left out in its turn."""
        result = 0.0
        for i in probes:
            self.take_row(self.store.points, i)
            if self.supervised:
                result += self._brier_score(i)
            else:
                self.atoms.hide(self.row)
                dimensions = self._measure(1.0, 1.0)
                self.costs[i] = math.inf
                result += self._surprise(dimensions)
        return result

    @inner
    def _brier_score(self, slot: int) -> float:
        support, result = self.sum_by_class(1.0, slot, self.shares), 0.0
        for k in range(len(self.shares)):
            posterior = self.shares[k] / support if support else 1 / len(self.shares)
            result += 2 * (posterior - (k == self.store.labels[slot])) ** 2
        return result

    @inner
    def _surprise(self, dimensions: int) -> float:
        """Return −log(p + floor), without the point's duplicates.

        Duplicates would pull the width down to 0, and without a floor outliers would pull it up.
        """
        store = self.store
        floor = -math.log(store.size) / 2
        for j in range(len(self.row)):
            floor -= 3.0 * store.nominal[j]
            if self.scales[j] and store.scale.spread[j]:
                floor -= math.log(5 * store.scale.spread[j])
        for i in range(store.size if dimensions else 0):
            self.costs[i] = self.costs[i] if self.terms[i] else math.inf
        density = self._log_mean(dimensions, self.masses[0])
        return -max(density, floor) - math.log1p(math.exp(-abs(density - floor)))
