"""Weighs the witnesses of each measurement: a jump, a hold, a drift, stillness and novelty."""

from __future__ import annotations

import math

from streamdens.anomaly.series.views import LONGEST
from streamdens.anomaly.watch.bands import STRANGE, WARM_UP, Bands
from streamdens.anomaly.watch.drifts import Drifts
from streamdens.anomaly.watch.shifts import HELD
from streamdens.anomaly.watch.steps import Steps
from streamdens.anomaly.watch.tails import HOLD, JUMP, LEAST_HOLD, LEAST_JUMP, Tails
from streamdens.anomaly.watch.verdicts import (
    DEPTH,
    HAS_SETTLED,
    HIGH,
    IS_STRANGE,
    LOW,
    RARITY,
    SIDE,
    SIZE,
    VALUE,
)
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

ECHO = 8  # values for which a departure or a gap spoils the forecast of the next
_MUTED = 2 * LONGEST  # values for which novelty still sees a long departure, and twice a brief one
_WANDERED = 2.0  # spreads
_YOUNG = 300  # values, before which a tail is unknown, so that a departure must also be novel
_WARNING_JUMP = 0.75 * LEAST_JUMP
_RARE_DRIFT, _CLEAR_DRIFT, _SOME_DRIFT = 1.1, 0.6, 0.4  # limits
_FARTHEST = 1e9  # spreads


