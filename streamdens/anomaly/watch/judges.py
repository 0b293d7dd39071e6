"""Weighs the witnesses of each measurement: a jump, a hold, a drift, stillness and novelty."""

from __future__ import annotations

import math

from streamdens.anomaly.watch.bands import FLAT, STRANGE, WARM_UP, Bands
from streamdens.anomaly.watch.drifts import Drifts
from streamdens.anomaly.watch.repeats import Repeats
from streamdens.anomaly.watch.shifts import HELD
from streamdens.anomaly.watch.steps import Steps
from streamdens.anomaly.watch.tails import DRIFT, HOLD, JUMP, NOVELTY, STILLNESS, Tails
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
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

ECHO = 8  # values for which a departure or a gap spoils the forecast of the next
_MUTED = 96  # values for which novelty's longest views still show a departure
_JUMP, _WARNING_JUMP, _HOLD = 7.5, 6.0, 4.0  # the floors, in spreads
_SHIFTED = 1.5  # times the drift's floor, while the level is one that has just been taken
_HALF = 0.5  # of a limit: the least for a warning, or to second novelty. So many spreads do too
_STILLEST = 2.0  # limits: a sensor that stays stuck is no worse with each value
_RESTLESS = 0.03  # the rate of a level that is always on the move, so that a move is no news
_OUTAGE, _REMNANT = 6, 0.25  # so many strange values, down to this share of what was expected
_FARTHEST = 1e9  # spreads


