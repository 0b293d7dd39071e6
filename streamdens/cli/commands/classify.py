"""`streamdens classify`."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated

from streamdens.cli.models import CLASSIFIERS, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, Answering, AsJson, Reading, Settings, option
from streamdens.cli.running import run
from streamdens.cli.wrapping import Lateness

ModelName = StrEnum("ModelName", list(CLASSIFIERS))  # type: ignore[misc]
FLAGS = "Flags"


@dataclass(frozen=True)
class Flagging:
    positive: Annotated[
        str | None, option("--positive", "CLASS", FLAGS, "The class to rank and flag events by.")
    ] = None
    threshold: Annotated[
        float | None, option("--threshold", "P", FLAGS, "Flag above this; 0.5 by default.")
    ] = None
    flag_share: Annotated[
        float | None, option("--flag-share", "S", FLAGS, "Flag the riskiest share, such as 0.02.")
    ] = None


def classify(
    reading: Reading,
    answering: Answering,
    lateness: Lateness,
    flagging: Flagging,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", COLUMNS, "The label. A state file remembers it."),
    ] = None,
    model: Annotated[
        ModelName | None, option("--model", None, None, "By default the saved one, or adaptive.")
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Predict the label of each event, score the prediction, then learn the event."""
    from streamdens.run import Classification

    delay, joins = lateness.label_delay, lateness.join_labels
    job = Classification(target, label_delay=delay, join_labels=joins, **asdict(flagging))
    recipe = Recipe(CLASSIFIERS, model, parse_settings(settings or []), {"label_delay": delay})
    run(job, recipe, reading, answering, lateness).report(as_json)
