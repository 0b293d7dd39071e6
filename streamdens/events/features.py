"""The features met so far, and how an event's dict becomes a row of them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from streamdens.events.values import category, event_time, is_missing, number, show

Event = Mapping[Any, Any]


class Features:
    """Gives each feature a column, and checks an event value by value."""

    def __init__(
        self,
        *,
        limit: int,
        nominal_attributes: Collection[Hashable] = (),
        absent: str = "missing",
        time_feature: Hashable | None = None,
        needs_time: bool = False,
    ) -> None:
        self.limit = limit
        self.nominal_attributes = frozenset(nominal_attributes)
        self.absent = None if absent == "missing" else 0
        self.time_feature = time_feature
        self.needs_time = needs_time
        self.is_timed = needs_time or time_feature is not None
        self.names: list[Hashable] = []
        self.nominal: list[bool] = []
        self.defaults: list[float] = []
        self.columns: dict[Hashable, int] = {}

    def admit(self, new: Mapping[Hashable, bool]) -> None:
        """Give columns to new features, each with whether it is nominal."""
        for name, nominal in new.items():
            self.columns[name] = len(self.names)
            self.names.append(name)
            self.nominal.append(nominal)
            self.defaults.append((category if nominal else number)(name, self.absent))

    def keep_first(self, n: int) -> None:
        """Take back all admissions after the first n."""
        del self.names[n:], self.nominal[n:], self.defaults[n:]
        self.columns = {name: j for j, name in enumerate(self.names)}

    def check_room(self, new: Collection[Hashable]) -> None:
        if len(self.names) + len(new) > self.limit:
            excess = list(new)[self.limit - len(self.names)]
            raise ValueError(
                f"feature {show(excess)} is one too many: raise feature_limit from {self.limit}"
            )

    def known_values(self, x: Event) -> list[float]:
        """Return the row of `x`, leaving out any feature that has no column."""
        if not hasattr(x, "items"):
            raise TypeError(f"x must be a dict of features, but got {show(x)}")
        row, columns, nominal = self.defaults.copy(), self.columns, self.nominal
        for name, value in x.items():
            if (j := columns.get(name)) is not None:
                row[j] = category(name, value) if nominal[j] else number(name, value)
        return row

    def newcomers(self, x: Event) -> tuple[dict[Hashable, bool], list[float]]:
        """Return the features that `x` is the first to have, in sorted order, and their values."""
        names = [name for name, value in x.items() if self.is_new(name) and not is_missing(value)]
        new = {name: self.is_nominal(name, x[name]) for name in sorted(names, key=name_order)}
        return new, [(category if new[name] else number)(name, x[name]) for name in new]

    def is_new(self, name: Hashable) -> bool:
        return name not in self.columns and (name != self.time_feature or name is None)

    def is_nominal(self, name: Hashable, first_value: Any) -> bool:
        if name in self.columns:
            return self.nominal[self.columns[name]]
        return isinstance(first_value, str) or name in self.nominal_attributes

    def time_of(self, x: Event, t: Any) -> tuple[float, int]:
        """Return the event's time, or NaN if it has none, and how many of its keys are for time."""
        has_key = self.time_feature is not None and hasattr(x, "items") and self.time_feature in x
        if t is None and has_key:
            seconds = event_time(self.time_feature, x[self.time_feature])
        else:
            seconds = event_time("t", t)
        if math.isnan(seconds) and self.needs_time:
            raise self.no_time()
        return seconds, has_key

    def no_time(self) -> ValueError:
        key = "set time_feature" if self.time_feature is None else show(self.time_feature)
        return ValueError(f"half_life is a timedelta, so each event needs a time: pass t, or {key}")


def name_order(name: Hashable) -> tuple[int, Any]:
    """Sort feature names of any mixture of types."""
    if isinstance(name, numbers.Real):
        return 0, name
    return (1, str(name)) if isinstance(name, str) else (2, repr(name))
