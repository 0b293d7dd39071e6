"""One measurement's part in an incident, and how the parts make a whole."""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from streamdens.anomaly.incidents import Incident, Moment
from streamdens.anomaly.watch.verdicts import score_of

STREAM = -1  # in place of a column, for the stream as a whole
NONE, WARNING, CRITICAL = range(3)

_score_of = score_of.function  # type: ignore[attr-defined]


class Now(NamedTuple):
    """An event, or a check between two."""

    number: int
    moment: Moment
    instant: float  # NaN if it has no time that is believed
    wall: float
    is_doubted: bool


@dataclasses.dataclass(slots=True, eq=False)
class Episode:
    """A run of strange values, or a silence. `heard` counts the measurement's own values."""

    column: int
    is_silence: bool
    start: Moment
    number: int
    instant: float
    wall: float
    heard: float
    last: Moment
    last_number: int
    last_heard: float
    strange_heard: float  # the last that was strange even for a shifted level
    severity: int = NONE
    rarity: float = 0.0
    side: float = 0.0
    size: float = 0.0  # the largest distance from what was expected, or a silence's seconds
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    causes: dict[Hashable, float] | None = None  # if a density detector gives them
    depth: int = 0  # of the shift that it has set, if any
    is_lasting: bool = False  # it goes on at that level, and a new departure is a new episode
    is_over: bool = False  # it is kept for its peak while others of its incident go on
    incident: Moment | None = None  # the start of that, once it is reported
    incident_number: int = 0

    def values(self) -> list[Any]:
        return [getattr(self, name) for name in self.__slots__]

    @classmethod
    def checked(cls, saved: Any, columns: int) -> Episode:
        fields = dataclasses.fields(cls)
        if not (isinstance(saved, list) and len(saved) == len(fields)):
            raise ValueError("an incident is not whole")
        for field, value in zip(fields, saved, strict=True):
            if not isinstance(value, _TYPES[str(field.type)]):
                raise ValueError(f"an incident's {field.name} is of the wrong type")
        if not STREAM <= saved[0] < columns:
            raise ValueError("an incident names no measurement")
        return cls(*saved)


_MOMENT = (dt.datetime, float, int)
_TYPES: dict[str, Any] = {
    "int": int,
    "bool": bool,
    "float": (float, int),
    "Moment": _MOMENT,
    "Moment | None": (*_MOMENT, type(None)),
    "dict[Hashable, float] | None": (dict, type(None)),
}


def incident_of(members: Sequence[Episode], names: Sequence[Hashable]) -> Incident:
    first = latest = members[0]
    severity, total = NONE, 0.0
    for each in members:
        first = each if each.rarity > first.rarity else first
        latest = each if each.last_number > latest.last_number else latest
        severity, total = max(severity, each.severity), total + each.rarity
    if first.column == STREAM:
        causes = dict(first.causes or {name: 1 / len(names) for name in names})
    elif len(members) == 1:
        causes = {names[first.column]: 1.0}
    else:
        causes = {}
        for each in sorted(members, key=lambda each: -each.rarity):
            name = names[each.column]
            causes[name] = causes.get(name, 0.0) + (each.rarity / total if total else 0.0)
    has_value = first.value == first.value
    return Incident(
        start=first.incident,  # type: ignore[arg-type]
        last=latest.last,
        events=latest.last_number + 1 - first.incident_number,
        peak=_score_of(first.rarity),
        causes=causes,
        severity="critical" if severity == CRITICAL else "warning",
        kind="silence" if first.is_silence else "value",
        value=first.value if has_value else None,
        expected=(first.low, first.high) if has_value else None,
    )
