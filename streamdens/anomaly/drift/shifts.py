"""A second test of a large change of level, which heeds the other features and how it began."""

from __future__ import annotations

import math

from streamdens.anomaly.drift.contrasts import (
    LEVEL,
    OVERLAP,
    STRETCH,
    VALUES,
    as_normal,
    mean_of,
    normal_limit,
    tail_factor,
)
from streamdens.anomaly.drift.jumps import Jumps
from streamdens.anomaly.drift.relations import Relations
from streamdens.anomaly.drift.stretches import BLOCK, NEAREST, SURE, Stretches
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Ints, part
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State

_LARGE, _LARGE_APART = 0.085, 0.06  # as shares of the root: the values differ by 18% and by 12%
_CHOICE = 1.0  # is taken from the partners' evidence, since they were the best of many
_LEAST_APART = 5.0  # less evidence is not worth the fits without each partner
# A partner is the cause if it has moved so many times as far in its spreads, or as its record step.
_OUTDONE = 1.5
_EASING, _LEAST_UNUSUAL = 1e4, 9.0  # the interval is divided by the first


class Shifts(State):
    """Evidence is a squared normal score: of the contrast, or of what the partners leave of it.

    That of a jump at its start is added, as a wander's single steps say little of its course.
    """

    relations: Relations = part()
    jumps: Jumps = part()

    def __init__(self) -> None:
        super().__init__(relations=Relations(), jumps=Jumps())

    @inner
    def test(
        self, level: Stretches, j: int, scale: int, events: int, changed_at: Ints, interval: float
    ) -> None:
        """Note a finding that is sure, or else one that counts if it has lasted a cycle."""
        score, lag, block = level.scores[j], level.like[j], BLOCK << scale
        if score < 1:
            return
        means = level.means[j, scale]
        now, was = mean_of(means, 0, STRETCH), mean_of(means, lag, STRETCH)
        base = math.copysign(min(abs(now), abs(was)), now - was)
        if now * was <= 0 or (now - was) / base < _LARGE:
            return
        apart = self.apart(level, j, scale, events - 2 * NEAREST * block, changed_at, base)
        jump = self.jumps.evidence(j, events - lag * block, events - 2 * block, now - was)
        freedom = level.counts[j, scale, lag - NEAREST] / OVERLAP
        tails = tail_factor(LEVEL, level.spreads[j, scale, 0], level.sizes[j, scale])
        if max(as_normal(score / tails, freedom), apart) + jump > normal_limit(interval, block):
            level.note(j, SURE, block, lag * block)
        elif max(as_normal(score, freedom), apart) > _unusual(interval):
            level.note(j, SURE - 1 / (1 + scale), block, lag * block)

    @inner
    def apart(
        self, level: Stretches, j: int, scale: int, start: int, changed_at: Ints, base: float
    ) -> float:
        """Return the evidence that a feature has left its partners, and not one of them it.

        So none may have changed or jumped since `start`, and the change must show without each.
        """
        contrast, evidence = self.relations.fit(level, scale, j, j)
        if contrast / base < _LARGE_APART or evidence < _LEAST_APART:
            return 0.0
        partners = self.relations.partners
        for k in partners[0], partners[1], partners[2]:
            if k >= 0 and (
                changed_at[k, VALUES] > start
                or (self.jumps.events[k] > start and self.jumps.ratios[k] > _OUTDONE)
                or level.scores[k] > _OUTDONE * level.scores[j]
                or self.relations.fit(level, scale, j, k)[0] / contrast < 0.5
            ):
                return 0.0
        return evidence - _CHOICE


@compiled
def _unusual(interval: float) -> float:
    """Return the evidence that a large change needs once it has lasted for a cycle."""
    return max(2 * math.log(interval / _EASING), _LEAST_UNUSUAL)
