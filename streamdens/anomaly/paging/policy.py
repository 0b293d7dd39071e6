"""Which departures are reported, and for how long."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from streamdens.anomaly.paging.episodes import CRITICAL, WARNING
from streamdens.anomaly.watch.verdicts import rarity_of
from streamdens.events import arguments

_SIDES = {"up": 1, "down": -1, "both": 0}


class Length(NamedTuple):
    """So many events, or so many seconds."""

    amount: float
    is_time: bool

    @classmethod
    def checked(cls, name: str, given: Any) -> Length:
        if isinstance(given, dt.timedelta):
            return cls(arguments.positive(name, given.total_seconds()), True)
        return cls(arguments.count(name, given, high=10**12), False)

    def is_reached(self, events: float, seconds: float) -> bool:
        return (seconds if self.is_time else events) >= self.amount


class Policy:
    """A monitor's arguments, checked. `default` is its detector's threshold."""

    def __init__(self, given: Mapping[str, Any], default: float) -> None:
        threshold = default if given["threshold"] is None else given["threshold"]
        if not (arguments.is_real(threshold) and 0 <= threshold <= 1):
            arguments.refuse("threshold", threshold, "a score from 0 to 1")
        self.rarity = rarity_of(float(threshold))
        self.span, self.hold = (Length.checked(name, given[name]) for name in ("span", "hold"))
        self.quiet = arguments.count("quiet", given["quiet"])
        severity = arguments.one_of("min_severity", given["min_severity"], ("critical", "warning"))
        self.severity = WARNING if severity == "warning" else CRITICAL
        direction = given["direction"]
        by_name = direction if isinstance(direction, Mapping) else {}
        self._sides = {name: _side(word) for name, word in by_name.items()}
        self._side = 0 if direction is by_name else _side(direction)
        self.timed = next((n for n in ("span", "hold") if getattr(self, n).is_time), None)
        """The name of an argument that needs each event to have a time, if any."""

    def heeds(self, name: Hashable, side: float) -> bool:
        return self._sides.get(name, self._side) * side >= 0


def _side(direction: Any) -> int:
    return _SIDES[arguments.one_of("direction", direction, tuple(_SIDES))]
