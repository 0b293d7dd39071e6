"""A scan in float32, which takes a third of the time, and then exact distances to the few left."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Singles, cached
from streamdens.compiled.jit import fused
from streamdens.compiled.layout import Layout
from streamdens.neighbors.distances import distance_to
from streamdens.neighbors.scan import Scan
from streamdens.neighbors.shortlist import Shortlist
from streamdens.summaries.store import Store

_FEW = 128  # points, which are not worth sieving
_FARTHEST = 1e12  # units of distance: sums of such squares do not overflow
_ROUNDING, _UNDERFLOW = 2.0**-21, 1e-18  # generous bounds on a distance's errors in float32

_Scores = Singles  # a line for each feature


class Sieve(Scan):
    """Keeps a copy of the points in units of distance, about their median."""

    copied_at: int = cached(fill=-(2**62))  # the store's count of writes
    origins: Floats = cached("columns")
    scales: Floats = cached("columns")
    points: Singles = cached("columns", "copies")
    query: Singles = cached("columns")
    squares: Singles = cached("copies")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        slots = super().dimensions(layout)["slots"]
        columns = len(layout.names) + -len(layout.names) % 4  # the spare ones hold 0
        return {"slots": slots, "copies": slots * (slots > _FEW), "columns": columns}

    @inner
    def search(self, store: Store, row: Floats, scales: Floats, k: int, out: Shortlist) -> None:
        if store.size > _FEW and self.is_plain(store, row):
            self._copy(store, scales)
            squares, size = self.squares[: store.size], self._take_query(row)
            fill(squares, 0.0)
            for j in range(0, len(self.query), 4):
                _add_four_squares(self.points[j:], self.query[j:], squares)
            radius = math.sqrt(out.bound_for(squares, k))
            radius += _ROUNDING * ((len(row) + 4) * radius + 2 * size) + _UNDERFLOW
            if radius + size < _FARTHEST / 2:  # so nothing that matters was clipped
                out.take_within(squares, radius * radius)
                for i in range(out.count):
                    out.distances[i] = distance_to(store, out.slots[i], row, scales)
                return
        out.take_nearest(self.measure(store, row, scales), k)

    @inner
    def _copy(self, store: Store, scales: Floats) -> None:
        """Catch up with the store's writes, or start again."""
        is_stale = store.writes - self.copied_at > len(store.journal)
        for j in range(len(scales)):
            is_stale |= scales[j] != self.scales[j]
        for j in range(len(scales) if is_stale else 0):
            self.origins[j], self.scales[j] = store.scale.median[j], scales[j]
            for slot in range(store.size):
                self.points[j, slot] = self._in_units(j, store.points[j, slot])
        for write in range(store.writes if is_stale else self.copied_at, store.writes):
            slot = store.journal[(write + 1) % len(store.journal)]
            for j in range(len(scales)):
                self.points[j, slot] = self._in_units(j, store.points[j, slot])
        self.copied_at = store.writes

    @inner
    def _in_units(self, j: int, value: float) -> float:
        return clip((value - self.origins[j]) * self.scales[j], -_FARTHEST, _FARTHEST)

    @inner
    def _take_query(self, row: Floats) -> float:
        """Return the query's distance from the origin, which its rounding is in proportion to."""
        square = 0.0
        for j in range(len(row)):
            value = self.query[j] = self._in_units(j, row[j])
            square += value * value
        return math.sqrt(square)


@fused
def _add_four_squares(points: _Scores, query: Singles, out: Singles) -> None:
    first, second, third, fourth = points[0], points[1], points[2], points[3]
    w, x, y, z = query[0], query[1], query[2], query[3]
    for i in range(len(out)):
        a, b, c, d = first[i] - w, second[i] - x, third[i] - y, fourth[i] - z
        out[i] = out[i] + a * a + b * b + c * c + d * d
