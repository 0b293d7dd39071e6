"""The columns that the features add to a least-squares fit."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled
from streamdens.regressors.additive import KNOTS, STEEPEST, Additive
from streamdens.regressors.examples import Examples

_MOST_FEATURES, _MOST_COLUMNS = 96, 192
_MOST_PIECES, _POINTS_A_PIECE = 64, 4  # of all the broken lines together

_Scale = tuple[float, float, float, float]  # a feature's mean, spread, median and fence


class Terms:
    """Basis functions, a line each: at the stored points, and at a gap and their feature's knots.

    A feature's lines form two groups, each with its own penalty: the straight ones, and the bends.
    """

    def __init__(
        self, model: Additive, copy: int, memory: Examples, merits: Floats, size: float
    ) -> None:
        """Give the features their knots while there is room. The best get the most bends."""
        points, nominal, scale = memory.points[:, : memory.size], memory.nominal, memory.scale
        knots, counts = model.knots[copy], model.counts[copy]
        scales = np.array([scale.mean, scale.spread, scale.median, scale.fence]).T.tolist()
        pieces = (merits * min(size / _POINTS_A_PIECE, _MOST_PIECES)).tolist()
        most = min(knots.size, _MOST_COLUMNS) + KNOTS
        at_points = np.empty((most, memory.size))
        at_knots = np.zeros((most, min(knots.shape[1], _MOST_COLUMNS // 2) + 1))
        self.features: list[int] = []
        self.starts: list[int] = []
        self.groups: list[int] = []
        for j in np.argsort(-merits, kind="stable")[:_MOST_FEATURES].tolist():
            start, values, own = len(self.groups), points[j], tuple(scales[j])
            out, room = (knots[j], at_points[start:], at_knots[start:]), _MOST_COLUMNS - start
            if nominal[j]:
                made = _of_categories(values, min(model.category_limit, room // 2), *out)
            else:
                wanted = min(max(round(pieces[j]), 1), KNOTS - 3)
                made = _of_numbers(values, np.sort(values), own, wanted, *out)
            count, straight, bends = made
            if count and straight + bends <= room:
                counts[j], group = count, 2 * len(self.features)
                self.features.append(j)
                self.starts.append(start)
                self.groups += [group] * straight + [group + 1] * bends
            else:
                knots[j] = at_knots[start : start + KNOTS] = 0.0
        self.at_points, self.at_knots = at_points[: len(self.groups)], at_knots[: len(self.groups)]

    def write(self, model: Additive, copy: int, slopes: Table) -> None:
        """Sum each feature's lines at its knots, given a slope for each line and form."""
        terms = np.add.reduceat(self.at_knots[:, :, None] * slopes[:, None], self.starts)
        terms += 0.0  # or unused room could hold -0, and a file would depend on how much there is
        model.terms[copy, self.features, : terms.shape[1]] = terms.clip(-STEEPEST, STEEPEST)


def _of_categories(
    codes: Floats, most: int, knots: Floats, at_points: Table, at_knots: Table
) -> tuple[int, int, int]:
    """Give a level to each of the commonest categories that came twice or more."""
    known, counts = np.unique(codes, return_counts=True)
    counts *= ~np.isnan(known)
    commonest = np.argsort(-counts, kind="stable")[:most]
    chosen = np.sort(known[commonest[counts[commonest] > 1]])
    n = len(chosen)
    knots[:n], at_points[:n], at_knots[:n, 1 : n + 1] = chosen, codes == chosen[:, None], np.eye(n)
    return n, n, 0


@compiled
def _of_numbers(
    values: Floats,
    ordered: Floats,
    scale: _Scale,
    pieces: int,
    knots: Floats,
    at_points: Table,
    at_knots: Table,
) -> tuple[int, int, int]:
    """Make a line that may bend at the quantiles. Its overall slope runs on, for one more range.

    Return how many knots, straight lines and bends it has.
    """
    (mean, spread, median, fence), n, count = scale, len(ordered), 0
    while n and math.isnan(ordered[n - 1]):
        n -= 1
    for k in range(pieces + 1 if n and spread else 0):
        knots[count + 1] = clip(ordered[k * (n - 1) // pieces], median - fence, median + fence)
        count += count == 0 or knots[count + 1] > knots[count]
    if count < 2:
        return 0, 0, 0
    extent, straight = knots[count] - knots[1], 1 + (n < len(values))
    knots[0], knots[count + 1] = knots[1] - extent, knots[count] + extent
    scores, last = at_points[0], _score(knots[count], mean, spread)
    for i in range(len(values)):
        value = values[i]
        score = _score(clip(value, knots[1], knots[count]), mean, spread)
        scores[i], at_points[1, i] = 0.0 if math.isnan(value) else score, math.isnan(value)
    for k in range(count + 2):
        at_knots[0, k + 1] = _score(knots[k], mean, spread)
    at_knots[1, 0] = straight - 1
    for bend in range(count - 2):
        line, start = straight + bend, at_knots[0, bend + 3]
        _bend(scores, start, last, at_points[line])
        _bend(at_knots[0, : count + 3], start, last, at_knots[line])
    return count + 2, straight, count - 2


@compiled
def _score(value: float, mean: float, spread: float) -> float:
    return clip((value - mean) / spread, -1e6, 1e6)


@compiled
def _bend(scores: Floats, start: float, stop: float, out: Floats) -> None:
    for i in range(len(scores)):
        out[i] = clip(scores[i], start, stop) - start
