"""`streamdens regress`."""

from typing import Annotated

from streamdens.cli.models import REGRESSORS, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, OUTPUT, Answering, AsJson, Reading, Settings, option
from streamdens.cli.running import run
from streamdens.cli.wrapping import Lateness


def regress(
    reading: Reading,
    answering: Answering,
    lateness: Lateness,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", COLUMNS, "The number. A state file remembers it."),
    ] = None,
    coverage: Annotated[
        float, option("--coverage", "P", OUTPUT, "The share of targets between low and high.")
    ] = 0.9,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Predict a number for each event, with an interval, score that, then learn the event."""
    from streamdens.run import Regression

    delay, joins = lateness.label_delay, lateness.join_labels
    job = Regression(target, label_delay=delay, join_labels=joins, coverage=coverage)
    recipe = Recipe(REGRESSORS, None, parse_settings(settings or []), {"label_delay": delay})
    run(job, recipe, reading, answering, lateness).report(as_json)
