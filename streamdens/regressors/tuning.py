"""How the regressor's pieces learn from an answer and its target."""

from __future__ import annotations

import math
from typing import Any

from streamdens.adaptive.head import UNTUNED_EVENTS
from streamdens.adaptive.metric import Parameter
from streamdens.adaptive.order import phase
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, part
from streamdens.regressors.arrangement import Arrangement
from streamdens.regressors.autoregression import PROMPT, Lag
from streamdens.regressors.calibration import LEVELS, SIZES
from streamdens.regressors.experts import Expert
from streamdens.regressors.kernels import evaluate
from streamdens.regressors.leads import lead_to_test
from streamdens.regressors.meters import target_direction
from streamdens.regressors.past import Past
from streamdens.regressors.quantiles import cell, within_bounds
from streamdens.regressors.queries import NOTES, Answering
from streamdens.regressors.width import Indicator
from streamdens.summaries.reservoir import NOWHERE
from streamdens.summaries.ticket import Ticket

_OUTLYING = 8.0  # typical errors: beyond this, a larger error moves the blends no further
_QUICK_PARAMETERS = 2 + len(Expert) + len(Lag) + len(Indicator) + (1 + SIZES) * len(LEVELS)
_LONG_DELAY = 100.0  # events: a target that is so late corrects the coverage at half the rate
# A neighbour's weight falls as a power of its age. Beyond this, only the latest points would have
# any, and no gradient could show that older ones fit better.
_MOST_LOG_AGE_POWER = math.log(6)
_STEADY = 0.25  # of the usual rates, where nothing can drift
_BACKTEST_PERIOD = 8  # events, and twice that later on
_BACKTEST_IMPORTANCE = 4.0  # to the metric, or the many next events would drown the few backtests
_YOUNG, _SETTLED = 400, 3000  # events
_SETTLED_SHARE = 0.25  # of the events, which tune what is costly


