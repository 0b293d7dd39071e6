"""A fixed number of cells for categories: first come, first served, and one cell for the rest."""

from __future__ import annotations

import math

from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled


@compiled
def look_up(codes: Floats, named: int, code: float) -> int:
    """Return a category's place among the first `named` codes, or else `len(codes)`."""
    for cell in range(named):
        if codes[cell] == code:
            return cell
    return len(codes)


@compiled
def admit(codes: Floats, named: int, code: float) -> int:
    """Name a new category if there is room, and return how many are named."""
    if named == len(codes) or math.isnan(code) or look_up(codes, named, code) < named:
        return named
    codes[named] = code
    return named + 1
