"""What all of a monitor's ways to judge have in common: the watch, the tracker and silences."""

from __future__ import annotations

import abc
import functools
import math
from collections.abc import Callable, Hashable
from typing import Any, ClassVar

from streamdens.anomaly.incidents import Incident, as_moment, earlier
from streamdens.anomaly.paging.coasting import Coasting
from streamdens.anomaly.paging.episodes import STREAM, Episode, Now
from streamdens.anomaly.paging.policy import Policy
from streamdens.anomaly.paging.tracker import Tracker
from streamdens.anomaly.watch.carrying import copy_columns
from streamdens.anomaly.watch.verdicts import Verdict
from streamdens.anomaly.watch.watch import Watch
from streamdens.base.transactions import Steps
from streamdens.compiled.layout import Layout
from streamdens.events.calendars import Calendar
from streamdens.events.times import NO_TIME
from streamdens.storage import Snapshot


class Sentry(abc.ABC):
    """An event is learnt in one compiled call, and then followed in Python.

    `unfinished` holds that second step until it is done, so an interrupt cannot part the two.
    """

    threshold: ClassVar[float]

    def __init__(self, detector: Any, policy: Policy, time_zone: str | None) -> None:
        self.detector, self.tracker = detector, Tracker(policy)
        self.calendar, self.watch = Calendar(time_zone), Watch(time_zone is not None)
        self.unfinished: Callable[[], None] | None = None
        self.expired: list[Episode] = []  # for `accept`, which needs a transaction
        self.coasting: Coasting | None = None  # whatever else changes the episodes must drop it

    @abc.abstractmethod
    def take(self, x: Any, w: Any, t: Any, atomically: Callable[..., Any]) -> None:
        """Judge and learn an event."""

    @abc.abstractmethod
    def accept_level(self, j: int, is_whole: bool) -> None: ...

    def layout(self) -> Layout:
        """Return the watch's layout for the detector's features."""
        return Layout(room=1)

    def catch_up(self) -> None:
        """Give the watch whatever the detector has gained."""
        self.start_anew()
        self.watch.resize(self.layout())
        self.watch.events = max(self.watch.events, self.detector.n_events)

    @property
    def names(self) -> list[Hashable]:
        return self.detector._features.names

    def start_anew(self) -> None:
        """Have the tracker see each measurement's next value, after a change from outside."""
        self.coasting = None
        self.watch.moods.fill(-1)

    def incidents(self) -> list[Incident]:
        if self.coasting is None:
            return self.tracker.incidents(self.names)
        return list(self.coasting.incidents.values())

    def time_of(self, x: Any, t: Any) -> tuple[Any, float, float]:
        """Return an event's time as it was given, its instant and its wall time."""
        name = self.detector._features.time_feature
        if t is None and name is not None and hasattr(x, "items"):
            instant, wall = self.calendar.read(t := x.get(name), name)
        else:
            instant, wall = (NO_TIME, NO_TIME) if t is None else self.calendar.read(t)
        if instant == instant:
            return t, instant, wall
        if self.tracker.policy.timed:
            raise ValueError(
                f"{self.tracker.policy.timed} is a timedelta, so each event needs a time: set the "
                "detector's time_feature, or pass t (a river pipeline passes none to a monitor)"
            )
        return None, instant, wall

    def finish(self) -> None:
        if self.unfinished is not None:
            self.unfinished()
            self.unfinished = None

    def check(self, t: Any, instant: float, wall: float) -> None:
        if seconds := self.watch.silence_at(instant, wall):
            now = Now(self.watch.events - 1, as_moment(t), instant, wall, False)
            self.unfinished = functools.partial(self.miss_stream, now, seconds, now.number + 1)
            self.finish()

    def now(self, t: Any, instant: float, wall: float) -> Now:
        """Describe the event that has just been learnt."""
        number = self.watch.events - 1
        if t is None:
            return Now(number, number, instant, wall, False)
        if self.watch.is_doubted:
            return Now(number, as_moment(t), NO_TIME, NO_TIME, True)
        return Now(number, as_moment(t), instant, wall, False)

    def follow_silence(self, now: Now) -> None:
        """Report a silence of the stream that this event ends, or count towards closing one."""
        heard = float(self.watch.stream.count[0])
        if self.watch.silence:
            self.miss_stream(now, self.watch.silence, now.number)
        for each in self.tracker.episodes:
            is_past = heard - each.last_heard >= self.tracker.policy.quiet
            if is_past and each.column == STREAM and each.is_silence:
                self.tracker.close(each)

    def miss_stream(self, now: Now, seconds: float, number: int) -> None:
        stream, self.coasting = self.watch.stream, None
        late = seconds - float(stream.mean[0])
        since = Now(number, earlier(now.moment, late), now.instant - late, now.wall - late, False)
        rarity = max(seconds / float(stream.limit(0)), 1.0)
        heard = float(stream.count[0])
        self.tracker.miss(STREAM, now, heard, since, seconds, rarity, 1.0)

    def miss_measurement(self, j: int, verdict: Verdict, now: Now) -> Episode | None:
        waits, wait = self.watch.waits, float(self.watch.waits.mean[j])
        number, seconds = round(waits.last[j] + wait) - 1, now.instant - float(waits.instant[j])
        since = Now(number, number, NO_TIME, NO_TIME, False)
        if not math.isnan(seconds):
            late = seconds * (1 - wait / verdict.silent_for)
            moment = earlier(now.moment, late)
            since = Now(number, moment, now.instant - late, now.wall - late, False)
        rarity, size = verdict.silent_for / float(waits.limit(j)), verdict.silent_for
        return self.tracker.miss(j, now, verdict.heard, since, size, rarity, wait)

    def accept(self, episodes: list[Episode]) -> None:
        """Take it that what these episodes show is normal, and close them."""
        tracker = self.tracker
        self.start_anew()
        for episode in episodes:
            own = [e for e in tracker.episodes if e.column == episode.column and not e.is_over]
            if episode not in own:
                continue
            if not episode.is_silence:
                self.accept_level(episode.column, not episode.is_lasting)
            for each in own:
                if each.is_silence and not episode.is_lasting:
                    self._stop_waiting(each)
                if each is episode or not episode.is_lasting:
                    tracker.close(each)
                each.depth = max(each.depth - 1, 0)
        self.expired = []

    def _stop_waiting(self, silence: Episode) -> None:
        """What is still silent is not waited for until it has come again."""
        waits = self.watch.stream if silence.column == STREAM else self.watch.waits
        if waits.count[j := max(silence.column, 0)] == silence.last_heard:
            waits.last[j] = math.nan

    def backup(self) -> Steps:
        tracker, expired = self.tracker, self.expired
        episodes, routines = [(each, each.values()) for each in tracker.episodes], tracker.routines

        def roll_back() -> None:
            for episode, values in episodes:
                Episode.__init__(episode, *values)
            tracker.episodes, tracker.routines = [each for each, _ in episodes], routines
            self.expired, self.unfinished, self.coasting = expired, None, None

        return [self.watch.backup(), roll_back]

    def write(self, snapshot: Snapshot) -> None:
        snapshot.arrays = self.watch.export(self.watch.layout.room)
        snapshot.values = self.tracker.export()

    def restore(self, snapshot: Snapshot) -> None:
        """Take a snapshot's state, once the detector has its own."""
        self.coasting = None
        columns, whole = len(snapshot.arrays["waits.count"]), self.layout()
        room = int(len(snapshot.arrays["stream.waits.count"]) > 0)
        self.watch.restore(snapshot.arrays, Layout(whole.names[:columns], room=room), room)
        self.tracker.restore(snapshot.values, len(whole.names))
        if len(whole.names) > columns or (self.detector.n_events and not room):
            self.catch_up()

    def absorb(self, other: Sentry, names: list[Hashable]) -> None:
        """Go on from the stream that has an incident, or ends later. The detectors are merged.

        `names` are the features that the other had before that.
        """
        mine, theirs = self.watch, other.watch
        own_events, known = mine.events, len(mine.verdicts)
        events = own_events + theirs.events
        if not theirs.events:
            return
        is_theirs = other._precedence() > self._precedence()
        self.catch_up()
        places = {name: j for j, name in enumerate(self.names)}
        columns = {j: places[name] for j, name in enumerate(names[: len(theirs.verdicts)])}
        taken = {j: k for j, k in columns.items() if is_theirs or k >= known}
        mine.waits.last += theirs.events
        theirs.waits.last += own_events
        copy_columns(theirs, mine, taken)
        later_by = theirs.events
        if is_theirs:
            mine.pace.set_values(theirs.pace.values())
            mine.stream.restore(theirs.stream.export(1), mine.layout, 1)
            columns[STREAM], later_by = STREAM, own_events
            for each in other.tracker.episodes:
                each.column = columns[each.column]
            routines = (
                each._replace(column=columns[each.column]) for each in other.tracker.routines
            )
            self.tracker.episodes, self.tracker.routines = other.tracker.episodes, tuple(routines)
        for each in self.tracker.episodes:
            each.number, each.last_number = each.number + later_by, each.last_number + later_by
            each.incident_number += later_by
        mine.events = events

    def _precedence(self) -> tuple[bool, float, int]:
        has_incident = any(each.incident is not None for each in self.tracker.episodes)
        now = self.watch.pace.now
        return has_incident, -math.inf if math.isnan(now) else now, self.watch.events
