"""Small ridge regressions that forget, side by side."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import dot, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, saved
from streamdens.compiled.jit import fused
from streamdens.forecasters.plan import Sized

_LEAST_PIVOT = 1e-12  # of the diagonal: rounding can leave less, or below 0


class Ridge(Sized):
    """Keeps only the lower triangle of each XᵀX, row after row, since those are most of the memory.

    So a regression can gain terms, and all that it has learnt stays in place.
    """

    squares: Table = saved("ridge.squares", "regressions", "pairs")
    moments: Table = saved("ridge.moments", "regressions", "terms")
    weights: Table = saved("ridge.weights", "regressions", "terms")
    prior: Floats = cached("terms")  # what `solve` shrinks the weights towards
    scaled: Floats = cached("terms")
    factor: Floats = cached("pairs")

    def __init__(self, regressions: int, terms: int) -> None:
        super().__init__(_lengths(regressions, terms))

    def grow(self, regressions: int, terms: int) -> None:
        self.set_lengths(_lengths(regressions, terms))

    def start_from(self, k: int, other: int, share: float) -> None:
        """Take another regression's weights, and a share of its examples."""
        self.squares[k], self.moments[k] = share * self.squares[other], share * self.moments[other]
        self.weights[k] = self.weights[other]

    @inner
    def predict(self, k: int, row: Floats) -> float:
        return dot(self.weights[k], row)

    @inner
    def add(self, k: int, row: Floats, target: float, unit: float, keep: float) -> None:
        """Add an example whose error has the size `unit`, and keep a share of those before."""
        for i in range(len(row)):
            self.scaled[i] = row[i] / unit
        _add(self.squares[k], self.moments[k], self.scaled, target / unit, keep)

    @inner
    def fade_by(self, k: int, keep: float) -> None:
        fill(self.scaled, 0.0)
        _add(self.squares[k], self.moments[k], self.scaled, 0.0, keep)

    @inner
    def solve(self, k: int, penalty: float) -> None:
        """Bring the weights up to date, by Cholesky's method."""
        _factorise(self.squares[k], penalty, self.factor, len(self.scaled))
        for i in range(len(self.prior)):
            self.weights[k, i] = self.moments[k, i] + penalty * self.prior[i]
        _substitute(self.factor, self.weights[k])

    @inner
    def discount_chance(self, k: int, group: int, chance: float) -> None:
        """Shrink each group of weights by what chance would explain, after James and Stein."""
        weights, moments = self.weights[k], self.moments[k]
        for start in range(0, len(weights), group):
            explained = abs(dot(weights[start : start + group], moments[start : start + group]))
            for i in range(start, start + group):
                weights[i] *= 1 - chance / explained if explained > chance else 0.0

    @inner
    def rescale(self, k: int, term: int, factor: float) -> None:
        """Take it that a term has always been so many times what it was."""
        for i in range(len(self.scaled)):
            high, low = max(i, term), min(i, term)
            self.squares[k, high * (high + 1) // 2 + low] *= (
                factor * factor if i == term else factor
            )
        self.moments[k, term] *= factor


def _lengths(regressions: int, terms: int) -> dict[str, int]:
    return {"regressions": regressions, "terms": terms, "pairs": terms * (terms + 1) // 2}


@fused
def _add(squares: Floats, moments: Floats, row: Floats, target: float, keep: float) -> None:
    start = 0
    for i in range(len(row)):
        line, value = squares[start : start + i + 1], row[i]
        for j in range(len(line)):
            line[j] = keep * line[j] + value * row[j]
        moments[i] = keep * moments[i] + value * target
        start += i + 1


@fused
def _factorise(squares: Floats, penalty: float, factor: Floats, n: int) -> None:
    """Find L with LLᵀ = squares + penalty · I. Its diagonal is stored inverted."""
    start = 0
    for i in range(n):
        line, other = factor[start : start + i + 1], 0
        for j in range(i):
            known = dot(line[:j], factor[other : other + j])
            line[j] = (squares[start + j] - known) * factor[other + j]
            other += j + 1
        diagonal = abs(squares[start + i]) * (1 + _LEAST_PIVOT) + penalty
        line[i] = 1 / math.sqrt(max(diagonal - dot(line[:i], line[:i]), _LEAST_PIVOT * diagonal))
        start += i + 1


@fused
def _substitute(factor: Floats, weights: Floats) -> None:
    start = 0
    for i in range(len(weights)):
        weights[i] = (weights[i] - dot(factor[start : start + i], weights[:i])) * factor[start + i]
        start += i + 1
    for i in range(len(weights) - 1, -1, -1):
        start -= i + 1
        weights[i] *= factor[start + i]
        for j in range(i):
            weights[j] -= weights[i] * factor[start + j]
