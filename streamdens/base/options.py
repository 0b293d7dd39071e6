"""Groups of arguments that several estimators take, each with what it builds."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Hashable
from typing import Any, Literal

from streamdens.base.arguments import with_arguments
from streamdens.base.estimator import Estimator
from streamdens.events import arguments
from streamdens.events.features import Features
from streamdens.summaries.clock import Clock
from streamdens.summaries.store import Store


@with_arguments
class Timed(Estimator):
    """Takes an event's time from one of its keys."""

    time_feature: Hashable | None = None

    def _time_options(self) -> dict[str, Any]:
        if not isinstance(self.time_feature, Hashable):
            arguments.refuse("time_feature", self.time_feature, "a feature's name")
        return super()._time_options() | {"time_feature": self.time_feature}


@with_arguments
class Zoned(Estimator):
    """Has a calendar, and takes the zone of its wall clock."""

    time_zone: str | None = None

    def _time_options(self) -> dict[str, Any]:
        return super()._time_options() | {"time_zone": self.time_zone}


@with_arguments
class Dated(Zoned):
    """Takes a date among the features as its time of day and its day of the week."""

    def _time_options(self) -> dict[str, Any]:
        return super()._time_options() | {"takes_dates": True}


@with_arguments
class Forgetting(Timed):
    """Takes a half-life, in events or in time."""

    half_life: float | dt.timedelta | None = None

    def _time_options(self) -> dict[str, Any]:
        return super()._time_options() | {"needs_time": isinstance(self.half_life, dt.timedelta)}

    def _make_clock(self) -> Clock:
        return Clock(self.half_life)


@with_arguments
class ManyFeatures(Estimator):
    """Takes numbers, categories and missing values as they come."""

    nominal_attributes: Collection[Hashable] | None = None
    absent: Literal["missing", "zero"] = "missing"
    feature_limit: int = 1024

    def _make_features(self) -> Features:
        return checked_features(
            self.nominal_attributes, self.absent, self.feature_limit, **self._time_options()
        )


@with_arguments
class Storing(ManyFeatures, Forgetting):
    """Keeps points."""

    capacity: int = 1000
    keep: Literal["sample", "latest"] = "sample"

    def _stored_parts(self) -> dict[str, Any]:
        capacity = arguments.count("capacity", self.capacity)
        is_window = arguments.one_of("keep", self.keep, ("sample", "latest")) == "latest"
        return {
            "clock": self._make_clock(),
            "skips_empty": self._skips_empty,
            "store": Store(capacity, ring=capacity * is_window, seed=self._seed),
        }


def checked_features(nominal_attributes: Any, absent: Any, limit: Any, **timing: Any) -> Features:
    """Check the arguments of a model that takes many features, and make its `Features`."""
    nominal = () if nominal_attributes is None else nominal_attributes
    if isinstance(nominal, str) or not isinstance(nominal, Collection):
        arguments.refuse("nominal_attributes", nominal, "a list of feature names")
    return Features(
        limit=arguments.count("feature_limit", limit),
        nominal_attributes=nominal,
        absent=arguments.one_of("absent", absent, ("missing", "zero")),
        **timing,
    )
