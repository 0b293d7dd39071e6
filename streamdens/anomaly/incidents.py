"""What a monitor reports."""

from __future__ import annotations

import dataclasses
import datetime as dt
import numbers
from collections.abc import Hashable
from typing import Any, Literal

from streamdens.events import times

Moment = dt.datetime | float | int

_PLAIN_ZONES = (type(None), dt.timezone)


@dataclasses.dataclass(frozen=True)
class Incident:
    """Something that has gone wrong in a stream, as it stood at one event.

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
        Each measurement's share of the strangeness, the largest first.
    severity
        "critical" is worth waking someone. "warning" is brief or mild, and may rise to that.
    kind
        "value", or "silence" if the stream or a measurement has stopped.
    value, expected
        What was seen of the first cause at its peak, and the range that was expected. For a counter
        these are rates. They are None for a silence, a category or a `DensityDetector`.
    """

    start: Moment
    last: Moment
    events: int
    peak: float
    causes: dict[Hashable, float] = dataclasses.field(hash=False)
    severity: Literal["warning", "critical"] = "critical"
    kind: Literal["value", "silence"] = "value"
    value: float | None = None
    expected: tuple[float, float] | None = None

    def __str__(self) -> str:
        """Say what was seen, what was expected and since when."""
        cause = next(iter(self.causes), "the stream")
        if self.kind == "silence":
            seen = f"nothing of {', '.join(map(str, self.causes))}"
        elif self.expected is None:
            seen = f"{cause} is unusual"
        else:
            low, high = self.expected
            seen = f"{cause} was {self.value:.6g}, where {low:.6g} to {high:.6g} was expected"
            if self.value is not None and low <= self.value <= high:
                seen += ", and it has been stuck or drifting"
        return f"{self.severity} since {self.start}: {seen}"


def as_moment(t: Any) -> Moment:
    """Return a valid time as a datetime or a number, whichever it was, in a type that is saved."""
    if type(t) is float or (type(t) is dt.datetime and type(t.tzinfo) in _PLAIN_ZONES):
        return t
    if isinstance(t, (dt.datetime, str)):
        return dt.datetime.fromisoformat(t if isinstance(t, str) else t.isoformat())
    if times.is_date(t):
        return times.join(*times.split(t))
    return int(t) if isinstance(t, numbers.Integral) else float(t)


def earlier(moment: Moment, seconds: float) -> Moment:
    """Return a moment so many seconds before another, of the same type."""
    if isinstance(moment, dt.datetime):
        instant, offset = times.split(moment)
        return times.join(instant - seconds, offset)
    return moment - (round(seconds) if isinstance(moment, int) else seconds)
