"""How the regressor's pieces answer together."""

from __future__ import annotations

import enum
import math
from typing import Any

from streamdens.adaptive.head import Head
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, part
from streamdens.compiled.objects import Object
from streamdens.compiled.threads import threaded
from streamdens.regressors.additive import Additive
from streamdens.regressors.autoregression import Autoregression, Lag
from streamdens.regressors.calibration import LEVELS, SIZES, Calibration
from streamdens.regressors.distribution import TargetDistribution
from streamdens.regressors.examples import Examples
from streamdens.regressors.experts import Expert, Experts
from streamdens.regressors.kernel_distribution import KernelDistribution, write_quantiles
from streamdens.regressors.mixture import Mixture
from streamdens.regressors.past import Past
from streamdens.regressors.span import FARTHEST
from streamdens.regressors.width import Sign, Width
from streamdens.summaries.reservoir import NOWHERE
from streamdens.summaries.summary import ANY_KEYS
from streamdens.summaries.ticket import Ticket


class _Note(enum.IntEnum):
    """A ticket's first notes. The inputs of the blends, the width and the calibration follow."""

    ANCHOR = 0
    BASE = 1
    MEAN = 2
    WIDTH = 3
    LOG_SIZE = 4


# Added to every age. Or the metric would settle on the last point: the autoregression's job.
_AGE = 30.0
_QUICK_PARAMETERS = 1 + len(Expert) + len(Lag) + len(Sign) + (1 + SIZES) * len(LEVELS)
_FIRST_INPUT = len(_Note)
_NOTES = _FIRST_INPUT + len(Expert) + len(Lag) + len(Sign) + len(LEVELS)


