"""Incidents, and which of them a detector should not take for normal afterwards."""

from __future__ import annotations

import dataclasses
import datetime as dt
import numbers
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from streamdens.events import times

Moment = dt.datetime | float | int

_HOUR = 3600
OFTEN, _WITHIN = 5, 20_000  # incidents, and events


@dataclasses.dataclass(frozen=True)
class Incident:
    """A stretch of a stream that is unlike what came before, as it stood at one event.

    Attributes
    ----------
    start, last
        The first and the latest strange event: their times, or else their numbers, counted from 0.
        `start` tells one incident from another.
    events
        How many events there are from `start` to `last`, both included.
    peak
        The highest score.
    causes
        Each feature's share of the strangeness at that peak, the largest first.
    """

    start: Moment
    last: Moment
    events: int
    peak: float
    causes: dict[Hashable, float] = dataclasses.field(hash=False)


class Onset(NamedTuple):
    """When an incident began."""

    number: int
    seconds: float | None  # None if it has no time that is believed

    @classmethod
    def checked(cls, saved: Any) -> Onset:
        match saved:
            case int(number), (float() | None) as seconds:
                return cls(number, seconds)
        raise ValueError("the onset of an incident is no number and time")


def as_moment(t: Any) -> Moment:
    """Return a valid time as a datetime or a number, whichever it was, in a type that is saved."""
    if isinstance(t, (dt.datetime, str)):
        return dt.datetime.fromisoformat(t if isinstance(t, str) else t.isoformat())
    if times.is_date(t):
        return times.join(*times.split(t))
    return int(t) if isinstance(t, numbers.Integral) else float(t)


def is_routine(onset: Onset, earlier: Sequence[Onset]) -> bool:
    """Tell whether incidents come back by the clock, or so often that they belong to the stream."""
    recent = [each for each in earlier if onset.number - each.number < _WITHIN]
    return len(recent) >= OFTEN or any(
        abs(onset.seconds - each.seconds - period) <= _HOUR
        for each in earlier
        if onset.seconds is not None and each.seconds is not None
        for period in (times.DAY, times.WEEK)
    )
