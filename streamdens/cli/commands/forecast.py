"""`streamdens forecast`."""

from typing import Annotated

from streamdens.cli.models import Recipe, parse_settings
from streamdens.cli.options import (
    COLUMNS,
    OUTPUT,
    Answering,
    AsJson,
    OutputFormat,
    Reading,
    Settings,
    option,
)
from streamdens.cli.running import run


def forecast(
    reading: Reading,
    column: Annotated[str, option("--column", "COLUMN", COLUMNS, "The column of numbers.")],
    horizon: Annotated[int, option("--horizon", "N", OUTPUT, "How many steps to forecast.")],
    every: Annotated[
        int | None, option("--every", "K", OUTPUT, "Also forecast after every K values of a key.")
    ] = None,
    coverage: Annotated[
        float, option("--coverage", "P", OUTPUT, "The share of values between low and high.")
    ] = 0.9,
    output: Annotated[
        str, option("--output", "FILE", OUTPUT, "Write the forecasts here; - is standard output.")
    ] = "-",
    output_format: Annotated[
        OutputFormat | None,
        option("--output-format", None, OUTPUT, "By default, as the name or the input suggests."),
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Forecast the steps after the end of a series, each with an interval."""
    from streamdens.run import Forecasting

    job = Forecasting(column, horizon, every=every, coverage=coverage)
    recipe = Recipe({"adaptive": "AdaptiveForecaster"}, None, parse_settings(settings or []))
    run(job, recipe, reading, Answering(output=output, output_format=output_format)).report(as_json)