class Judges(State):
    """`judge` and then `hear_novelty` fill a verdict. `judge` changes nothing that is learnt.

    Each witness finds an amount. Its limit is a floor, or what its tail says is rare if that is
    more, and its rarity is the amount over the limit.
    """

    bands: Bands = part()
    steps: Steps = part()
    drifts: Drifts = part()
    repeats: Repeats = part()
    tails: Tails = part()
    departures: Table = saved("judges.departures", "features", "earlier")  # the last two
    echo: Ints = saved("judges.echo", "features", low=0, high=ECHO)
    muted: Ints = saved("judges.muted", "features", low=0, high=_MUTED)

    departure: float = cached()  # from the band's range, in spreads
    offset: float = cached()  # from its centre
    drift: float = cached()
    is_leap: bool = cached()  # whether the band has just moved by far more than a step's noise
    is_held_over: bool = cached()  # a repeat where repeats are unknown, and so no new evidence
    amounts: Floats = cached("witnesses")
    floors: Floats = cached("witnesses")
    limits: Floats = cached("witnesses")
    is_listening: Ints = cached("features")  # to novelty
    is_seconded: Ints = cached("features")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"earlier": 2 * bool(layout.room), "witnesses": NOVELTY * bool(layout.room)}

    @inner
    def judge(self, j: int, value: float, wall: float, is_zoned: bool, out: Floats) -> None:
        bands, steps = self.bands, self.steps
        least = self.repeats.resolution(j, value, bands.levels[j, FLAT])
        bands.look(j, value, wall, is_zoned, least)
        steps.look(j, wall, bands.centre, least)
        self._measure(j, value)
        reach, is_inside = STRANGE * bands.spread, abs(self.departure) < STRANGE
        out[VALUE], out[LOW], out[HIGH] = value, bands.low - reach, bands.high + reach
        out[DEPTH], out[SIDE] = bands.depth, math.copysign(1.0, self.offset)
        self.is_listening[j] = bands.count[j] >= WARM_UP and not self.muted[j]
        if bands.count[j] < WARM_UP:
            return
        is_rare_count = value == 0 and bands.spread <= least
        can_stick = self.repeats.is_lively(j) and not is_rare_count
        out[RARITY], highest = min(self._rarity(STILLNESS), _STILLEST) * can_stick, 0.0
        for k in range(STILLNESS):
            highest = max(highest, self._rarity(k))
            if self._rarity(k) > out[RARITY]:
                out[RARITY], out[SIDE] = self._rarity(k), math.copysign(1.0, self.amounts[k])
        out[SIZE] = max(self._size(JUMP, _WARNING_JUMP / _JUMP), self._size(HOLD, 1.0))
        out[IS_STRANGE] = not is_inside or self._rarity(DRIFT) > 1
        if is_inside and self._size(JUMP, _WARNING_JUMP / _JUMP) > 1:
            reach = STRANGE * steps.unit
            out[LOW], out[HIGH] = steps.forecast - reach, steps.forecast + reach
        # To novelty, each new record of a rare count is news, and so is a pattern that has moved.
        is_explained = steps.spread <= least or self.is_held_over or (bands.is_moved and is_inside)
        if self.drifts.level_rate(j) < _RESTLESS:
            highest = max(highest, bands.wandering(j))
        self.is_seconded[j] = highest > _HALF and not is_explained

    @inner
    def _measure(self, j: int, value: float) -> None:
        """Fill the amounts and the limits of all witnesses but novelty."""
        bands, steps, amounts, floors = self.bands, self.steps, self.amounts, self.floors
        self.departure = z = clip(bands.departure(value), -_FARTHEST, _FARTHEST)
        self.offset, earlier = (value - bands.centre) / bands.spread, self.departures[j]
        self.is_leap = abs(bands.centre - steps.last_centre[j]) > STRANGE * steps.unit
        is_explained = self.echo[j] or self.is_leap or bands.is_moved or abs(self.offset) > STRANGE
        is_back = abs(z) < STRANGE and (is_explained or bands.depth < bands.shifts.depth[j])
        amounts[JUMP] = 0.0 if is_back else value - steps.forecast
        low, high = min(z, earlier[0], earlier[1]), max(z, earlier[0], earlier[1])
        amounts[HOLD] = (max(low, 0.0) + min(high, 0.0)) * bands.spread
        amounts[STILLNESS] = self.repeats.stillness(j, value)
        mild = z if bands.high - bands.low > bands.spread else self.offset
        self.is_held_over = amounts[STILLNESS] > 0 and not self.tails.limit(j, STILLNESS, 0.0)
        self.is_held_over &= self.repeats.is_lively(j)
        self.drift = self.drifts.drift(j, 0.0 if self.is_held_over else mild)
        amounts[DRIFT] = self.drift / _SHIFTED if bands.shifts.depth[j] else self.drift
        floors[JUMP], floors[HOLD] = _JUMP * steps.unit, _HOLD * bands.spread
        floors[DRIFT], floors[STILLNESS] = self.drifts.floor(j), self.repeats.floor(bands.step)
        for k in range(NOVELTY):
            self.limits[k] = max(floors[k], self.tails.limit(j, k, amounts[k]))

    @inlined
    def _rarity(self, k: int) -> float:
        return min(abs(self.amounts[k]) / self.limits[k], _FARTHEST)

    @inlined
    def _size(self, k: int, share: float) -> float:
        """Return a witness's amount in units of the least warning, given its share of the floor."""
        return abs(self.amounts[k]) / max(share * self.floors[k], _HALF * self.limits[k])

    @inner
    def hear_novelty(self, j: int, novelty: float, learns: bool, out: Floats) -> None:
        """Novelty may add to what is critical already, or make critical what is half so."""
        if out[RARITY] > 1 or (self.is_listening[j] and self.is_seconded[j]):
            out[RARITY] = max(out[RARITY], novelty / max(self.tails.limit(j, NOVELTY, 0.0), 1))
        if learns and self.is_listening[j]:
            self.tails.note(j, NOVELTY, novelty, 1.0)
        if learns and out[RARITY] > 1:
            self.muted[j] = _MUTED

    @inner
    def learn(self, j: int, value: float, wall: float, out: Floats) -> None:
        """Learn the value that has just been judged."""
        bands, drifts, tails, z = self.bands, self.drifts, self.tails, self.departure
        for k in range(NOVELTY):
            tails.note(j, k, self.amounts[k], self.floors[k])
        if bands.shifts.run[j] >= _OUTAGE and 0 <= value < _REMNANT * bands.low:
            tails.discard(j)
        tails.grow_older(j, bands.count[j] + 1, bands.shifts.run[j] == 0)
        has_settled = bands.learn(j, value, wall, out[IS_STRANGE] > 0, drifts.level_rate(j))
        count, earlier = bands.count[j], self.departures[j]
        self.steps.learn(j, value, wall, bands.centre, count, self.echo[j] == 0)
        drifts.learn(j, self.drift, count, bands.shifts.run[j] < HELD)
        self.repeats.learn(j, value, count)
        tails.count_blips(j, count, earlier[1], earlier[0], z)
        earlier[0], earlier[1] = z, earlier[0]
        if has_settled:
            out[HAS_SETTLED], out[DEPTH] = 1.0, bands.shifts.depth[j]
            earlier[0] = drifts.mean[j] = 0.0
            tails.discard(j)
        is_far = abs(self.offset) > _HOLD
        self.echo[j] = ECHO if is_far or has_settled or self.is_leap else max(self.echo[j] - 1, 0)
        self.muted[j] = _MUTED if is_far and abs(z) < STRANGE else max(self.muted[j] - 1, 0)

    def accept(self, j: int, is_whole: bool) -> None:
        """Take the oldest shift as normal, or else the present level, with every shift."""
        bands, shifts = self.bands, self.bands.shifts
        if is_whole:
            if shifts.run[j]:
                shifts.settle(j)
            self.departures[j] = self.drifts.mean[j] = self.tails.present[j] = 0.0
            self.echo[j], self.muted[j] = ECHO, _MUTED
        self.repeats.changes[j] = 0
        for _ in range(shifts.depth[j] if is_whole else min(shifts.depth[j], 1)):
            bands.accept(j)
