"""The features of an event, as a row for the effects."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamdens.compiled.fields import Table
from streamdens.events import times
from streamdens.events.features import Event, Features
from streamdens.events.frames import Frame
from streamdens.events.looping import events_of
from streamdens.events.values import show
from streamdens.forecasters.effects import NUMERIC, Effects

LONGEST_HORIZON = 100_000

_MOST_CATEGORIES = 32  # of all features together. Any others have no effect


class Inputs(NamedTuple):
    """An event's row, and the features and the columns that it is the first to have."""

    row: list[float]
    features: dict[Hashable, int]
    columns: list[tuple[int, float]]


def read_inputs(features: Features, effects: Effects, x: Event) -> Inputs:
    """Check an event. Nothing changes."""
    x = without_dates(x)
    row, (new, values) = features.known_values(x), features.newcomers(x)
    if not new and not any(features.nominal):
        return Inputs(row, new, [])
    features.check_room(new)
    row, first, nominal = row + values, len(row), [*features.nominal, *new.values()]
    known = set(zip(effects.sources.tolist(), effects.codes.tolist(), strict=True))
    room = _MOST_CATEGORIES - sum(not math.isnan(code) for _, code in known)
    met = [(j, code) for j, code in enumerate(row) if nominal[j] and not math.isnan(code)]
    numeric = [(j, NUMERIC) for j in range(first, len(row)) if not nominal[j]]
    return Inputs(row, new, numeric + [each for each in met if each not in known][: max(room, 0)])


def read_future(features: Features, xs: Sequence[Event | None] | None, horizon: int) -> Table:
    """Return a row for each step to come, or no rows if no feature can have an effect."""
    if xs is None:
        return np.tile(features.defaults, (horizon if features.names else 0, 1))
    if hasattr(xs, "columns"):
        return read_future(features, list(events_of(Frame.of(xs))), horizon)
    if hasattr(xs, "items") or not hasattr(xs, "__len__"):
        raise TypeError(f"xs must be a list with a dict for each step, but got {show(xs)}")
    if len(xs) != horizon:
        raise ValueError(f"xs must have a dict for each of the {horizon} steps, but has {len(xs)}")
    rows = [features.known_values({} if x is None else without_dates(x)) for x in xs]
    return np.array(rows if features.names else [], float).reshape(-1, len(features.names) or 1)


def without_dates(x: Any) -> Any:
    """A date is no feature here: the time of an event is `t`, or its `time_feature`."""
    if hasattr(x, "items") and any(times.is_date(value) for _, value in x.items()):
        return {name: value for name, value in x.items() if not times.is_date(value)}
    return x


def dates_in_index(y: Any) -> Any:
    """Return the index of a pandas series if it holds dates or periods, or else None."""
    kind = getattr(getattr(y, "index", None), "inferred_type", None)
    if kind == "period":
        return y.index.to_timestamp()
    return y.index if kind in ("datetime64", "datetime", "date") else None
