"""What the quickly tuned parameters were `label_delay` events ago."""

from __future__ import annotations

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.regressors.span import FARTHEST

_PERIODS = 7  # in one delay


class Past(State):
    """A ring of the parameters, once for each period.

    With today's, a late event's answer would look too good: they have learnt from the events just
    before it, whose errors are often like its own.
    """

    delay: int = fixed()
    length: int = fixed()
    parameters: Table = saved("past.snapshots", "periods", "values", low=-FARTHEST, high=FARTHEST)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        is_used = bool(self.delay and layout.classes)
        return {"periods": (_PERIODS + 2) * is_used, "values": self.length * is_used}

    @inner
    def at(self, events: int) -> Floats:
        """Return the parameters of the period in which that many events had been learnt."""
        return self.parameters[events // (self.delay // _PERIODS + 1) % len(self.parameters)]
