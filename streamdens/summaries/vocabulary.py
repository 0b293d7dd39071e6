"""A fixed number of cells for categories: first come, first served, and one cell for the rest."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.fields import Floats, Ints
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


def take_codes(codes: Floats, named: int, others: Floats) -> tuple[int, Ints]:
    """Name other categories as far as there is room. Return the new count, and their places."""
    places = {code: cell for cell, code in enumerate(codes[:named].tolist())}
    for code in others.tolist():
        if len(places) < len(codes):
            places.setdefault(code, len(places))
    codes[: len(places)] = list(places)
    return len(places), np.array([places.get(code, len(codes)) for code in others.tolist()], int)
