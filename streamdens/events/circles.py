"""A date as a feature: its time of day and its day of the week, each as a point on a circle.

So 23:59 is next to 00:00, and Sunday next to Monday. The date takes four columns of a row.
"""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled
from streamdens.events.calendars import day_of_week, time_of_day
from streamdens.events.times import DAY

PARTS = {"time of day": slice(0, 2), "day of week": slice(2, 4)}
WIDTH = 4

_WEEKDAYS = tuple((math.cos(k * math.tau / 7), math.sin(k * math.tau / 7)) for k in range(7))


@compiled
def fill(wall: float, out: Floats) -> None:
    """Write the columns for a wall time, to the second. They are NaN for a missing one."""
    if math.isnan(wall):
        out[0] = out[1] = out[2] = out[3] = math.nan
    else:
        second = float(math.floor(wall))
        angle = time_of_day(second) * (2 * math.pi / DAY)
        out[0], out[1] = math.cos(angle), math.sin(angle)
        out[2], out[3] = _WEEKDAYS[int(day_of_week(second))]


def columns(walls: Floats) -> Table:
    """Return a line for each column. NumPy's own sine could differ from `fill`'s by rounding."""
    rows = np.empty((len(walls), WIDTH))
    _fill_rows(walls, rows)
    return rows.T


@compiled
def _fill_rows(walls: Floats, rows: Table) -> None:
    for i in range(len(walls)):
        fill(walls[i], rows[i])
