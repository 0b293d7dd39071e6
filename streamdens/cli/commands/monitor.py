"""`streamdens monitor`."""

import json
from enum import StrEnum
from typing import Annotated

from streamdens.cli.models import MONITORS, Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings, option
from streamdens.cli.running import run
from streamdens.io.errors import InputError


class DetectorName(StrEnum):
    SERIES = "series"
    DENSITY = "density"


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"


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
    min_severity: Annotated[
        Severity | None,
        option("--min-severity", None, None, "critical, the default, or warning for both."),
    ] = None,
    direction: Annotated[
        list[str] | None,
        option("--direction", "[COLUMN=]SIDE", None, "up, down or both. Repeat it for columns."),
    ] = None,
    hold: Annotated[
        str | None,
        option("--hold", "LENGTH", None, "How long a departure must last: 3 events, or 10m."),
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Write a row when an incident opens, and another when it closes."""
    from streamdens.run import Monitoring

    flags = {"detector": model, "threshold": threshold, "span": span, "hold": hold}
    flags |= {"min_severity": min_severity, "direction": _direction(direction or [])}
    given = [f"{name}={value}" for name, value in flags.items() if value is not None]
    recipe = Recipe(MONITORS, None, parse_settings([*(settings or []), *given]))
    run(Monitoring(), recipe, reading, answering.with_output()).report(as_json)


def _direction(given: list[str]) -> str | None:
    """Return the repeated flag as the text of one setting."""
    pairs = [each.rpartition("=") for each in given]
    if all(name for name, _, _ in pairs):
        return json.dumps({name: side for name, _, side in pairs}) if pairs else None
    if len(given) > 1:
        raise InputError("--direction takes one SIDE for all columns, or a COLUMN=SIDE for each")
    return given[0]
