"""Records that a program feeds to a run, in place of a source that is read."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamdens.io.errors import BadEvent
from streamdens.io.objects import parse_object
from streamdens.io.source import SIZE_LIMIT, TOO_LONG, Record, Records, Source
from streamdens.run.state import State


class Pushed(Source):
    """A record's mark is its number. It is read as a line of JSON Lines would be."""

    name, key = "the program", None

    def __init__(self, state: State) -> None:
        self._state = state

    def advance(self, mark: int) -> None:
        self._state.fed = mark

    def record(self, given: Mapping[str, Any] | str) -> Record:
        number = self._state.fed + 1
        text = given if isinstance(given, str) else json.dumps(dict(given), default=_plain)
        if len(text) > SIZE_LIMIT:
            return number, text[:200], BadEvent(TOO_LONG)
        return number, text, parse_object(text)

    def records(self) -> Records:
        return iter(())

    def place(self, mark: int) -> str:
        return f"record {mark}"

    def close(self) -> None:
        pass


def _plain(value: object) -> object:
    """Give JSON a value for a type that it lacks. Dates and decimals read well as text."""
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)