class Prediction(Head):
    """The experts give a base, the latest errors correct it, and a mixture spreads it out."""

    additive: Additive = part()
    experts: Experts = part()
    autoregression: Autoregression = part()
    widths: Width = part()
    mixture: Mixture = part()
    calibration: Calibration = part()
    past: Past = part()

    # The stages of the answer at hand. With no neighbour, its width is 0.
    anchor: float = cached()  # the neighbours' weighted mean
    base: float = cached()
    mean: float = cached()
    width: float = cached()

    def __init__(self, category_limit: int, **shared: Any) -> None:
        delay = shared["delay"]
        super().__init__(
            **shared,
            additive=Additive(copies=2 if delay else 1, category_limit=category_limit),
            experts=Experts(),
            autoregression=Autoregression(),
            widths=Width(),
            mixture=Mixture(),
            calibration=Calibration(),
            past=Past(delay=delay, length=_QUICK_PARAMETERS),
            ticket=Ticket(_NOTES),
        )
        self.examples().copies = self.additive.copies if self.examples().ring else 2

    @inner
    def examples(self) -> Examples:
        return self.neighborhood.memory  # type: ignore[return-value]

    def distribution(self) -> TargetDistribution:
        """Return a copy of the answer at hand."""
        kernels = self.mixture.kernels[:, : self.mixture.count].copy()
        shifts, span = self.calibration.current.copy(), self.examples().span
        return KernelDistribution(
            self.mean, self.widths.n_errors, self.width, kernels, shifts, span.floor, span.ceiling
        )

    @method
    def answer_event(self, x: Object) -> float:
        """Return the mean for `x`, or NaN if it must be read in Python."""
        return self._answer() if self.take_event(x, ANY_KEYS) else math.nan

    @threaded
    def answer_block(self, rows: Table, levels: Floats, out: Table) -> None:
        """Write each row's mean, and then its quantiles."""
        mixture, shifts, span = self.mixture, self.calibration.current, self.examples().span
        for i in range(len(out)):
            self.take_row(rows, i)
            out[i, 0] = self._answer()
            place = self.mean, self.width, span.floor, span.ceiling
            write_quantiles(mixture.kernels, mixture.count, shifts, place, levels, out[i, 1:])

    @inner
    def _answer(self) -> float:
        self.clip_row()
        self.consider(self.clock.passed + 1, 0, NOWHERE)
        self.spread()
        self.remember_query()
        return self.mean

    @inner
    def consider(self, number: float, delay: int, left_out: int) -> None:
        """Answer the row as the event of that number, from what was known `delay` events before."""
        near, memory, copy = self.neighborhood, self.examples(), 1 if delay else 0
        near.find(self.row, number - delay + _AGE, 0.0, number - delay, left_out)
        if left_out == NOWHERE:
            fit = self.additive.predict(copy, self.row, memory)
        else:
            fit = memory.fitted[1, left_out]
        self.anchor = self.base = self.mean = fit
        self.width = 0.0
        if near.count:
            self.base = self.experts.consult(near, memory, copy, fit)
            self.anchor = self.experts.mean
            self.autoregression.look_back(memory, delay, self.delay)
            self.width = self._gauge(memory)
            self.mean = self.autoregression.correct(memory, self.base, self.width)
            self.calibration.adapt(math.log(self.width / self.widths.unit(memory.span)))

    @inner
    def spread(self) -> None:
        """Build the mixture around the mean."""
        self.mixture.count = 0
        if self.neighborhood.count and self.width:
            self.mixture.build(self.neighborhood, self.examples(), self.mean, self.width)

    @inner
    def _gauge(self, memory: Examples) -> float:
        """Gather the signs of a large error, and return the width."""
        near, experts, widths = self.neighborhood, self.experts, self.widths
        errors = targets = residuals = mass = discord = 0.0
        for i, slot in enumerate(near.slots()):
            weight = math.sqrt(near.weights[i])
            errors += weight * abs(memory.error(slot))
            targets += weight * abs(experts.targets[i])
            residuals += weight * abs(experts.residuals[i])
            mass += weight
        for opinion in experts.blend.inputs:
            discord += abs(self.anchor + opinion - self.base) / len(experts.blend.inputs)
        span = memory.span
        widths.note(Sign.NEAR_ERRORS, errors / mass, span)
        widths.note(Sign.TARGETS, targets / mass, span)
        widths.note(Sign.RESIDUALS, residuals / mass, span)
        recent = self.autoregression.recent_error(memory, widths.typical)
        widths.note(Sign.RECENT_ERRORS, recent, span)
        widths.note(Sign.DISCORD, 2 * discord + 0.2 * widths.typical, span)
        widths.signs[Sign.LEVEL] = math.log(0.05 + 3 * span.level(self.base))
        widths.signs[Sign.REMOTENESS] = math.log(experts.kriging.variance) / 2
        return widths.predict(span)

    @inner
    def note_answer(self, notes: Floats) -> None:
        """Keep the answer and all its inputs: by the time of its target, the model knows more."""
        if len(notes):
            notes[_Note.ANCHOR], notes[_Note.BASE] = self.anchor, self.base
            notes[_Note.MEAN], notes[_Note.WIDTH] = self.mean, self.width
            notes[_Note.LOG_SIZE], k = self.calibration.log_size, _FIRST_INPUT
            for inputs in self._inputs():
                for value in inputs:
                    notes[k], k = value, k + 1

    @inner
    def recall(self, notes: Floats) -> None:
        """Put back what `note_answer` kept."""
        self.width = 0.0
        if len(notes) == _NOTES:
            for k in range(len(notes)):
                notes[k] = clip(notes[k], -FARTHEST, FARTHEST)
            self.anchor, self.base = notes[_Note.ANCHOR], notes[_Note.BASE]
            self.mean, self.width = notes[_Note.MEAN], max(notes[_Note.WIDTH], 0.0)
            self.calibration.log_size, k = notes[_Note.LOG_SIZE], _FIRST_INPUT
            for inputs in self._inputs():
                for i in range(len(inputs)):
                    inputs[i], k = notes[k], k + 1

    @inner
    def _inputs(self) -> tuple[Floats, Floats, Floats, Floats]:
        opinions, lags = self.experts.blend.inputs, self.autoregression.blend.inputs
        return opinions, lags, self.widths.signs, self.calibration.current
