"""Departures that come back by the calendar: each day, week or month, at about the same time."""

from __future__ import annotations

from typing import Any, NamedTuple

from streamdens.anomaly.paging.episodes import Episode
from streamdens.events.times import DAY

_SLACK, _CLOCK_CHANGE = 1800.0, 3600.0  # seconds
_MET = 2  # times, after which it is a routine
_LARGER, _LONGER = 2.0, 3.0  # a departure beyond so many times the routine is not that routine
_KEPT, _STALE = 16, 36 * DAY  # for each measurement
# The days from one turn to the next. A daily routine may skip a weekend, and a weekly one a turn.
_FIRST_GAPS = {1: 1, 7: 7} | dict.fromkeys((28, 29, 30, 31, 35), 30)
_GAPS = {1: (1, 2, 3, 4), 7: (7, 14), 30: (28, 29, 30, 31, 35)}


class Routine(NamedTuple):
    column: int
    side: float  # or 0 for a silence
    wall: float  # of its last start
    size: float
    length: float  # in values
    period: int  # in days, or 0 if it has come once
    times: int

    @classmethod
    def checked(cls, saved: Any) -> Routine:
        match saved:
            case int(), float(), float(), float(), float(), 0 | 1 | 7 | 30, int():
                return cls(*saved)
        raise ValueError("a routine is not whole")

    def period_to(self, episode: Episode) -> int:
        """Return the period by which an episode follows this routine, or 0 if it does not."""
        if (episode.column, episode.side) != (self.column, self.side):
            return 0
        days = round((episode.wall - self.wall) / DAY)
        off = abs(episode.wall - self.wall - days * DAY)
        is_on_time = off <= _SLACK or abs(off - _CLOCK_CHANGE) <= _SLACK / 6
        is_longer = episode.last_heard - episode.heard > _LONGER * (self.length + 1)
        if not is_on_time or is_longer or episode.size > _LARGER * self.size:
            return 0
        if not self.period:
            return _FIRST_GAPS.get(days, 0)
        return self.period if days in _GAPS[self.period] or (not days and self.times > _MET) else 0


def is_routine(episode: Episode, routines: tuple[Routine, ...]) -> bool:
    if episode.wall != episode.wall:
        return False
    return any(each.times >= _MET and each.period_to(episode) for each in routines)


def noted(episode: Episode, routines: tuple[Routine, ...]) -> tuple[Routine, ...]:
    """Return the routines with an episode that has ended. Noting it again changes nothing."""
    own = [each for each in routines if each.column == episode.column]
    if episode.wall != episode.wall or any(each.wall == episode.wall for each in own):
        return routines
    length = float(episode.last_heard - episode.heard)
    new = Routine(episode.column, episode.side, episode.wall, episode.size, length, 0, 1)
    is_new = True
    for i, each in enumerate(own):
        if (period := each.period_to(episode)) and (
            each.period or each.size <= _LARGER * episode.size
        ):
            size = (each.size + episode.size) / 2
            own[i] = new._replace(size=size, period=period, times=each.times + 1)
            is_new = False
    own = [each for each in own if abs(episode.wall - each.wall) < _STALE] + [new] * is_new
    own.sort(key=lambda each: (-min(each.times, _MET), -each.size))
    return (*(each for each in routines if each.column != episode.column), *own[:_KEPT])
