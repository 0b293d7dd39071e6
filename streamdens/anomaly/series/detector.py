"""The anomaly detector for series."""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamdens.anomaly.causes import causes
from streamdens.anomaly.series.baseline import Baseline
from streamdens.anomaly.series.moving_means import MovingMeans
from streamdens.anomaly.series.novelty import Novelty
from streamdens.anomaly.series.ranges import Ranges
from streamdens.base.arguments import with_arguments
from streamdens.base.options import ManyFeatures, Timed, Zoned
from streamdens.base.parallel import answer_rows, thread_limit
from streamdens.base.transactions import exclusive
from streamdens.base.unsupervised import Unsupervised
from streamdens.events import arguments
from streamdens.events.batches import times_of
from streamdens.events.features import Event
from streamdens.events.reader import IN_ROW
from streamdens.events.times import NO_TIME
from streamdens.summaries.clock import Clock

_MEMORY_EVENTS, _MEMORY_TIME = 10_000, dt.timedelta(days=8)
_LEAST_MEMORY = 256
_TOLERANCE = 3600.0  # seconds by which the wall clock leaps when summer time begins


@with_arguments
class SeriesDetector(Zoned, Timed, ManyFeatures, Unsupervised, base.AnomalyDetector):
    """Scores measurements in time order by whether their recent course has been seen before.

    It follows each measurement's level, its roughness, and its distance from what is usual at this
    time of day or week. A score above 0.99 is worth a look: plain noise hardly ever has one.

    Each event is one step of the series, whatever its weight, unless that is 0. Times are optional.
    They may be uneven, repeat, go back or leave gaps.

    Parameters
    ----------
    memory
        How many events a course is remembered for. After twice as many it is forgotten. None is
        10,000 events or, if they have times, eight days where that is longer.
    time_feature
        The key that holds an event's time, if that is not passed as `t`.
    time_zone
        The zone, such as "Europe/Berlin", whose days and weeks it follows. None takes each time by
        its own clock, which is UTC for a number.

    Examples
    --------
    A shop is busy from 8 to 20. No trade is normal at night, and not at noon.

    >>> from streamdens import SeriesDetector
    >>> detector = SeriesDetector()
    >>> for hour in range(24 * 30 + 12):
    ...     detector.learn_one({"sales": 50 * (8 <= hour % 24 < 20) + hour % 5}, t=3600 * hour)
    >>> noon = 3600 * (24 * 30 + 12)
    >>> detector.score_one({"sales": 52}, t=noon) < 0.5
    True
    >>> detector.score_one({"sales": 2}, t=noon) > 0.99
    True
    """

    memory: int | None = None
    _summary: Novelty = dataclasses.field(init=False)

    def _attach(self) -> None:
        self._features.reads_wall_time = not self._summary.is_in_utc

    def _make_summary(self) -> Novelty:
        if self.memory is None:
            ranges = Ranges(memory=_MEMORY_EVENTS, memory_seconds=_MEMORY_TIME.total_seconds())
        else:
            ranges = Ranges(memory=arguments.count("memory", self.memory, _LEAST_MEMORY, 10**12))
        return Novelty(
            clock=Clock(tolerance=_TOLERANCE),
            moving=MovingMeans(),
            baseline=Baseline(),
            ranges=ranges,
        )

    def score_one(self, x: Event | float, t: Any = None) -> float:
        """Return a score from 0 to 1 for `x` as the next event. Higher is more unusual."""
        with self._lock:
            if self._undo is not None:
                self._recover()
            if not self._summary.clock.events:
                self._check_time(t)
                return 0.0
            event, features = x if type(x) is dict else self._as_event(x), self._features
            time = features.time_of(event, t)[0] if t is not None or features.is_timed else NO_TIME
            if math.isnan(score := self._summary.score_event(event, time)):
                self._write_query(event)
                return self._summary.score_event(IN_ROW, time)
            return score

    @exclusive
    def score_many(self, X: Any, t: Any = None, *, n_jobs: int | None = -1) -> Any:
        """Return the score that each row would have as the next event. Nothing is learnt."""
        frame = self._frame(X)
        limit, scores = thread_limit(n_jobs), np.zeros(frame.length)
        if self.n_events:
            times = np.array(times_of(frame, t, self._features))
            rows = self._query_rows(frame)
            answer_rows(
                self._summary, "score_block", rows, lambda at, X: (X, times[at], scores[at]), limit
            )
        return frame.series(scores, "score")

    @exclusive
    def causes_one(self, x: Event | float, t: Any = None) -> dict[Hashable, float]:
        """Return each feature's share of the strangeness of `x`, the largest first."""
        if not self.n_events:
            return {}
        self.score_one(x, t)
        return causes(self._features, self._summary.row, self._summary.by_feature)
