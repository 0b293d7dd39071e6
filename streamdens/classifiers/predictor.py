"""The compiled side of a classifier: from an event to a probability for each class."""

from __future__ import annotations

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, part
from streamdens.compiled.objects import Object, address, as_dict, hand_over
from streamdens.compiled.state import State
from streamdens.summaries.summary import ANY_KEYS, Summary


class Predictor(State):
    """Asks a summary for the posterior of its row. It holds nothing that has to be saved."""

    summary: Summary = part()
    posterior: Floats = cached("classes")

    def prepare(self) -> None:
        """Make room for the summary's classes."""
        self._allocate(self.summary.layout, {})
        self.rebuild()

    @inner
    def predict(self) -> None:
        self.summary.predict(self.posterior)

    @method
    def predict_event(self, x: Object, labels: Object) -> Object:
        """Return the posterior as a dict, which is empty if `x` must be read in Python."""
        is_read = self.summary.take_event(x, ANY_KEYS)
        if is_read:
            self.summary.clip_row()
            self.predict()
        return hand_over(as_dict(address(labels), self.posterior[: len(self.posterior) * is_read]))

    @method
    def predict_block(self, rows: Table, out: Table) -> None:
        for i in range(len(out)):
            self.summary.take_row(rows, i)
            self.summary.clip_row()
            self.predict()
            for k in range(len(self.posterior)):
                out[i, k] = self.posterior[k]
