"""How a monitor judges measurements in time order."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamdens.anomaly.causes import causes
from streamdens.anomaly.paging.coasting import Coasting
from streamdens.anomaly.paging.episodes import STREAM
from streamdens.anomaly.paging.policy import Policy
from streamdens.anomaly.paging.sentry import Sentry
from streamdens.anomaly.watch.carrying import start_from_detector
from streamdens.anomaly.watch.panel import CALM, EMPTY, NOTABLE, UNREAD, Panel
from streamdens.anomaly.watch.verdicts import HIGH, IS_ABSENT, LOW, RARITY, Verdict
from streamdens.base.parallel import answer_rows, thread_limit
from streamdens.compiled.layout import Layout
from streamdens.events.looping import for_each_row
from streamdens.events.reader import IN_ROW
from streamdens.events.values import event_weight


class SeriesSentry(Sentry):
    """Each measurement has its own expectation, and its own episodes."""

    threshold = 0.99

    def __init__(self, detector: Any, policy: Policy, time_zone: str | None) -> None:
        super().__init__(detector, policy, time_zone)
        self.panel = Panel(watch=self.watch, novelty=detector._summary)

    def layout(self) -> Layout:
        return Layout(tuple(self.names), room=1)

    def catch_up(self) -> None:
        known, novelty = len(self.watch.verdicts), self.detector._summary
        super().catch_up()
        for j in range(known, len(self.names)):
            start_from_detector(self.watch, novelty, j)

    def accept_level(self, j: int, is_whole: bool) -> None:
        self.watch.judges.accept(j, is_whole)

    def take(self, x: Any, w: Any, t: Any, atomically: Callable[..., Any]) -> None:
        detector, watch = self.detector, self.watch
        event = x if type(x) is dict else detector._as_event(x)
        t, instant, wall = self.time_of(event, t)
        if w != 1.0 and not event_weight(1.0 if w is None else w):
            detector.learn_one(event, 0.0)  # it is still checked
            return
        features, tracker, number = detector._features, self.tracker, watch.events
        spare_keys = features.time_feature is not None and features.time_feature in event
        with detector._lock:
            if detector._undo is not None:
                detector._recover()
            self.unfinished = functools.partial(self._follow, number, t, instant, wall)
            outcome = UNREAD
            if features.names:
                outcome = self.panel.take(event, spare_keys, instant, wall, tracker.policy.rarity)
            if outcome == UNREAD:
                self.unfinished = None
                outcome = self._take_unusual(event, (t, instant, wall), atomically)
            if outcome != CALM or tracker.episodes:
                coasting = self.coasting if outcome < NOTABLE else None
                if coasting is None or not coasting.step(number, t, instant):
                    self.finish()
            self.unfinished = None
        if outcome == EMPTY and t is not None and not watch.doubts(instant):
            self.check(t, instant, wall)

    def _take_unusual(
        self, event: Any, time: tuple[Any, float, float], atomically: Callable[..., Any]
    ) -> int:
        """Check an event value by value. Then make room for whatever is new in it, and learn it."""
        detector, features = self.detector, self.detector._features
        detector._maintain()
        row = features.known_values(event)
        new, values = features.newcomers(event)

        def learn() -> int:
            detector._admit(new, detector._classes.newcomers([0]))
            if len(self.names) != len(self.watch.verdicts):
                self.catch_up()
            if not self.names:
                return EMPTY
            detector._summary.row[:] = row + values
            self.unfinished = functools.partial(self._follow, self.watch.events, *time)
            return self.panel.take(IN_ROW, 0, *time[1:], self.tracker.policy.rarity)

        if not new and len(self.names) == len(self.watch.verdicts):
            return learn() if self.names else EMPTY
        detector._check_room(new)
        return atomically(learn)

    def _follow(self, events: int, t: Any, instant: float, wall: float) -> None:
        watch, tracker = self.watch, self.tracker
        if watch.events == events:
            return
        now, least, expired = self.now(t, instant, wall), tracker.policy.rarity, []
        self.coasting = None
        busy = {each.column for each in tracker.episodes}
        if watch.silence or STREAM in busy:
            self.follow_silence(now)
        for j, found in enumerate(watch.verdicts.tolist()):
            verdict, episode = tuple.__new__(Verdict, found), None
            if verdict.silent_for:
                episode = self.miss_measurement(j, verdict, now)
            elif not verdict.is_absent and (
                j in busy
                or verdict.is_strange
                or verdict.depth
                or max(verdict.rarity, verdict.size) > least
            ):
                episode = tracker.follow(j, self.names[j], verdict, now, watch.waits.mean.item(j))
            if episode:
                expired.append(episode)
        self.expired = expired
        if tracker.episodes:
            self.coasting = Coasting(tracker, self.names, watch.waits.count, now)
        if self.detector._summary.left_to_do:
            self.detector._maintain()

    def score_one(self, x: Any, t: Any) -> float:
        """Return the score, and leave the verdicts in the watch."""
        detector = self.detector
        event = x if type(x) is dict else detector._as_event(x)
        name = detector._features.time_feature
        if t is None and name is not None:
            time = self.calendar.read(event.get(name), name)
        else:
            time = self.calendar.read(t)
        with detector._lock:
            detector._recover()
            if not self._is_ready():
                return 0.0
            if math.isnan(score := self.panel.score_event(event, *time)):
                detector._write_query(event)
                return self.panel.score_event(IN_ROW, *time)
            return score

    def score_many(self, X: Any, t: Any = None, *, n_jobs: int | None = -1) -> Any:
        detector = self.detector
        frame, name = detector._frame(X), detector._features.time_feature
        limit = thread_limit(n_jobs)
        scores, given = np.zeros(frame.length), frame.columns.get(name) if t is None else t
        with detector._lock:
            detector._recover()
            if self._is_ready():
                instants, walls = self.calendar.read_many(for_each_row("t", given, frame))
                answer_rows(
                    self.panel,
                    "score_block",
                    detector._query_rows(frame),
                    lambda at, rows: (rows, instants[at], walls[at], scores[at]),
                    limit,
                )
        return frame.series(scores, "score")

    def causes_one(self, x: Any, t: Any) -> dict[Hashable, float]:
        self.score_one(x, t)
        if not self._is_ready():
            return {}
        verdicts = self.watch.verdicts
        row = np.where(verdicts[:, IS_ABSENT], math.nan, 0.0)
        return causes(self.detector._features, row, verdicts[:, RARITY])

    def expected_one(self, x: Any, t: Any) -> dict[Hashable, tuple[float, float]]:
        self.score_one(x, t)
        ranges = self.watch.verdicts[:, [LOW, HIGH]].tolist() if self._is_ready() else []
        return {self.names[j]: (low, high) for j, (low, high) in enumerate(ranges) if low == low}

    def _is_ready(self) -> bool:
        if len(self.names) != len(self.watch.verdicts):
            self.catch_up()
        return bool(self.names) and self.watch.events > 0
