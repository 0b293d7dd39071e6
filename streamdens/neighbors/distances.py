"""Distances from a query to every stored point, one feature at a time so that they vectorise.

`scales[j]` turns feature j into units of distance. It is 0 for a feature that is left out.
"""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import FAR, fill
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled, vectorised
from streamdens.summaries.store import Store


@compiled
def is_comparable(store: Store, row: Floats, j: int) -> bool:
    """Tell whether both the query and some stored point have feature j."""
    return not math.isnan(row[j]) and store.gaps[j] < store.size


@compiled
def square(difference: float, scale: float) -> float:
    scaled = difference * scale
    return scaled * scaled if scaled * scaled < FAR else FAR


@compiled
def squared_distances(
    store: Store, row: Floats, scales: Floats, gap_variance: float, out: Floats
) -> None:
    """Write the squared Euclidean distances over the numeric features.

    A stored gap costs the expected squared distance, (x − mean)² + spread², with the second
    term multiplied by `gap_variance`.
    """
    if not _are_four_whole(store, scales, 0):
        fill(out, 0.0)
    j = 0
    while j < len(row):
        if _are_four_whole(store, scales, j):
            _add_four_squares(store.points, row, scales, j, out)
            j += 4
            continue
        if scales[j] > 0:
            gap = square(row[j] - store.scale.mean[j], scales[j])
            gap += gap_variance * square(store.scale.spread[j], scales[j])
            _add_squares(store.points[j], row[j], scales[j], gap, out)
        j += 1


@compiled
def _are_four_whole(store: Store, scales: Floats, first: int) -> bool:
    """Tell whether the four features from `first` on are all used, and have no gaps."""
    j = first
    while j < min(first + 4, len(scales)) and scales[j] > 0 and store.gaps[j] == 0:
        j += 1
    return j == first + 4


@compiled
def _add_four_squares(points: Table, row: Floats, scales: Floats, j: int, out: Floats) -> None:
    """Round as four passes of `_add_squares` do, in half their time. The first four start `out`."""
    x0, x1, x2, x3 = row[j], row[j + 1], row[j + 2], row[j + 3]
    s0, s1, s2, s3 = scales[j], scales[j + 1], scales[j + 2], scales[j + 3]
    line0, line1, line2, line3 = points[j], points[j + 1], points[j + 2], points[j + 3]
    for i in range(len(out)):
        a, b = (line0[i] - x0) * s0, (line1[i] - x1) * s1
        c, d = (line2[i] - x2) * s2, (line3[i] - x3) * s3
        distance = (out[i] if j else 0.0) + a * a + b * b + c * c + d * d
        out[i] = distance if distance < FAR else FAR


@compiled
def _add_squares(line: Floats, x: float, scale: float, gap: float, out: Floats) -> None:
    for i in range(len(out)):
        scaled = (line[i] - x) * scale
        distance = out[i] + (gap if math.isnan(scaled) else scaled * scaled)
        out[i] = distance if distance < FAR else FAR


@compiled
def squared_extents(store: Store, row: Floats, scales: Floats, out: Floats) -> None:
    """Write the square of the largest difference along any feature. A gap lies at the mean."""
    fill(out, 0.0)
    for j in range(len(row)):
        if scales[j] > 0:
            x, scale, line, mean = row[j], scales[j], store.points[j], store.scale.mean[j]
            for i in range(len(out)):
                term = square((mean if math.isnan(line[i]) else line[i]) - x, scale)
                out[i] = term if term > out[i] else out[i]


@compiled
def add_category_costs(
    line: Floats, code: float, same: float, differs: float, gap: float, out: Floats
) -> None:
    """Add a cost for each stored category: the query's, another, or none."""
    for i in range(len(out)):
        cost = same if line[i] == code else differs
        out[i] += gap if math.isnan(line[i]) else cost


@vectorised
def frequency(line: Floats, code: float, weights: Floats) -> float:
    """Return the weighted share of a category among the points that have the feature."""
    same = present = 0.0
    for i in range(len(weights)):
        weight = weights[i]
        same += weight if line[i] == code else 0.0
        present += 0.0 if math.isnan(line[i]) else weight
    return same / present if present > 0 else 0.0


@compiled
def distance_to(store: Store, slot: int, row: Floats, scales: Floats) -> float:
    """Return one squared distance between complete rows, rounded just as the scan's is."""
    result = 0.0
    for j in range(len(row)):
        result += square(store.points[j, slot] - row[j], scales[j])
    return min(result, FAR)
