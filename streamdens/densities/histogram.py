"""The histogram density."""

from __future__ import annotations

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import HistogramMethod
from streamdens.compiled.fields import Floats, Table
from streamdens.densities.distribution import Distribution
from streamdens.summaries.axis_rules import AxisKind
from streamdens.summaries.histogram import Histogram
from streamdens.summaries.sketch import QuantileSketch


@with_arguments
class HistogramDensity(HistogramMethod, Distribution):
    """A density that counts events in cells: p(x) = count / (n · volume).

    The cheapest estimator, and the only one that merges exactly however much it has seen, if the
    edges are given. It is 0 outside its bounds. Values beyond them are learnt in the edge cell.

    On given edges, `cdf` and `quantile` are those of the cells. On an axis that finds its range,
    they describe the events themselves, to within 0.005 in rank.

    Parameters
    ----------
    bins
        A number of cells, a list of edges, `"integer"` for a cell to each integer, or a dict of
        those by feature.
    bounds
        `[low, high]`, or a dict of those by feature. Without bounds an axis finds and follows
        its range, with narrower cells where events are dense.
    joint
        True for one grid over all features, False for a table to each (features are then taken
        to be independent), None for the grid until it outgrows `cell_limit`.
    min_count
        Pool adjacent cells until each pool holds this many events.
    category_limit
        How many categories of a feature get a cell of their own. The others share one, until
        a category dies out and leaves its cell to one of them.
    cell_limit
        The most cells in a joint grid.

    Examples
    --------
    >>> from streamdens import HistogramDensity
    >>> density = HistogramDensity(bins=3, bounds=[0, 6])
    >>> density.learn_many([1, 1.1, 1.23, 2, 3, 3.1, 3.5, 4.1, 5, 5.8])
    >>> round(density.pdf(3.2), 6), round(density.cdf(4), 6)
    (0.2, 0.7)
    >>> density.is_sufficient
    False
    """

    def _make_summary(self) -> Histogram:
        summary = super()._make_summary()
        axes = summary.axes.rules.axes
        self._sketch = QuantileSketch(lambda layout: axes(layout)[0].kind >= AxisKind.FOUND)
        summary.sketch = self._sketch
        return summary

    def _ask_events(self, given: Floats, is_inverse: bool) -> Floats | None:
        is_found = self._summary.axes.finds_ranges
        return self._ask_sketch(self._sketch, given, is_inverse) if is_found else None

    def _cdf(self, values: Floats) -> Floats:
        return np.interp(values, self._summary.axes.edges_of(0), self._cumulative())

    def _quantile(self, levels: Floats) -> Floats:
        edges, cumulative = self._summary.axes.edges_of(0), self._cumulative()
        stop = np.maximum(np.searchsorted(cumulative, levels), np.argmax(cumulative > 0))
        share = (levels - cumulative[stop - 1]) / (cumulative[stop] - cumulative[stop - 1])
        return edges[stop - 1] + share * (edges[stop] - edges[stop - 1])

    def _cumulative(self) -> Floats:
        cumulative = np.concatenate([[0.0], np.cumsum(self._probabilities(0))])
        return cumulative / cumulative[-1]

    def _sample(self, n: int, rng: np.random.Generator) -> Table:
        summary = self._summary
        columns: list[Floats] = []
        for table in range(summary.factors()):
            probabilities = self._probabilities(table)
            picks = rng.choice(probabilities.size, n, p=probabilities.ravel())
            for cells in np.unravel_index(picks, probabilities.shape):
                edges = summary.axes.edges_of(len(columns))
                columns.append(rng.uniform(edges[cells], edges[cells + 1]))
        return np.stack(columns, axis=1)

    def _probabilities(self, table: int) -> Table:
        """Return the probability of each cell of a table, from the density at its centre."""
        summary = self._summary
        axes = range(*summary.cells.axes_of(table))
        edges = [summary.axes.edges_of(j) for j in axes]
        centres = np.meshgrid(*((e[:-1] + e[1:]) / 2 for e in edges), indexing="ij")
        rows = np.full((len(summary.row), centres[0].size), np.nan)
        rows[axes] = [centre.ravel() for centre in centres]
        logs = np.empty(centres[0].size)
        summary.logpdf_block(rows, 0, logs)
        if not np.isfinite(logs).any():
            raise ValueError("the model remembers no event that had all these features")
        # Even cells are as long as each other, though their edges are rounded.
        is_even = summary.axes.kinds[axes] == AxisKind.EVEN
        lengths = (
            np.log(np.where(even, 1.0, np.diff(e))) for e, even in zip(edges, is_even, strict=True)
        )
        logs = logs.reshape(centres[0].shape) + sum(np.ix_(*lengths))
        masses = np.exp(logs - logs.max())
        return masses / masses.sum()
