"""What a command does with each event, and what it has to work with."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streamdens.cli.state import Checkpoint
from streamdens.io.output import Output
from streamdens.io.reading.blocks import Observations
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.parser import Observation
from streamdens.io.rejects import Rejects
from streamdens.io.source import Record, Source

# A figure of the summary: its key and value in JSON, and its title and text for a person.
# Either may be left out, with an empty key or with None.
Figure = tuple[str, Any, tuple[str, str] | None]


@dataclass(frozen=True)
class Setting:
    source: Source
    columns: Columns
    state: Checkpoint
    output: Output | None
    rejects: Rejects
    learning: bool


class Job(ABC):
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.model = setting.state.model
        self.other_records = 0
        """How many of the records that it has handled were no events."""
        self.has_news = False  # rows that wait for `commit`, which should come at once
        self.takes_blocks = False

    def begin(self) -> None:  # noqa: B027
        """Do what comes before the first event, once the outputs are open."""

    def commit(self, save: Callable[[], None]) -> None:
        """Save the state, by calling `save`."""
        save()

    @abstractmethod
    def handle(self, event: Observation, record: Record) -> None:
        """Answer and learn one event, or raise ValueError or TypeError having changed nothing."""

    def handle_block(self, events: Observations) -> bool:
        """Do what `handle` would for each event, or return False having changed nothing."""
        return False

    @abstractmethod
    def figures(self) -> list[Figure]:
        """Give this job's part of the summary. The first figure is also shown as progress."""

    def finish(self) -> None:  # noqa: B027
        """Say what can be said only at the end of the run."""

    def output_columns(self) -> list[str] | None:
        """Name the columns of a table of answers, if they are known before the first answer."""
        return None


def unused_name(name: str, taken: Any) -> str:
    """Name a column of ours so that it hides none of the user's."""
    while name in taken:
        name = f"_{name}"
    return name
