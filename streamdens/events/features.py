"""The features met so far, and how an event's dict becomes a row of them."""

from __future__ import annotations

import enum
import math
import numbers
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from streamdens.compiled.layout import Layout
from streamdens.events import circles
from streamdens.events.calendars import Calendar
from streamdens.events.times import is_date
from streamdens.events.values import category, is_category, is_missing, number, show

Event = Mapping[Any, Any]


class Kind(enum.IntEnum):
    """How a feature is read. False and True stand for the first two."""

    NUMBER, CATEGORY, DATE = range(3)


class Features:
    """Gives each feature its columns, and checks an event value by value.

    A date has several columns if `takes_dates`, and is otherwise a number. Any other has one.
    """

    def __init__(
        self,
        *,
        limit: int,
        nominal_attributes: Collection[Hashable] = (),
        absent: str = "missing",
        time_feature: Hashable | None = None,
        needs_time: bool = False,
        time_zone: str | None = None,
        takes_dates: bool = False,
    ) -> None:
        self.limit = limit
        self.nominal_attributes = frozenset(nominal_attributes)
        self.absent = None if absent == "missing" else 0
        self.time_feature = time_feature
        self.needs_time = needs_time
        self.is_timed = needs_time or time_feature is not None
        self.calendar = Calendar(time_zone)
        self.takes_dates = takes_dates
        self.reads_wall_time = False  # whether an event's time is that, or else its instant
        self.kinds: dict[Hashable, int] = {}
        self.names: list[Hashable] = []
        self.nominal: list[bool] = []
        self.columns: dict[Hashable, int] = {}  # the first of each feature
        self.defaults: list[float] = []  # of each column

    def admit(self, new: Mapping[Hashable, int]) -> None:
        """Give columns to new features, each with its kind."""
        for name, kind in new.items():
            self.kinds[name], self.columns[name] = kind, len(self.defaults)
            self.names.append(name)
            self.nominal.append(kind == Kind.CATEGORY)
            default = (category if kind == Kind.CATEGORY else number)(name, self.absent)
            self.defaults += [default] * _width(kind)

    def keep_first(self, n: int) -> None:
        """Take back all admissions after the first n."""
        del self.names[n:], self.nominal[n:]
        self.kinds = {name: self.kinds[name] for name in self.names}
        self.columns = {name: self.columns[name] for name in self.names}
        del self.defaults[sum(map(_width, self.kinds.values())) :]

    def check_room(self, new: Collection[Hashable]) -> None:
        if len(self.names) + len(new) > self.limit:
            excess = list(new)[self.limit - len(self.names)]
            raise ValueError(
                f"feature {show(excess)} is one too many: raise feature_limit from {self.limit}"
            )

    def layout(self, coming: Mapping[Hashable, int] | None = None) -> Layout:
        """Return the columns. Those of features that are yet to come have no defaults."""
        kinds = self.kinds | dict(coming or {})
        names = tuple(name for name, kind in kinds.items() for _ in range(_width(kind)))
        nominal = tuple(kinds[name] == Kind.CATEGORY for name in names)
        return Layout(names, nominal, tuple(self.defaults))

    def columns_of(self, name: Hashable) -> range:
        return range(self.columns[name], self.columns[name] + _width(self.kinds[name]))

    def known_values(self, x: Event) -> list[float]:
        """Return the row of `x`, leaving out any feature that has no column."""
        if not hasattr(x, "items"):
            raise TypeError(f"x must be a dict of features, but got {show(x)}")
        row, columns, kinds = self.defaults.copy(), self.columns, self.kinds
        for name, value in x.items():
            if (j := columns.get(name)) is None:
                continue
            if not (kind := kinds[name]):
                row[j] = number(name, value)
            else:
                row[j : j + _width(kind)] = self._values(name, kind, value)
        return row

    def newcomers(self, x: Event) -> tuple[dict[Hashable, int], list[float]]:
        """Return the features that `x` is the first to have, in sorted order, and their values."""
        names = [name for name, value in x.items() if self.is_new(name) and not is_missing(value)]
        new = {name: self.kind_of(name, x[name]) for name in sorted(names, key=name_order)}
        return new, [each for name in new for each in self._values(name, new[name], x[name])]

    def _values(self, name: Hashable, kind: int, value: Any) -> list[float]:
        if kind != Kind.DATE:
            return [(category if kind else number)(name, value)]
        circles.fill(self.calendar.read(value, name)[1], out := np.empty(circles.WIDTH))
        return out.tolist()

    def is_new(self, name: Hashable) -> bool:
        return name not in self.columns and (name != self.time_feature or name is None)

    def kind_of(self, name: Hashable, first_value: Any) -> int:
        """Return a feature's kind, which its first value decides."""
        if name in self.kinds:
            return self.kinds[name]
        if is_category(first_value) or name in self.nominal_attributes:
            return Kind.CATEGORY
        return Kind.DATE if self.takes_dates and is_date(first_value) else Kind.NUMBER

    def is_nominal(self, name: Hashable, first_value: Any) -> bool:
        return self.kind_of(name, first_value) == Kind.CATEGORY

    def time_of(self, x: Event, t: Any) -> tuple[float, int]:
        """Return the event's time, or NO_TIME, and how many of its keys are for time."""
        has_key = self.time_feature is not None and hasattr(x, "items") and self.time_feature in x
        if t is None and has_key:
            seconds = self.calendar.read(x[self.time_feature], self.time_feature)
        else:
            seconds = self.calendar.read(t)
        if self.needs_time and math.isnan(seconds[0]):
            raise self.no_time()
        return seconds[self.reads_wall_time], has_key

    def no_time(self) -> ValueError:
        if self.time_feature is not None:
            how = f"pass t, or give it {show(self.time_feature)}"
        else:
            how = "set time_feature, or pass t (a river pipeline gives a density or detector none)"
        return ValueError(f"half_life is a timedelta, so each event needs a time: {how}")


def named_parts(layout: Layout) -> list[tuple[Hashable, Hashable, slice]]:
    """List what a report shows: its name there, its feature and its columns. A date has two."""
    parts: list[tuple[Hashable, Hashable, slice]] = []
    for name, (j, *others) in layout.columns_by_name().items():
        if not others:
            parts.append((name, name, slice(j, j + 1)))
        for part, span in circles.PARTS.items() if others else ():
            parts.append((f"{name} ({part})", name, slice(j + span.start, j + span.stop)))
    return parts


def _width(kind: int) -> int:
    return circles.WIDTH if kind == Kind.DATE else 1


def name_order(name: Hashable) -> tuple[int, Any]:
    """Sort feature names of any mixture of types."""
    if isinstance(name, numbers.Real):
        return 0, name
    return (1, str(name)) if isinstance(name, str) else (2, repr(name))
