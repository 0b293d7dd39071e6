"""Labels that are held back for a number of events, to show what a deployment would see."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple


class Example(NamedTuple):
    """A labelled event, with what it takes to report it if the model refuses it."""

    x: dict[str, Any]
    y: Any
    w: float
    t: float | None
    place: str
    text: str


class DelayLine:
    """Passes each example to `learn` after `delay` more events.

    `held` has an entry for each of the latest events, with None for those that had no label.
    """

    def __init__(
        self, held: deque[Example | None], delay: int, learn: Callable[[Example], None]
    ) -> None:
        self.held = held
        self._delay = delay
        self._learn = learn

    def release(self) -> None:
        """Learn the examples that the next event makes due. One that raises stays."""
        while self.held and len(self.held) >= self._delay:
            if example := self.held[0]:
                self._learn(example)
            self.held.popleft()
