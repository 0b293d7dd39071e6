"""A date as a feature: its time of day and its day of the week, each as a point on a circle.

So 23:59 is next to 00:00, and Sunday next to Monday. Each part takes three columns of a row. Beside
its cosine and sine, the time has the clock's reading, since either of those alone confounds two
times of day. The day has a mark for Saturday and Sunday, which one cut can then part from the rest.
"""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import compiled
from streamdens.events.calendars import day_of_week, time_of_day
from streamdens.events.times import DAY

PARTS = {"time of day": slice(0, 3), "day of week": slice(3, 6)}
WIDTH = 6

_WEEKDAYS = tuple(
    (math.cos(k * math.tau / 7), math.sin(k * math.tau / 7), float(k >= 5)) for k in range(7)
)


@compiled
def fill(wall: float, out: Floats) -> None:
    """Write the columns for a wall time, to the second. They are NaN for a missing one."""
    if math.isnan(wall):
        for j in range(WIDTH):
            out[j] = math.nan
    else:
        second = float(math.floor(wall))
        angle = time_of_day(second) * (2 * math.pi / DAY)
        out[0], out[1], out[2] = math.cos(angle), math.sin(angle), angle
        out[3], out[4], out[5] = _WEEKDAYS[int(day_of_week(second))]


def columns(walls: Floats) -> Table:
    """Return a line for each column. NumPy's own sine could differ from `fill`'s by rounding."""
    rows = np.empty((len(walls), WIDTH))
    _fill_rows(walls, rows)
    return rows.T


@compiled
def _fill_rows(walls: Floats, rows: Table) -> None:
    for i in range(len(walls)):
        fill(walls[i], rows[i])
