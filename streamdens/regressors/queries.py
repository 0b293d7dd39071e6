"""How the regressor answers queries, and what it notes of an answer whose target comes late."""

from __future__ import annotations

import enum
import math

from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, part
from streamdens.compiled.objects import Object
from streamdens.compiled.threads import threaded
from streamdens.regressors.arrangement import Arrangement
from streamdens.regressors.autoregression import Lag
from streamdens.regressors.calibration import LEVELS
from streamdens.regressors.experts import Expert
from streamdens.regressors.kernel_distribution import KernelDistribution
from streamdens.regressors.meters import fit_goes_back, target_direction
from streamdens.regressors.prediction import Prediction
from streamdens.regressors.quantiles import write_quantiles
from streamdens.regressors.sorting import carries_on, goes_back
from streamdens.regressors.span import FARTHEST
from streamdens.regressors.width import Indicator
from streamdens.summaries.reservoir import NOWHERE
from streamdens.summaries.summary import ANY_KEYS


class _Note(enum.IntEnum):
    """A ticket's first notes. The inputs of the blends, the width and the calibration follow."""

    ANCHOR = 0
    BASE = 1
    MEAN = 2
    WIDTH = 3
    LOG_SIZE = 4
    STRETCH = 5
    N_ERRORS = 6


_FIRST_INPUT = len(_Note)
NOTES = _FIRST_INPUT + len(Expert) + len(Lag) + len(Indicator) + len(LEVELS)


class Answering(Prediction):
    """Each different row that is asked about is taken to lie one event further ahead.

    A query that belongs in the past of a sorted stream gets NaN, and is left to Python.
    """

    arrangement: Arrangement = part()
    goes_back: bool = cached()  # of the latest query
    first_back: int = cached()  # the place from which all queries are held out, or 0
    is_followed: bool = cached()  # whether the latest lesson came after a query

    def distribution(self) -> KernelDistribution:
        """Return a copy of the answer at hand."""
        support, at = self.examples().support, tuple(self.placement.tolist())
        kernels = self.shape.kernels[:, : self.shape.count].copy()
        shifts, atoms = self.calibration.current.copy(), support.atoms().copy()
        return KernelDistribution(at[0], self.widths.n_errors, kernels, shifts, atoms, at)

    @method
    def answer_event(self, x: Object, is_next: bool) -> float:
        """Return the mean for `x`, or NaN. The caller may know that it is the stream's next."""
        self.goes_back = False
        return self.answer(is_next) if self.take_event(x, ANY_KEYS) else math.nan

    @inner
    def place_row(self) -> None:
        self._place()

    @threaded
    def answer_block(self, rows: Table, levels: Floats, out: Table) -> None:
        """Write the mean, and any interval's ends, of each row whose mean is still NaN."""
        shape, shifts, support = self.shape, self.calibration.current, self.examples().support
        for i in range(len(out)):
            if math.isnan(out[i, 0]):
                self.take_row(rows, i)
                out[i, 0] = self.answer(False)
                if len(levels) and not self.goes_back:
                    kernels, atoms, at, ends = shape.kernels, support.atoms(), self.at(), out[i, 1:]
                    write_quantiles(kernels, shape.count, shifts, atoms, at, levels, True, ends)

    @inner
    def answer(self, is_next: bool) -> float:
        memory = self.examples()
        self.clip_row()
        place, self.goes_back = (0, False) if is_next else self._place()
        if self.goes_back:
            return math.nan
        lead = (place + self.clock.passed - memory.now) * self.leads.is_dependent
        self.offset = memory.regimes.present()
        self.consider(self.clock.passed + 1, 0, place * self.leads.is_dependent, NOWHERE)
        self.conclude(lead)
        self.spread()
        self.remember_query()
        self.asked_at *= lead == 0  # learning may reuse only an answer for the next event
        return self.placement[0]

    @inner
    def _place(self) -> tuple[int, bool]:
        """Return the query's place among those since the last lesson, and whether it goes back.

        Where queries and lessons take turns, the query is expected to be the next event.
        """
        memory, row, n_before = self.examples(), self.row, self.idleness.count
        place = self.idleness.note_query(row)
        self.is_followed &= place == 0
        if not memory.ring:
            return place, False
        is_held_out, is_new = self._is_held_out(), n_before == place < self.idleness.count
        if is_new and not self.first_back and self.arrangement.weigh(row, memory):
            self.first_back = place
        # After one that went back the others are held out too, unless a timestamp says otherwise.
        if (0 < self.first_back <= place or is_held_out) and not carries_on(row, memory):
            return place, True
        is_back = goes_back(row, memory, self.is_followed)
        if is_back and place < self.idleness.count:
            self.first_back = min(self.first_back or place + 1, place + 1)
        return place, is_back

    @inner
    def _is_held_out(self) -> bool:
        """Tell whether the query was held out of a file that is sorted by its target."""
        memory = self.examples()
        if self.is_followed and not (
            target_direction(memory)
            and fit_goes_back(self.additive.predict(0, self.row, memory), memory)
        ):
            return False
        return self.arrangement.test(memory)

    @inner
    def forget_queries(self) -> None:
        self.is_followed, self.first_back = self.idleness.count > 0, 0
        self.arrangement.is_tested = False
        self.idleness.reset()

    @inner
    def note_answer(self, notes: Floats) -> None:
        """Keep the answer and all its inputs: by the time of its target, the model knows more."""
        if len(notes):
            notes[_Note.ANCHOR], notes[_Note.BASE] = self.anchor, self.base
            notes[_Note.MEAN], notes[_Note.WIDTH] = self.mean, self.width
            notes[_Note.STRETCH], notes[_Note.N_ERRORS] = self.stretch_factor, self.widths.n_errors
            notes[_Note.LOG_SIZE], k = self.calibration.log_size, _FIRST_INPUT
            for inputs in self._inputs():
                for value in inputs:
                    notes[k], k = value, k + 1

    @inner
    def recall(self, notes: Floats) -> None:
        """Put back what `note_answer` kept."""
        self.width = 0.0
        if len(notes) == NOTES:
            for k in range(len(notes)):
                notes[k] = clip(notes[k], -FARTHEST, FARTHEST)
            self.anchor, self.base = notes[_Note.ANCHOR], notes[_Note.BASE]
            self.mean, self.width = notes[_Note.MEAN], max(notes[_Note.WIDTH], 0.0)
            self.widths.n_errors_then = notes[_Note.N_ERRORS]
            self.stretch_factor = clip(notes[_Note.STRETCH], 0.1, 1e9)
            self.calibration.log_size, k = notes[_Note.LOG_SIZE], _FIRST_INPUT
            for inputs in self._inputs():
                for i in range(len(inputs)):
                    inputs[i], k = notes[k], k + 1

    @inner
    def _inputs(self) -> tuple[Floats, Floats, Floats, Floats]:
        opinions, lags = self.experts.blend.inputs, self.autoregression.blend.inputs
        return opinions, lags, self.widths.indicators, self.calibration.current
