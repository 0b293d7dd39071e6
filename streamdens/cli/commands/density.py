"""`streamdens density`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit

from streamdens import inspection
from streamdens.cli.chart import chart_lines
from streamdens.cli.job import Figure, Job, Setting
from streamdens.cli.models import QUANTILE_DENSITIES, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, OUTPUT, Answering, AsJson, Reading, Settings, option
from streamdens.cli.outcome import count_figure, keyed_quantile_figures, quantile_figures
from streamdens.cli.run import Run
from streamdens.events.spelling import name_key
from streamdens.io.errors import InputError, import_extra
from streamdens.io.reading.kinds import NUMERIC
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record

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
    if plot and reading.by:
        raise InputError("--plot draws one density: leave out --by")
    figure = _blank_figure(plot) if plot else None
    recipe = Recipe(QUANTILE_DENSITIES, model, parse_settings(settings or []))
    outcome = Run(reading, Answering(), recipe, Estimation, only=column).execute()
    if keyed := inspection.wrapper(outcome.model, "PerKey"):
        outcome.figures.extend(keyed_quantile_figures(keyed))
        outcome.print(as_json)
        raise Exit(outcome.exit_code)
    outcome.figures.extend(quantile_figures(outcome.model))
    outcome.print(as_json)
    console = outcome.console
    if outcome.model.n_events and not as_json:
        lines = chart_lines(outcome.model, console.width, console.options.ascii_only)
        console.print("", *lines, sep="\n")
    if figure:
        _draw(outcome.model, figure)
        figure.savefig(plot)
    raise Exit(outcome.exit_code)


class Estimation(Job):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        column, kinds = str(setting.columns.only), setting.state.kinds
        self._column, self._key = column, setting.columns.key
        self._missing = 0
        # A model that was taught bare numbers in Python has a name of its own for them.
        [self._feature, *others] = self.model.features or [column]
        is_other = isinstance(self._feature, str) and name_key(self._feature) != name_key(column)
        if others or is_other or any(inspection.is_nominal(self.model).values()):
            names = ", ".join(map(repr, self.model.features))
            raise InputError(f"the saved model is of {names}, not of the numbers in {column!r}")
        kinds.setdefault(column, NUMERIC)

    def handle(self, event: Observation, record: Record) -> None:
        x, _, w, t, _ = event
        value = x.get(self._column)
        if value is None or value != value:
            self._missing += 1
        else:
            key = {self._key: x.get(self._key)} if self._key is not None else {}
            self.model.learn_one({self._feature: value, **key}, w, t)

    def figures(self) -> list[Figure]:
        return [count_figure("missing", self._missing)]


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
