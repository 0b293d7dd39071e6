"""The times of the week at which a series has no steps, such as weekends."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Ints, fixed, saved
from streamdens.forecasters.plan import Sized

_MOST_CELLS = 2016
_NEVER, _MOST_MISSED = -1, 64
_LEAST_MISSED = 2  # weeks in a row
_CHANCE = 0.05  # that any cell of the week is closed by gaps that fall at random
_REMEMBERED = 4096.0  # turns


class Hours(Sized):
    """A cell of the week is closed once it has been missed for more weeks than chance explains.

    A single value opens it again.
    """

    week: int = fixed()  # in steps, or 0 if none is followed
    # Weeks in a row. It counts down from -1 in a cell that has never had a value.
    missed: Ints = saved("hours.missed", "cells", fill=_NEVER, low=-_MOST_MISSED, high=_MOST_MISSED)
    # How often a cell that had a value had its next turn, and how often it was then missed.
    turns: float = saved("hours.turns", low=0)
    misses: float = saved("hours.misses", low=0)
    needed: int = saved("hours.needed", low=0, high=2**20)  # weeks, or 0 if no cell is closed

    def __init__(self, week: int) -> None:
        super().__init__({"cells": min(week, _MOST_CELLS)}, week=week)

    def is_consistent(self) -> bool:
        return not self.needed or bool((self.missed == 0).any())

    @inlined
    def _cell(self, position: int) -> int:
        return position % self.week * len(self.missed) // self.week

    @inlined
    def _next_cell(self, position: int) -> int:
        """Return the first position of the cell after this one."""
        start = -(-(self._cell(position) + 1) * self.week // len(self.missed))
        return position - position % self.week + start

    @inlined
    def _is_closed(self, cell: int) -> bool:
        return max(self.missed[cell], _NEVER - self.missed[cell]) >= self.needed

    @inner
    def ahead(self, position: int, steps: int) -> int:
        """Return the position that lies so many open steps after this one."""
        if not self.needed:
            return position + steps
        for _ in range(steps):
            position += 1
            while self._is_closed(self._cell(position)):
                position = self._next_cell(position)
        return position

    @inner
    def visit(self, previous: int, position: int) -> None:
        """Learn that a position had a value, and that none since `previous` had."""
        if not self.week:
            return
        if 1 < position - previous < self.week:
            passed = self._next_cell(previous)
            while self._next_cell(passed) <= position:
                self._miss(self._cell(passed))
                passed = self._next_cell(passed)
            self._judge()
        cell = self._cell(position)
        if cell != self._cell(previous) and self.missed[cell] == 0:
            self._count_turn(0.0)
        self.missed[cell] = 0

    @inner
    def _miss(self, cell: int) -> None:
        weeks = self.missed[cell]
        if weeks == 0:
            self._count_turn(1.0)
        self.missed[cell] = (
            max(weeks - 1, -_MOST_MISSED) if weeks < 0 else min(weeks + 1, _MOST_MISSED)
        )

    @inner
    def _count_turn(self, missed: float) -> None:
        self.turns += 1 - self.turns / _REMEMBERED
        self.misses += missed - self.misses / _REMEMBERED

    @inner
    def _judge(self) -> None:
        rate = min((self.misses + 0.1) / (self.turns + 1), 0.99)
        weeks = math.ceil(math.log(_CHANCE / len(self.missed)) / math.log(rate))
        self.needed, closed = max(weeks, _LEAST_MISSED), 0
        for cell in range(len(self.missed)):
            closed += self._is_closed(cell)
        self.needed = self.needed if closed else 0
