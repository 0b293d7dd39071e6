"""How far an event lies from its few nearest neighbours, once correlations are taken out."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.correlation import MOST_CORRELATED, correlated, whitening_matrix
from streamdens.compiled.arithmetic import add_multiple, clip, dot, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Singles, Table, cached, fixed, part, saved
from streamdens.compiled.jit import compiled, fused
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import add_category_costs, is_comparable
from streamdens.neighbors.shortlist import Shortlist
from streamdens.summaries.scale import resample
from streamdens.summaries.store import Store

_NEIGHBOURHOOD, _FEWEST_NEIGHBOURS = 0.01, 3
_FEWEST_POINTS = 24
_REFRESHES_BETWEEN = 2
_OTHER_CATEGORY = 4.0  # the squared distance between the values of a standardised, even flag
_FARTHEST = 1e15  # in standard deviations: its square must fit single precision


class Whitened(State):
    """The sample, standardised and multiplied by a matrix, so that distances are Mahalanobis's.

    A step against the features' correlations is then a long one. A gap leaves the event free to
    move along that feature's direction, which is taken out of its distances.
    """

    constants: ClassVar = {"whitened.most_features": MOST_CORRELATED}

    capacity: int = fixed()  # 0 turns it off
    nearest: Shortlist = part()
    is_fitted: bool = saved("whitened.is_fitted")
    refreshes_to_go: int = saved("whitened.refreshes_to_go", low=0, high=_REFRESHES_BETWEEN)
    # A feature's line is its direction, or zeros if the feature is left out.
    matrix: Table = saved("whitened.matrix", "correlated", "correlated", low=-100, high=100)

    points: Singles = cached("correlated", "slots")
    writes: int = cached(fill=-1)  # the store's count of writes that the points have caught up with
    point: Floats = cached("correlated")
    free: Table = cached("correlated", "correlated")  # an orthonormal basis of the gaps' directions
    squares: Singles = cached("slots")
    along: Singles = cached("slots")

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity=capacity, nearest=Shortlist(capacity=capacity))

    def dimensions(self, layout: Layout) -> dict[str, int]:
        features = correlated(len(layout.names)) if self.capacity else 0
        return {"correlated": features, "slots": layout.up_to(self.capacity)}

    def refresh(self, store: Store) -> None:
        """Follow a new scale. A fit costs ten times as much, so not every refresh has one."""
        self.is_fitted, self.writes = bool(self.matrix.size and store.size >= _FEWEST_POINTS), -1
        if self.is_fitted:
            is_used = (store.scale.spread > 0) & (2 * store.gaps < store.size)
            self.refreshes_to_go -= 1
            if self.refreshes_to_go < 0 or (is_used != (self.matrix.diagonal() != 0)).any():
                self.refreshes_to_go = _REFRESHES_BETWEEN
                self._fit(store, np.flatnonzero(is_used))

    def _fit(self, store: Store, used: Ints) -> None:
        picks, scale = resample(store.standing(), min(store.size, 1024)), store.scale
        median, fence, mean, spread = (
            each[used, None] for each in (scale.median, scale.fence, scale.mean, scale.spread)
        )
        lines = (
            np.clip(store.points[used][:, picks], median - fence, median + fence) - mean
        ) / spread
        distinct = 1 + np.count_nonzero(np.diff(picks))
        self.matrix[:] = 0.0
        self.matrix[np.ix_(used, used)] = whitening_matrix(lines.clip(-1e6, 1e6), int(distinct))

    @inner
    def measure(self, store: Store, row: Floats) -> float:
        """Return the mean distance to the nearest hundredth of the sample, or NaN before a fit."""
        if not (self.is_fitted and len(self.point)):
            return math.nan
        self._catch_up(store)
        squares = self.squares[: store.size]
        self._write_squares(store, row, squares)
        k = min(max(int(_NEIGHBOURHOOD * store.size), _FEWEST_NEIGHBOURS), store.size)
        self.nearest.take_nearest(squares, k)
        radius, shortfall = math.sqrt(self.nearest.keep_nearest(k)), 0.0
        for i in range(self.nearest.count):
            shortfall += radius - math.sqrt(self.nearest.distances[i])
        return radius - shortfall / k

    @inner
    def _write_squares(self, store: Store, row: Floats, squares: Singles) -> None:
        gaps, along = self._whiten(store, row), self.along[: store.size]
        fill(squares, 0.0)
        for j in range(len(row)):
            if self.matrix[j, j]:
                _add_squares(self.points[j], self.point[j], squares)
            elif store.nominal[j] and is_comparable(store, row, j):
                cost = _OTHER_CATEGORY
                add_category_costs(store.points[j], row[j], 0.0, cost, cost / 2, squares)  # type: ignore[arg-type]
        for gap in range(gaps):
            fill(along, 0.0)
            for j in range(len(row)):
                add_multiple(along, np.float32(self.free[gap, j]), self.points[j])
            for i in range(len(squares)):
                rest = squares[i] - along[i] * along[i]
                squares[i] = rest if rest > 0 else 0.0

    @inner
    def _catch_up(self, store: Store) -> None:
        """Whiten the point that was stored last, or all of them if more has changed."""
        if self.writes != store.writes:
            last = store.journal[store.writes % len(store.journal)]
            is_one = self.writes >= 0 and self.writes + 1 == store.writes
            for slot in range(last if is_one else 0, last + 1 if is_one else store.size):
                self._whiten(store, store.points[:, slot])
                for j in range(len(self.point)):
                    self.points[j, slot] = self.point[j]
            self.writes = store.writes

    @inner
    def _whiten(self, store: Store, row: Floats) -> int:
        """Write the point, with its gaps at their likeliest values, and return how many it has."""
        gaps, scale = 0, store.scale
        fill(self.point, 0.0)
        for j in range(len(row)):
            if self.matrix[j, j] and math.isnan(row[j]):
                fill(self.free[gaps], 0.0)
                add_multiple(self.free[gaps], 1.0, self.matrix[j])
                _take_out(self.free, gaps, self.free[gaps])
                _normalise(self.free[gaps])
                gaps += 1
            elif self.matrix[j, j]:
                z = clip((row[j] - scale.mean[j]) / scale.spread[j], -_FARTHEST, _FARTHEST)
                add_multiple(self.point, z, self.matrix[j])
        _take_out(self.free, gaps, self.point)
        return gaps

    def by_feature(self, store: Store, row: Floats) -> Floats:
        """Return how much of the squared distance would go without each feature, over what is left.

        So of two features that disagree, the one that leaves an ordinary event behind has more.
        The row must be the one that was measured last.
        """
        slots, is_gap = self.nearest.slots[: self.nearest.count], np.isnan(row)
        free = np.linalg.qr(self.matrix[(self.matrix.diagonal() != 0) & is_gap].T)[0]
        directions = self.matrix - self.matrix @ free @ free.T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
        offsets = self.point[:, None] - self.points[:, slots]
        offsets -= free @ (free.T @ offsets)
        differs = (row != store.points[:, slots].T).mean(axis=0)
        costs = _OTHER_CATEGORY * store.nominal * differs * ~is_gap
        parts = ((directions @ offsets) ** 2).mean(axis=1) * ~is_gap + costs
        from_neighbours = (offsets**2).sum(axis=0).mean() + costs.sum() - parts
        from_mean = self.point @ self.point - (directions @ self.point) ** 2
        return parts / (1 + np.maximum(from_neighbours + from_mean, 0.0))


@fused
def _add_squares(line: Singles, x: float, out: Singles) -> None:
    single = np.float32(x)
    for i in range(len(out)):
        out[i] += (line[i] - single) * (line[i] - single)


@compiled
def _take_out(basis: Table, count: int, vector: Floats) -> None:
    """Leave the part of a vector that is at right angles to the first lines of a basis."""
    for k in range(count):
        add_multiple(vector, -dot(basis[k], vector), basis[k])


@compiled
def _normalise(vector: Floats) -> None:
    length = math.sqrt(dot(vector, vector)) + 1e-300
    for j in range(len(vector)):
        vector[j] /= length
