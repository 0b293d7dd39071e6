"""How a monitor judges events in no order."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any

from streamdens.anomaly.paging.coasting import Coasting
from streamdens.anomaly.paging.episodes import CRITICAL, STREAM
from streamdens.anomaly.paging.sentry import Sentry
from streamdens.anomaly.watch.bands import WARM_UP
from streamdens.anomaly.watch.verdicts import Verdict, rarity_of
from streamdens.events.values import event_weight, is_missing

_WARNING = 4.5  # times the rarity, which makes a score of 0.9999 a warning by default
_HIGHEST = 1e9  # rarity


class DensitySentry(Sentry):
    """The event as a whole is one measurement. An incident's strange events are not learnt.

    After a level is accepted, no events are judged until the detector has learnt a hundred.
    """

    threshold = 0.999995

    def accept_level(self, j: int, is_whole: bool) -> None:
        self.watch.judged_from = self.watch.events + WARM_UP

    def take(self, x: Any, w: Any, t: Any, atomically: Callable[..., Any]) -> None:
        detector, watch, least = self.detector, self.watch, self.tracker.policy.rarity
        event = x if type(x) is dict else detector._as_event(x)
        time = self.time_of(event, t)
        if not event_weight(1.0 if w is None else w):
            detector.learn_one(event, 0.0, t)  # it is still checked
            return
        query, score = self._known_part(event), 0.0
        if query is not None and watch.events >= max(watch.judged_from, WARM_UP):
            score = detector.score_one(query, time[0])
        rarity = min(rarity_of(score), _HIGHEST)
        episodes = self.tracker.episodes
        is_open = any(not each.is_silence and each.severity == CRITICAL for each in episodes)
        is_strange = is_open and rarity > 1
        is_withheld = is_strange or rarity > least
        causes = None
        peak = max((each.rarity for each in episodes if not each.is_silence), default=0.0)
        if rarity > peak and (is_strange or rarity * _WARNING > least):
            causes = detector.causes_one(query, time[0]).copy
        found = Verdict(0.0, rarity=rarity, size=rarity * _WARNING, is_strange=is_strange)
        if not watch.layout.room:
            atomically(self._start, event, w, t, found, time)
            return
        if is_withheld and not event.keys() <= detector._features.columns.keys():
            detector.learn_one(event, 0.0, t)  # its score has checked only the known features
        learnt = None if is_withheld else detector.n_events
        self.unfinished = functools.partial(self._follow, learnt, watch.events, found, causes, time)
        if not is_withheld:
            detector.learn_one(event, w, t)
        self.finish()

    def _start(self, event: Any, w: Any, t: Any, found: Verdict, time: Any) -> None:
        learnt = self.detector.n_events
        self.detector.learn_one(event, w, t)
        if self.detector.n_events != learnt:
            self.watch.resize(self.layout())
            self.watch.events = learnt
            self._follow(None, learnt, found, None, time)

    def _known_part(self, x: Any) -> Any:
        """Return an event as a query, in which new features alone must not pass for a mistake."""
        known = self.detector._features
        if known.absent is not None or x.keys() <= known.columns.keys():
            return x
        own = {name: value for name, value in x.items() if name in known.columns}
        if all(map(is_missing, own.values())):
            return None
        return own if 2 * len(own) < len(x) else x

    def _follow(
        self, learnt: int | None, events: int, found: Verdict, causes: Any, time: Any
    ) -> None:
        if self.detector.n_events == learnt:  # it was refused, or had no values
            return
        watch, coasting = self.watch, self.coasting
        if watch.events == events:
            watch.tick(*time[1:])
            is_steady = found.is_strange and not (causes or watch.silence or watch.is_doubted)
            if is_steady and coasting and coasting.step(events, *time[:2]):
                return
        self.coasting = None
        if self.tracker.episodes or causes or watch.silence:
            now, verdict = self.now(*time), found._replace(heard=float(watch.stream.count[0]))
            self.follow_silence(now)
            episode = self.tracker.follow(STREAM, None, verdict, now, 1.0, causes)
            self.expired = [episode] if episode else []
            if found.is_strange:
                self.coasting = Coasting(self.tracker, self.names, watch.stream.count, now)

    def score_one(self, x: Any, t: Any) -> float:
        return self.detector.score_one(x, t)

    def score_many(self, X: Any, **more: Any) -> Any:
        return self.detector.score_many(X, **more)

    def causes_one(self, x: Any, t: Any) -> dict[Hashable, float]:
        return self.detector.causes_one(x, t)

    def expected_one(self, x: Any, t: Any) -> dict[Hashable, tuple[float, float]]:
        return {}
