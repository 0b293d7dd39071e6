"""The regressor's whole state, and how it learns from a target."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.head import UNTUNED_EVENTS
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached
from streamdens.compiled.layout import Layout
from streamdens.regressors.fitting import fit, fitting_weights
from streamdens.regressors.merging import move_towards
from streamdens.regressors.prediction import Prediction
from streamdens.summaries.reservoir import NOWHERE
from streamdens.summaries.summary import NOTHING

_HEAVIEST = 100.0  # times the mean weight: no event tunes more
_OUTLYING = 8.0  # typical errors: beyond this, a larger error moves the blends no further
_PROMPT = 30.0  # events


class Regression(Prediction):
    """Each piece learns from the answer as it was given, before the event joins the memory.

    Points earn no credit or trust. That would favour targets near the mean, and so spoil the shape.
    """

    target: float = cached()  # of the event that is about to be learnt

    def resize(self, layout: Layout) -> None:
        target = self.target  # an event with a new feature makes room before it is learnt
        super().resize(layout)
        self.target = target

    @method
    def learn_targets(self, rows: Table, targets: Floats, weights: Floats, start: int) -> int:
        """Like `learn_rows`, for rows that have numbers as their targets."""
        self.ticket.length = 0
        for i in range(start, len(targets)):
            self.take_row(rows, i)
            self.target = targets[i]
            if self.learn(0, weights[i], 0.0) != NOTHING:
                return i
        return len(targets)

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        memory = self.examples()
        self._reconsider(time)
        if memory.ring:
            lateness = self.clock.passed - time if self.ticket.number() else float(self.delay)
            self._tune(self.target, min(self.importance(weight), _HEAVIEST), lateness)
        is_due = self._store(weight, time)
        if not memory.ring:
            self._rehearse(self.random_slot())
        memory.scale.is_stale |= self.widths.has_risen()
        return is_due

    @inner
    def _reconsider(self, time: float) -> None:
        """Bring back the answer that the row got when it arrived."""
        has_ticket = self.ticket.number() > 0
        delay = 0 if has_ticket else self.delay
        if delay or not self.was_just_asked(time):
            self._consider_as_then(time, delay)
            if has_ticket:
                self.recall(self.ticket.notes())
            self.spread()
        self.last_query.is_valid = False

    @inner
    def _consider_as_then(self, time: float, delay: int) -> None:
        events = self.clock.events
        is_past = 0 < delay < events and self.past.at(events - delay)[0] > 0
        if is_past:
            self._exchange(self.past.at(events - delay), True)
        self.consider(time, delay, NOWHERE)
        if is_past:
            self._exchange(self.past.at(events - delay), True)
        if delay and self.widths.is_founded():
            self._exchange(self.past.at(events), False)

    @inner
    def _exchange(self, past: Floats, is_taken: bool) -> None:
        """Write the quickly tuned parameters into `past`, and perhaps take its own for them."""
        widths, calibration, k = self.widths, self.calibration, 1
        taken, past[0] = past[0], widths.typical
        widths.typical = taken if is_taken else widths.typical
        shifts = self.experts.blend.shifts, self.autoregression.blend.shifts
        for values in shifts[0], shifts[1], widths.shifts, calibration.shifts, calibration.by_size:
            for i in range(len(values)):
                taken, past[k] = past[k], values[i]
                values[i], k = taken if is_taken else values[i], k + 1

    @inner
    def _store(self, weight: float, time: float) -> bool:
        """Offer the event to the memory, and tell whether a refresh is due."""
        memory, writes = self.examples(), self.examples().writes
        memory.span.observe(self.target)
        is_due = self.neighborhood.add(self.row, 0, weight, time, self.clock)
        if memory.writes == writes:
            return is_due
        slot = memory.newest()
        memory.targets[slot] = self.target
        self._record(slot)
        for copy in range(memory.copies):
            own = min(copy, self.additive.copies - 1)
            memory.fitted[copy, slot] = self.additive.predict(own, self.row, memory)
        return is_due or not memory.span.holds(self.target)

    @inner
    def _record(self, slot: int) -> None:
        memory = self.examples()
        memory.bases[slot], memory.means[slot] = self.base, self.mean
        memory.widths[slot] = self.width if self.widths.is_founded() else 0.0

    @inner
    def _rehearse(self, slot: int) -> None:
        """Tune on a stored point, left out of its own answer. That owes nothing to the order."""
        memory = self.examples()
        self.take_row(memory.points, slot)
        self.consider(self.clock.passed + 1, 0, slot)
        self.spread()
        self._tune(memory.targets[slot], min(self.stored_importance(slot), _HEAVIEST), 0.0)
        self._record(slot)

    @inner
    def _tune(self, target: float, importance: float, lateness: float) -> None:
        """Learn from the answer at hand. An absurd target only counts as a miss."""
        span, widths, error = self.examples().span, self.widths, target - self.mean
        if not self.mixture.count:
            return
        calm = importance / (1 + lateness / _PROMPT)  # or corrections that come late overshoot
        if widths.is_founded():
            below = self.mixture.learn(error / self.width, widths.n_errors, importance)
            below = 0.0 if target < span.floor else 1.0 if target > span.ceiling else below
            self.calibration.learn(below, widths.n_errors, calm)
        if span.holds(target):
            # Between least squares, and weighing each error by the one that was expected.
            unit = math.sqrt(widths.unit(span)) * math.sqrt(self.width)
            widths.learn(error, self.width, span, importance, calm)
            if self.clock.events > UNTUNED_EVENTS:
                self._tune_mean(target, unit, importance)

    @inner
    def _tune_mean(self, target: float, unit: float, importance: float) -> None:
        near, experts = self.neighborhood, self.experts
        weight = importance / max(abs(target - self.mean) / (_OUTLYING * unit), 1.0) ** 2
        experts.blend.learn(target - self.anchor, unit, weight)
        self.autoregression.blend.learn(target - self.base, unit, weight)
        experts.differentiate(near, target, unit)
        near.tune(importance, False)
        experts.tune_kriging(near.count, target, unit, importance)

    def refresh(self) -> None:
        super().refresh()
        memory = self.examples()
        if self.widths.has_risen() or self.additive.is_stale(self.clock.events, memory):
            self._refit()
        self.widths.refresh(memory.span)
        self.mixture.refresh(memory)

    def _refit(self) -> None:
        near, memory, model = self.neighborhood, self.examples(), self.additive
        model.events, model.low, model.high = self.clock.events, memory.span.low, memory.span.high
        for copy in range(model.copies):
            weights = fitting_weights(near, self.clock.passed - copy * self.delay)
            leverages = fit(model, copy, memory, weights, near.feature_weights())
            self._write_fitted(copy)
        if not memory.ring:  # what the fit would say of each point, had it been left out
            targets, fitted = memory.usable_targets(), memory.fitted[:, : memory.size]
            fitted[1] = targets - (targets - fitted[0]) / np.maximum(1 - leverages, 0.2)

    @method
    def _write_fitted(self, copy: int) -> None:
        memory = self.examples()
        for slot in range(memory.size):
            self.take_row(memory.points, slot)
            memory.fitted[copy, slot] = self.additive.predict(copy, self.row, memory)

    def absorb(self, other: Regression) -> None:  # type: ignore[override]
        """Move all that is tuned towards the other's, and fit the points of both."""
        share = other.clock.events / self.clock.events
        n_errors = self.widths.n_errors + other.widths.n_errors
        for name in "experts", "autoregression", "widths", "mixture", "calibration", "past":
            move_towards(getattr(self, name), getattr(other, name), share)
        self.widths.n_errors = n_errors
        super().absorb(other)
        self.additive.events = 0
        self.refresh()
