"""The Parzen estimate: a window around every stored point."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streamdens.compiled.arithmetic import FAR, exp, fill, log, total, total_by_class
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, fixed, part
from streamdens.compiled.layout import Layout
from streamdens.neighbors import distances
from streamdens.smoothing import gaussian
from streamdens.smoothing.atoms import Atoms
from streamdens.smoothing.bandwidth import Bandwidth
from streamdens.smoothing.kernels import Shape
from streamdens.smoothing.window import Window
from streamdens.summaries.reservoir import NOWHERE
from streamdens.summaries.selector import NoSelector, Selector
from streamdens.summaries.sketch import NoSketch, QuantileSketch
from streamdens.summaries.stored import Stored

_COSTLIEST_GAPS = 200.0  # in nats: more would let a whole class's weight underflow


class Parzen(Stored):
    """p(x | k) = Σ w_i · φ((x − x_i) / h) / (h^D · Σ w_i), over the stored points of class k.

    A point with a gap sits at the feature's mean, with its weight times e^(−spread² / 2h²). For
    the Gaussian that is the expected squared distance, and for any kernel it integrates to 1.
    """

    window: Window = part()
    bandwidth: Bandwidth = part()
    atoms: Atoms = part()
    sketch: NoSketch | QuantileSketch = part()
    selector: NoSelector | Selector = part()
    supervised: bool = fixed()

    scales: Floats = cached("features")
    terms: Floats = cached("slots")
    costs: Floats = cached("slots")
    # The w_i, their −log and their sums. They hold until the store changes, unless there are gaps.
    weighed_at: int = cached(fill=-1)
    has_rarities: bool = cached()
    weights: Floats = cached("slots")
    rarities: Floats = cached("slots")
    masses: Floats = cached("classes")

    def __init__(self, **values: Any) -> None:
        atoms = Atoms(is_used=values["bandwidth"].is_tuned and not values["supervised"])
        super().__init__(atoms=atoms, sketch=NoSketch(), **values)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return self.store.dimensions(layout)

    def rebuild(self) -> None:
        self.weighed_at = -1

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        self.sketch.add_row(self.row, weight)
        return self.store.add(self.row, label, weight, time)

    def absorb(self, other: Parzen) -> None:  # type: ignore[override]
        super().absorb(other)
        self.sketch.absorb(other.sketch)  # type: ignore[arg-type]

    @inner
    def measure_voters(self, least: Floats, sums: Floats) -> None:
        """Lower each class's least distance, and add up those of its points that have a vote."""
        self._measure(self.voting_factor(), 0.0)
        for i in range(self.store.size):
            label, distance = self.store.labels[i], math.sqrt(self.terms[i])
            least[label] = min(least[label], distance)
            sums[label] += distance if distance <= self.window.reach else 0.0

    @inner
    def likelihoods(self, factor: int, out: Floats) -> float:
        return self.count_votes(self.voting_factor(), out)

    @inner
    def voting_factor(self) -> float:
        return self.bandwidth.factor

    @inner
    def count_votes(self, factor: float, out: Floats) -> float:
        """Write each class's likelihood at a multiple of the width, and return their support."""
        support = self.sum_by_class(factor, NOWHERE, out)
        for k in range(len(out)):
            out[k] = out[k] / self.masses[k] if self.masses[k] > 0 else 0.0
        return max(support, 1.0)

    @inner
    def log_density(self, label: int) -> float:
        result = self._plain_log_density(label)
        if not math.isnan(result):
            return result
        dimensions = self._measure(self.bandwidth.factor, 1.0)
        if self.supervised:
            for i in range(self.store.size):
                self.costs[i] = self.costs[i] if self.store.labels[i] == label else math.inf
        return self._log_mean(dimensions, self.masses[label])

    @inner
    def _begin_short_way(self, factor: float, unit: float) -> int:
        """Choose the widths and the weights for a Gaussian without categories, gaps or atoms.

        Returns the number of features used, or 0 if the row must go the long way.
        """
        store, row, scales = self.store, self.row, self.scales
        is_plain = self.window.shape == Shape.GAUSSIAN
        for j in range(len(row)):
            if distances.is_comparable(store, row, j):
                is_plain &= not (store.nominal[j] or store.gaps[j] or self.atoms.has_any(j))
        if not is_plain:
            return 0
        dimensions = self.bandwidth.choose(store, row, self.window.deviations, factor, unit, scales)
        self._weigh()
        return dimensions

    @inner
    def sum_by_class(self, factor: float, left_out: int, out: Floats) -> float:
        """Sum the windows in each class, in units of about the largest, and return the total."""
        terms, largest = self.terms[: self.store.size], 0.0
        if self._begin_short_way(factor, 0.0) and len(terms) > 1:
            gaussian.measure_halvings(self.store.points, self.row, self.scales, FAR, terms)
            if left_out != NOWHERE:
                terms[left_out] = math.inf
            largest = gaussian.to_heights(terms, self.weights)
        if not largest > gaussian.LEAST_SUM * max(total(self.masses), 1.0):
            self._measure(factor, 0.0)
            if left_out != NOWHERE:
                self.costs[left_out] = math.inf
            self.window.apply(terms, self.costs[: len(terms)])
            largest = 1.0
        total_by_class(terms, self.store.labels, out)
        for k in range(len(out)):
            out[k] /= largest
        return total(out)

    @inner
    def _plain_log_density(self, label: int) -> float:
        """Take the short way, or give NaN, as for a sum that underflows."""
        dimensions = self._begin_short_way(self.bandwidth.factor, 1.0)
        if not dimensions:
            return math.nan
        store, halvings = self.store, self.terms[: self.store.size]
        gaussian.measure_halvings(
            store.points, self.row, self.scales, gaussian.MOST_HALVINGS, halvings
        )
        for i in range(len(halvings) if self.supervised else 0):
            halvings[i] = halvings[i] if store.labels[i] == label else gaussian.MOST_HALVINGS
        heights = gaussian.sum_of_heights(halvings, self.weights)
        if not heights > gaussian.LEAST_SUM * max(total(self.masses), 1.0):
            return math.nan
        return self._normalised(math.log(heights), dimensions, self.masses[label])

    @inner
    def _log_mean(self, dimensions: int, mass: float) -> float:
        terms = self.terms[: self.store.size]
        shift = self.window.apply(terms, self.costs[: len(terms)])
        if mass == 0:
            return -math.inf
        return self._normalised(math.log(total(terms)) - shift, dimensions, mass)

    @inner
    def _normalised(self, log_sum: float, dimensions: int, mass: float) -> float:
        result = log_sum - math.log(mass)
        for scale in self.scales:
            result += math.log(scale) if scale else 0.0
        return result - self.window.log_volumes[dimensions]

    @method
    def _measure(self, factor: float, unit: float) -> int:
        """Fill `terms` with squared distances and `costs` with the −log of all other factors.

        Returns the number of numeric features used.
        """
        store, row, scales = self.store, self.row, self.scales
        dimensions = self.bandwidth.choose(store, row, self.window.deviations, factor, unit, scales)
        terms, costs = self.terms[: store.size], self.costs[: store.size]
        if self.window.shape == Shape.BOX:
            distances.squared_extents(store, row, scales, terms)
        else:
            distances.squared_distances(store, row, scales, 0.0, terms)
        self._weigh()
        for i in range(0 if self.has_rarities else len(costs)):
            self.rarities[i] = -log(self.weights[i]) if self.weights[i] > 1e-307 else math.inf
        self.has_rarities = True
        for i in range(len(costs)):
            costs[i] = self.rarities[i]
        if self.atoms.is_used:
            self.atoms.choose_narrowings(scales, self.window.deviations[dimensions])
            self.atoms.narrow(store, row, scales, self.window.shape == Shape.BOX, terms, costs)
        for j in range(len(row)):
            if store.nominal[j] and distances.is_comparable(store, row, j):
                self._add_category_costs(store.points[j], row[j], costs)
        return dimensions

    @inner
    def _add_category_costs(self, line: Floats, code: float, costs: Floats) -> None:
        """Apply the factor (1 − γ) · [same] + γ · frequency. A gap has the frequency alone."""
        blur, frequency = (
            self.bandwidth.blur(),
            distances.frequency(line, code, self.weights[: len(costs)]),
        )
        frequency = max(frequency, 1e-300) if frequency else 0.5 / (len(costs) + 1)
        same, differs = -math.log(1 - blur + blur * frequency), -math.log(blur * frequency)
        distances.add_category_costs(line, code, same, differs, -math.log(frequency), costs)

    @inner
    def _weigh(self) -> None:
        store = self.store
        revision, has_gaps = store.writes + store.reservoir.evictions, False
        for j in range(len(self.scales)):
            has_gaps |= self.scales[j] > 0 and store.gaps[j] > 0
        if revision == self.weighed_at and not has_gaps:
            return
        self.weighed_at = -1 if has_gaps else revision
        weights = self.weights[: store.size]
        for i in range(len(weights)):
            weights[i] = max(
                store.weights[i], store.reservoir.thresholds[np.uint64(store.labels[i])]
            )
        if has_gaps:
            self._discount_gaps(weights)
        total_by_class(weights, store.labels, self.masses)
        self.has_rarities = False

    @inner
    def _discount_gaps(self, weights: Floats) -> None:
        costs = self.rarities[: len(weights)]
        fill(costs, 0.0)
        for j in range(len(self.scales)):
            cost = distances.square(self.store.scale.spread[j], self.scales[j]) / 2
            if self.store.gaps[j]:
                distances.add_category_costs(self.store.points[j], 0.0, 0.0, 0.0, cost, costs)
        for i in range(len(weights)):
            weights[i] *= exp(-min(costs[i], _COSTLIEST_GAPS))

    def mixture(self) -> tuple[Table, Floats, Table]:
        """Return the windows' centres, weights and widths. A table has a line for each feature."""
        store = self.store
        self.row[:] = 0.0
        self._measure(self.bandwidth.factor, 1.0)
        points = store.points[:, : store.size]
        centres = np.where(np.isnan(points), store.scale.mean[:, None], points)
        with np.errstate(divide="ignore"):
            widths = np.where(self.scales > 0, 1 / self.scales, np.nan)
        narrowings = self.atoms.narrowings_of(points)
        return centres, self.weights[: store.size].copy(), widths[:, None] / narrowings
