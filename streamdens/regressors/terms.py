"""The columns that one feature adds to a least-squares fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.summaries.scale import Scale


class Terms(NamedTuple):
    """A feature's basis functions, a line each: at the stored points, and at a gap and the knots.

    The first `straight` share one penalty, and the bends that follow them another.
    """

    knots: Floats
    at_points: Table
    at_knots: Table
    straight: int


def of_categories(codes: Floats, most: int) -> Terms | None:
    """Give a level to each of the commonest categories that came twice or more."""
    known, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:most]
    knots = np.sort(known[commonest[counts[commonest] > 1]])
    if not len(knots):
        return None
    return Terms(knots, codes == knots[:, None], np.eye(len(knots), len(knots) + 1, 1), len(knots))


def of_numbers(values: Floats, scale: Scale, j: int, pieces: int) -> Terms | None:
    """Make a line that may bend at the quantiles. Its overall slope runs on, for one more range."""
    mean, spread, median, fence = scale.mean[j], scale.spread[j], scale.median[j], scale.fence[j]
    values = np.minimum(np.maximum(values, median - fence), median + fence)
    ordered = np.sort(values)[: np.count_nonzero(~np.isnan(values))]
    if not (spread and len(ordered) and (extent := ordered[-1] - ordered[0])):
        return None
    inner = sorted({*ordered[np.arange(pieces + 1) * (len(ordered) - 1) // pieces].tolist()})
    knots = np.array([inner[0] - extent, *inner, inner[-1] + extent])
    scores = (np.concatenate([values, [np.nan], knots]) - mean) / spread
    n, gaps, straight = len(values), np.isnan(scores), 1 + (len(ordered) < len(values))
    scores = np.where(gaps, 0.0, np.minimum(np.maximum(scores, -1e6), 1e6))
    lines = np.empty((straight + len(inner) - 2, len(scores)))
    lines[:straight] = (scores, gaps)[:straight]
    bends = np.subtract(np.minimum(scores, scores[-2]), scores[n + 3 : -2, None], lines[straight:])
    np.maximum(bends, 0.0, out=bends)
    return Terms(knots, lines[:, :n], lines[:, n:], straight)
