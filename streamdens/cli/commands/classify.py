"""`streamdens classify`."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from typer import Exit

from streamdens import inspection
from streamdens.cli.job import Setting
from streamdens.cli.models import CLASSIFIERS, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, Answering, AsJson, Reading, Settings, option
from streamdens.cli.run import Run
from streamdens.cli.supervised import Supervision
from streamdens.cli.terminal import say
from streamdens.cli.wrapping import Lateness
from streamdens.evaluation.positives import Positives, Riskiest
from streamdens.evaluation.scores import ClassScores, likeliest
from streamdens.io.errors import InputError, excerpt
from streamdens.io.reading.blocks import Observations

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

    def check(self) -> None:
        threshold, share = self.threshold, self.flag_share
        if self.positive is None and (threshold, share) != (None, None):
            raise InputError("--threshold and --flag-share need --positive CLASS")
        if None not in (threshold, share):
            raise InputError("pass --threshold or --flag-share, not both")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold is a probability from 0 to 1, not {threshold}")
        if share is not None and not 0 < share < 1:
            raise InputError(f"--flag-share lies between 0 and 1, such as 0.02, not {share}")

    def positives(self, memory: dict[str, Any]) -> Positives | None:
        if self.positive is None:
            return None
        riskiest = Riskiest(self.flag_share, memory) if self.flag_share else None
        return Positives(self.positive, 0.5 if self.threshold is None else self.threshold, riskiest)


def classify(
    reading: Reading,
    answering: Answering,
    lateness: Lateness,
    flagging: Flagging,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", COLUMNS, "The label. Required, unless --no-learn is given."),
    ] = None,
    model: Annotated[
        ModelName | None, option("--model", None, None, "By default the saved one, or adaptive.")
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Predict the label of each event, score the prediction, then learn the event."""
    if target is None and not answering.no_learn:
        raise InputError("pass --target COLUMN, to name the column that holds the label")
    flagging.check()
    given = parse_settings(settings or [])
    recipe = Recipe(CLASSIFIERS, model, given, defaults={"label_delay": lateness.label_delay})

    def make_job(setting: Setting) -> Classification:
        job = Classification(setting, lateness, flagging)
        if "label_delay" not in given:
            job.mention_delay()
        return job

    outcome = Run(reading, answering, recipe, make_job, target, lateness=lateness).execute()
    outcome.print(as_json)
    raise Exit(outcome.exit_code)


class Classification(Supervision):
    def __init__(self, setting: Setting, lateness: Lateness, flagging: Flagging) -> None:
        memory = setting.state.scores
        memory.setdefault("counts", inspection.class_counts(setting.state.model))
        self._positive, self._positives = flagging.positive, flagging.positives(memory)
        self._class_scores = ClassScores(memory, self._positives)
        super().__init__(setting, self._class_scores, lateness)
        is_bare = inspection.innermost(self.model) is self.model
        is_prompt = setting.learning and not lateness.label_delay
        self.takes_blocks = is_bare and is_prompt and not self._arguments.get("time_feature")

    def handle_block(self, events: Observations) -> bool:
        from streamdens.evaluation.batch_trials import BatchTrial

        trial = BatchTrial(self.model, self._class_scores)
        if self._held or not trial.is_routine(events.features, events.labels):
            return False
        try:
            answers = trial.answer(events.features, events.labels)
        except (ValueError, TypeError):
            return False
        if not (self.setting.output or self._positives):
            trial.score(answers, events.labels)
            return True
        scored = trial.score_each(answers, events.labels)
        for event_id, (answer, note) in zip(events.ids, scored, strict=True):
            self._write(event_id, answer, note)
        return True

    def describe(self, answer: Any, note: Any, in_full: bool) -> dict[str, Any]:
        shares = answer or {}
        prediction = likeliest(shares)
        cells = {"prediction": prediction, "probability": shares.get(prediction)}
        if self._positives:
            flag = bool(note and note[-1])
            cells |= {
                "positive": self._positives.risk(shares),
                "flag": flag if in_full else int(flag),
            }
        if in_full:
            cells["probabilities"] = {_json_key(label): share for label, share in shares.items()}
        return cells

    def finish(self) -> None:
        super().finish()
        if self._positives and not self._positives.is_met and self.setting.state.labels:
            classes = excerpt(self.setting.state.labels)
            say(f"--positive {self._positive} is none of the classes so far, {classes}")


def _json_key(label: Hashable) -> Hashable:
    return label if isinstance(label, str | int | float) else str(label)
