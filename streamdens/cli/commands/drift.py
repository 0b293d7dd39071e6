"""`streamdens drift`."""

import copy
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from typer import Exit

from streamdens.cli.job import Figure, Setting, unused_name
from streamdens.cli.models import Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings
from streamdens.cli.outbox import Announcing
from streamdens.cli.run import Run
from streamdens.io.errors import InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record

_OWN_COLUMNS = ("event", "feature", "kind", "size", "description")


def drift(
    reading: Reading, answering: Answering, settings: Settings = None, as_json: AsJson = False
) -> None:
    """Write a row for each feature that changes, and say how."""
    if reading.weight is not None:
        raise InputError("drift takes no --weight, since its tests count events")
    answering = replace(answering, output=answering.output or "-")
    recipe = Recipe({"drift": "DensityDrift"}, None, parse_settings(settings or []))
    outcome = Run(reading, answering, recipe, partial(DriftReports, state=reading.state)).execute()
    outcome.print(as_json)
    raise Exit(outcome.exit_code)


class DriftReports(Announcing):
    def __init__(self, setting: Setting, state: Path | None) -> None:
        super().__init__(setting, state)
        # A test needs the events before it, so without learning a copy takes them.
        self._tested = self.model if setting.learning else copy.deepcopy(self.model)
        self._key: Any = setting.columns.key
        theirs = {"key": self._key, "id": setting.columns.id, "time": setting.columns.time}
        self._context = {role: name for role, name in theirs.items() if name is not None}
        self._own = [unused_name(name, self._context.values()) for name in _OWN_COLUMNS]
        self._changes = 0

    def handle(self, event: Observation, record: Record) -> None:
        x, _, _, t, identifier = event
        self._tested.update(x, t)
        if changes := self._tested.changes:
            time = None if t is None else datetime.fromtimestamp(t, UTC).isoformat()
            values = {"key": x.get(self._key), "id": identifier, "time": time}
            self._write({name: values[role] for role, name in self._context.items()}, changes)

    def _write(self, context: dict[str, Any], changes: list[Any]) -> None:
        for change in changes:
            cells = change.event, change.feature, change.kind, round(change.size, 3), str(change)
            self.announce(context | dict(zip(self._own, cells, strict=True)))
        self._changes += len(changes)

    def output_columns(self) -> list[str]:
        return [*dict.fromkeys(self._context.values()), *self._own]

    def figures(self) -> list[Figure]:
        return [("changes", self._changes, ("changes", f"{self._changes:,}"))]
