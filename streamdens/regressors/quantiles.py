"""From a mixture of kernels to the target's own distribution.

The mixture is cut off at a bound that is no atom, its levels are calibrated, and each atom takes
the mass of its cell: the values within its radius, and all beyond it if it is a bound.
"""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled
from streamdens.regressors.calibration import from_mixture, to_mixture
from streamdens.regressors.kernels import evaluate, invert
from streamdens.regressors.span import FARTHEST
from streamdens.regressors.support import RADIUS, VALUE

# The mean, the width, the floor and the ceiling, and the mixture's mass below each of the last two.
Placement = tuple[float, float, float, float, float, float]

_LOG_LEAK = -14.0  # of the density that is left in an atom's cell, so that no target is impossible
_SLACK = 0.1  # of the share of targets that an interval may miss


@compiled
def place_mixture(
    kernels: Table, count: int, atoms: Table, place: tuple[float, float, float, float]
) -> Placement:
    mean, width, floor, ceiling = place
    start, stop = 0.0, 1.0
    if floor > -FARTHEST and not (len(atoms) and atoms[0, VALUE] == floor):
        start = evaluate(kernels, 0, count, (floor - mean) / width)[0]
    if ceiling < FARTHEST and not (len(atoms) and atoms[len(atoms) - 1, VALUE] == ceiling):
        stop = evaluate(kernels, 0, count, (ceiling - mean) / width)[0]
    return mean, width, floor, ceiling, start, max(stop, start + 1e-12)


@compiled
def cell(atoms: Table, at: Placement, value: float) -> tuple[float, float, int]:
    """Return the ends of a value's cell, in widths from the mean, and its atom's place or -1."""
    mean, width, floor, ceiling, _, _ = at
    for k in range(len(atoms)):
        atom, radius = atoms[k, VALUE], atoms[k, RADIUS]
        if atom - radius <= value <= atom + radius:
            low = -math.inf if atom == floor else (atom - mean - radius) / width
            return low, math.inf if atom == ceiling else (atom - mean + radius) / width, k
    return (value - mean) / width, (value - mean) / width, -1


@compiled
def within_bounds(at: Placement, mass: float) -> float:
    """Turn the mixture's mass below a value into a share of its mass between the bounds."""
    return clip((mass - at[4]) / (at[5] - at[4]), 0.0, 1.0)


@compiled
def _level(
    kernels: Table, count: int, shifts: Floats, at: Placement, standard: float
) -> tuple[float, float]:
    """Return the calibrated level and density, so many widths from the mean."""
    mass, density, _ = evaluate(kernels, 0, count, standard)
    level, slope = from_mixture(shifts, within_bounds(at, mass))
    return 1.0 * (standard > 0) if math.isinf(standard) else level, density * slope


@compiled
def write_levels(
    kernels: Table, shifts: Floats, atoms: Table, at: Placement, values: Floats, out: Table
) -> None:
    """Write three lines: the cdf, the ln of the density, and the point mass."""
    (mean, width, floor, ceiling, start, stop), count = at, kernels.shape[1]
    for i, value in enumerate(values):
        level, density = _level(kernels, count, shifts, at, (value - mean) / width)
        log, mass = math.log(density / (stop - start)) - math.log(width), 0.0
        low, high, k = cell(atoms, at, value)
        if k >= 0:
            below = _level(kernels, count, shifts, at, low)[0]
            above = _level(kernels, count, shifts, at, high)[0]
            level, log = below if value < atoms[k, VALUE] else above, log + _LOG_LEAK
            mass = max(above - below, 0.0) * (value == atoms[k, VALUE])
        out[0, i] = 1.0 if value >= ceiling else level * (value > floor or mass > 0)
        is_beyond = (value < floor != -FARTHEST) or (value > ceiling != FARTHEST)
        out[1, i], out[2, i] = -math.inf if is_beyond else log, mass


@compiled
def write_quantiles(
    kernels: Table,
    count: int,
    shifts: Floats,
    atoms: Table,
    at: Placement,
    levels: Floats,
    is_interval: bool,
    out: Floats,
) -> None:
    mean, width, floor, ceiling, start, stop = at
    for i in range(len(levels)):
        standard = invert(kernels, count, start + (stop - start) * to_mixture(shifts, levels[i]))
        value = clip(mean + width * standard, floor, ceiling)
        k = cell(atoms, at, value)[2]
        out[i] = atoms[k, VALUE] if k >= 0 else value
    if is_interval and len(levels) and len(atoms) > 1:
        _tighten(kernels, count, shifts, atoms, at, levels[1] - levels[0], out)


@compiled
def _tighten(
    kernels: Table,
    count: int,
    shifts: Floats,
    atoms: Table,
    at: Placement,
    coverage: float,
    ends: Floats,
) -> None:
    """Move one end in to the next atom, if the interval still has its coverage then.

    An end that is an atom brings all of its mass, so whole numbers would be covered too often.
    """
    low, _, first = cell(atoms, at, ends[0])
    _, high, last = cell(atoms, at, ends[1])
    if not 0 <= first < last:
        return
    inner_low, inner_high = atoms[first + 1, VALUE], atoms[last - 1, VALUE]
    without_low = _level(kernels, count, shifts, at, high)[0]
    without_low -= _level(kernels, count, shifts, at, cell(atoms, at, inner_low)[0])[0]
    without_high = _level(kernels, count, shifts, at, cell(atoms, at, inner_high)[1])[0]
    without_high -= _level(kernels, count, shifts, at, low)[0]
    if max(without_low, without_high) >= coverage - _SLACK * (1 - coverage):
        side = without_high > without_low
        ends[1 * side] = inner_high if side else inner_low
