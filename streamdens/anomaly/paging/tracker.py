"""When an episode opens, is reported and closes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

from streamdens.anomaly.incidents import Incident, earlier
from streamdens.anomaly.paging.episodes import (
    CRITICAL,
    NONE,
    STREAM,
    WARNING,
    Episode,
    Now,
    incident_of,
)
from streamdens.anomaly.paging.policy import Policy
from streamdens.anomaly.paging.routines import Routine, is_routine, noted
from streamdens.anomaly.watch.verdicts import Verdict

_YEAR = 365 * 86_400.0
_LAPSE = 2  # ordinary values, which end an episode that has come to nothing
_TOGETHER = 3  # of a measurement's usual waits: episodes that start within them are one incident


class Tracker:
    """Holds the episodes in the order in which they were reported.

    Taking the same verdict twice changes nothing, so a step that was interrupted is done again.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.episodes: list[Episode] = []
        self.routines: tuple[Routine, ...] = ()

    def incidents(self, names: Sequence[Hashable]) -> list[Incident]:
        groups: dict[Any, list[Episode]] = {}
        for each in self.episodes:
            if each.incident is not None:
                groups.setdefault(each.incident, []).append(each)
        return [incident_of(members, names) for members in groups.values()]

    def follow(
        self, j: int, name: Hashable, verdict: Verdict, now: Now, wait: float, causes: Any = None
    ) -> Episode | None:
        """Take a measurement's value. Return an episode that has outlasted the span, if any."""
        policy, heard, active, deepest = self.policy, verdict.heard, None, 0
        own = [each for each in self.episodes if each.column == j and not each.is_over]
        for each in own:
            if not each.is_silence:
                active, deepest = active if each.is_lasting else each, max(deepest, each.depth)
        is_large = verdict.rarity > policy.rarity or verdict.size > policy.rarity
        if is_large or verdict.is_strange or verdict.depth > deepest:
            if active is None:
                own.append(active := self._open(j, False, now, heard))
            active.strange_heard = heard
            if verdict.has_settled or verdict.depth > deepest:
                self._settle(active, int(verdict.depth), own)
            _extend(active, now, heard)
            if policy.heeds(name, verdict.side):
                self._weigh(active, verdict, causes)
        if active and active.incident is None and active.last_heard == heard:
            self._report(active, now, wait)
        expired = None
        for each in own:
            if verdict.depth >= each.depth > 0:
                _extend(each, now, heard)
                each.is_lasting |= heard - each.strange_heard >= policy.quiet
            if heard - each.last_heard >= (policy.quiet if each.severity else _LAPSE):
                self.close(each)
            elif not (expired or each.is_silence or each.is_over):
                expired = each if self._has_expired(each, heard - each.heard, now) else None
        return expired

    def patience(self, episode: Episode, heard: float) -> float:
        """Return after how many values like the last, at the earliest, an episode could change."""
        policy, due = self.policy, math.inf
        if episode.incident is None and episode.severity >= policy.severity:
            return 1
        if episode.last_heard < heard:
            due = episode.last_heard + (policy.quiet if episode.severity else _LAPSE)
        elif episode.strange_heard < heard and not episode.is_lasting:
            due = episode.strange_heard + policy.quiet
        return (
            min(due, math.inf if policy.span.is_time else episode.heard + policy.span.amount)
            - heard
        )

    def miss(
        self, j: int, now: Now, heard: float, since: Now, seconds: float, rarity: float, wait: float
    ) -> Episode | None:
        """Take it that nothing has come `since`. Return the episode if it outlasts the span."""
        silences = (e for e in self.episodes if e.column == j and e.is_silence and not e.is_over)
        episode = next(silences, None) or self._open(j, True, since, heard)
        _extend(episode, now, heard)
        episode.rarity, episode.size = max(episode.rarity, rarity), max(episode.size, seconds)
        episode.severity = CRITICAL
        if episode.incident is None:
            self._report(episode, now, wait)
        return episode if self._has_expired(episode, now.number - episode.number, now) else None

    def close(self, episode: Episode) -> None:
        if episode.severity == CRITICAL:
            self.routines = noted(episode, self.routines)
        going = {e.incident for e in self.episodes if not (e.is_over or e is episode)} - {None}
        kept = [e for e in self.episodes if e.incident in going or not (e.is_over or e is episode)]
        self.episodes = kept
        episode.is_over = True

    def _open(self, j: int, is_silence: bool, now: Now, heard: float) -> Episode:
        start = now.moment, now.number, now.instant, now.wall, heard
        self.episodes.append(new := Episode(j, is_silence, *start, *start[:2], heard, heard))
        return new

    def _settle(self, episode: Episode, depth: int, own: list[Episode]) -> None:
        """An episode sets a shift. One whose shift it has replaced is over."""
        for each in own:
            if each.is_lasting and each.depth >= depth:
                self.close(each)
        episode.depth = episode.depth or depth

    def _weigh(self, episode: Episode, verdict: Verdict, causes: Any) -> None:
        least, size = self.policy.rarity, abs(verdict.value - (verdict.low + verdict.high) / 2)
        severity = CRITICAL if verdict.rarity > least else WARNING if verdict.size > least else NONE
        episode.size = size if size > episode.size else episode.size
        if verdict.rarity > episode.rarity:
            episode.value, episode.low, episode.high = verdict.value, verdict.low, verdict.high
            episode.side, episode.causes = verdict.side, causes and causes()
            episode.rarity = verdict.rarity
        episode.severity = max(episode.severity, severity)

    def _report(self, episode: Episode, now: Now, wait: float) -> None:
        """Make an episode an incident, or part of one that began with it, if the policy says so."""
        policy = self.policy
        if episode.severity < policy.severity:
            return
        events, seconds = episode.last_heard + 1 - episode.heard, now.instant - episode.instant
        is_held = policy.hold.is_reached(events, seconds) or episode.is_silence
        if not is_held or is_routine(episode, self.routines):
            return
        others = [each for each in self.episodes if each.incident is not None]
        start, number = episode.start, episode.number
        for each in others:
            is_alike = each.is_silence == episode.is_silence and each.column != episode.column
            is_near = abs(each.incident_number - number) <= _TOGETHER * max(wait, 1.0)
            if is_alike and is_near and STREAM not in (each.column, episode.column):
                start, number = each.incident, each.incident_number  # type: ignore[assignment]
                break
        else:
            while any(each.incident == start for each in others):  # `start` must tell them apart
                start = earlier(start, 1.0)
        self.episodes = [*(each for each in self.episodes if each is not episode), episode]
        episode.incident_number, episode.incident = number, start

    def _has_expired(self, episode: Episode, events: float, now: Now) -> bool:
        is_dated = self.policy.timed and now.instant == now.instant
        if is_dated and not now.instant >= episode.instant - _YEAR:
            episode.instant = now.instant  # it began at a time that was wrong, or at none
        return self.policy.span.is_reached(events, now.instant - episode.instant)

    def export(self) -> dict[str, Any]:
        episodes = [each.values() for each in self.episodes]
        return {"episodes": episodes, "routines": list(map(tuple, self.routines))}

    def restore(self, values: dict[str, Any], columns: int) -> None:
        self.episodes = [Episode.checked(each, columns) for each in values["episodes"]]
        self.routines = tuple(map(Routine.checked, values["routines"]))


def _extend(episode: Episode, now: Now, heard: float) -> None:
    episode.last_number, episode.last_heard = now.number, heard
    if not now.is_doubted:
        episode.last = now.moment
