"""Events that wait for their labels, and how they are saved."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from streamdens.events.values import HEAVIEST, is_plain, number

_AS_THEY_ARE = ("number", "id", "note", "y", "w", "is_expired")


@dataclasses.dataclass(slots=True)
class Pending:
    """An answered event. Once it has a label `y`, it is due to be learnt."""

    number: int
    id: Hashable
    x: dict[Any, Any]
    time: float  # NaN if it has none
    ticket: bytes
    note: Any  # whatever an observer keeps of the answer
    y: Any = None
    w: float = 1.0
    is_expired: bool = False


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
    own = {name: [getattr(event, name) for event in events] for name in _AS_THEY_ARE}
    return own | {
        "tables": tables,
        "time": _floats(event.time for event in events),
        "tickets": b"".join(event.ticket for event in events),
        "ticket_lengths": [len(event.ticket) for event in events],
    }


def from_columns(columns: dict[str, Any]) -> Iterator[Pending]:
    xs: list[Any] = [None] * len(columns["id"])
    for names, rows, table in columns["tables"]:
        values = [np.frombuffer(c, "<f8").tolist() if isinstance(c, bytes) else c for c in table]
        for row, *cells in zip(rows, *values, strict=True):
            xs[row] = dict(zip(names, cells, strict=True))
    ends = itertools.pairwise(itertools.accumulate(columns["ticket_lengths"], initial=0))
    tickets = [columns["tickets"][start:stop] for start, stop in ends]
    times = np.frombuffer(columns["time"], "<f8").tolist()
    own = zip(*(columns[name] for name in _AS_THEY_ARE), strict=True)
    is_sound = np.isfinite(np.frombuffer(columns["tickets"], "<f8")).all()
    for x, time, ticket, rest in zip(xs, times, tickets, own, strict=True):
        event = Pending(x=x, time=time, ticket=ticket, **dict(zip(_AS_THEY_ARE, rest, strict=True)))
        is_sound &= type(event.number) is int and 0 <= event.w <= HEAVIEST and len(ticket) % 8 == 0
        if not is_sound or x is None:
            raise ValueError("a waiting event has a wrong value")
        yield event


def _column(name: Hashable, values: list[Any]) -> bytes | list[Any]:
    kinds = set(map(type, values))
    if kinds == {float}:
        return _floats(values)
    if kinds <= {float, int, str, bool, type(None)}:
        return values
    return [v if is_plain(v) else str(v) if isinstance(v, str) else number(name, v) for v in values]


def _floats(values: Iterable[float]) -> bytes:
    return np.fromiter(values, "<f8").tobytes()
