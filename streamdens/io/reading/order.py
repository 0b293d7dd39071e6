"""Notices a file that has its newest row first."""

from collections.abc import Hashable
from contextlib import suppress

from streamdens.events import times
from streamdens.io.errors import BadEvent, InputError
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.dates import Time
from streamdens.io.reading.parser import RecordParser
from streamdens.io.source import Record

# Shuffled times go back in about half of their steps, and in 16 of 20 once in 100,000 files.
JUDGED_STEPS, FEWEST_STEPS, BACKWARD_SHARE = 20, 4, 0.8
JUDGED_EVENTS = 50_000


class NewestFirst(InputError):
    """A source whose times run backwards."""


class OrderCheck:
    """Refuses a source whose first steps in time, within each key, nearly all go back."""

    def __init__(self, name: str, columns: Columns, is_wanted: bool) -> None:
        self.is_open = is_wanted and bool(columns.time or columns.time_feature)
        """Whether it needs more events."""
        self._name, self._columns = name, columns
        self._latest: dict[Hashable, float] = {}
        self._events = self._steps = self._backward = 0

    def preview(self, parser: RecordParser, sample: list[Record]) -> None:
        """Judge the top of a file before anything is learnt or written, if it has enough steps."""
        trial = OrderCheck(self._name, self._columns, self.is_open)
        for _, _, fields in sample:
            if trial.is_open and not isinstance(fields, BadEvent):
                with suppress(BadEvent):
                    trial.take(*parser.key_and_time(*fields))

    def take(self, key: Hashable, t: Time | None) -> None:
        self._events += 1
        if t is not None:
            seconds = t if isinstance(t, float) else times.split(t)[0]
            before, self._latest[key] = self._latest.get(key, seconds), seconds
            self._steps += seconds != before
            self._backward += seconds < before
        if self._steps == JUDGED_STEPS or self._events == JUDGED_EVENTS:
            self.close()

    def close(self) -> None:
        """Judge by the events so far."""
        self.is_open, self._latest = False, {}
        if self._steps >= FEWEST_STEPS and self._backward >= BACKWARD_SHARE * self._steps:
            raise NewestFirst(
                f"{self._name} has its newest row first: its time goes back in {self._backward} of "
                f"the first {self._steps} steps. Each event is judged by those before it, so sort "
                "the rows by time, oldest first"
            )
