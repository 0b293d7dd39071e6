"""How a join is saved, restored and merged."""

from __future__ import annotations

import math
from collections import OrderedDict
from typing import Any

from streamdens.wrappers.join import EarlyLabel, Join
from streamdens.wrappers.pending import Pending, from_columns, to_columns


def export(join: Join) -> dict[str, Any]:
    return {
        "events": to_columns(list(join.events.values())),
        "labels": [[id, *label] for id, label in join.early.items()],
        "counts": [join.answered, join.expired, join.dropped_labels, join.skipped],
        "delays": [join.matched, join.total_delay],
        "pace": join.timer and join.timer.pace.values(),
    }


def restore(join: Join, values: dict[str, Any]) -> Join:
    """Fill a new join with what `export` gave."""
    join.answered, join.expired, join.dropped_labels, join.skipped = map(int, values["counts"])
    join.matched, join.total_delay = delays = list(map(float, values["delays"]))
    if not all(0 <= value < math.inf for value in delays):
        raise ValueError("the delays of labels have a wrong value")
    join.events.update((event.id, event) for event in from_columns(values["events"]))
    for id, y, w, after, gone in values["labels"]:
        join.early[id] = EarlyLabel(y, float(w), int(after), int(gone))
    join.due = [event for event in join.events.values() if event.y is not None]
    if join.timer:
        if values["pace"] is not None:
            join.timer.pace.set_values(values["pace"])
        elif join.events:
            join.timer.pace.start_at(next(reversed(join.events.values())).time)
        join.timer.index(join.events)
    return join


def absorb(join: Join, other: Join) -> None:
    """Wait for the events and labels of both, as if the two streams had run side by side."""
    events, labels = _interleaved(join, other), [*join.take_labels(), *other.take_labels()]
    latest = {event.id: event for event in events}  # of two with one ID, the earlier expires
    join.events = OrderedDict((e.id, e) for e in events if latest[e.id] is e)
    join.answered += other.answered
    join.expired += other.expired + len(events) - len(latest)
    join.skipped += other.skipped
    join.dropped_labels += other.dropped_labels
    join.matched += other.matched
    join.total_delay += other.total_delay
    for id, label in labels:
        join.label(id, label.y, label.w)
    if join.timer and other.timer:
        join.timer.pace.absorb(other.timer.pace)
        join.timer.index(join.events)


def _interleaved(*joins: Join) -> list[Pending]:
    """Number the waiting events of several streams as those of one, and return them in order."""
    sides = [join for join in joins if join.answered]
    total = sum(side.answered for side in sides)
    places = [(e.number * total // s.answered, e) for s in sides for e in s.events.values()]
    events, last = [], total + 1
    for place, event in sorted(places, key=lambda pair: -pair[0]):
        event.number = last = min(place, last - 1)
        events.append(event)
    return events[::-1]
