"""How much of a feature's change of level the other features account for."""

from __future__ import annotations

import math

from streamdens.anomaly.correlation import correlated
from streamdens.anomaly.drift.contrasts import PERSISTENCE, STRETCH, as_normal, mean_of
from streamdens.anomaly.drift.stretches import LEVEL_BLOCKS, NEAREST, Stretches
from streamdens.compiled.arithmetic import add_multiple, dot, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

PARTNERS = 3

_FEWEST_BLOCKS = 24
_LEAST_GAIN = 0.15  # the share of what is left of the variance that a partner must explain
# Pairs take time with the square of the features, so they are tried only for a fair change.
_PAIR_GAIN, _PAIR_SCORE, _MOST_TO_PAIR = 0.6, 2.0, 24


class Relations(State):
    """A forward regression of one feature's blocks on the others', each less the nearest like one.

    It is fitted when asked, to the blocks before the latest stretch, and so keeps nothing.
    """

    partners: Ints = cached("partners")  # of the last fit, or -1
    lines: Table = cached("lines", "blocks")  # what is left of the feature, and then each partner

    def dimensions(self, layout: Layout) -> dict[str, int]:
        blocks = LEVEL_BLOCKS * (correlated(len(layout.names)) > 1)
        return {"partners": PARTNERS, "lines": PARTNERS + 1, "blocks": blocks}

    @inner
    def fit(self, level: Stretches, scale: int, j: int, barred: int) -> tuple[float, float]:
        """Return what the partners leave of the latest contrast, and its squared normal score."""
        fill(self.partners, -1)
        means, n = level.means[j, scale], 0
        while n < min(len(means), self.lines.shape[1]) and not math.isnan(means[n]):
            n += 1
        if n < _FEWEST_BLOCKS:
            return 0.0, 0.0
        n -= NEAREST
        self.take(means, 0, n)
        rest, leverage, count = self.lines[0, :n], 1.0, 0
        while count < PARTNERS and (
            self.choose(level, scale, j, barred, count + 1, n) > _LEAST_GAIN
            or (count == 0 and self.choose_pair(level, scale, j, barred, n))
        ):
            count += 1
            line = self.lines[count, :n]
            add_multiple(rest, -_slope(rest, line), line)
            reach = mean_of(line, 0, STRETCH)
            leverage += STRETCH * reach * reach / _product(line, line)
        contrast = mean_of(rest, 0, STRETCH)
        return contrast, _evidence(rest, contrast, leverage, count) if count else 0.0

    @inner
    def choose(self, level: Stretches, scale: int, j: int, barred: int, at: int, n: int) -> float:
        """Take the partner that explains most of what is left, and return that share, or 0."""
        rest, line = self.lines[0, :n], self.lines[at, :n]
        best, most = -1, _LEAST_GAIN
        for k in range(len(level.scores)):
            if k != j and k != barred and self.take(level.means[k, scale], at, n):
                gain = _slope(rest, line) * _slope(line, rest)
                if gain > most:
                    best, most = k, gain
        self.partners[at - 1] = best
        return most if best >= 0 and self.take(level.means[best, scale], at, n) else 0.0

    @inner
    def choose_pair(self, level: Stretches, scale: int, j: int, barred: int, n: int) -> bool:
        """Take the first of two that only explain it together, as a sum and a count do a mean."""
        is_worthwhile = level.scores[j] >= _PAIR_SCORE and len(level.scores) <= _MOST_TO_PAIR
        for k in range(len(level.scores) * is_worthwhile):
            is_free = k != j and k != barred and self.take(level.means[k, scale], 1, n)
            if is_free and self.choose(level, scale, j, barred, 2, n) > _PAIR_GAIN:
                self.partners[0] = k
                return True
        self.partners[1] = -1
        return False

    @inner
    def take(self, means: Floats, place: int, n: int) -> bool:
        """Write a feature's contrasts, less what earlier partners explain. Tell if any is left."""
        line, earlier = self.lines[place, :n], means[NEAREST:]
        for i in range(n):
            line[i] = means[i] - earlier[i]
        whole = _product(line, line)
        for other in range(1, place):
            add_multiple(line, -_slope(line, self.lines[other, :n]), self.lines[other, :n])
        return _product(line, line) > 1e-6 * whole and math.isfinite(dot(line, line))


@compiled
def _product(line: Floats, other: Floats) -> float:
    return dot(line[NEAREST:], other[NEAREST:])


@compiled
def _slope(line: Floats, other: Floats) -> float:
    return _product(line, other) / _product(other, other)


@compiled
def _evidence(rest: Floats, contrast: float, leverage: float, partners: int) -> float:
    """Judge the latest stretch of residuals against the earlier ones, if all its blocks agree."""
    for i in range(STRETCH):
        if not rest[i] / contrast >= PERSISTENCE:
            return 0.0
    total, count = 1e-12, len(rest) - NEAREST - STRETCH + 1
    for i in range(count):
        share = mean_of(rest, NEAREST + i, STRETCH) / contrast
        total += share * share
    return as_normal(math.sqrt(count / total / leverage), count / STRETCH - partners)
