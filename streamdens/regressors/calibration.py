"""Corrects a distribution's levels, so that each quantile is passed as often as it should be."""

from __future__ import annotations

import math
from typing import ClassVar

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

LEVELS = (0.005, 0.05, 0.25, 0.75, 0.95, 0.995)
_LOGITS = tuple(math.log(level / (1 - level)) for level in LEVELS)
_STARTS = (0.65, 0.5, 0.15, -0.15, -0.5, -0.65)  # kernels make a mixture a little too wide
SIZES = 5  # a width's ln over the typical one is -2, -1, 0, 1 or 2, or between two of those
_RATE, _STRETCH_RATE = 0.015, 0.027
_FIRST_LOG_STRETCH = 0.6
_LEAST_GAP = 0.1
_EDGE = 1e-15


class Calibration(State):
    """For each level, the logit of the mixture's level that the targets fall below that often.

    It rises a little with each target above it, and falls with each one below. So in the long run
    the share below is right, whatever the stream does.
    """

    constants: ClassVar = {"calibration.levels": list(LEVELS), "calibration.sizes": SIZES}

    shifts: Floats = saved("calibration.shifts", "levels", low=-20, high=20)
    # Further shifts for each level at each size, as narrow and wide answers may err differently.
    by_size: Floats = saved("calibration.by_size", "cells", low=-6, high=6)
    # Late errors that run on would swing those shifts about, and move this instead: the ln of a
    # factor on the width, which rises with each target outside the 90% interval.
    log_stretch: Floats = saved("calibration.log_stretch", "one", low=0, high=3)

    current: Floats = cached("levels")  # the shifts of the answer at hand
    log_size: float = cached()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        levels = len(LEVELS) if layout.classes else 0
        return {"levels": levels, "cells": levels * SIZES, "one": min(levels, 1)}

    def resize(self, layout: Layout) -> None:
        is_first = layout.classes and not self.layout.classes
        super().resize(layout)
        if is_first:
            self.shifts[:] = _STARTS

    @inner
    def adapt(self, log_size: float, lean: float) -> None:
        """Work out an answer's shifts, given the ln of its width over the typical one."""
        current, self.log_size = self.current, log_size
        for k in range(len(current)):  # the levels stay in order
            least = current[k - 1] + _LOGITS[k - 1] - _LOGITS[k] + _LEAST_GAP if k else -12.0
            cell, part = self._cell(k)
            own = (1 - part) * self.by_size[cell] + part * self.by_size[cell + 1]
            current[k] = clip(self.shifts[k] + own + lean, least, 12.0)

    @inner
    def _cell(self, k: int) -> tuple[int, float]:
        """Return a level's cell at or below the size at hand, and how far the next one counts."""
        place = clip(self.log_size + SIZES // 2, 0.0, SIZES - 1.001)
        return k * SIZES + int(place), place - int(place)

    @inner
    def _excess(self, k: int, below: float, above: float) -> float:
        """Return a level, less how much of the target lay below its quantile.

        The target lay between two levels of the mixture. They differ only for an atom, which counts
        as spread evenly between them.
        """
        level = _expit(_LOGITS[k] + self.current[k])
        return LEVELS[k] - clip((level - below) / (above - below + 1e-300), 0.0, 1.0)

    @inner
    def shortfalls(self, below: float, above: float) -> tuple[float, float]:
        """Return how much of the target lay below the 90% interval, and above it, less 5% each."""
        return -self._excess(1, below, above), self._excess(len(LEVELS) - 2, below, above)

    @inner
    def learn_stretch(self, below: float, above: float, importance: float) -> None:
        low, high = self.shortfalls(below, above)
        change = _STRETCH_RATE * importance * (low + high)
        self.log_stretch[0] = clip(self.log_stretch[0] + change, 0.0, 3.0)

    @inner
    def expect_stretch(self, late_share: float) -> None:
        """Move towards the stretch that a width needs while it rests on few runs of errors."""
        gap = _FIRST_LOG_STRETCH * late_share - self.log_stretch[0]
        self.log_stretch[0] += _STRETCH_RATE * gap * (abs(gap) > 1e-9)

    @inner
    def learn(self, below: float, above: float, n_errors: float, importance: float) -> None:
        """Learn where the target of the answer at hand lay."""
        rate = min(importance * max(_RATE, 1.2 / (n_errors + 20)), 0.1)
        for k in range(len(self.shifts)):
            change = rate * self._excess(k, below, above) / math.sqrt(LEVELS[k] * (1 - LEVELS[k]))
            self.shifts[k] = clip(self.shifts[k] + change / 4, -12.0, 12.0)
            cell, part = self._cell(k)
            self.by_size[cell] = clip(self.by_size[cell] + (1 - part) * change, -6.0, 6.0)
            self.by_size[cell + 1] = clip(self.by_size[cell + 1] + part * change, -6.0, 6.0)


@compiled
def to_mixture(shifts: Floats, level: float) -> float:
    """Return the level of the mixture that stands for a true level."""
    logit = _logit(level)
    k = 1
    while k < len(shifts) - 1 and logit > _LOGITS[k]:
        k += 1
    part = clip((logit - _LOGITS[k - 1]) / (_LOGITS[k] - _LOGITS[k - 1]), 0.0, 1.0)
    return _expit(logit + shifts[k - 1] + part * (shifts[k] - shifts[k - 1]))


@compiled
def from_mixture(shifts: Floats, below: float) -> tuple[float, float]:
    """Return the true level of a level of the mixture, and the slope of that map."""
    logit = _logit(below)
    k = 1
    while k < len(shifts) - 1 and logit > _LOGITS[k] + shifts[k]:
        k += 1
    rise = shifts[k] - shifts[k - 1]
    gap = max(_LOGITS[k] - _LOGITS[k - 1] + rise, _LEAST_GAP / 2)
    part = (logit - _LOGITS[k - 1] - shifts[k - 1]) / gap
    true = logit - shifts[k - 1] - clip(part, 0.0, 1.0) * rise
    slope = max(1 - rise / gap, 1e-3) if 0 < part < 1 else 1.0
    return _expit(true), slope * (math.cosh(logit / 2) / math.cosh(true / 2)) ** 2


@compiled
def _logit(level: float) -> float:
    level = clip(level, _EDGE, 1 - _EDGE)
    return math.log(level / (1 - level))


@compiled
def _expit(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))