class Tuning(Answering):
    """Each piece learns from the answer as it was given, before the event joins the memory."""

    past: Past = part()

    def __init__(self, category_limit: int, **shared: Any) -> None:
        past = Past(delay=shared["delay"], length=_QUICK_PARAMETERS)
        parts = {"past": past, "ticket": Ticket(NOTES), "arrangement": Arrangement()}
        super().__init__(category_limit, **shared, **parts)

    @inner
    def reconsider(self, target: float, time: float) -> None:
        """Bring back the answer that the row got when it arrived, in the regime it belongs to."""
        has_ticket = self.ticket.number() > 0
        delay = 0 if has_ticket else self.delay
        if delay or not self.was_just_asked(time):
            self._consider_as_then(target, time, delay)
            if has_ticket:
                self.recall(self.ticket.notes())
            self.spread()

    @inner
    def _consider_as_then(self, target: float, time: float, delay: int) -> None:
        events = self.clock.events
        is_past = 0 < delay < events and self.past.at(events - delay)[0] > 0
        if is_past:
            self._exchange(self.past.at(events - delay), True)
        self.consider(time, delay, 0.0, NOWHERE)
        self.offset = self.examples().regimes.offset_of(time, target - self.base)
        self.conclude(0.0)
        if is_past:
            self._exchange(self.past.at(events - delay), True)
        if delay:
            self._exchange(self.past.at(events), False)

    @inner
    def _exchange(self, past: Floats, is_taken: bool) -> None:
        """Write the quickly tuned parameters into `past`, and perhaps take its own for them."""
        widths, calibration, k = self.widths, self.calibration, 1
        taken, past[0] = past[0], widths.typical
        widths.typical = taken if is_taken else widths.typical
        shifts = self.experts.blend.shifts, self.autoregression.blend.shifts
        levels = calibration.shifts, calibration.by_size, calibration.log_stretch
        for values in shifts[0], shifts[1], widths.shifts, levels[0], levels[1], levels[2]:
            for i in range(len(values)):
                taken, past[k] = past[k], values[i]
                values[i], k = taken if is_taken else values[i], k + 1

    @inner
    def tune(self, target: float, importance: float, lateness: float) -> None:
        """Learn from the answer at hand. An absurd target only counts as a miss."""
        span, widths, adjusted = self.examples().span, self.widths, target - self.offset
        if not self.shape.count:
            return
        # A correction that comes late overshoots unless it is slow. And if residuals are dependent,
        # late errors come in long runs, each of which is only one piece of evidence.
        promptness = 1 / (1 + lateness / PROMPT)
        pace = promptness if self.leads.is_dependent else 1.0
        steadiness = 1.0 if self.examples().ring else _STEADY
        if widths.is_founded():
            below, above = self._tune_shape(target, importance * pace * pace)
            slowed = importance * steadiness / (1 + lateness / _LONG_DELAY)
            self.calibration.learn(below, above, widths.n_errors, slowed * pace * pace)
            if pace < 1 and widths.n_errors_then > 2 * lateness:
                self.calibration.learn_stretch(below, above, slowed * (1 - pace))
        if pace < 1:
            self.shape.widen(1 - pace)
        if pace == 1 or widths.n_errors_then <= 2 * lateness:
            self.calibration.expect_stretch(1 - pace)
        if span.holds(adjusted):
            error, typical = adjusted - self.mean, widths.unit(span)
            if widths.is_founded() and widths.typical > span.resolution():
                size = abs(error) / self.width * math.exp(self.calibration.log_size)
                widths.learn_powers(size, importance, pace * pace)
                if pace < 1:
                    widths.normalise(1 - pace)
            widths.learn_typical(error, span, importance, promptness * pace * steadiness)
            self.balance.learn(importance * error, widths.typical, span)
            # Between least squares, and weighing each error by the one that was expected. With a
            # heavy tail that would heed only the many small targets, so it nears least squares.
            unit = typical * (self.width / typical) ** (0.5 / span.heaviness)
            if self.clock.events > UNTUNED_EVENTS:
                self._tune_mean(adjusted, unit * math.sqrt(span.heaviness), importance, pace)

    @inner
    def _tune_shape(self, target: float, importance: float) -> tuple[float, float]:
        """Return the levels of the mixture that the target lay between."""
        support, at = self.examples().support, self.at()
        low, high, _ = cell(support.atoms(), at, target)
        below, above = self.shape.learn(low, high, self.widths.n_errors, importance)
        if not support.floor <= target <= support.ceiling:
            below = above = 1.0 * (target > support.ceiling)
        return within_bounds(at, below), within_bounds(at, above)

    @inner
    def _tune_mean(self, target: float, unit: float, importance: float, pace: float) -> None:
        near, experts, heaviness = self.neighborhood, self.experts, self.examples().span.heaviness
        weight = pace * importance / max(abs(target - self.mean) / (_OUTLYING * unit), 1.0) ** 2
        experts.blend.learn(target - self.anchor, unit, weight, pace / heaviness)
        self.autoregression.blend.learn(
            target - self.base, unit, weight / heaviness, pace / heaviness
        )
        self._tune_metric(target, unit, importance, pace)
        # These are costly, and change little once they have settled.
        if phase(self.clock.events) < max(_YOUNG / self.clock.events, _SETTLED_SHARE):
            experts.blend.update_shares()
            self.autoregression.blend.update_shares()
            experts.tune_kriging(near.count, target, unit, importance)

    @inner
    def _tune_metric(self, target: float, unit: float, importance: float, pace: float) -> None:
        near = self.neighborhood
        self.experts.differentiate(near, target, unit)
        parameters = near.metric.parameters
        recency, sharpness = parameters[Parameter.RECENCY], parameters[Parameter.SHARPNESS]
        near.tune(importance, False)
        # A run of like errors pushes these two one way, while the features' weights are unharmed.
        for k, before in (Parameter.RECENCY.value, recency), (Parameter.SHARPNESS.value, sharpness):
            parameters[k] += (1 - pace) * (before - parameters[k])
        most = _MOST_LOG_AGE_POWER - parameters[Parameter.SHARPNESS]
        if parameters[Parameter.RECENCY] > most and not target_direction(self.examples()):
            parameters[Parameter.RECENCY] = most  # but a meter's old readings never fit

    @inner
    def backtest(self, target: float, time: float) -> None:
        """Now and then, answer the row again from further back. The first answer is kept."""
        events, widths, span = self.clock.events, self.widths, self.examples().span
        period = _BACKTEST_PERIOD * (1 + (events > _SETTLED))
        is_due = self.leads.is_dependent and events % period == 0
        if not (is_due and self.width and widths.is_founded() and span.holds(target - self.offset)):
            return
        first = self.base, self.mean, self.width, widths.n_errors_then
        error = target - self.offset - self.mean
        lead = lead_to_test(events // period, events / 2)
        self.consider(time - lead, 0 if self.ticket.number() else self.delay, lead, NOWHERE)
        if self.width:
            self._learn_lead(target, lead, error, 1 / (1 + lead / PROMPT))
        self.base, self.mean, self.width, widths.n_errors_then = first

    @inner
    def _learn_lead(self, target: float, lead: float, usual_error: float, pace: float) -> None:
        span = self.examples().span
        self.conclude(lead)
        self.spread()
        at, kernels, count = self.at(), self.shape.kernels, self.shape.count
        low, high, _ = cell(self.examples().support.atoms(), at, target)
        below = within_bounds(at, evaluate(kernels, 0, count, low)[0])
        above = within_bounds(at, evaluate(kernels, 0, count, high)[0])
        too_low, too_high = self.calibration.shortfalls(below, above)
        self.leads.learn_coverage(too_low, too_high)
        # In its own widths, an answer that is nearly exact would outweigh all the others.
        unit, miss = max(self.width, self.widths.unit(span)), target - self.offset - self.base
        self.leads.learn(lead, self.correction / unit, miss / unit, usual_error / unit)
        # On the next event alone, the metric could settle for features that only mark the latest.
        unit = math.sqrt(self.widths.unit(span) * self.width) * self.stretch_factor
        self._tune_metric(target - self.offset, unit, _BACKTEST_IMPORTANCE, pace)
