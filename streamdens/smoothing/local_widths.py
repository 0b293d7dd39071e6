"""A Gaussian width for each cell of a one-feature summary, by Devroye's double kernel method.

Widening every window by √2 changes an estimate by about its bias if the windows are too wide, and
by a part of its noise if they are too narrow. So the L1 size of that change is least near the
width of least L1 error. Unlike cross-validation, it is not drawn to 0 by repeated values.
"""

from __future__ import annotations

import dataclasses
import functools
import math

import numpy as np

from streamdens.compiled.arithmetic import bisect
from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled, fused
from streamdens.events.arguments import LARGEST

_SENSITIVITIES = (0.25, 0.6, 1.0)  # powers of the local scale. One half is Abramson's rule
_WIDENING = 1.3  # the change shows only part of the noise, and so is least a little early
_NO_FIT = 0.3  # the change charged where a window is narrower than the cells can show
_FEW_VALUES = 8
_ATOM_SHARE, _ATOM_EVENTS, _ATOM_NARROWING = 0.1, 10, 16

# While searching, (1 − u² / 19)^8 stands in for the Gaussian. It has the same variance, it ends,
# and it is five times as fast.
_REACH = math.sqrt(19)


def choose_widths(
    centres: Floats, shares: Floats, events: float, bounds: tuple[float, float]
) -> Floats:
    """Return the best widths of the form c · scale^α, for cells that hold `events` events.

    A cell's scale is the distance within which its nearest events lie.
    """
    widest = (bounds[1] - bounds[0]) / 8  # so that one reflection at each bound is enough
    if len(centres) == 1:
        return np.array([min(_lone_width(centres[0], events), widest)])
    gaps = np.maximum(np.diff(centres), 1 / LARGEST)
    # Half the way to the nearest value joins integers up.
    narrowest = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1])) / 2
    # A value that towers over its neighbours, such as a common 0, has no say in the width.
    beside = np.maximum(np.append(0, shares[:-1]), np.append(shares[1:], 0))
    tallest = 4 * np.maximum(beside, 1 / events)
    is_atom = (shares > np.maximum(tallest, _ATOM_SHARE)) | (len(centres) <= _FEW_VALUES)
    is_atom &= shares * events >= _ATOM_EVENTS
    shares = np.minimum(shares, tallest)
    shares /= shares.sum()

    neighbourhood, scales = min(3 * events**-0.35, 0.25), np.empty_like(centres)
    _radii(centres, np.cumsum(shares), neighbourhood, scales)
    log_scales = np.log(np.maximum(scales, narrowest))
    typical = (log_scales * shares).sum()
    first_guess = typical + math.log(0.25 * events**-0.2 / neighbourhood)
    guesses = (np.exp(first_guess + s * (log_scales - typical)) for s in _SENSITIVITIES)
    ladders = (_Ladder(centres, shares, bounds, narrowest, guess) for guess in guesses)
    _, widths = min((ladder.best() for ladder in ladders), key=lambda result: result[0])
    widths = np.maximum(_WIDENING * widths, narrowest)
    if is_atom.any():  # such as a status code, whose events are known to be just there
        widths[is_atom] = np.maximum(widths[is_atom] / _ATOM_NARROWING, _grain(gaps) / 2)
    return np.minimum(widths, widest)


def _lone_width(value: float, events: float) -> float:
    """A single value has no scale. Take it for an integer, and narrow in as it repeats."""
    size = max(abs(value), 1 / LARGEST) if value else 1.0
    return max(min(size, 1.0) / 2 / math.sqrt(events), 1e-12 * size)


def _grain(gaps: Floats) -> float:
    """Return the step that the values were rounded to, or 0 if none shows."""
    for parts in range(1, _ATOM_NARROWING + 1):
        steps = gaps / gaps.min() * parts
        if (np.abs(steps - steps.round()) < 0.01).all():
            return gaps.min() / parts
    return 0.0


@dataclasses.dataclass
class _Ladder:
    """The widths `guess` · √2^step, and the estimates that they give at the centres."""

    centres: Floats
    shares: Floats
    bounds: tuple[float, float]
    narrowest: Floats
    guess: Floats
    _densities: dict[int, Floats] = dataclasses.field(default_factory=dict)

    def best(self) -> tuple[float, Floats]:
        """Walk downhill. Return the least change, and the widths where a parabola has it."""
        change, step = functools.cache(self._change), 0
        direction = 1 if change(1) < change(0) else -1
        while abs(step) < 16 and change(step + direction) < change(step):
            step += direction
        before, lowest, after = change(step - 1), change(step), change(step + 1)
        bend = before - 2 * lowest + after
        offset = min(max((before - after) / bend / 2, -0.5), 0.5) if bend > 0 else 0.0
        return lowest, self._widths(step + offset)

    def _widths(self, step: float) -> Floats:
        return self.guess * 2 ** (step / 2)

    def _change(self, step: int) -> float:
        narrow, wide = self._density(step), self._density(step + 1)
        change = np.abs(narrow - wide) / np.maximum(np.maximum(narrow, wide), 1e-300)
        change[self._widths(step) < self.narrowest] = _NO_FIT
        return float((self.shares * change).sum())

    def _density(self, step: int) -> Floats:
        if step not in self._densities:
            density = self._densities[step] = np.zeros_like(self.centres)
            widths = np.maximum(self._widths(step), self.narrowest)
            images = (2 * bound - self.centres for bound in self.bounds if math.isfinite(bound))
            for centres in self.centres, *images:
                _add_windows(centres, self.shares, widths, self.centres, density)
        return self._densities[step]


@compiled
def _radii(centres: Floats, cumulative: Floats, share: float, out: Floats) -> None:
    """Write how far around each centre one must go to gather `share` of the weight."""
    n, start = len(centres), 0
    for i in range(n):
        out[i], previous = math.inf, start
        for first in range(previous, i + 1):  # the best run of cells only ever moves to the right
            last = max(bisect(cumulative, share + (cumulative[first - 1] if first else 0.0)), i)
            radius = max(centres[i] - centres[first], centres[min(last, n - 1)] - centres[i])
            if radius > out[i] or (last == n and first > previous):
                break
            out[i], start = radius, first


@fused
def _add_windows(
    centres: Floats, shares: Floats, widths: Floats, probes: Floats, density: Floats
) -> None:
    for i in range(len(centres)):
        centre, reach = centres[i], _REACH * widths[i]
        first, stop = bisect(probes, centre - reach), bisect(probes, centre + reach)
        near, out = probes[first:stop], density[first:stop]
        height, scale = shares[i] / widths[i], 1 / reach
        for j in range(len(near)):
            u = (near[j] - centre) * scale
            second = (1 - u * u) * (1 - u * u)
            fourth = second * second
            out[j] += height * (fourth * fourth)  # (1 − u²)⁸
