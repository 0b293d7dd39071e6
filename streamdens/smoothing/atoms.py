"""Values that stand alone, such as a common 0 or a status code, and their narrow windows."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.arithmetic import FAR, clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, cached, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.neighbors.distances import square
from streamdens.summaries.store import Store

_MOST_ATOMS = 16
_LEAST_POINTS, _LEAST_SHARE = 10, 0.02
_TOWERING = 4
_NARROWING = 16.0


class Atoms(State):
    """The repeated values of each feature. A point at one has a narrower window along it."""

    is_used: bool = fixed()
    values: Table = saved("atoms.values", "features", "atoms", fill=math.nan)  # then NaN
    steps: Floats = saved("atoms.steps", "features", low=0)  # between rounded values, or 0
    narrowings: Floats = cached("features", fill=1)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"atoms": _MOST_ATOMS * self.is_used}

    def find(self, store: Store, given: Floats) -> None:
        """Look at each numeric feature that has no given width."""
        if not self.is_used:
            return
        self.values[:], self.steps[:], weights = math.nan, 0.0, store.standing()
        for j in np.flatnonzero((store.nominal == 0) & (given == 0)):
            line = store.points[j, : store.size]
            is_present = ~np.isnan(line)
            atoms, self.steps[j] = _find_atoms(line[is_present], weights[is_present])
            self.values[j, : len(atoms)] = atoms

    @inner
    def has_any(self, j: int) -> bool:
        return self.is_used and not math.isnan(self.values[j, 0])

    @inner
    def hide(self, row: Floats) -> None:
        """Make a gap of each value that is an atom, so that it has no say in the usual width."""
        for j in range(len(row)):
            for atom in self.values[j]:
                row[j] = math.nan if row[j] == atom else row[j]

    @inner
    def choose_narrowings(self, scales: Floats, deviation: float) -> None:
        """Leave a window a standard deviation of half a step, which joins rounded values up."""
        for j in range(len(scales)):
            self.narrowings[j] = clip(2 * deviation / (self.steps[j] * scales[j]), 1.0, _NARROWING)

    @inner
    def narrow(
        self, store: Store, row: Floats, scales: Floats, is_box: bool, terms: Floats, costs: Floats
    ) -> None:
        """Correct the squared distances and the −log heights of the points that are at atoms."""
        for j in range(len(row)):
            line, narrowing = store.points[j], self.narrowings[j]
            for atom in self.values[j]:
                if math.isnan(atom) or scales[j] == 0 or narrowing == 1:
                    break
                usual, gain = square(row[j] - atom, scales[j]), math.log(narrowing)
                narrow = usual * narrowing**2
                for i in range(len(terms)):
                    term = max(terms[i], narrow) if is_box else terms[i] + (narrow - usual)
                    terms[i] = min(term, FAR) if line[i] == atom else terms[i]
                    costs[i] -= gain if line[i] == atom else 0.0

    def narrowings_of(self, points: Table) -> Table:
        """Return how much narrower each point's window is along each feature."""
        is_atom = (points[:, :, None] == self.values[:, None, :]).any(axis=2)
        return np.where(is_atom, self.narrowings[:, None], 1.0)


def _find_atoms(line: Floats, weights: Floats) -> tuple[Floats, float]:
    """Return the heaviest repeated values, and the step that the values were rounded to."""
    values, places, counts = np.unique(line, return_inverse=True, return_counts=True)
    masses = np.bincount(places, weights)
    is_atom = (counts >= _LEAST_POINTS) & (masses > _LEAST_SHARE * masses.sum())
    if step := _step(np.diff(values)) if is_atom.any() else 0.0:  # then all values are repeated
        is_next = np.diff(values) < 1.5 * step
        beside = np.maximum(np.append(0, masses[:-1] * is_next), np.append(masses[1:] * is_next, 0))
        is_atom &= masses > _TOWERING * beside
    return values[is_atom][np.argsort(-masses[is_atom], kind="stable")[:_MOST_ATOMS]], step


def _step(gaps: Floats) -> float:
    """Return the distance that most neighbours are apart, or 0. Seen once, it must be 1."""
    if not len(gaps):
        return 0.0
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    alike = np.count_nonzero(np.abs(gaps - usual) <= 0.01 * usual)
    return float(usual) if 2 * alike >= len(gaps) and (alike > 1 or usual == 1) else 0.0
