"""Events that wait for their labels, and how they are saved."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np

from streamdens.events import times
from streamdens.events.values import (
    HEAVIEST,
    category_text,
    is_category,
    is_missing,
    is_plain,
    number,
)

_AS_THEY_ARE = ("number", "id", "note", "y", "w", "is_expired")
_FLOATS = ("time", "chance", "since")


@dataclasses.dataclass(slots=True)
class Pending:
    """An answered event. Once it has a label `y`, it is due to be learnt."""

    number: int
    id: Hashable
    x: dict[Any, Any]
    time: float
    ticket: bytes
    note: Any  # whatever an observer keeps of the answer
    y: Any = None
    w: float = 1.0
    is_expired: bool = False
    chance: float = 1.0  # that it is still held, when only a sample can be
    since: float = times.NO_TIME  # when a wait in time began


def to_columns(events: list[Pending]) -> dict[str, Any]:
    """Return events as plain data. Numbers go as raw bytes, which is ten times as fast as JSON."""
    shapes: dict[tuple[Any, ...], list[int]] = {}
    for row, event in enumerate(events):
        shapes.setdefault(tuple(event.x), []).append(row)
    tables = [
        (
            list(names),
            rows,
            [_column(name, [events[row].x[name] for row in rows]) for name in names],
        )
        for names, rows in shapes.items()
    ]
    own: dict[str, Any] = {name: list(map(attrgetter(name), events)) for name in _AS_THEY_ARE}
    own |= {name: _floats(map(attrgetter(name), events)) for name in _FLOATS}
    return own | {
        "tables": tables,
        "tickets": b"".join(event.ticket for event in events),
        "ticket_lengths": [len(event.ticket) for event in events],
    }


def from_columns(columns: dict[str, Any]) -> Iterator[Pending]:
    xs: list[Any] = [None] * len(columns["id"])
    for names, rows, table in columns["tables"]:
        values = map(_values, table)
        for row, *cells in zip(rows, *values, strict=True):
            xs[row] = dict(zip(names, cells, strict=True))
    ends = itertools.pairwise(itertools.accumulate(columns["ticket_lengths"], initial=0))
    tickets = [columns["tickets"][start:stop] for start, stop in ends]
    fields = *_AS_THEY_ARE, *_FLOATS
    own = zip(*(_values(columns[name]) for name in fields), strict=True)
    is_sound = np.isfinite(np.frombuffer(columns["tickets"], "<f8")).all()
    for x, ticket, rest in zip(xs, tickets, own, strict=True):
        event = Pending(x=x, ticket=ticket, **dict(zip(fields, rest, strict=True)))
        is_sound &= type(event.number) is int and 0 <= event.w <= HEAVIEST and len(ticket) % 8 == 0
        is_sound &= 0 < event.chance <= 1
        if not is_sound or x is None:
            raise ValueError("a waiting event has a wrong value")
        yield event


def _column(name: Hashable, values: list[Any]) -> bytes | list[Any]:
    kinds = set(map(type, values))
    if kinds == {float}:
        return _floats(values)
    if kinds <= {float, int, str, bool, type(None)}:
        return values
    return [_plain(name, value) for value in values]


def _plain(name: Hashable, value: Any) -> Any:
    """A date stays a date, with its offset, since a model may read its time of day."""
    if is_missing(value):
        return None
    if times.is_date(value):
        return times.join(*times.split(value))
    if is_category(value):
        return category_text(name, str(value) if isinstance(value, str) else value)
    return value if is_plain(value) else number(name, value)


def _values(column: bytes | list[Any]) -> list[Any]:
    return np.frombuffer(column, "<f8").tolist() if isinstance(column, bytes) else column


def _floats(values: Iterable[float]) -> bytes:
    return np.fromiter(values, "<f8").tobytes()
