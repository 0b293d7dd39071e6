"""`streamdens regress`."""

from typing import Annotated, Any

from typer import Exit

from streamdens.cli.job import Setting
from streamdens.cli.models import REGRESSORS, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, OUTPUT, Answering, AsJson, Reading, Settings, option
from streamdens.cli.run import Run
from streamdens.cli.supervised import Supervision
from streamdens.cli.wrapping import Lateness
from streamdens.evaluation.errors import ErrorScores
from streamdens.io.errors import InputError


def regress(
    reading: Reading,
    answering: Answering,
    lateness: Lateness,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", COLUMNS, "The number. Required, unless --no-learn is given."),
    ] = None,
    coverage: Annotated[
        float, option("--coverage", "P", OUTPUT, "The share of targets between low and high.")
    ] = 0.9,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Predict a number for each event, with an interval, score that, then learn the event."""
    if target is None and not answering.no_learn:
        raise InputError("pass --target COLUMN, to name the column that holds the number")
    if not 0 < coverage < 1:
        raise InputError(f"--coverage lies between 0 and 1, such as 0.9, not {coverage}")
    given = parse_settings(settings or [])
    recipe = Recipe(REGRESSORS, None, given, defaults={"label_delay": lateness.label_delay})

    def make_job(setting: Setting) -> Estimation:
        job = Estimation(setting, ErrorScores(setting.state.scores, coverage), lateness)
        if "label_delay" not in given:
            job.mention_delay()
        return job

    run = Run(reading, answering, recipe, make_job, target, lateness=lateness, is_numeric=True)
    outcome = run.execute()
    outcome.print(as_json)
    raise Exit(outcome.exit_code)


class Estimation(Supervision):
    def describe(self, answer: Any, note: Any, in_full: bool) -> dict[str, Any]:
        return dict(zip(("prediction", "low", "high"), note or [None] * 3, strict=False))
