"""Which values a target can take: its bounds, and the values that recur."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.arguments import LARGEST
from streamdens.regressors.span import FARTHEST

# The columns of the marginal distribution. An atom takes the mass of all values within its radius.
VALUE, RADIUS, SHARE = range(3)
_MOST_ATOMS, GROUPS = 32, 16
MARGINAL_ROWS = _MOST_ATOMS + GROUPS
_LEAST_SHARE, _LEAST_COPIES = 0.01, 4


class Support(State):
    """An atom is a value that recurs, and so has a probability of its own.

    The floor is the lowest target if that is an atom, and otherwise 0 if no target is negative.
    The ceiling is its mirror image.
    """

    floor: float = saved("support.floor", low=-FARTHEST, high=FARTHEST)
    ceiling: float = saved("support.ceiling", low=-FARTHEST, high=FARTHEST)
    lowest: float = saved("support.lowest", low=-LARGEST, high=LARGEST)
    highest: float = saved("support.highest", low=-LARGEST, high=LARGEST)
    # The atoms in order, and then equal groups of the other targets. It is empty without atoms.
    marginal: Table = saved("support.marginal", "rows", "columns", low=-FARTHEST, high=FARTHEST)
    n_atoms: int = saved("support.atoms", low=0, high=_MOST_ATOMS)
    n_rows: int = saved("support.rows", low=0, high=MARGINAL_ROWS)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"rows": layout.up_to(MARGINAL_ROWS), "columns": 3}

    @inner
    def atoms(self) -> Floats:
        return self.marginal[: self.n_atoms]

    @inner
    def confine(self, mean: float) -> float:
        """Keep a mean off a bound that no target has touched."""
        return clip(mean, (self.floor + self.lowest) / 2, (self.ceiling + self.highest) / 2)

    @inner
    def observe(self, target: float) -> None:
        self.lowest, self.highest = min(self.lowest, target), max(self.highest, target)
        if target < self.floor:
            self.floor = 0.0 if target >= 0 else -FARTHEST
        if target > self.ceiling:
            self.ceiling = 0.0 if target <= 0 else FARTHEST

    @inner
    def radius_of(self, value: float) -> float:
        """Return an atom's radius, or -1 for any other value."""
        for k in range(self.n_atoms):
            if self.marginal[k, VALUE] == value:
                return self.marginal[k, RADIUS]
        return -1.0

    def measure(self, targets: Floats) -> None:
        values, counts = np.unique(targets, return_counts=True)
        atoms = np.flatnonzero(counts >= max(_LEAST_SHARE * len(targets), _LEAST_COPIES))
        low, high = self.lowest, self.highest = values[0], values[-1]
        self.floor, self.ceiling = 0.0 if low >= 0 else -FARTHEST, 0.0 if high <= 0 else FARTHEST
        self.marginal[:], self.n_atoms, self.n_rows = 0.0, min(len(atoms), _MOST_ATOMS), 0
        if not len(atoms):
            return
        atoms = np.sort(atoms[np.argsort(-counts[atoms], kind="stable")[:_MOST_ATOMS]])
        self.floor = low if atoms[0] == 0 else self.floor
        self.ceiling = high if atoms[-1] == len(values) - 1 else self.ceiling
        gaps = np.concatenate([[math.inf], values[1:] - values[:-1], [math.inf]])
        radii = np.minimum(gaps[atoms], gaps[atoms + 1]) / 2 if len(values) > 1 else [0.0]
        self.marginal[: len(atoms)].T[:] = values[atoms], radii, counts[atoms] / len(targets)
        counts[atoms] = 0
        groups = _groups(values.repeat(counts), len(targets))
        self.n_rows = len(atoms) + len(groups)
        self.marginal[len(atoms) : self.n_rows] = groups

    def is_consistent(self) -> bool:
        fits = self.n_atoms <= self.n_rows <= len(self.marginal)
        is_ordered = self.floor <= self.lowest <= self.highest <= self.ceiling
        return fits and is_ordered and bool((self.marginal[:, RADIUS:] >= 0).all())


def widest(floor: float) -> tuple[float, float]:
    """Return the interval that is given before there are enough errors."""
    return 0.0 if floor >= 0 else -math.inf, math.inf


def _groups(ordered: Floats, n: int) -> Table:
    """Return each group's mean, a quarter of the distance across it, and its share of n."""
    count = min(len(ordered), GROUPS)
    if not count:
        return np.empty((0, 3))
    edges = np.arange(count + 1) * len(ordered) // count
    sizes = edges[1:] - edges[:-1]
    means = np.add.reduceat(ordered, edges[:-1]) / sizes
    beside = np.concatenate([means[:1], means, means[-1:]])
    return np.array([means, np.abs(beside[2:] - beside[:-2]) / 4, sizes / n]).T
