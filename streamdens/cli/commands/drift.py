"""`streamdens drift`."""

from streamdens.cli.models import Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings
from streamdens.cli.running import run


def drift(
    reading: Reading, answering: Answering, settings: Settings = None, as_json: AsJson = False
) -> None:
    """Write a row for each feature that changes, and say how."""
    from streamdens.run import DriftDetection

    recipe = Recipe({"drift": "DensityDrift"}, None, parse_settings(settings or []))
    run(DriftDetection(), recipe, reading, answering.with_output()).report(as_json)
