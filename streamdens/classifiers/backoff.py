"""Bayes' rule on a histogram whose cells are, in effect, as coarse as its events are few."""

from __future__ import annotations

import math

from streamdens.classifiers.bayes import BayesRule
from streamdens.compiled.arithmetic import fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached
from streamdens.summaries.axis_rules import AxisKind
from streamdens.summaries.layered import LayeredHistogram
from streamdens.summaries.pyramid import BINS, LEVELS

_EVENTS_TO_STAND_ALONE = 8.0 * BINS  # with so many events, a cell's neighbours count half
_DOUBT = 2.0  # in events: draws a cell's count towards what the coarser cells lead one to expect
_SMALL = 1e-50


class Backoff(BayesRule):
    """p(x | k) = Π p(x_j | k) · r(x | k), over the features j.

    Each margin p(x_j | k) also counts the two adjacent cells, by less as events come. On a joint
    grid, r corrects that product for dependence. It starts at 1 and, from the coarsest level to
    the grid itself, is multiplied by (count + s) / (expected count + s). So a cell with few events
    changes little, and one with many has the last word.
    """

    summary: LayeredHistogram
    slots: Ints = cached("features")
    ratios: Floats = cached("classes")

    @inner
    def predict(self) -> None:
        summary, posterior = self.summary, self.posterior
        cells, pyramid, unit = summary.cells, summary.pyramid, summary.event_weight()
        self.take_priors()
        is_complete = True
        for j in range(len(self.slots)):
            self.slots[j] = summary.axes.locate(j, summary.row[j])
            is_complete &= self.slots[j] < cells.sizes[j]
        if pyramid.is_used:
            self._weigh_margins(pyramid.margins, pyramid.observed, unit)
            self._weigh_dependence(is_complete, _DOUBT * unit)
        else:
            self._weigh_margins(cells.counts, cells.complete, unit)
        mass = 0.0
        for k in range(len(posterior)):
            mass += self.products[k]
        for k in range(len(posterior)):
            posterior[k] = self.products[k] / mass if 0 < mass < math.inf else self.priors[k]

    @inner
    def _weigh_margins(self, counts: Table, observed: Table, unit: float) -> None:
        axes, products = self.summary.axes, self.products
        alpha, enough = self.alpha * unit, _EVENTS_TO_STAND_ALONE * unit
        for j in range(len(self.slots)):
            slot, size, mass = self.slots[j], axes.cells[j], 0.0
            for k in range(len(products)):
                mass += observed[j, k]
            if slot == size or mass == 0:
                continue
            own = axes.first[j] + slot
            left, right = own - (slot > 0), own + (slot < size - 1)
            beside = 0.0 if axes.kinds[j] == AxisKind.CATEGORIES else enough / (mass + 3 * enough)
            part, highest = 1 / (mass + alpha), 0.0
            trust, floor = mass * part, alpha * part
            for k in range(len(products)):
                if observed[j, k] > 0:
                    count = counts[own, k] * (1 - 2 * beside)
                    share = (count + (counts[left, k] + counts[right, k]) * beside) / observed[j, k]
                else:  # a class that never had the feature borrows the share of all classes
                    share = self._count_all(counts, own) / mass
                products[k] *= trust * share + floor
                highest = max(highest, products[k])
            if 0 < highest < _SMALL:
                for k in range(len(products)):
                    products[k] /= highest

    @inner
    def _count_all(self, counts: Table, cell: int) -> float:
        result = 0.0
        for k in range(counts.shape[1]):
            result += counts[cell, k]
        return result

    @inner
    def _weigh_dependence(self, is_complete: bool, doubt: float) -> None:
        summary, ratios = self.summary, self.ratios
        if is_complete:
            had = summary.cells.complete[0]
        else:
            summary.count_around_row(0)
            had = summary.observed
        fill(ratios, 1.0)
        for level in range(LEVELS, -1, -1):
            self._frame_cell(level)
            counts = self._count_cell(level, is_complete)
            for k in range(len(ratios)):
                expected = had[k] * self._independent_share(k) * ratios[k] if had[k] > 0 else 0.0
                ratios[k] *= (counts[k] + doubt) / (expected + doubt)
        for k in range(len(ratios)):
            self.products[k] *= ratios[k]

    @inner
    def _frame_cell(self, level: int) -> None:
        """Make the grid's box the row's cell of a level. It spans any axis that the row lacks."""
        cells = self.summary.cells
        for j in range(len(self.slots)):
            is_missing = self.slots[j] == cells.sizes[j]
            others = (1 << level * self.summary.pyramid.halves[j]) - 1
            cells.low[j] = 0 if is_missing else self.slots[j] & ~others
            cells.high[j] = self.slots[j] if is_missing else self.slots[j] | others

    @inner
    def _count_cell(self, level: int, is_complete: bool) -> Floats:
        summary = self.summary
        if level and is_complete:
            return summary.pyramid.counts[summary.pyramid.cell_of(self.slots, level)]
        summary.cells.sum_box(0, summary.inside)
        return summary.inside

    @inner
    def _independent_share(self, label: int) -> float:
        """Return the share of a class that the box would hold, were the features independent."""
        cells, pyramid, result = self.summary.cells, self.summary.pyramid, 1.0
        for j in range(len(self.slots)):
            if self.slots[j] < cells.sizes[j]:
                first, count = self.summary.axes.first[j], 0.0
                for slot in range(cells.low[j], cells.high[j] + 1):
                    count += pyramid.margins[first + slot, label]
                result *= count / pyramid.observed[j, label]
        return result
