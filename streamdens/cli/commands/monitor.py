"""`streamdens monitor`."""

from enum import StrEnum
from typing import Annotated

from streamdens.cli.models import MONITORS, Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings, option
from streamdens.cli.running import run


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
    from streamdens.run import Monitoring

    flags = {"detector": model, "threshold": threshold, "span": span}
    given = [f"{name}={value}" for name, value in flags.items() if value is not None]
    recipe = Recipe(MONITORS, None, parse_settings([*(settings or []), *given]))
    run(Monitoring(), recipe, reading, answering.with_output()).report(as_json)
