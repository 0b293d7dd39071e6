"""From a stream to incidents."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self

from river import base

from streamdens.anomaly.detector import DensityDetector
from streamdens.anomaly.incidents import Incident
from streamdens.anomaly.paging.of_densities import DensitySentry
from streamdens.anomaly.paging.of_series import SeriesSentry
from streamdens.anomaly.paging.policy import Policy
from streamdens.anomaly.series.detector import SeriesDetector
from streamdens.base.arguments import with_arguments
from streamdens.base.composite import Composite
from streamdens.base.transactions import Steps, exclusive
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.looping import events_of, for_each_row
from streamdens.storage import Snapshot

Direction = Literal["up", "down", "both"]

_POLICY = frozenset(("threshold", "span", "quiet", "min_severity", "direction", "hold"))


@with_arguments
class Monitor(Composite, base.AnomalyDetector):
    """Watches measurements, and opens an incident for each thing that goes wrong.

    For each measurement it asks what was expected now, how rare the departure from that is, and
    whether it has lasted. A stream or a measurement that stops is an incident too.

    All arguments but `detector` and `time_zone` are policy: assign new ones at any time, and it
    keeps what it has learnt.

    Parameters
    ----------
    detector
        A `SeriesDetector`, which None stands for, is one of the witnesses. A `DensityDetector`
        judges events in no order by itself. It learns in place.
    threshold
        A score above this is critical, though not in the first 100 events. None is 0.99 for a
        `SeriesDetector` and 0.999995 for a `DensityDetector`.
    span
        An incident that outlasts this many values, or this much time, is the new normal and closes.
    quiet
        An incident closes after this many ordinary values in a row.
    min_severity
        The least that is reported. "warning" adds departures that are brief or mild.
    direction
        The side on which a departure counts, for all measurements or by name.
    hold
        How many values, or how much time, a departure must last to be reported.
    time_zone
        The zone whose days and weeks it follows, such as "Europe/Berlin". None is the detector's.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdens import Monitor
    >>> latency = np.random.default_rng(0).normal(80, 5, size=3000)
    >>> latency[2000:2300] += 60
    >>> monitor = Monitor()
    >>> incidents = [monitor.update({"latency": value}) for value in latency]
    >>> {(incident.start, *incident.causes) for incident in incidents if incident}
    {(2000, 'latency')}
    """

    detector: SeriesDetector | DensityDetector | None = dataclasses.field(
        default=None, kw_only=False
    )
    threshold: float | None = dataclasses.field(default=None, kw_only=False)
    span: int | dt.timedelta = 1000
    quiet: int = 8
    min_severity: Literal["critical", "warning"] = "critical"
    direction: Direction | Mapping[Hashable, Direction] = "both"
    hold: int | dt.timedelta = 1
    time_zone: str | None = None

    def __post_init__(self) -> None:
        if self.detector is None:
            self.detector = SeriesDetector()
        if not isinstance(self.detector, SeriesDetector | DensityDetector):
            expected = "a SeriesDetector, a DensityDetector or None"
            arguments.refuse("detector", self.detector, expected)
        super().__post_init__()
        kind = SeriesSentry if isinstance(self.detector, SeriesDetector) else DensitySentry
        zone = (
            getattr(self.detector, "time_zone", None) if self.time_zone is None else self.time_zone
        )
        self._sentry = kind(self.detector, self._policy(kind.threshold), zone)
        self._summary = self._sentry.watch
        if self.detector.n_events:
            self._sentry.catch_up()

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(_POLICY)

    def _policy(self, default: float, **changed: Any) -> Policy:
        given = {name: getattr(self, name) for name in _POLICY} | changed
        if isinstance(self.detector, DensityDetector) and given["direction"] != "both":
            arguments.refuse("direction", given["direction"], "'both' for a DensityDetector")
        return Policy(given, default)

    @property
    @exclusive
    def incidents(self) -> list[Incident]:
        """All that are open, the newest last."""
        return self._sentry.incidents()

    @property
    @exclusive
    def incident(self) -> Incident | None:
        """The newest open incident, or None."""
        return self._newest()

    @property
    @exclusive
    def n_events(self) -> int:
        """How many events it has learnt. One of no weight does not count."""
        return max(self._summary.events, self._sentry.detector.n_events)

    @property
    def nbytes(self) -> int:
        """The bytes that it and its detector hold in arrays, caches included."""
        return super().nbytes + self._summary.nbytes

    def update(self, x: Event | float, t: Any = None) -> Incident | None:
        """Judge an event, learn it, and return the newest open incident or None."""
        with self._lock:
            self._take(x, 1.0, t)
            return self._newest() if self._sentry.tracker.episodes else None

    def learn_one(self, x: Event | float, w: float = 1.0, t: Any = None) -> None:
        """Do as `update` does, with a weight. The outcome is in `incidents`."""
        with self._lock:
            self._take(x, w, t)

    @exclusive
    def learn_many(self, X: Any, w: Any = None, t: Any = None) -> None:
        """Learn rows as a loop of `learn_one` would. If any row is refused, none is learnt."""
        sentry = self._sentry
        frame = sentry.detector._frame(X)
        sentry.detector._check_batch(frame, None, w, t)
        weights, times = for_each_row("w", w, frame), for_each_row("t", t, frame)
        if sentry.tracker.policy.timed:
            for x, time in zip(events_of(frame), times, strict=True):
                sentry.time_of(x, time)
        for event in zip(events_of(frame), weights, times, strict=False):
            self._take(*event)

    @exclusive
    def check(self, t: Any) -> Incident | None:
        """Say that it is now `t` and nothing has come. Return as `update` does."""
        self._sentry.check(t, *self._sentry.calendar.read(t))
        return self._newest()

    @exclusive
    def accept(self) -> None:
        """Take the present level as normal, and close all that is open."""
        self._atomically(self._sentry.accept, self._sentry.tracker.episodes)

    @exclusive
    def score_one(self, x: Event | float, t: Any = None) -> float:
        """Return the score that `update` would give `x`. Nothing is learnt."""
        return self._sentry.score_one(x, t)

    @exclusive
    def score_many(self, X: Any, **more: Any) -> Any:
        """Return the score that each row would have as the next event.

        It takes `n_jobs` and, with a `SeriesDetector`, the rows' times as `t`.
        """
        return self._sentry.score_many(X, **more)

    @exclusive
    def causes_one(self, x: Event | float, t: Any = None) -> dict[Hashable, float]:
        """Return each feature's share of the strangeness of `x`, the largest first."""
        return self._sentry.causes_one(x, t)

    @exclusive
    def expected_one(self, x: Event | float, t: Any = None) -> dict[Hashable, tuple[float, float]]:
        """Return the range that each measurement of `x` would be judged by. Nothing is learnt.

        A counter's range is for its rate. With a `DensityDetector` there are none.
        """
        return self._sentry.expected_one(x, t)

    def _newest(self) -> Incident | None:
        incidents = self._sentry.incidents()
        return incidents[-1] if incidents else None

    def _take(self, x: Event | float, w: Any, t: Any) -> None:
        sentry = self._sentry
        if self._undo is not None or sentry.unfinished is not None or sentry.expired:
            self._recover()
        sentry.take(x, w, t, self._atomically)
        if sentry.expired:
            self._recover()

    def _recover(self) -> None:
        super()._recover()
        self._sentry.finish()
        if self._sentry.expired:
            self._atomically(self._sentry.accept, self._sentry.expired)

    def _known_features(self) -> Features:
        return self._sentry.detector._known_features()

    def _backup(self) -> Steps:
        return [*super()._backup(), *self._sentry.backup()]

    def _snapshot(self) -> Snapshot:
        self._sentry.write(snapshot := super()._snapshot())
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._sentry.restore(snapshot)

    def _absorb(self, other: Self) -> None:
        names = list(other._sentry.names)
        super()._absorb(other)
        self._sentry.absorb(other._sentry, names)


class _PolicyArgument:
    """Checks and applies a new value. Having no `__get__`, it leaves reading to the instance."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, monitor: Monitor, value: Any) -> None:
        if sentry := vars(monitor).get("_sentry"):
            with monitor._lock:
                monitor._recover()
                sentry.start_anew()
                sentry.tracker.policy = monitor._policy(sentry.threshold, **{self.name: value})
        vars(monitor)[self.name] = value


for _name in _POLICY:
    setattr(Monitor, _name, _PolicyArgument(_name))
