"""Records that a program feeds to a run, in place of a source that is read."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streamdens.io.errors import BadEvent
from streamdens.io.objects import object_columns, parse_object
from streamdens.io.source import SIZE_LIMIT, TOO_LONG, Outline, Record, RecordBatch, Records, Source
from streamdens.run.state import State


class Pushed(Source):
    """A record's mark is its number. It is read as a line of JSON Lines would be."""

    name, key = "the program", None

    def __init__(self, state: State) -> None:
        self._state = state
        self.texts: Sequence[str] = ()
        """The records of the request in hand, for `peek_block`."""

    def advance(self, mark: int) -> None:
        self._state.fed = mark

    def read(self, texts: Sequence[str]) -> list[Record]:
        """Give the records that these would be, if they came next."""
        return [
            (number, text, parse_object(text))
            if len(text) <= SIZE_LIMIT
            else (number, text[:200], BadEvent(TOO_LONG))
            for number, text in enumerate(texts, self._state.fed + 1)
        ]

    def peek_block(self, length: int, outline: Outline) -> RecordBatch | None:
        texts = list(self.texts[:length])
        columns = max(map(len, texts)) <= SIZE_LIMIT and object_columns(texts, outline)
        return RecordBatch(self._state.fed + length, columns, texts) if columns else None

    def advance_block(self, block: RecordBatch) -> None:
        self.advance(block.mark)

    def records(self) -> Records:
        return iter(())

    def place(self, mark: int) -> str:
        return f"record {mark}"

    def close(self) -> None:
        pass


def as_text(record: Mapping[str, Any] | str) -> str:
    return record if isinstance(record, str) else json.dumps(dict(record), default=_plain)


def _plain(value: object) -> object:
    """Give JSON a value for a type that it lacks. Dates and decimals read well as text."""
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)
