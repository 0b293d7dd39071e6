"""How the regressor's pieces answer together."""

from __future__ import annotations

import math
from typing import Any

from streamdens.adaptive.head import Head
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, part
from streamdens.compiled.layout import Layout
from streamdens.regressors.additive import Additive
from streamdens.regressors.autoregression import Autoregression
from streamdens.regressors.balance import Balance
from streamdens.regressors.calibration import Calibration
from streamdens.regressors.examples import Examples
from streamdens.regressors.experts import Experts
from streamdens.regressors.leads import Leads
from streamdens.regressors.quantiles import Placement, place_mixture
from streamdens.regressors.shape import Shape
from streamdens.regressors.span import FARTHEST
from streamdens.regressors.width import Indicator, Width
from streamdens.summaries.reservoir import NOWHERE

# Added to every age. Without it the metric would put all weight on the last point, whose target
# the autoregression already uses.
_AGE = 30.0
_AGEING = 5.0  # events of age for each of lead: recency is tuned for the next event, and overrated


class Prediction(Head):
    """The experts give a base, the latest errors correct it, and a mixture spreads it out."""

    additive: Additive = part()
    experts: Experts = part()
    autoregression: Autoregression = part()
    balance: Balance = part()
    widths: Width = part()
    shape: Shape = part()
    calibration: Calibration = part()
    leads: Leads = part()

    # The stages of the answer at hand, as adjusted targets. With no neighbour, its width is 0.
    anchor: float = cached()  # the neighbours' weighted mean
    base: float = cached()
    correction: float = cached()
    mean: float = cached()
    width: float = cached()
    stretch_factor: float = cached()  # on the width, for a distant event or a late target
    offset: float = cached()  # of its regime
    placement: Floats = cached("placement")

    def __init__(self, category_limit: int, **others: Any) -> None:
        super().__init__(
            **others,
            additive=Additive(copies=2 if others["delay"] else 1, category_limit=category_limit),
            experts=Experts(),
            autoregression=Autoregression(),
            balance=Balance(),
            widths=Width(),
            shape=Shape(),
            calibration=Calibration(),
            leads=Leads(),
        )
        self.examples().copies = self.additive.copies if self.examples().ring else 2

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"placement": 6 if layout.classes else 0}

    @inner
    def examples(self) -> Examples:
        return self.neighborhood.memory  # type: ignore[return-value]

    @inner
    def consider(self, number: float, delay: int, lead: float, left_out: int) -> None:
        """Work out the base, its correction and the width for the row.

        It is the event `lead` after that number, and only what was known `delay` before counts.
        """
        near, memory, copy = self.neighborhood, self.examples(), 1 if delay else 0
        near.find(self.row, number - delay + _AGEING * lead + _AGE, 0.0, number - delay, left_out)
        if left_out == NOWHERE:
            fit = self.additive.predict(copy, self.row, memory)
        else:
            fit = memory.fitted[1, left_out]
        self.anchor = self.base = fit
        self.width = self.correction = 0.0
        self.widths.n_errors_then = self.widths.n_errors - delay
        if near.count:
            self.base = self.experts.consult(near, memory, copy, fit)
            self.anchor = self.experts.mean
            self.autoregression.look_back(memory, number - delay, self.delay)
            self.width = self._gauge(memory)
            self.correction = self.autoregression.correct(memory, copy, fit, self.base, self.width)

    @inner
    def conclude(self, lead: float) -> None:
        """Work out the mean, and stretch the width, for an event that lies so far ahead."""
        span, support = self.examples().span, self.examples().support
        gain, stretch, lean = self.leads.at(lead)
        if self.width:
            self.calibration.adapt(math.log(self.width / self.widths.unit(span)), lean)
        self.stretch_factor = stretch * math.exp(self.calibration.log_stretch[0])
        mean = self.base + gain * self.correction
        self.mean = span.confine(mean + self.balance.correction(mean, span))
        unadjusted = self.mean + self.offset
        if support.confine(unadjusted) != unadjusted:
            self.mean = clip(support.confine(unadjusted) - self.offset, -FARTHEST, FARTHEST)

    @inner
    def spread(self) -> None:
        """Build the mixture around the mean."""
        shape, memory, support = self.shape, self.examples(), self.examples().support
        mean, shape.count = support.confine(self.mean + self.offset), 0
        width = min(self.width * self.stretch_factor, FARTHEST)
        if self.neighborhood.count and width:
            shape.build(self.neighborhood, memory, mean, width, self.stretch_factor)
        place = mean, width, support.floor, support.ceiling
        at = place_mixture(shape.kernels, shape.count, support.atoms(), place)
        for i in range(len(at)):
            self.placement[i] = at[i]

    @inner
    def at(self) -> Placement:
        values = self.placement
        return values[0], values[1], values[2], values[3], values[4], values[5]

    @inner
    def _gauge(self, memory: Examples) -> float:
        """Gather the indicators of a large error, and return the width."""
        near, experts, widths = self.neighborhood, self.experts, self.widths
        errors = targets = residuals = mass = disagreement = 0.0
        for i, slot in enumerate(near.slots()):
            weight = math.sqrt(near.weights[i])
            errors += weight * abs(memory.error(slot))
            targets += weight * abs(experts.targets[i])
            residuals += weight * abs(experts.residuals[i])
            mass += weight
        for opinion in experts.blend.inputs:
            disagreement += abs(self.anchor + opinion - self.base) / len(experts.blend.inputs)
        span = memory.span
        widths.note(Indicator.NEAR_ERRORS, errors / mass, span)
        widths.note(Indicator.TARGETS, targets / mass, span)
        widths.note(Indicator.RESIDUALS, residuals / mass, span)
        recent = self.autoregression.recent_error(memory, widths.typical)
        widths.note(Indicator.RECENT_ERRORS, recent, span)
        widths.note(Indicator.DISAGREEMENT, 2 * disagreement + 0.2 * widths.typical, span)
        widths.indicators[Indicator.POSITION] = math.log(0.05 + 3 * span.position(self.base))
        widths.indicators[Indicator.REMOTENESS] = math.log(experts.kriging.variance) / 2
        return widths.predict(span)
