"""`streamdens detect`."""

from typing import Annotated

from streamdens.cli.models import DETECTORS, Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings, option
from streamdens.cli.running import run


def detect(
    reading: Reading,
    answering: Answering,
    threshold: Annotated[
        float,
        option("--threshold", "SCORE", None, "0.99 flags about 1% of a steady stream."),
    ] = 0.99,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Score each event, write it out if it is unusual, then learn it."""
    from streamdens.run import AnomalyDetection

    recipe = Recipe(DETECTORS, None, parse_settings(settings or []))
    run(AnomalyDetection(threshold), recipe, reading, answering.with_output()).report(as_json)
