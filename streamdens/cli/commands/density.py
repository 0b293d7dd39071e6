"""`streamdens density`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit

from streamdens import inspection
from streamdens.cli import summary
from streamdens.cli.chart import chart_lines
from streamdens.cli.models import QUANTILE_DENSITIES, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, OUTPUT, Answering, AsJson, Reading, Settings, option
from streamdens.cli.running import run
from streamdens.io.errors import InputError, import_extra

ModelName = StrEnum("ModelName", list(QUANTILE_DENSITIES))  # type: ignore[misc]


def density(
    reading: Reading,
    column: Annotated[str, option("--column", "COLUMN", COLUMNS, "The column of numbers.")],
    model: Annotated[
        ModelName | None, option("--model", None, None, "By default the saved one, or binned.")
    ] = None,
    settings: Settings = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", OUTPUT, "Draw the density, as PNG, SVG or PDF.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate how one column is distributed, and show its quantiles and a chart."""
    from streamdens.run import DensityEstimation, startup

    if plot and reading.by:
        raise InputError("--plot draws one density: leave out --by")
    if plot:
        outputs = {"--plot": plot, "--rejects": reading.rejects}
        startup.check_files(reading.source, reading.state, outputs, reading.broker_settings)
    figure = _blank_figure(plot) if plot else None
    recipe = Recipe(QUANTILE_DENSITIES, model, parse_settings(settings or []))
    outcome = run(DensityEstimation(column), recipe, reading, Answering())
    console, figures, found = outcome.console, outcome.figures, outcome.model
    summary.show(
        console, figures, summary.lines_of(figures) + summary.quantile_lines(found), as_json
    )
    if inspection.wrapper(found, "PerKey"):
        raise Exit(outcome.exit_code)
    if found.n_events and not as_json:
        console.print("", *chart_lines(found, console.width, console.options.ascii_only), sep="\n")
    if figure:
        _draw(found, figure)
        figure.savefig(plot)
    raise Exit(outcome.exit_code)


def _blank_figure(path: Path) -> Any:
    """Find out before the run, not after it, whether the picture can be made."""
    figure = import_extra("matplotlib.figure", "matplotlib").Figure(layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"--plot {path}: end the name in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {path.parent}")
    return figure


def _draw(model: Any, figure: Any) -> None:
    from streamdens.integrations import plot

    if not model.n_events:
        raise InputError("there is nothing to plot: no value was learnt")
    plot.density(model, ax=figure.subplots())
