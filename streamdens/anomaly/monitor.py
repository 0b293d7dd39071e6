"""From scores to incidents."""

from __future__ import annotations

import dataclasses
import datetime as dt
import functools
from collections.abc import Hashable
from typing import Any, Self

from river import base

from streamdens.anomaly.incidents import Incident
from streamdens.anomaly.series.detector import SeriesDetector
from streamdens.anomaly.tracker import Detector, Tracker
from streamdens.base.arguments import with_arguments
from streamdens.base.composite import Composite
from streamdens.base.transactions import Steps, exclusive
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.looping import events_of, for_each_row
from streamdens.storage import Snapshot


@with_arguments
class Monitor(Composite, base.AnomalyDetector):
    """Turns a detector's scores into incidents that someone can be paged by.

    While an incident is open, events are judged by a copy of the detector from before it. So it
    stays open through an outage, and closes soon after the stream returns. A grave one is then
    forgotten, so that the same outage pages again, unless it has become a routine.

    Parameters
    ----------
    detector
        A `SeriesDetector`, which None stands for, or a `DensityDetector`. It learns in place.
    threshold
        An incident opens at a score above this, though not in the first 100 events. None is 0.99
        for a `SeriesDetector` and 0.999995 for a `DensityDetector`.
    span
        An incident that outlasts this many events, or this much time, is the new normal and closes.
    quiet
        An incident closes after this many ordinary events in a row.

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

    detector: Detector | None = dataclasses.field(default=None, kw_only=False)
    threshold: float | None = dataclasses.field(default=None, kw_only=False)
    span: int | dt.timedelta = 1000
    quiet: int = 8

    def __post_init__(self) -> None:
        if self.detector is None:
            self.detector = SeriesDetector()
        if not isinstance(self.detector, Detector):
            expected = "a SeriesDetector, a DensityDetector or None"
            arguments.refuse("detector", self.detector, expected)
        super().__post_init__()
        self._tracker = Tracker(self.detector, self.threshold, self.span, self.quiet)

    @property
    @exclusive
    def incident(self) -> Incident | None:
        """The open incident, or None."""
        return self._tracker.incident

    @property
    @exclusive
    def n_events(self) -> int:
        """How many events it has learnt. One of no weight does not count."""
        return self._tracker.n_events()

    @property
    def nbytes(self) -> int:
        """The bytes that the detector holds in arrays, and its copy during an incident."""
        return sum(each.nbytes for each in self._tracker.detectors())

    @exclusive
    def update(self, x: Event | float, t: Any = None) -> Incident | None:
        """Score an event, learn it, and return the open incident or None."""
        self._take(x, 1.0, t)
        return self._tracker.incident

    @exclusive
    def learn_one(self, x: Event | float, w: float = 1.0, t: Any = None) -> None:
        """Do as `update` does, with a weight. The outcome is in `incident`."""
        self._take(x, w, t)

    @exclusive
    def learn_many(self, X: Any, w: Any = None, t: Any = None) -> None:
        """Learn rows as a loop of `learn_one` would. If any row is refused, none is learnt."""
        tracker = self._tracker
        frame = tracker.detector._frame(X)
        tracker.detector._check_batch(frame, None, w, t)
        weights, times = for_each_row("w", w, frame), for_each_row("t", t, frame)
        if tracker.needs_time:
            for x, time in zip(events_of(frame), times, strict=True):
                tracker.time_of(x, time)
        for event in zip(events_of(frame), weights, times, strict=False):
            self._take(*event)

    @exclusive
    def score_one(self, x: Event | float, t: Any = None) -> float:
        """Return the score that `update` would give `x`. Nothing is learnt."""
        return self._tracker.reference.score_one(x, t)

    @exclusive
    def score_many(self, X: Any, **more: Any) -> Any:
        """Return the score that each row would have as the next event.

        Keywords, such as `n_jobs` or a `SeriesDetector`'s `t`, go to the detector.
        """
        return self._tracker.reference.score_many(X, **more)

    @exclusive
    def causes_one(self, x: Event | float, t: Any = None) -> dict[Hashable, float]:
        """Return each feature's share of the strangeness of `x`, the largest first."""
        return self._tracker.reference.causes_one(x, t)

    def _take(self, x: Event | float, w: Any, t: Any) -> None:
        tracker = self._tracker
        if tracker.needs_time:
            tracker.time_of(x, t)
        if tracker.is_ordinary(score := tracker.score(x, t)):
            tracker.detector.learn_one(x, w, t)
        else:
            self._atomically(tracker.follow, x, w, t, score)

    def _known_features(self) -> Features:
        return self._tracker.detector._known_features()

    def _backup(self) -> Steps:
        state = vars(self._tracker)
        steps: Steps = [*super()._backup(), functools.partial(state.update, dict(state))]
        if (normal := self._tracker.normal) is not None:
            steps += normal._backup_from_outside()
        return steps

    def _snapshot(self) -> Snapshot:
        return dataclasses.replace(super()._snapshot(), values=self._tracker.export())

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._tracker.restore(snapshot.values)

    def _absorb(self, other: Self) -> None:
        self._tracker.absorb(other._tracker)
        super()._absorb(other)
