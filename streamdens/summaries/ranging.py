"""Where the edges of an axis without bounds should go, given a sample of its values."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import bisect, clip, fill
from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.compiled.jit import compiled

# Edges are shifted by this share of a cell. On a repeated value, rounding would pick its cell.
_OFF_GRID = math.pi / 1000
_FILLED = 0.6  # the share of an integer axis that the values span; the rest allows for drift


@compiled
def order_ties(line: Floats, order: Ints, runs: Ints, cursors: Ints) -> None:
    """Make a sort stable, so that sums round alike everywhere. NumPy's own takes twice as long."""
    start = 0
    for place in range(len(order)):
        start = start if line[order[place]] == line[order[start]] else place
        runs[order[place]], cursors[place] = start, place
    for i in range(len(order)):
        order[cursors[runs[i]]] = i
        cursors[runs[i]] += 1


@compiled
def distinct(line: Floats, order: Ints, weights: Floats, values: Floats, ranks: Floats) -> int:
    """Write a line's distinct values in order, each with the weight below its own middle."""
    heaviest = 0.0
    for i in order:
        heaviest = max(heaviest, 0.0 if math.isnan(line[i]) else weights[i])
    n, below = 0, 0.0
    for i in order:
        if weights[i] > 1e-6 * heaviest and not math.isnan(line[i]):  # not yet forgotten
            if n == 0 or line[i] > values[n - 1]:
                values[n], ranks[n] = line[i], below
                n += 1
            ranks[n - 1] += weights[i] / 2
            below += weights[i]
    return n


@compiled
def blended_edges(values: Floats, levels: Floats, low: float, high: float, out: Floats) -> None:
    """Place edges midway between equal counts and equal widths over [low, high].

    Equal widths alone give up on a skewed or clustered feature, and equal counts on its tails.
    `levels` holds the values' ranks on entry.
    """
    cells = len(out) - 1
    if len(values) == 1:
        for e in range(len(out)):
            out[e] = values[0] + (e - cells / 2 + _OFF_GRID) / cells
        return
    first, last = levels[0], levels[-1]
    for i in range(len(values)):
        place = min(max((values[i] - low) / (high - low), 0.0), 1.0) if high > low else 0.0
        levels[i] = (levels[i] - first) / (last - first) + place
    for e in range(1, cells):
        level = (e + _OFF_GRID) / cells * levels[-1]
        i = min(max(bisect(levels, level), 1), len(values) - 1)
        start, stop = values[i - 1], values[i]
        if start < high and stop > low:  # in a gap that crosses the fence, stay within it
            start, stop = max(start, low), min(stop, high)
        out[e] = start + (stop - start) * (level - levels[i - 1]) / (levels[i] - levels[i - 1])
    margin = (high - low) / len(values) / 2
    out[0], out[cells] = values[0] - margin, values[-1] + margin


@compiled
def integer_edges(values: Floats, low: float, high: float, out: Floats) -> None:
    """Centre a cell on each integer or, if [low, high] has too many, on each run of integers."""
    cells = len(out) - 1
    if values[-1] - values[0] <= _FILLED * cells:
        low, high = values[0], values[-1]
    step = max(np.ceil((high - low) / (_FILLED * cells)), 1.0)
    middle = np.floor((low + high) / 2 / step)
    for e in range(len(out)):
        out[e] = (middle + (e - cells // 2)) * step - 0.5


@compiled
def make_increasing(edges: Floats) -> None:
    for e in range(1, len(edges)):
        if not edges[e] > edges[e - 1]:
            edges[e] = edges[e - 1] + max(abs(edges[e - 1]) * 2.0**-51, 1e-300)


@compiled
def misfit(edges: Floats, proposal: Floats) -> float:
    """Return how many cells a proposed edge is from its present place, as a share of the axis."""
    cells, worst = len(edges) - 1, 0.0
    span = edges[cells] - edges[0]
    if cells == 1 or proposal[0] < edges[0] - span or proposal[cells] > edges[cells] + span:
        return 1.0
    for e in range(1, cells):
        cell = bisect(edges[1:cells], proposal[e])
        within = (proposal[e] - edges[cell]) / (edges[cell + 1] - edges[cell])
        worst = max(worst, abs(cell + within - e))
    return worst / cells


@compiled
def rank_by_class(order: Ints, labels: Ints, weights: Floats, ranks: Table) -> None:
    """Write in `ranks[i]` each class's weight among the first i points in `order`."""
    fill(ranks[0], 0.0)
    for i in range(len(order)):
        for k in range(ranks.shape[1]):
            ranks[i + 1, k] = ranks[i, k] + weights[order[i]] * (labels[order[i]] == k)


@compiled
def divide_cells(old: Floats, new: Floats, values: Floats, ranks: Table, shares: Table) -> None:
    """Write each class's share below each new cell's upper edge, of the old cell that this cuts.

    A cell is divided as the class's sampled values are, so that a repeated value stays whole, or
    evenly if it has none.
    """
    cells = len(old) - 1
    fill(shares[cells - 1], 1.0)
    for e in range(1, cells):
        cut = bisect(old[1:cells], new[e])
        lower, upper = old[cut], old[cut + 1]
        even = (clip(new[e], lower, upper) - lower) / (upper - lower)
        start = ranks[_count_below(values, lower if cut else -math.inf)]
        stop = ranks[_count_below(values, upper if cut + 1 < cells else math.inf)]
        edge = ranks[_count_below(values, new[e])]
        for k in range(len(edge)):
            span = stop[k] - start[k]
            shares[e - 1, k] = (edge[k] - start[k]) / span if span > 0 else even


@compiled
def share_out(old: Floats, new: Floats, shares: Floats, counts: Floats, below: Floats) -> None:
    """Move a line of counts from old cells to new ones, by the count `below` each new edge."""
    last, cut, passed = len(counts) - 1, 0, 0.0
    below[0] = 0.0
    for cell in range(len(counts)):
        while cut < last and (old[cut + 1] <= new[cell + 1] or cell == last):
            passed += counts[cut]
            cut += 1
        below[cell + 1] = passed + shares[cell] * counts[cut]
    for cell in range(len(counts)):
        counts[cell] = max(below[cell + 1] - below[cell], 0.0)


@compiled
def _count_below(values: Floats, limit: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] < limit
    return count
