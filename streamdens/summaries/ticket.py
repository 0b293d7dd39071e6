"""What a model needs to know of an answer, to learn its event later as if no time had passed."""

from __future__ import annotations

from streamdens.compiled import objects
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State


class Ticket(State):
    """The event's number, and whatever the summary has noted beside it. Python holds it as bytes.

    Notes are kept for each class, so a ticket from before a class was met has fewer.
    """

    values: Floats = cached("values")
    length: int = cached()  # 0 if the event in hand has no ticket

    def __init__(self, notes_a_class: int = 0) -> None:
        super().__init__()
        self.notes_a_class = notes_a_class

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"values": 1 + self.notes_a_class * layout.classes}

    @inner
    def number(self) -> float:
        """Return the number of the event in hand, or 0 if it has no ticket."""
        return self.values[0] if self.length > 0 and 1 <= self.values[0] <= 2.0**62 else 0.0

    @inner
    def notes(self) -> Floats:
        return self.values[1 : max(self.length, 1)]

    @inner
    def blank(self, number: float) -> Floats:
        """Start a ticket, and return its notes to be filled in."""
        self.values[0], self.length = number, len(self.values)
        return self.notes()

    @inner
    def take(self, ticket: int) -> None:
        """Read the bytes of a ticket. Empty ones stand for none."""
        self.length = objects.read_floats(ticket, self.values)
