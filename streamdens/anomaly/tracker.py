"""When an incident opens and closes, and what the detector keeps of it."""

from __future__ import annotations

import copy
import dataclasses
import datetime as dt
from typing import Any, NamedTuple

from streamdens.anomaly.detector import DensityDetector
from streamdens.anomaly.incidents import OFTEN, Incident, Onset, as_moment, is_routine
from streamdens.anomaly.series.detector import SeriesDetector
from streamdens.events import arguments
from streamdens.events.values import is_missing
from streamdens.storage import Snapshot, Stack

Detector = SeriesDetector | DensityDetector

_WARM_UP = 100  # events in which no incident opens
_LONG = 25  # severe events that make an incident grave


class _Levels(NamedTuple):
    """The scores above which an incident opens, stays open, and is grave: if long, or at once."""

    opens: float
    holds: float
    severe: float
    grave: float


_OF_SERIES = _Levels(0.99, 0.99, 0.999, 0.9999)
_OF_DENSITIES = _Levels(0.999995, 0.99, 0.9999, 0.999999)


class Tracker:
    """A monitor's state. Apart from the detectors, its attributes are replaced, not changed."""

    def __init__(self, detector: Detector, threshold: Any, span: Any, quiet: Any) -> None:
        self.detector = detector
        self._levels = _OF_SERIES if isinstance(detector, SeriesDetector) else _OF_DENSITIES
        if threshold is not None:
            if not (arguments.is_real(threshold) and 0 <= threshold <= 1):
                arguments.refuse("threshold", threshold, "a score from 0 to 1")
            holds = min(float(threshold), self._levels.holds)
            self._levels = self._levels._replace(opens=float(threshold), holds=holds)
        self.needs_time = isinstance(span, dt.timedelta)
        if self.needs_time:
            self._span = arguments.positive("span", span.total_seconds())
        else:
            self._span = arguments.count("span", span, high=10**12)
        self._quiet = arguments.count("quiet", quiet)
        self.incident: Incident | None = None
        self.normal: Detector | None = None  # the detector as it was before the incident
        self._onset = Onset(0, None)
        self._severe = 0  # events of the incident
        self._earlier: tuple[Onset, ...] = ()  # the last grave incidents
        self._uncounted = 0  # events that the detector has lost with the incidents that it forgot

    @property
    def reference(self) -> Detector:
        return self.detector if self.normal is None else self.normal

    def detectors(self) -> list[Detector]:
        return [self.detector] if self.normal is None else [self.detector, self.normal]

    def n_events(self) -> int:
        return self.detector.n_events + self._uncounted

    def time_of(self, x: Any, t: Any) -> Any:
        """Return an event's time as it was given, or None."""
        key = self.detector._features.time_feature
        if t is None and key is not None and hasattr(x, "items"):
            t = x.get(key)
        if not is_missing(t):
            return t
        if self.needs_time:
            raise ValueError(
                "span is a timedelta, so each event needs a time: set the detector's time_feature, "
                "or pass t (a river pipeline passes none to a monitor)"
            )
        return None

    def score(self, x: Any, t: Any) -> float:
        """Score an event that is about to be learnt, so new features alone are no mistake."""
        known = self.reference._features
        if isinstance(x, dict) and known.absent is None and not x.keys() <= known.columns.keys():
            own = {name: value for name, value in x.items() if name in known.columns}
            if all(map(is_missing, own.values())):
                return 0.0
            if 2 * len(own) < len(x):  # as a query, it could pass for one with mistyped names
                x, t = own, self.time_of(x, t)
        return self.reference.score_one(x, t)

    def is_ordinary(self, score: float) -> bool:
        """Tell whether there is nothing to do with an event but to learn it."""
        return self.normal is None and (score <= self._levels.opens or self.n_events() < _WARM_UP)

    def follow(self, x: Any, w: Any, t: Any, score: float) -> None:
        """Take an event that opens an incident, or comes during one."""
        number, normal = self.n_events(), self.normal
        if normal is None:
            normal = self._frozen(copy.copy(self.detector))
        self.detector.learn_one(x, w, t)
        if self.n_events() == number:  # it has no weight, or no values
            return
        time = self.time_of(x, t)
        pace = self.detector._summary.clock.pace
        is_doubted = time is not None and pace.was_doubted
        calendar = self.detector._features.calendar
        now = Onset(number, None if time is None or is_doubted else calendar.read(time)[0])
        if self.incident and (self._onset.seconds is None or pace.set_back):
            self._onset = self._onset._replace(seconds=now.seconds)
        if score > self._levels.holds:
            moment = number if time is None else as_moment(time)
            incident = self.incident or Incident(moment, moment, 0, -1.0, {})
            if self.incident is None:
                self._onset, self.normal = now, normal
            if score > incident.peak:
                incident = dataclasses.replace(incident, peak=score, causes=normal.causes_one(x, t))
            self._severe += score > self._levels.severe
            events = number + 1 - self._onset.number
            last = incident.last if is_doubted else moment
            self.incident = dataclasses.replace(incident, last=last, events=events)
        if isinstance(normal, SeriesDetector):
            normal.learn_one(x, w, t)
        self._close_if_due(now)

    def _close_if_due(self, now: Onset) -> None:
        assert self.incident is not None
        age = now.number - self._onset.number
        if age + 1 - self.incident.events >= self._quiet:
            is_grave = self.incident.peak > self._levels.grave or self._severe >= _LONG
            # If it was longer than all that came before, nobody can say which is the normal one.
            if is_grave and age < self._onset.number:
                self._forget_unless_routine()
            self._close()
        elif self._has_outlasted_span(now):
            self._close()

    def _has_outlasted_span(self, now: Onset) -> bool:
        if self.needs_time:
            start, end = self._onset.seconds, now.seconds
            return start is not None and end is not None and end - start >= self._span
        return now.number - self._onset.number >= self._span

    def _forget_unless_routine(self) -> None:
        if not is_routine(self._onset, self._earlier):
            count, pace = self.n_events(), self.detector._summary.clock.pace
            values = pace.values()  # time has not gone back
            self.detector._restore(self.reference._take_snapshot())
            pace.set_values(values)
            self._uncounted = count - self.detector.n_events
        self._earlier = (*self._earlier, self._onset)[-OFTEN:]

    def _close(self) -> None:
        self.incident, self.normal, self._onset, self._severe = None, None, Onset(0, None), 0

    def absorb(self, other: Tracker) -> None:
        """Keep an open incident, or else take the other's. The detectors are merged after this."""
        holder = self if self.incident else other
        if holder.incident:
            normal: Any = self._frozen(copy.copy(self.reference))
            normal.merge(other.reference)
            shift = (other if holder is self else self).n_events()
            self._onset = holder._onset._replace(number=holder._onset.number + shift)
            self.incident, self.normal, self._severe = holder.incident, normal, holder._severe
        self._earlier = self._earlier or other._earlier
        self._uncounted += other._uncounted

    def export(self) -> dict[str, Any]:
        return {
            "incident": self.incident and dataclasses.astuple(self.incident),
            "normal": Stack({} if self.normal is None else {0: self.normal._take_snapshot()}),
            "severe": self._severe,
            "onset": tuple(self._onset),
            "earlier": list(map(tuple, self._earlier)),
            "uncounted": self._uncounted,
        }

    def restore(self, values: dict[str, Any]) -> None:
        self._close()
        match values["incident"], list(values["normal"].values()):
            case None, []:
                pass
            case (start, last, int(events), float(peak), dict(causes)), [Snapshot() as snapshot]:
                self.incident = Incident(start, last, events, peak, dict(causes))
                self.normal = self._frozen(self.detector.clone())
                self.normal._restore(snapshot)
            case _:
                raise ValueError("its incident is not whole")
        self._onset = Onset.checked(values["onset"])
        self._severe = arguments.count("severe", values["severe"], 0, 2**62)
        self._earlier = tuple(map(Onset.checked, values["earlier"]))
        self._uncounted = arguments.count("uncounted", values["uncounted"], 0, 2**62)

    def _frozen(self, twin: Detector) -> Detector:
        twin._share_warnings(self.detector._warned)
        if isinstance(twin, SeriesDetector):
            twin._freeze()
        return twin
