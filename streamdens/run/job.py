"""What a run does with each event, and what it has to work with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from streamdens import inspection
from streamdens.io.errors import BadEvent
from streamdens.io.reading.blocks import Observations
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.dates import Dates
from streamdens.io.reading.parser import Observation
from streamdens.io.rejects import Rejects
from streamdens.io.source import Record, Source
from streamdens.run.state import State

Row = dict[str, Any]


@dataclass
class Context:
    """The parts of a run that its job may use."""

    source: Source
    columns: Columns
    dates: Dates
    state: State
    rejects: Rejects
    learning: bool
    wants_rows: bool = True
    """False if nobody takes the rows, so that the job need not make them."""
    is_table: bool = False
    """Whether the rows go to CSV or TSV, whose cells cannot nest."""
    incidents: int = 0
    """How many incidents this run has announced, which is none of those in a source's history."""


class Job(ABC):
    """Turns events into rows. The constructor takes its options, and `start` its run."""

    columns = Columns()
    """The roles that it gives to columns itself, such as the target."""
    needs_target = False
    may_join = False
    """Whether it goes on joining labels, unasked, if its model does that."""
    announces = False
    """Whether its rows are rare, must go out at once, and must come exactly once."""
    copies_columns = False
    """Whether its rows have the source's own columns, which a first record may add to."""
    takes_any_model = False
    """Whether it works with river's own models too."""
    takes_blocks = False
    refuses_late = False
    """Whether `handle` may hold an event that it will refuse later."""

    def start(self, context: Context) -> None:
        """Take the model, or raise `InputError` if it does not suit."""
        self.context, self.model = context, context.state.model
        self.needs_order = context.learning
        """Whether its results depend on the events coming oldest first."""
        self.other_records = 0
        """How many of the records that it has handled were no events."""

    @abstractmethod
    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        """Answer and learn one event, or raise ValueError or TypeError having changed nothing."""

    def check(self, event: Observation, classes: Sequence[Hashable]) -> None:
        """Raise as `handle` would, and change nothing. `classes` are all that came before it."""
        x, _, _, t, _ = event
        if self.context.learning:
            # The one column of such a job is a number, which the model may call otherwise.
            only = self.context.columns.only
            self._check_event({name: x[name] for name in x if name != only} if only else x, t)

    def answer(self, event: Observation, record: Record) -> Sequence[Row]:
        """Give an event's rows without learning, holding or counting it."""
        if not hasattr(self.model, "score_one"):
            raise BadEvent("this job has no answer for an event that it does not learn")
        x, _, _, t, id = event
        columns = self.context.columns
        row = {name: x.get(name) for name in columns.keys} | (
            {columns.id: id} if columns.id else {}
        )
        return [row | {unused_name("score", row): self.model.score_one(x, t)}]

    @cached_property
    def _check_event(self) -> Callable[[dict[str, Any], Any], object]:
        return inspection.event_checker(self.model)

    def handle_block(self, events: Observations) -> Sequence[Row] | None:
        """Do what `handle` would for each event, or return None having changed nothing."""
        return None

    def pause(self) -> Sequence[Row]:
        """Give the rows that are due to time passing, while the source is waited for."""
        return ()

    def finish(self) -> Sequence[Row]:
        """Give the rows, and log the messages, that belong to the end of a run."""
        return ()

    def obstacle_to_reordering(self) -> str | None:
        """Say what the user must do before its rows can come in another order than the source's."""
        return None

    def output_columns(self) -> list[str]:
        return []

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """Give this job's running scores or counts. The first is also shown as progress."""

    def results(self) -> dict[str, Any]:
        """Give what ends the summary, and is too costly to show as progress."""
        return {}


def unused_name(name: str, taken: Container[str]) -> str:
    """Name a column of ours so that it hides none of the user's."""
    while name in taken:
        name = f"_{name}"
    return name