class Judges(State):
    """`judge` and then `hear_novelty` fill a verdict. Neither changes what has been learnt."""

    bands: Bands = part()
    steps: Steps = part()
    drifts: Drifts = part()
    tails: Tails = part()
    departures: Table = saved("judges.departures", "features", "earlier")  # the last two
    echo: Ints = saved("judges.echo", "features", low=0, high=ECHO)
    muted: Ints = saved("judges.muted", "features", low=0, high=_MUTED)

    departure: float = cached()  # from the band's range
    offset: float = cached()  # from its centre
    surprise: float = cached()  # from the forecast
    jump: float = cached()  # the same, unless it is explained
    hold: float = cached()
    drift: float = cached()
    counts: Ints = cached("features")  # of values before the one judged
    heeds_novelty: Ints = cached("features")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"earlier": 2 * bool(layout.room)}

    @inner
    def judge(self, j: int, value: float, wall: float, is_zoned: bool, out: Floats) -> None:
        bands, steps, least = self.bands, self.steps, self.drifts.resolution(j)
        bands.look(j, value, wall, is_zoned, least)
        steps.look(j, wall, bands.centre, least)
        self._measure(j, value)
        reach, is_inside = STRANGE * bands.spread, abs(self.departure) < STRANGE
        out[VALUE], out[LOW], out[HIGH] = value, bands.low - reach, bands.high + reach
        out[DEPTH], out[SIDE], self.counts[j] = bands.depth, self.offset, bands.count[j]
        if bands.count[j] < WARM_UP:
            return
        out[RARITY] = self.drifts.stillness(j, value)
        self._weigh(self.drift / _RARE_DRIFT, out)
        self._weigh(self.hold / self.tails.limit(j, HOLD), out)
        self._weigh(self.jump / self.tails.limit(j, JUMP), out)
        if is_inside and abs(self.jump) > _WARNING_JUMP:
            reach = STRANGE * steps.spread
            out[LOW], out[HIGH] = steps.forecast - reach, steps.forecast + reach
        out[SIZE] = max(abs(self.jump) / _WARNING_JUMP, abs(self.hold) / LEAST_HOLD)
        out[IS_STRANGE] = not is_inside or abs(self.drift) > 1
        # To novelty, each new record of a rare count is news, and so is a pattern that has moved.
        is_seconded = not is_inside or abs(self.drift) > _SOME_DRIFT
        if self.tails.has_blips(j):  # so is each new record among blips
            is_second = not is_inside and abs(self.departures[j, 0]) > STRANGE
            is_seconded = is_second or abs(self.drift) > _CLEAR_DRIFT
        is_seconded |= bands.wandering(j) > _WANDERED and bands.high - bands.low < bands.spread
        is_muted = self.muted[j] > 0 or (bands.is_moved and is_inside) or steps.spread <= least
        self.heeds_novelty[j] = is_seconded and not is_muted

    @inner
    def _measure(self, j: int, value: float) -> None:
        bands, steps, earlier = self.bands, self.steps, self.departures[j]
        self.departure = z = clip(bands.departure(value), -_FARTHEST, _FARTHEST)
        self.offset = (value - bands.centre) / bands.spread
        self.jump = clip((value - steps.forecast) / steps.spread, -_FARTHEST, _FARTHEST)
        self.surprise = abs(self.jump)
        is_explained = self.echo[j] or bands.is_moved or abs(self.offset) > STRANGE
        if abs(z) < STRANGE and (is_explained or bands.depth < bands.shifts.depth[j]):
            self.jump = 0.0
        low, high = min(z, earlier[0], earlier[1]), max(z, earlier[0], earlier[1])
        self.hold = max(low, 0.0) + min(high, 0.0)
        self.drift = self.drifts.drift(j, self._mild(j, value))

    @inner
    def _mild(self, j: int, value: float) -> float:
        """Return the departure that adds up to a drift. Only a plain one needs an explanation."""
        if self.drifts.is_held_over(j, value):
            return 0.0
        is_plain = abs(self.offset) > STRANGE or self.bands.is_moved
        return self.departure if is_plain else self.offset

    @inner
    def _weigh(self, witness: float, out: Floats) -> None:
        if abs(witness) > out[RARITY]:
            out[RARITY], out[SIDE] = abs(witness), witness

    @inner
    def hear_novelty(self, j: int, novelty: float, out: Floats) -> None:
        if self.counts[j] < WARM_UP or (self.counts[j] < _YOUNG and novelty <= 1):
            out[RARITY] = out[SIZE] = 0.0
        elif self.heeds_novelty[j]:
            out[RARITY] = max(out[RARITY], novelty)
        out[SIDE] = math.copysign(1.0, out[SIDE])

    @inner
    def learn(self, j: int, value: float, wall: float, out: Floats) -> None:
        """Learn the value that has just been judged."""
        bands, drifts, z = self.bands, self.drifts, abs(self.departure)
        is_strange = z > STRANGE or abs(self.drift) > 1
        has_settled = bands.learn(j, value, wall, is_strange, drifts.level_rate(j))
        count, earlier = bands.count[j], self.departures[j]
        self.steps.learn(j, value, wall, bands.centre, count)
        drifts.learn(j, value, self._mild(j, value), count, bands.shifts.run[j] < HELD)
        self.tails.learn(j, abs(self.jump), abs(self.hold), z, count)
        self.tails.count_blips(j, self.surprise, z > STRANGE, count)
        is_inside = max(z, abs(earlier[0]), abs(earlier[1])) < STRANGE
        if is_inside and self.echo[j] and abs(self.drift) > 1:  # a plain departure is over
            drifts.mean[j] = 0.0
        earlier[0], earlier[1] = self.departure, earlier[0]
        if has_settled:
            out[HAS_SETTLED], out[DEPTH] = 1.0, bands.shifts.depth[j]
            earlier[0] = drifts.mean[j] = 0.0
        is_far = abs(self.offset) > LEAST_HOLD or has_settled
        is_moved = z < STRANGE and abs(self.offset) > LEAST_HOLD
        self.echo[j] = ECHO if is_far else max(self.echo[j] - 1, 0)
        is_long = bands.shifts.run[j] > 2 * HELD or bands.depth < bands.shifts.depth[j]
        self.muted[j] = _MUTED if is_long or is_moved else max(self.muted[j] - 1, 0)

    @inner
    def close_case(self, j: int, verdict: Floats) -> None:
        if verdict[RARITY] > 1:
            self.muted[j] = max(self.muted[j], LONGEST)

    def accept(self, j: int, is_whole: bool) -> None:
        """Take the oldest shift as normal, or else the present level, with every shift."""
        bands, shifts = self.bands, self.bands.shifts
        if is_whole:
            if shifts.run[j]:
                shifts.settle(j)
            self.departures[j] = self.drifts.mean[j] = 0.0
            self.echo[j], self.muted[j] = ECHO, _MUTED
        self.drifts.changes[j] = 0
        for _ in range(shifts.depth[j] if is_whole else min(shifts.depth[j], 1)):
            bands.accept(j)
