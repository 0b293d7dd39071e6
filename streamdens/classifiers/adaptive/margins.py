"""Two models that look at one feature at a time, and so can learn from every event there was."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.classifiers.adaptive.line import LARGEST_SCORE, Line, climb, rate_for, to_residuals
from streamdens.compiled.arithmetic import clip, exp, fill
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.usage import NONE_DEAD, Usage
from streamdens.summaries.vocabulary import admit, look_up

_CELLS, _STEEPNESS = 16, 1.2


class Margins(State):
    """Per-feature histograms of log-ratios, and a linear model. Each is a softmax regression.

    With late labels there is a second copy of both, which learns that much later again. The
    linear model has one more, its last, which learns stored points in random order.
    """

    constants: ClassVar = {"margins.cells": _CELLS, "margins.steepness": _STEEPNESS}

    copies: int = fixed()
    usage: Usage = part()
    line: Line = part()
    codes: Table = saved("margins.codes", "features", "categories")
    named: Ints = saved("margins.named", "features", low=0)
    ratios: Floats = saved(
        "margins.ratios",
        "copies",
        "features",
        "cells",
        "classes",
        low=-LARGEST_SCORE,
        high=LARGEST_SCORE,
    )
    ratio_squares: Floats = saved(
        "margins.ratio_squares", "copies", "features", "cells", "classes", low=0, high=1e5
    )

    cells: Ints = cached("features")  # of the event at hand, or -1 where it has a gap
    inputs: Floats = cached("features")
    by_cells: Floats = cached("classes")

    def __init__(self, copies: int, category_limit: int) -> None:
        usage, line = Usage(limit=category_limit), Line(copies=copies + 1)
        super().__init__(copies=copies, usage=usage, line=line)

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
                self.cells[j] = int(_CELLS / (1 + exp(-_STEEPNESS * score)))

    @inner
    def score(self, copy: int, line_copy: int) -> None:
        """Write each model's log-scores for the located row."""
        by_cells = self.by_cells
        fill(by_cells, 0.0)
        for j in range(len(self.cells)):
            if self.cells[j] >= 0:
                ratios = self.ratios[copy, j, self.cells[j]]
                for k in range(len(by_cells)):
                    by_cells[k] += ratios[k]
        self.line.score(line_copy, self.inputs)

    @inner
    def learn(self, copy: int, line_copy: int, label: int, importance: float) -> None:
        """Step towards the label, from the scores that `score` has just written."""
        to_residuals(self.by_cells, label)
        rate = rate_for(len(self.cells))
        for j, cell in enumerate(self.cells):
            if cell >= 0:
                ratios, squares = self.ratios[copy, j, cell], self.ratio_squares[copy, j, cell]
                climb(ratios, squares, self.by_cells, importance, rate)
        self.line.learn(line_copy, self.inputs, label, importance)

    def blend(self, other: Margins, share: float) -> None:
        """Move `share` of the way towards another, after matching up the categories."""
        for j in np.flatnonzero(self.layout.nominal).tolist():
            mine, theirs = (side.codes[j, : side.named[j]] for side in (self, other))
            codes, places = self.usage.absorb(j, other.usage, mine, theirs)
            self._move_cells(j, places[: len(mine)])
            other._move_cells(j, places[len(mine) :])
            self.codes[j, : len(codes)], self.named[j] = codes, len(codes)
        self.ratios[:] += share * (other.ratios - self.ratios)
        self.ratio_squares[:] += share * (other.ratio_squares - self.ratio_squares)
        self.line.blend(other.line, share)

    def _move_cells(self, j: int, places: Ints) -> None:
        for table in self.ratios, self.ratio_squares:
            named = table[:, j, 1:]
            old, is_kept = named[:, : len(places)].copy(), places < self.usage.limit
            named[...] = 0.0
            named[:, places[is_kept]] = old[:, is_kept]

    def is_consistent(self) -> bool:
        return bool((self.named <= self.codes.shape[1]).all())
