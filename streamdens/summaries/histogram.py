"""A histogram: axes and cells, and the density P / (n · V) that they give."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamdens.compiled.arithmetic import total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, weight
from streamdens.compiled.layout import Layout
from streamdens.summaries.axis_rules import AxisKind, AxisRules
from streamdens.summaries.cells import Cells, Counts
from streamdens.summaries.found_axes import FoundAxes, Sample
from streamdens.summaries.pooling import Pooling
from streamdens.summaries.ranging import rank_by_class
from streamdens.summaries.sketch import NoSketch, QuantileSketch
from streamdens.summaries.summary import Summary
from streamdens.summaries.usage import NONE_DEAD, Usage

_OUTSIDE = 0.02  # of all weight: how much may fall outside the axes before they are looked at again
_CLEARLY_LESS = 1 - 1e-9  # a ratio below this is more than a rounding error


class Histogram(Summary):
    """Counts events in cells. Axes that are not given follow a small sample of the stream."""

    # The one step that cannot be repeated, `_settle`, is one compiled call that ends the refresh.
    is_refresh_repeatable = True
    may_learn_at_once = True

    axes: FoundAxes = part()
    cells: Cells = part()
    pooling: Pooling = part()
    usage: Usage = part()
    sketch: NoSketch | QuantileSketch = part()
    totals: Floats = weight("histogram.totals", "classes")
    arrivals: float = weight("histogram.arrivals")  # the total, had each event been given weight 1
    outside: float = weight("histogram.outside")

    inside: Floats = cached("classes")
    observed: Floats = cached("classes")

    def __init__(self, rules: AxisRules, min_count: float, seed: int, **values: Any) -> None:
        super().__init__(
            axes=FoundAxes(rules, seed),
            cells=Cells(rules.plan),
            pooling=Pooling(rules.plan, min_count),
            usage=Usage(limit=rules.category_limit),
            sketch=NoSketch(),
            **values,
        )

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        self.totals[label] += weight
        self.arrivals += self.clock.weight_at(time)
        self.sketch.add_row(self.row, weight)
        is_outside = False
        for j in range(len(self.row)):
            if self.axes.is_in_latest(j, self.row[j]):
                self.cells.low[j] = self.axes.latest[j]
                continue
            is_outside |= self.axes.accept(j, self.row[j])
            self.cells.low[j] = self.axes.locate(j, self.row[j])
            if self.axes.kinds[j] == AxisKind.CATEGORIES and not math.isnan(self.row[j]):
                self._use_category(j, weight)
        self.cells.add(label, weight)
        self.on_count(label, weight)
        if not self.axes.finds_ranges:
            return False
        self.outside += weight * is_outside
        is_due = self.axes.sample.add(self.row, label, weight, time)
        return is_due or (is_outside and self.outside > _OUTSIDE * total(self.totals))

    @inner
    def on_count(self, label: int, weight: float) -> None:
        """Let a subclass follow an event into the cell at `cells.low`."""

    @inner
    def on_move(self) -> None:
        """Let a subclass follow counts that have moved to other cells."""

    @inner
    def _use_category(self, j: int, weight: float) -> None:
        """A category without a cell takes that of a dead one, whose counts join the shared cell."""
        shared = self.usage.limit
        if self.cells.low[j] == shared:
            place = self.usage.vacate(j, weight)
            if place == NONE_DEAD:
                return
            self.cells.empty_into(j, place, shared)
            self.on_move()
            self.axes.edges_of(j)[place], self.cells.low[j] = self.row[j], place
        self.usage.renew(j, self.cells.low[j], weight)

    @inner
    def event_weight(self) -> float:
        """Return the weight that counts as one event: 1 now, or the mean weight if that is less."""
        mass = total(self.totals)
        is_light = 0 < mass < self.arrivals * _CLEARLY_LESS
        return self.clock.unit() * (mass / self.arrivals if is_light else 1.0)

    def learn_at_once(self, lines: Iterable[Floats], labels: Ints, weights: Floats) -> bool:
        """Count rows on given edges a column at a time, which vectorises, if all are ordinary."""
        cells = self.cells
        if self.axes.finds_ranges or self.clock.half_life or not cells.width:
            return False
        places = np.zeros((len(cells.starts), len(labels)))
        for j, (line, stride) in enumerate(zip(lines, cells.strides.tolist(), strict=True)):
            if not self.axes.add_places(j, line, stride, places[j // cells.width]):
                return False
        self._fill(places, labels, weights)
        return True

    @method
    def _fill(self, places: Table, labels: Ints, weights: Floats) -> None:
        cells = self.cells
        for table in range(len(places)):
            for j in range(*cells.axes_of(table)):
                for i in range(len(labels) if self.axes.kinds[j] == AxisKind.CATEGORIES else 0):
                    slot = int(places[table, i]) // cells.strides[j] % (cells.sizes[j] + 1)
                    self.usage.renew(j, slot, weights[i])
            totals = self.inside if table else self.totals  # only one table may add to them
            cells.add_many(table, places[table], labels, weights, totals)
        self.clock.tick_many(len(labels))
        self.arrivals += len(labels)

    @inner
    def class_weights(self) -> Floats:
        return self.totals

    @inner
    def factors(self) -> int:
        return len(self.cells.starts)

    @inner
    def likelihoods(self, factor: int, out: Floats) -> float:
        if not self._count_own_cell(factor):
            self.count_around_row(factor)
        inside, observed = total(self.inside), total(self.observed)
        for k in range(len(out)):
            out[k] = self._share(k, inside, observed)
        return inside / self.event_weight()

    @inner
    def log_density(self, label: int) -> float:
        result, cells = 0.0, self.cells
        for table in range(len(cells.starts)):
            self.count_around_row(table)
            result += math.log(self._share(label, total(self.inside), total(self.observed)))
            for j in range(*cells.axes_of(table)):
                if not self.axes.covers(j, self.row[j]):
                    return -math.inf
                if not math.isnan(self.row[j]):
                    result -= math.log(self.axes.length(j, cells.low[j], cells.high[j]))
        return result

    @inner
    def _share(self, label: int, inside: float, observed: float) -> float:
        """Return P / n. A class that never had these features borrows that of all classes."""
        if self.observed[label] > 0:
            return self.inside[label] / self.observed[label]
        return inside / observed if observed > 0 else 0.0

    @inner
    def _count_own_cell(self, table: int) -> bool:
        """Take the short way if the row's box is a single cell, and tell whether it is."""
        cells, cell = self.cells, self.cells.starts[table]
        for j in range(*cells.axes_of(table)):
            if math.isnan(self.row[j]) or self.pooling.min_count:
                return False
            cell += self.axes.locate(j, self.row[j]) * cells.strides[j]
        for k in range(len(self.inside)):
            self.inside[k], self.observed[k] = cells.counts[cell, k], cells.complete[table, k]
        return True

    @inner
    def count_around_row(self, table: int) -> None:
        """Count the events in the row's box, and all those that had the features that it has."""
        cells, row = self.cells, self.row
        first, stop = cells.axes_of(table)
        is_complete = True
        for j in range(first, stop):
            is_complete &= not math.isnan(row[j])
            cells.low[j], cells.high[j] = 0, cells.sizes[j] - 1 + math.isnan(row[j])
        if is_complete:
            for k in range(len(self.observed)):
                self.observed[k] = cells.complete[table, k]
        else:
            cells.sum_box(table, self.observed)
        for j in range(first, stop):
            self.pooling.targets[j] = -1
            if not math.isnan(row[j]):
                cell = self.axes.locate(j, row[j])
                if self.pooling.min_count and self.axes.kinds[j] != AxisKind.CATEGORIES:
                    self.pooling.targets[j] = cell
                else:
                    cells.low[j] = cells.high[j] = cell
        if self.pooling.min_count:
            self.pooling.narrow(cells, table, self.event_weight())
        cells.sum_box(table, self.inside)

    def refresh(self) -> None:
        self.outside = 0.0
        sample = self.axes.propose()
        if len(sample.weights) == self.clock.events:
            self._recount()
            self.on_move()
        else:
            self._move(sample, shrink=self.clock.half_life > 0)

    def _recount(self) -> None:
        """Count the sample into the new edges. That is exact while it still has every event."""
        self.axes.edges[:] = self.axes.proposal
        self.cells.counts[:] = self.cells.complete[:] = 0.0
        self._count_sample()

    @method
    def _count_sample(self) -> None:
        sample = self.axes.sample
        for i in range(sample.size):
            for j in range(len(self.row)):
                self.cells.low[j] = self.axes.locate(j, sample.points[j, i])
            self.cells.add(sample.labels[i], sample.weights[i])

    def _move(self, sample: Sample, shrink: bool) -> None:
        ranks = np.empty((len(sample.weights) + 1, self.layout.classes))
        self._settle(*sample, shrink, ranks, np.empty((len(self.axes.edges), self.layout.classes)))

    @method
    def _settle(
        self,
        points: Table,
        orders: Ints,
        labels: Ints,
        weights: Floats,
        shrink: bool,
        ranks: Table,
        shares: Table,
    ) -> None:
        """Take the proposed edges where they are needed, and share the counts out by the sample."""
        n, has_moved = len(weights), False
        for j in range(len(points)):
            if self.axes.settle(j, shrink):
                rank_by_class(orders[j * n : (j + 1) * n], labels, weights, ranks)
                self.axes.move(j, self.cells, points[j, :n], ranks, shares)
                has_moved = True
        if has_moved:
            self.on_move()
        self.is_refresh_due = False

    def absorb(self, other: Histogram) -> None:  # type: ignore[override]
        if self.axes.finds_ranges:
            self._agree_on_edges(other)
        for j in np.flatnonzero(self.axes.kinds == AxisKind.CATEGORIES).tolist():
            self._agree_on_categories(j, other)
        self.sketch.absorb(other.sketch)  # type: ignore[arg-type]
        self.arrivals += other.arrivals
        self.totals[:] += other.totals
        self.cells.counts[:] += other.cells.counts
        self.cells.complete[:] += other.cells.complete
        if self.axes.finds_ranges and self.axes.sample.size == self.clock.events:
            self._recount()

    def _agree_on_categories(self, j: int, other: Histogram) -> None:
        mine, shared = self.axes.codes_of(j), self.usage.limit
        codes, places = self.usage.absorb(j, other.usage, mine, other.axes.codes_of(j))
        for side, moves in (self, places[: len(mine)]), (other, places[len(mine) :]):
            moves = np.concatenate([moves, np.full(shared + 1 - len(moves), shared), [shared + 1]])
            side.cells.transform(j, functools.partial(_gather, moves))
        self.axes.named[j] = len(codes)
        self.axes.codes_of(j)[:] = codes

    def _agree_on_edges(self, other: Histogram) -> None:
        mine, theirs = self.axes.sampled(), other.axes.sampled()
        self.axes.sample.absorb(other.axes.sample)
        self.axes.propose()
        self._move(mine, shrink=False)
        other.axes.insist_on(self.axes.edges)
        other._move(theirs, shrink=False)

    def is_sufficient(self) -> bool:
        axes = self.axes
        cells = np.where(axes.kinds == AxisKind.CATEGORIES, np.maximum(axes.named, 1), axes.cells)
        largest = cells.reshape(self.factors(), self.cells.width).prod(axis=1).max()
        return bool(max(self.totals.sum(), self.arrivals) / self.clock.unit() >= 8 * largest)

    def extent(self, j: int) -> tuple[float, float]:
        if self.axes.kinds[j] >= AxisKind.FOUND:
            return self.axes.sample.extent(j)
        return self.axes.edges_of(j)[0], self.axes.edges_of(j)[-1]

    def events_to_fill(self) -> int:
        return max(self.axes.sample.capacity, self.usage.limit)

    def check_layout(self, layout: Layout) -> None:
        self.axes.rules.plan(layout)

    def resize(self, layout: Layout) -> None:
        is_alike = (layout.names, layout.classes) == (self.layout.names, self.layout.classes)
        if is_alike or not self.layout.classes:
            super().resize(layout)
            return
        past, totals, old = self.cells.tables(), self.totals, len(self.layout.names)
        super().resize(layout)
        slots = [self.axes.locate(j, layout.defaults[j]) for j in range(old, len(layout.names))]
        self.cells.extend(past, slots, totals)


def _gather(places: Ints, counts: Counts) -> Counts:
    result = np.zeros_like(counts)
    np.add.at(result, places, counts)
    return result
