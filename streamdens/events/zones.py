"""A zone's UTC offsets, from a table wherever that can tell."""

from __future__ import annotations

import datetime as dt
import functools
import math
import zoneinfo

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled
from streamdens.compiled.objects import double_at
from streamdens.events import times
from streamdens.events.times import DAY, FIRST_SECOND, LAST_SECOND

_SPAN = 4 * DAY  # no zone has changed its offset and changed it back within this time
_SPANS = 12_000  # from 1970 to 2101


class Offsets:
    """Has the offset in each span of four days, or NaN if it changes within a day of the span.

    With that margin, the table serves wall times as well as instants.
    """

    def __init__(self, name: str) -> None:
        self.info = zoneinfo.ZoneInfo(name)
        edges = _SPAN * np.arange(_SPANS + 1.0)
        before, after = (
            np.array([self._exactly(t) for t in (edges + shift).tolist()]) for shift in (-DAY, DAY)
        )
        is_steady = (
            (before[:-1] == after[:-1]) & (after[:-1] == before[1:]) & (before[1:] == after[1:])
        )
        self._table = np.where(is_steady, before[:-1], math.nan)
        self.fixed_on = functools.lru_cache(64)(self._fixed_on)
        self.address: int = self._table.ctypes.data

    def at(self, seconds: float, is_wall: bool = False) -> float:
        """A wall time that a change repeats or skips has the offset from before the change."""
        if 0 <= seconds < _SPAN * _SPANS:
            offset: float = self._table.item(int(seconds // _SPAN))
            if offset == offset:
                return offset
        if is_wall:
            return times.split(times.join(seconds).replace(tzinfo=self.info))[1]
        return self._exactly(min(max(seconds, FIRST_SECOND + DAY), LAST_SECOND - DAY))

    def _fixed_on(self, ordinal: int) -> dt.timezone | None:
        """Return the offset that holds on a date by any clock, or None if the table cannot tell."""
        span = int((ordinal - times.EPOCH.toordinal()) * DAY // _SPAN)
        offset = self._table.item(span) if 0 <= span < _SPANS else math.nan
        return None if math.isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))

    def at_each(self, seconds: Floats, is_wall: bool = False) -> Floats:
        is_listed = (seconds >= 0) & (seconds < _SPAN * _SPANS)
        result = self._table[(np.where(is_listed, seconds, 0) / _SPAN).astype(int)]
        for row in np.flatnonzero((np.isnan(result) | ~is_listed) & ~np.isnan(seconds)):
            result[row] = self.at(seconds[row], is_wall)
        return result

    def _exactly(self, instant: float) -> float:
        moment = (times.UTC_EPOCH + dt.timedelta(0, instant)).astimezone(self.info)
        return (moment.utcoffset() or dt.timedelta()).total_seconds()


offsets_of = functools.cache(Offsets)  # which also keeps each table at its address


@compiled
def listed_offset(address: int, instant: float) -> float:
    """Look an instant up in the table at an `address`. NaN means that it cannot tell."""
    is_listed = 0 <= instant < _SPAN * _SPANS
    return double_at(address + 8 * int(instant // _SPAN)) if is_listed else math.nan
