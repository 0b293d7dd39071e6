"""`streamdens monitor`."""

from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit

from streamdens.cli.job import Figure, Setting, unused_name
from streamdens.cli.models import MONITORS, Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings, option
from streamdens.cli.outbox import Announcing
from streamdens.cli.run import Run
from streamdens.io.errors import InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record

COLUMNS = ("status", "start", "last", "events", "peak", "causes")


class DetectorName(StrEnum):
    SERIES = "series"
    DENSITY = "density"


def monitor(
    reading: Reading,
    answering: Answering,
    model: Annotated[
        DetectorName | None,
        option("--model", None, None, "series, the default, or density for events in no order."),
    ] = None,
    threshold: Annotated[
        float | None,
        option("--threshold", "SCORE", None, "Opens an incident. The default suits paging."),
    ] = None,
    span: Annotated[
        str | None,
        option("--span", "LENGTH", None, "A longer change is the new normal: 1000 events, or 6h."),
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Write a row when an incident opens, and another when it closes."""
    if answering.no_learn:
        raise InputError("a monitor follows its stream, so it cannot take --no-learn")
    flags = {"detector": model, "threshold": threshold, "span": span}
    given = [f"{name}={value}" for name, value in flags.items() if value is not None]
    recipe = Recipe(MONITORS, None, parse_settings([*(settings or []), *given]))
    answering = replace(answering, output=answering.output or "-")
    outcome = Run(reading, answering, recipe, partial(Monitoring, state=reading.state)).execute()
    outcome.print(as_json)
    raise Exit(outcome.exit_code)


class Monitoring(Announcing):
    def __init__(self, setting: Setting, state: Path | None) -> None:
        super().__init__(setting, state)
        self._key = setting.columns.key
        self._copied = [name for name in (self._key, setting.columns.id) if name is not None]
        self._names = [unused_name(name, self._copied) for name in COLUMNS]
        self._opened = 0

    def handle(self, event: Observation, record: Record) -> None:
        x, _, w, t, id = event
        before = self._incident(x)
        self.model.learn_one(x, w, t)
        after = self._incident(x)
        if (before is None) != (after is None):
            self._opened += before is None
            copied = {name: x[name] if name == self._key else id for name in self._copied}
            cells = _cells("open", after) if before is None else _cells("closed", before)
            self.announce(copied | dict(zip(self._names, cells, strict=True)))

    def _incident(self, x: dict[str, Any]) -> Any:
        monitor = self.model if self._key is None else self.model.get(x.get(self._key))
        return None if monitor is None else monitor.incident

    def output_columns(self) -> list[str]:
        return [*self._copied, *self._names]

    def figures(self) -> list[Figure]:
        return [("incidents", self._opened, ("incidents", f"{self._opened:,}"))]


def _cells(status: str, incident: Any) -> tuple[Any, ...]:
    shares = {name: round(share, 3) for name, share in incident.causes.items()}
    causes = {name: share for name, share in shares.items() if share}
    start, last = _moment(incident.start), _moment(incident.last)
    return status, start, last, incident.events, incident.peak, causes


def _moment(moment: datetime | float) -> str | float:
    """Write a time in ISO 8601. The command reads times as floats, so an int numbers an event."""
    if isinstance(moment, float):
        moment = datetime.fromtimestamp(moment, UTC)
    return moment.isoformat() if isinstance(moment, datetime) else moment
