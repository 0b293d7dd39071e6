"""Finds the step of a series from a few of its times, with gaps and jitter among them."""

from __future__ import annotations

import calendar
import datetime as dt

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.events import times
from streamdens.events.times import DAY
from streamdens.forecasters.plan import YEAR

MONTH = YEAR / 12

_SHORTEST = 1e-6  # seconds
_OF_SIXTY = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30.0])
_ROUND = np.r_[
    np.outer([1e-3, 1e-2, 1e-1], [1, 2, 2.5, 5]).ravel(),
    _OF_SIXTY,
    60 * _OF_SIXTY,
    3600 * np.array([1, 2, 3, 4, 6, 8, 12]),
    DAY * np.array([1, 2, 7, 14]),
    MONTH * np.array([1, 2, 3, 4, 6, 12]),
]
_JITTER, _FITTING = 0.3, 0.8  # in steps, and the share of the waits that must be within that
_LONGEST_WAIT = 8  # steps: a longer one says little about the step
_MONTH_SLACK = 3.1 * DAY


def find_step(walls: Floats) -> tuple[float, bool]:
    """Return the step of sorted times, or 0 if all are alike, and whether they keep to it."""
    waits = np.sort(np.diff(walls))
    waits = waits[waits >= _SHORTEST / 2]
    if not len(waits):
        return 0.0, False
    # The usual wait is one step, unless most steps are missing: then a shorter one fits better.
    middle = waits[(len(waits) - 1) // 2]
    guesses = middle, waits[len(waits) // 4], waits[len(waits) // 10]
    fits = [_fit(waits, guess) for guess in guesses]
    share, step, error = max(fits, key=lambda fit: min(fit[0], _FITTING))
    nearest = float(_ROUND[np.abs(np.log(_ROUND / step)).argmin()])
    if share < _FITTING:  # jitter beyond that, or no step at all: the mean wait is the step
        usual = np.minimum(waits, _LONGEST_WAIT * middle).mean()
        return float(_ROUND[np.abs(np.log(_ROUND / usual)).argmin()]), False
    if nearest >= MONTH and step != 28 * DAY:
        error += _MONTH_SLACK
    return (nearest if abs(step - nearest) <= error else max(round(step, 6), _SHORTEST)), True


def _fit(waits: Floats, guess: float) -> tuple[float, float, float]:
    """Return the share of waits that are a few steps, the step from those, and its likely error."""
    step = guess
    for _ in range(2):
        counts = np.rint(waits / step)
        is_near = (counts >= 1) & (counts <= _LONGEST_WAIT)
        step = float(waits[is_near].sum() / counts[is_near].sum())
    misses = np.abs(waits - counts * step)
    fitting = is_near & (misses <= _JITTER * step)
    share = fitting.sum() / max((counts <= _LONGEST_WAIT).sum(), len(waits) / 2)
    error = 3 * misses[is_near].mean() / np.sqrt(is_near.sum())
    return float(share), step, float(error) + _SHORTEST


def walls_after(wall: float, counts: list[int], step: float) -> list[float]:
    """Return the wall times so many steps later. Months are the calendar's, last days included."""
    months = round(step / MONTH, 9)
    if not months or not months.is_integer():
        return [wall + count * step for count in counts]
    return [_months_after(wall, count * int(months)) for count in counts]


def _months_after(wall: float, months: int) -> float:
    start = times.join(wall)
    year, month = divmod(12 * start.year + start.month - 1 + months, 12)
    if not dt.MINYEAR <= year <= dt.MAXYEAR:
        return times.LAST_SECOND if months > 0 else times.FIRST_SECOND
    days = calendar.monthrange(year, month + 1)[1]
    is_last = start.day == calendar.monthrange(start.year, start.month)[1]
    return times.split(start.replace(year, month + 1, days if is_last else min(start.day, days)))[0]
