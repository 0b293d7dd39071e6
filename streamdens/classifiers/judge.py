"""The compiled side of a classifier: from an event to a probability for each class."""

from __future__ import annotations

from typing import Any

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, part
from streamdens.compiled.objects import Object, address, as_dict, hand_over
from streamdens.compiled.state import State
from streamdens.summaries.summary import ANY_KEYS


class Judge(State):
    """Asks a summary for the posterior of its row. It holds nothing that has to be saved."""

    summary: Any = part()
    posterior: Floats = cached("classes")

    @inner
    def judge(self) -> None:
        self.summary.predict(self.posterior)

    @method
    def judge_event(self, x: Object, labels: Object) -> Object:
        """Return the posterior as a dict, which is empty if `x` must be read in Python."""
        is_read = self.summary.take_event(x, ANY_KEYS)
        if is_read:
            self.summary.clip_row()
            self.judge()
        return hand_over(as_dict(address(labels), self.posterior[: len(self.posterior) * is_read]))

    @method
    def judge_block(self, rows: Table, out: Table) -> None:
        for i in range(len(out)):
            self.summary.take_row(rows, i)
            self.summary.clip_row()
            self.judge()
            for k in range(len(self.posterior)):
                out[i, k] = self.posterior[k]
