"""Checks of constructor arguments, each with a message that names the argument."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from streamdens.events.values import is_missing, show

# Beyond this, features are taken to be this, so that their differences and ranges stay finite.
# Their squares may overflow or vanish: divide by a spread first.
LARGEST = 1e290


def refuse(name: str, value: Any, expected: str) -> NoReturn:
    raise ValueError(f"{name} must be {expected}, but got {show(value)}")


def is_real(value: Any) -> bool:
    is_number = isinstance(value, (numbers.Real, Decimal)) and not isinstance(value, bool)
    return is_number and not is_missing(value) and abs(value) <= LARGEST


def count(name: str, value: Any, low: int = 1, high: int = 10_000_000) -> int:
    if not (is_real(value) and isinstance(value, numbers.Integral) and low <= int(value) <= high):
        refuse(name, value, f"a whole number from {low:,} to {high:,}")
    return int(value)


def positive(name: str, value: Any) -> float:
    if not (is_real(value) and value >= 1 / LARGEST):
        refuse(name, value, "a positive number")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    if not (is_real(value) and value >= 0):
        refuse(name, value, "a number that is at least 0")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        refuse(name, value, "True or False")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        refuse(name, value, "one of " + ", ".join(map(repr, choices)))
    return value


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )


def interval(name: str, value: Any, open_ends: bool = False) -> tuple[float, float]:
    """Return [low, high]. With `open_ends`, None stands for no bound."""
    if is_list(value) and len(value) == 2:
        ends = list(zip(value, (-math.inf, math.inf), strict=True))
        if all(is_real(end) or (open_ends and end in (None, far)) for end, far in ends):
            low, high = (far if end is None else float(end) for end, far in ends)
            if low < high:
                return low, high
    refuse(name, value, "[low, high] with low < high")
