"""Learning from stored points, which owes nothing to the order of the events."""

from __future__ import annotations

import math

from streamdens.adaptive.head import UNTUNED_EVENTS
from streamdens.adaptive.metric import Parameter
from streamdens.adaptive.order import phase
from streamdens.classifiers.adaptive.ensemble import Ensemble
from streamdens.classifiers.adaptive.holdout import UNTESTED_SURPRISE
from streamdens.classifiers.adaptive.pool import Expert
from streamdens.classifiers.adaptive.rare import secluded_point
from streamdens.compiled.arithmetic import fill, total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, cached
from streamdens.summaries.reservoir import NOWHERE

_LEAST_SURPRISE = 0.02
_MOST_DRAWS = 64
_REVIEW_CREDIT = 0.1  # a stored point is reviewed many times, and an event is tested once
_LONGEST_PERIOD, _REHEARSALS_A_PERIOD = 32, 64  # the period grows by one after so many rehearsals
_TRIAL_LAG, _TRIAL_LAG_SHARE = 500.0, 1 / 8  # events, and a share of those so far


class Rehearsal(Ensemble):
    """Tunes on stored points, each left out of its own vote."""

    residuals: Floats = cached("classes")

    @inner
    def _surprise(self, chance: float) -> float:
        return math.log(_LEAST_SURPRISE + 1 - chance)

    @inner
    def _find_residuals(self, label: int) -> bool:
        """Compare the posterior at hand with the label, and tell whether it can be learnt from."""
        for k in range(len(self.residuals)):
            self.residuals[k] = (k == label) - self.posterior[k]
        return self.neighborhood.count > 0 and self.clock.events > UNTUNED_EVENTS

    @inner
    def _tune(self, label: int, importance: float) -> bool:
        """Step towards the label from the posterior at hand, and tell whether there was a step."""
        if not self._find_residuals(label):
            return False
        self.vote.tune(self.neighborhood, label, self.residuals, importance)
        self.pool.climb(self.residuals, importance)
        return True

    @inner
    def _consider_stored(self, slot: int, now: float, lag: float, left_out: int) -> None:
        """Work out a stored point's posterior, from the experts that can judge it fairly."""
        memory, opinions = self.memory(), self.pool.opinions
        self.take_row(memory.points, slot)
        self._consider(now, lag, 0, left_out)
        fill(opinions[Expert.TREND], 0.0)
        if not memory.is_held_out(slot, self._lag()):
            fill(opinions[Expert.DISCRIMINANT], 0.0)
            fill(opinions[Expert.FOREST], 0.0)
        self.pool.combine(self.posterior)

    @inner
    def _is_turn(self, period: int) -> bool:
        """Pick one event in `period`, in step with no cycle of the stream."""
        return phase(self.clock.events) * period < 1

    @inner
    def _consider_without_order(self, slot: int) -> bool:
        """Find a stored point's residuals, and tell whether they can be learnt from."""
        memory = self.memory()
        self._consider_stored(slot, memory.born[slot], self._shadow(), slot)
        return memory.members[memory.labels[slot]] > 1 and self._find_residuals(memory.labels[slot])

    @inner
    def _validate(self) -> None:
        """Tune the orderless parameters on a point of the validation sample."""
        near = self.neighborhood
        if not self.orderless.rehearsals:
            self.orderless.start_from(self.vote, self.pool)
        self.orderless.rehearsals += 1
        self._switch_tuning()
        for _ in range(_MOST_DRAWS):
            slot = self.random_slot()
            if self.memory().is_for_validation(slot):
                if self._consider_without_order(slot):
                    self.vote.tune_smoothing(near, self.residuals, 1.0)
                    self.pool.climb(self.residuals, 1.0)
                    near.tune_keys()
                    gradients = near.metric.parameter_gradients
                    self.orderless.tune_sharpening(gradients[Parameter.SHARPNESS])
                break
        self._switch_tuning()

    @inner
    def _is_validation_due(self) -> bool:
        period = 1 + self.orderless.rehearsals // _REHEARSALS_A_PERIOD
        return self._is_turn(min(period, _LONGEST_PERIOD))

    @inner
    def _review(self, slot: int) -> None:
        """Teach the metric and the margins a stored point, and judge anew what it is worth."""
        near, memory = self.neighborhood, self.memory()
        label = memory.labels[slot]
        self._switch_tuning()
        if self._consider_without_order(slot):
            self.vote.tune(near, label, self.residuals, 1.0)
            if memory.is_for_validation(slot):
                self.pool.climb(self.residuals, 1.0)
            near.credit(_REVIEW_CREDIT)
            # Only by half, or a noisy stream would leave the margins nothing but its noise.
            surprise = (UNTESTED_SURPRISE + self._surprise(self.posterior[label])) / 2
            memory.revise_surprise(slot, surprise)
        self.margins.learn(0, self.margins.copies, label, memory.class_standing(label))
        self._switch_tuning()

    @inner
    def _replay(self, slot: int) -> None:
        """Teach the orderless linear model a stored point. The online one fits only the present."""
        memory, margins = self.memory(), self.margins
        label = memory.labels[slot]
        self.take_row(memory.points, slot)
        margins.locate(memory, self.row)
        margins.line.score(margins.copies, margins.inputs)
        margins.line.learn(margins.copies, margins.inputs, label, memory.class_standing(label))

    @inner
    def _try_from_afar(self, label: int, time: float) -> None:
        """See which tuning would have foreseen the row from long before.

        The online tuning has only its vote for this. Its other experts know the present too well.
        """
        lag = min(_TRIAL_LAG, _TRIAL_LAG_SHARE * self.clock.events)
        self.neighborhood.find(self.row, time, lag, math.inf, NOWHERE)
        self.vote.tally(self.neighborhood, self.priors)
        online = self.vote.scores[label] / total(self.vote.scores)
        self._switch_tuning()
        self._consider(time, lag, 0, NOWHERE)
        self._switch_tuning()
        self.orderless.note_trial(online, self.posterior[label])

    @inner
    def _rehearse_rare(self) -> None:
        """Tune on a rare class's point, or the parameters would drift until the class is lost."""
        memory = self.memory()
        slot = secluded_point(memory, self.neighborhood.search.distances)
        if slot != NOWHERE:
            label = memory.labels[slot]
            left_out = slot if memory.members[label] > 1 else NOWHERE
            self._consider_stored(slot, self.clock.passed + 1, 0.0, left_out)
            self._tune(label, 1.0)
            self.margins.learn(0, 0, label, 1.0)

    @method
    def _rehearse_all(self, slots: Ints) -> None:
        """Tune both ways on the points of two models that have just been merged."""
        memory = self.memory()
        for slot in slots:
            label = memory.labels[slot]
            self._consider_stored(slot, memory.born[slot], 0.0, slot)
            if memory.members[label] > 1:
                self._tune(label, 1.0)
            self.margins.learn(0, 0, label, 1.0)
        for _ in range(len(slots) * memory.order.is_dependent):
            self._validate()
            self._replay(self.random_slot())
