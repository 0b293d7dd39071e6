"""The regressor's whole state: how it takes in an event, and what it redoes on a schedule."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.regressors.fitting import fit, fitting_weights
from streamdens.regressors.merging import move_towards
from streamdens.regressors.meters import target_direction
from streamdens.regressors.tuning import Tuning
from streamdens.summaries.summary import NOTHING

_HEAVIEST = 100.0  # times the mean weight: no event tunes more
_LEAST_POINTS = 32  # that can show an order
NO_MEANS = np.empty(0)
_TUNED = "experts", "autoregression", "balance", "widths", "shape", "calibration", "past"


class RegressorHead(Tuning):
    """Points earn no credit or trust: that would favour targets near the mean."""

    target: float = cached()  # of the event that is about to be learnt
    rehearsals: int = fixed()  # for each event, if there is no ring

    def resize(self, layout: Layout) -> None:
        target = self.target  # an event with a new feature makes room before it is learnt
        super().resize(layout)
        self.target = target

    def rebuild(self) -> None:
        # What answers the queries that go back, from the first of them until the next lesson.
        self.orderless: RegressorHead | None = None

    @property
    def nbytes(self) -> int:
        return super().nbytes + (self.orderless.nbytes if self.orderless else 0)

    @method
    def learn_targets(
        self, rows: Table, targets: Floats, weights: Floats, start: int, means: Floats
    ) -> int:
        """Like `learn_rows`, for rows that have numbers as their targets.

        A row whose mean is NaN is answered first. If it goes back, that stops the loop before it.
        """
        self.ticket.length = 0
        for i in range(start, len(targets)):
            self.take_row(rows, i)
            if len(means) and math.isnan(means[i]):
                means[i] = self.answer(False)
                if self.goes_back:
                    return i
            self.target = targets[i]
            if self.learn(0, weights[i], 0.0) != NOTHING:
                return i
        return len(targets)

    @inner
    def add(self, label: int, weight: float, time: float) -> bool:
        memory, is_due = self.examples(), False
        self.forget_queries()
        self.reconsider(self.target, time)
        if memory.ring:
            if time == self.clock.newest and self.shape.count:
                error = self.target - self.offset - self.mean
                is_due = memory.regimes.observe(error / self.widths.unit(memory.span))
            lateness = self.clock.passed - time if self.ticket.number() else float(self.delay)
            self.tune(self.target, min(self.importance(weight), _HEAVIEST), lateness)
            self.backtest(self.target, time)
        is_due |= self._store(weight, time)
        for _ in range(0 if memory.ring else self.rehearsals):
            self._rehearse(self.random_slot())
        memory.scale.is_stale |= self.widths.has_risen()
        return is_due

    @inner
    def _store(self, weight: float, time: float) -> bool:
        """Offer the event to the memory, and tell whether a refresh is due."""
        memory, writes = self.examples(), self.examples().writes
        memory.support.observe(self.target)
        is_due = self.neighborhood.add(self.row, 0, weight, time, self.clock)
        if memory.writes == writes:
            return is_due
        slot = memory.newest()
        memory.targets[slot], memory.offsets[slot] = self.target, self.offset
        self._record(slot)
        for copy in range(memory.copies):
            own = min(copy, self.additive.copies - 1)
            memory.fitted[copy, slot] = self.additive.predict(own, self.row, memory)
        return is_due or not memory.span.holds(self.target - self.offset)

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
        self.consider(self.clock.passed + 1, 0, 0.0, slot)
        self.conclude(0.0)
        self.spread()
        self.tune(memory.targets[slot], min(self.stored_importance(slot), _HEAVIEST), 0.0)
        self._record(slot)

    def refresh(self) -> None:
        """To save time, what changes slowly is measured only along with the fit."""
        memory = self.examples()
        has_changed, is_absurd = self.widths.has_risen(), memory.is_newest_absurd()
        is_routine = memory.size > 10 * _LEAST_POINTS and self.additive.is_stale(
            self.clock.events, memory
        )
        may_have_jumped = is_routine or has_changed or is_absurd or memory.regimes.is_in_run()
        if memory.ring and may_have_jumped and not self._is_monotone():
            memory.follow_jumps()
        super().refresh()
        must_refit = has_changed or self.additive.is_stale(self.clock.events, memory)
        if must_refit or is_absurd:
            memory.measure_support()
        if must_refit and memory.ring and memory.size >= _LEAST_POINTS:
            self._measure_dependence()
        if must_refit:
            self._refit()
        self.widths.refresh(memory.span)
        self.shape.refresh(memory)

    @method
    def _is_monotone(self) -> bool:
        return self.examples().ring > 0 and target_direction(self.examples()) != 0

    def _measure_dependence(self) -> None:
        memory = self.examples()
        latest = memory.born[: min(memory.size, memory.ring)].argsort()
        self.leads.measure(memory.usable_targets()[latest] - memory.fitted[0, latest])

    def _refit(self) -> None:
        near, memory, model = self.neighborhood, self.examples(), self.additive
        model.events, model.low, model.high = self.clock.events, memory.span.low, memory.span.high
        fades = not (self._is_monotone() or memory.order.is_biased)
        merits, is_serial = near.feature_weights(), fades and self.leads.is_dependent
        for copy in range(model.copies):
            weights = fitting_weights(near, self.clock.passed - copy * self.delay, fades)
            leverages = fit(model, copy, memory, weights, merits, is_serial)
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

    def teach_without_order(self, blank: RegressorHead) -> None:
        """Teach a fair sample of the points, shuffled, to a regression that has no ring."""
        memory = self.examples()
        slots, weights = memory.fair_sample()
        rows, targets, i = np.ascontiguousarray(memory.points[:, slots]), memory.targets[slots], -1
        blank.rehearsals = 2
        blank.resize(self.layout.with_room_after(len(slots)))
        while (i := blank.learn_targets(rows, targets, weights, i + 1, NO_MEANS)) < len(slots):
            blank.maintain()
        blank.refresh()

    def _keep_distances(self, mine: Floats, theirs: Floats, share: float) -> None:
        """Raise the weight of a feature that spreads wider in the union than in the shards."""
        merged = self.examples().scale.spread
        j = np.flatnonzero((mine > 0) & (theirs > 0) & (merged > 0))
        growth = np.log(merged[j]) - (1 - share) * np.log(mine[j]) - share * np.log(theirs[j])
        log_weights = self.neighborhood.metric.log_weights
        log_weights[j] = (log_weights[j] + growth.clip(-2, 2)).clip(-8, 8)

    def absorb(self, other: RegressorHead) -> None:  # type: ignore[override]
        """Move all that is tuned towards the other's, and fit the points of both."""
        share = other.clock.events / self.clock.events
        n_errors = self.widths.n_errors + other.widths.n_errors
        for name in _TUNED:
            move_towards(getattr(self, name), getattr(other, name), share)
        self.widths.n_errors = n_errors
        self.leads.sums += share * (other.leads.sums - self.leads.sums)
        for side in self, other:
            side.examples().settle_regimes()
        mine, theirs = [side.examples().scale.spread.copy() for side in (self, other)]
        super().absorb(other)
        self._keep_distances(mine, theirs, share)
        self.additive.events, self.arrangement.is_tested = 0, False
        self.refresh()
