"""Test-then-train learns the row that it has just asked about, and need not search twice."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached
from streamdens.compiled.state import State


class LastQuery(State):
    """The row that the owner's cached answer belongs to, until the model next changes."""

    row: Floats = cached("features")
    is_valid: bool = cached()

    def rebuild(self) -> None:
        self.is_valid = False

    @inner
    def remember(self, row: Floats) -> None:
        for j in range(len(row)):
            self.row[j] = row[j]
        self.is_valid = True

    @inner
    def was(self, row: Floats) -> bool:
        is_same = self.is_valid
        for j in range(len(row)):
            is_same &= self.row[j] == row[j] or (math.isnan(self.row[j]) and math.isnan(row[j]))
        return is_same
