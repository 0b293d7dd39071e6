"""The series detector's whole state, and its measure of how new a course is."""

from __future__ import annotations

import itertools
import math

import numpy as np

from streamdens.anomaly.series.baseline import Baseline
from streamdens.anomaly.series.moving_means import MovingMeans
from streamdens.anomaly.series.ranges import MOST_RANGES, OLDER, Ranges
from streamdens.anomaly.series.views import (
    LONGEST,
    RESIDUAL,
    ROUGHNESS,
    SIGNALS,
    SPANS,
    STEP,
    VALUE,
    spans_within,
)
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.objects import Object
from streamdens.compiled.threads import threaded
from streamdens.events.features import Kind
from streamdens.events.times import NO_TIME
from streamdens.summaries.summary import ANY_KEYS, MAINTAIN, NOTHING, Summary

_TAME = 30  # spreads past the extremes: in all means, an absurd value counts as only this far
_CHANCE = 5  # standard errors: white noise stays this near to its mean
_SIGMA_PER_STEP = math.sqrt(math.pi) / 2  # of normal noise
_ROUNDING = 1e-12
_FLOOR, _HIGHEST_RECORD, _HIGHEST = 0.5, 4.0, 1e6  # novelties, in spreads
_FADING = 0.5 ** (1 / LONGEST)
_TIE_BREAK = 0.005  # the most that a familiar course scores, for lying far from its mean
_NEW_CATEGORY = 1.0
EVEN_ODDS = 0.0275  # the strangeness that scores 0.5. Ten times as much scores 0.99

_STARTS = (0, *itertools.accumulate(SPANS))  # where each view's queue begins


