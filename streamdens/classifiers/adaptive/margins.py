"""Two models that look at one feature at a time, and so can learn from every event there was."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, fill, softmax
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, fixed, part, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.usage import NONE_DEAD, Usage
from streamdens.summaries.vocabulary import admit, look_up

_CELLS, _STEEPNESS = 16, 1.2
_RATE = 0.5
_FIRST_SQUARES = 0.1
_LARGEST = 1e3


class Margins(State):
    """Per-feature histograms of log-ratios, and a linear model. Each is a softmax regression.

    With late labels there is a second copy of both, which learns that much later again.
    """

    constants: ClassVar = {"margins.cells": _CELLS, "margins.steepness": _STEEPNESS}

    copies: int = fixed()
    usage: Usage = part()
    codes: Table = saved("margins.codes", "features", "categories")
    named: Ints = saved("margins.named", "features", low=0)
    ratios: Floats = saved(
        "margins.ratios", "copies", "features", "cells", "classes", low=-_LARGEST, high=_LARGEST
    )
    ratio_squares: Floats = saved(
        "margins.ratio_squares", "copies", "features", "cells", "classes", low=0, high=1e5
    )
    slopes: Floats = saved(
        "margins.slopes", "copies", "features", "classes", low=-_LARGEST, high=_LARGEST
    )
    slope_squares: Floats = saved(
        "margins.slope_squares", "copies", "features", "classes", low=0, high=1e5
    )
    biases: Table = saved("margins.biases", "copies", "classes", low=-_LARGEST, high=_LARGEST)
    bias_squares: Table = saved("margins.bias_squares", "copies", "classes", low=0, high=1e5)

    cells: Ints = cached("features")  # of the event at hand, or -1 where it has a gap
    inputs: Floats = cached("features")
    by_cells: Floats = cached("classes")
    by_line: Floats = cached("classes")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        categories = layout.up_to(self.usage.limit) * any(layout.nominal)
        return {
            "copies": self.copies,
            "categories": categories,
            "cells": max(_CELLS, categories + 1),
        }

    @inner
    def name_categories(self, memory: Memory, row: Floats) -> None:
        for j in range(len(row)):
            if memory.nominal[j] and not math.isnan(row[j]):
                self.named[j] = admit(self.codes[j], self.named[j], row[j])
                place = look_up(self.codes[j], self.named[j], row[j])
                if place >= self.named[j]:
                    place = self._take_over(j, row[j])
                if place != NONE_DEAD:
                    self.usage.renew(j, place, 1.0)

    @inner
    def _take_over(self, j: int, code: float) -> int:
        """Give a category the cell of one that has died out, if any has."""
        place = self.usage.vacate(j, 1.0)
        if place != NONE_DEAD:
            self.codes[j, place] = code
            for copy in range(self.copies):
                fill(self.ratios[copy, j, place + 1], 0.0)
                fill(self.ratio_squares[copy, j, place + 1], 0.0)
        return place

    @inner
    def locate(self, memory: Memory, row: Floats) -> None:
        """Find the row's cells. A number's lie along a sigmoid of its standard score.

        The categories that have no cell of their own share the first.
        """
        for j in range(len(row)):
            self.cells[j], self.inputs[j] = -1, 0.0
            if math.isnan(row[j]):
                continue
            if memory.nominal[j]:
                place = look_up(self.codes[j], self.named[j], row[j])
                self.cells[j] = place + 1 if place < self.named[j] else 0
            else:
                score = self.inputs[j] = clip(memory.score(j, row[j]), -4.0, 4.0)
                self.cells[j] = int(_CELLS / (1 + math.exp(-_STEEPNESS * score)))

    @inner
    def score(self, copy: int) -> None:
        """Write each model's log-scores for the located row."""
        by_cells, by_line = self.by_cells, self.by_line
        for k in range(len(by_cells)):
            by_cells[k], by_line[k] = 0.0, self.biases[copy, k]
        for j in range(len(self.cells)):
            if self.cells[j] >= 0:
                ratios, slopes = self.ratios[copy, j, self.cells[j]], self.slopes[copy, j]
                for k in range(len(by_cells)):
                    by_cells[k] += ratios[k]
                    by_line[k] += slopes[k] * self.inputs[j]

    @inner
    def learn(self, copy: int, label: int, importance: float) -> None:
        """Step towards the label, from the scores that `score` has just written."""
        to_residuals(self.by_cells, label)
        to_residuals(self.by_line, label)
        rate = _RATE / math.sqrt(max(len(self.cells), 1))
        _climb(self.biases[copy], self.bias_squares[copy], self.by_line, importance, rate)
        for j, cell in enumerate(self.cells):
            if cell >= 0:
                ratios, squares = self.ratios[copy, j, cell], self.ratio_squares[copy, j, cell]
                _climb(ratios, squares, self.by_cells, importance, rate)
                factor = importance * self.inputs[j]
                _climb(
                    self.slopes[copy, j], self.slope_squares[copy, j], self.by_line, factor, rate
                )

    def blend(self, other: Margins, share: float) -> None:
        """Move `share` of the way towards another, after matching up the categories."""
        for j in np.flatnonzero(self.layout.nominal).tolist():
            mine, theirs = (side.codes[j, : side.named[j]] for side in (self, other))
            codes, places = self.usage.absorb(j, other.usage, mine, theirs)
            self._move_cells(j, places[: len(mine)])
            other._move_cells(j, places[len(mine) :])
            self.codes[j, : len(codes)], self.named[j] = codes, len(codes)
        for name, field in self.fields.items():
            if "copies" in field.dims:
                own = getattr(self, name)
                own += share * (getattr(other, name) - own)

    def _move_cells(self, j: int, places: Ints) -> None:
        for table in self.ratios, self.ratio_squares:
            named = table[:, j, 1:]
            old, is_kept = named[:, : len(places)].copy(), places < self.usage.limit
            named[...] = 0.0
            named[:, places[is_kept]] = old[:, is_kept]

    def is_consistent(self) -> bool:
        return bool((self.named <= self.codes.shape[1]).all())


@compiled
def to_residuals(scores: Floats, label: int) -> None:
    """Turn log-scores into the gradient of ln P(label) in them."""
    softmax(scores)
    for k in range(len(scores)):
        scores[k] = (k == label) - scores[k]


@compiled
def _climb(values: Floats, squares: Floats, residuals: Floats, factor: float, rate: float) -> None:
    for k in range(len(values)):
        change, squares[k] = step(factor * residuals[k], squares[k], _FIRST_SQUARES)
        values[k] = clip(values[k] + rate * change, -_LARGEST, _LARGEST)
