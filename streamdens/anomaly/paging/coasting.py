"""Following open episodes through the events that say nothing new of them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

from streamdens.anomaly.incidents import Incident, as_moment
from streamdens.anomaly.paging.episodes import Now
from streamdens.anomaly.paging.tracker import Tracker
from streamdens.compiled.fields import Ints

_new = object.__new__


class Coasting:
    """Extends the same episodes as the tracker would, while each verdict is like the last.

    That takes a tenth of the time. It holds until an episode could close, expire or be reported.
    """

    def __init__(self, tracker: Tracker, names: Sequence[Hashable], heard: Ints, now: Now) -> None:
        self.heard, self.policy = heard, tracker.policy
        self.incidents = {each.start: each for each in tracker.incidents(names)}
        self.going, self.since, self.until, steps = [], now.instant, math.inf, math.inf
        for each in tracker.episodes:
            if each.is_over:
                continue
            if each.is_silence or now.is_doubted:
                steps = 0
                break
            count = float(heard[each.column])
            steps = min(steps, tracker.patience(each, count))
            if each.last_heard == count:
                self.going.append((each, each.strange_heard == count))
            if self.policy.span.is_time:
                self.until = min(self.until, each.instant + self.policy.span.amount)
        self.deadline = now.number + steps

    def step(self, number: int, t: Any, instant: float) -> bool:
        """Take an event, or tell that the tracker must."""
        if number >= self.deadline or (
            self.policy.timed and not self.since <= instant < self.until
        ):
            return False
        moment = number if t is None else t if type(t) is float else as_moment(t)
        for each, is_strange in self.going:
            heard = float(self.heard.item(each.column))
            if heard == each.last_heard:
                continue
            each.last, each.last_number, each.last_heard = moment, number, heard
            if is_strange:
                each.strange_heard = heard
            if each.incident is not None:
                incident = _new(Incident)  # `dataclasses.replace` takes five times as long
                fields = incident.__dict__
                fields |= self.incidents[each.incident].__dict__
                fields["last"], fields["events"] = moment, number + 1 - each.incident_number
                fields["causes"] = fields["causes"].copy()
                self.incidents[each.incident] = incident
        return True