class Novelty(Summary):
    """A view's novelty is its distance from where it has been, in its own spreads.

    A view enters `ranges` and `records` once its events have left it, so it cannot match itself.
    Until then it waits in a queue as long as its span.
    """

    moving: MovingMeans = part()
    baseline: Baseline = part()
    ranges: Ranges = part()
    is_in_utc: bool = saved("novelty.is_in_utc")  # its calendar, as files before format 3 have it
    run: Ints = saved("novelty.run", "features", low=0, high=2 * LONGEST)  # events in the queues
    records: Table = saved("novelty.records", "features", "views", low=0)  # the highest of late
    queued_views: Table = saved("novelty.queued_views", "features", "queues")
    queued_novelties: Table = saved("novelty.queued_novelties", "features", "queues", low=0)
    novelties: Floats = cached("views")
    by_feature: Floats = cached("features")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        spans = spans_within(layout)
        return {"views": len(spans), "queues": sum(spans)}

    @method
    def score_event(self, x: Object, time: float) -> float:
        """Return the score of `x`, or NaN if it must be read in Python."""
        return self.score(time) if self.take_event(x, ANY_KEYS) else math.nan

    @threaded
    def score_block(self, rows: Table, times: Floats, out: Floats) -> None:
        for i in range(len(out)):
            self.take_row(rows, i)
            out[i] = self.score(times[i])

    @inner
    def score(self, time: float) -> float:
        self.clip_row()
        return self._score_at(self._likelier_time(time))

    @inner
    def _likelier_time(self, t: float) -> float:
        """A doubted time may be wrong, or follow a real gap. Take whichever explains the row."""
        pace = self.clock.pace
        if not pace.doubts(t):
            return t
        expected = pace.now + pace.mean_step
        return expected if self._score_at(expected) < self._score_at(t) else t

    @inner
    def _score_at(self, time: float) -> float:
        highest = 0.0
        for j in range(len(self.row)):
            self.by_feature[j] = 0.0 if math.isnan(self.row[j]) else self._strangeness(j, time)
            highest = max(highest, self.by_feature[j])
        return highest**2 / (highest**2 + EVEN_ODDS**2)

    @inner
    def _strangeness(self, j: int, time: float) -> float:
        """Return the mean over the views. The root lets many mild ones outweigh a single one."""
        ranges, total = self.ranges, 0.0
        if self.reader.kinds[j] == Kind.CATEGORY:
            has_few = ranges.size[j, OLDER, VALUE] < MOST_RANGES < ranges.count[j, OLDER, VALUE]
            return _NEW_CATEGORY * (has_few and ranges.distance(j, VALUE, self.row[j]) > 0)
        self._measure(j, time)
        for v in range(len(self.novelties)):
            if self.run[j] >= SPANS[v] and ranges.count[j, OLDER, v] > SPANS[v]:
                record = self.records[j, v]
                total += math.sqrt(max(self.novelties[v] - record / 2, 0.0) / (record + _FLOOR))
                offset = abs(self.moving.views[v] - ranges.mean[j, OLDER, v])
                if offset:
                    total += _TIE_BREAK * offset / (offset + self._unit(j, v))
        return total / len(SPANS)

    @inner
    def _measure(self, j: int, time: float) -> float:
        """Fill the course's views and their novelties, and return the value as tamed."""
        moving, ranges, value = self.moving, self.ranges, self.row[j]
        reach = _TAME * ranges.spread[j, OLDER, VALUE] or math.inf
        tamed = clip(value, ranges.least[j, OLDER] - reach, ranges.greatest[j, OLDER] + reach)
        step = moving.step_to(j, tamed, time)
        moving.fill_views(j, tamed, step, self.baseline.residual(j, tamed, time))
        moving.views[VALUE] = value
        for v in range(len(self.novelties)):
            self.novelties[v] = self._novelty(j, v)
        return tamed

    @inner
    def _novelty(self, j: int, v: int) -> float:
        ranges, view = self.ranges, self.moving.views[v]
        if not ranges.count[j, OLDER, v]:
            return _HIGHEST
        offset = view - ranges.mean[j, OLDER, v]
        chance = _CHANCE * _SIGMA_PER_STEP * ranges.mean[j, OLDER, ROUGHNESS] / math.sqrt(SPANS[v])
        if offset < 0 and SIGNALS[v] == STEP:  # steps have no tail on this side
            chance = 0.0
        if abs(offset) <= chance:
            return 0.0
        distance, unit = min(ranges.distance(j, v, view), abs(offset) - chance), self._unit(j, v)
        return distance / unit if distance < _HIGHEST * unit else _HIGHEST * (distance > 0)

    @inner
    def _unit(self, j: int, v: int) -> float:
        return self.ranges.spread[j, OLDER, v] + _ROUNDING * abs(self.ranges.mean[j, OLDER, VALUE])

    @inner
    def learn(self, label: int, w: float, t: float) -> int:
        """Take the row at its own time. The clock only counts."""
        if self.clip_row():
            time = self._likelier_time(t)
            self.clock.follow(t)
            self.clock.tick(self.clock.events + 1.0)
            for j in range(len(self.row)):
                if not math.isnan(self.row[j]):
                    self._add_value(j, time)
        self.left_to_do = MAINTAIN if self.needs_maintenance() else NOTHING
        return self.left_to_do

    @inner
    def _add_value(self, j: int, time: float) -> None:
        value, pace = self.row[j], self.clock.pace
        if self.reader.kinds[j] == Kind.CATEGORY:
            self.ranges.add(j, VALUE, value, 0.0)
        else:
            tamed = self._measure(j, time)
            self.run[j] = min(self.run[j] + 1, 2 * LONGEST)
            self._remember_views(j, tamed)
            if self.baseline.add(j, tamed, time, self.clock.events):
                for v in range(len(self.novelties)):
                    if SIGNALS[v] == RESIDUAL:
                        self.ranges.clear(j, v)
            self.moving.add(j, NO_TIME if pace.was_doubted else time)
            if pace.set_back:
                self.moving.wait[j] = pace.mean_step
            self.baseline.level[j] = self.moving.mean_level(j)
        self.ranges.grow_older(j, pace.now if pace.was_doubted else time)

    @inner
    def _remember_views(self, j: int, tamed: float) -> None:
        views, novelties, count = (
            self.queued_views[j],
            self.queued_novelties[j],
            self.moving.count[j],
        )
        for v in range(len(self.novelties)):
            span = SPANS[v]
            start, mask = _STARTS[v], span - 1
            newest, oldest = start + (count & mask), start + ((count + 1) & mask)
            if self.run[j] >= span:
                views[newest], novelties[newest] = self.moving.views[v], self.novelties[v]
            if self.run[j] >= 2 * span:
                novelty = min(novelties[oldest], _HIGHEST_RECORD)
                self.records[j, v] = max(self.records[j, v] * _FADING, novelty)
                self.ranges.add(j, v, views[oldest], tamed if v == VALUE else views[oldest])

    def absorb(self, other: Novelty) -> None:  # type: ignore[override]
        later = self.moving.absorb(other.moving)
        self.baseline.absorb(other.baseline, later)
        self.ranges.absorb(other.ranges)
        self.is_in_utc |= other.is_in_utc
        for name in "run", "records", "queued_views", "queued_novelties":
            getattr(self, name)[later] = getattr(other, name)[later]

    def is_consistent(self) -> bool:
        counts = self.moving.count, self.ranges.age
        return bool(np.max(counts, initial=0) <= self.clock.events)
