"""The compiled side of a classifier: from an event to a probability for each class."""

from __future__ import annotations

from typing import Any

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, Table, cached, part
from streamdens.compiled.locks import is_open
from streamdens.compiled.objects import Object, dict_new, hand_over, put_floats
from streamdens.compiled.state import State
from streamdens.compiled.threads import threaded
from streamdens.summaries.summary import ANY_KEYS, NOTHING, Summary


class Predictor(State):
    """Asks a summary for the posterior of its row. It holds nothing that has to be saved."""

    summary: Summary = part()
    posterior: Floats = cached("classes")
    labels: int = cached()  # the address of their tuple
    classes: Ints = cached("classes")  # the summary's number for each of those labels
    shown: Floats = cached("classes")

    def prepare(self, labels: tuple[Any, ...], classes: list[int]) -> None:
        """Make room for the summary's classes, and take the order that an answer lists them in."""
        self._allocate(self.summary.layout, {})
        self._labels, self.labels = labels, id(labels)
        self.classes[:] = classes
        self.rebuild()

    @inner
    def predict(self) -> None:
        self.summary.predict(self.posterior)

    @method
    def predict_event(self, x: Object, gate: Object) -> Object:
        """Return the posterior as a dict. It is empty if `x` must be read in Python, or `gate` is
        not open: a caller that holds the lock passes UNLOCKED.
        """
        result = dict_new()  # first, since it may collect garbage, and so let other threads run
        if result != 0 and is_open(gate) and self.summary.take_event(x, ANY_KEYS):
            self.summary.clip_row()
            self.predict()
            for i, k in enumerate(self.classes):
                self.shown[i] = self.posterior[k]
            result = put_floats(result, self.labels, self.shown)
        return hand_over(result)

    @threaded
    def predict_block(self, rows: Table, out: Table) -> None:
        for i in range(len(out)):
            self._predict_row(rows, i, out)

    @method
    def test_then_learn_rows(
        self, rows: Table, labels: Ints, weights: Floats, times: Floats, start: int, out: Table
    ) -> int:
        """Like the summary's `learn_rows`, but first write each row's posterior."""
        self.summary.ticket.length = 0
        for i in range(start, len(labels)):
            self._predict_row(rows, i, out)
            if self.summary.learn(labels[i], weights[i], times[i]) != NOTHING:
                return i
        return len(labels)

    @inner
    def _predict_row(self, rows: Table, i: int, out: Table) -> None:
        self.summary.take_row(rows, i)
        self.summary.clip_row()
        self.predict()
        for k in range(len(self.posterior)):
            out[i, k] = self.posterior[k]
