"""`streamdens classify`."""

from collections.abc import Hashable
from enum import StrEnum
from functools import partial
from typing import Annotated, Any

from typer import Exit

from streamdens.cli.errors import UserError
from streamdens.cli.job import Figure, Job, Setting, unused_name
from streamdens.cli.models import CLASSIFIERS, Recipe, parse_settings
from streamdens.cli.options import COLUMNS, Answering, AsJson, Reading, Settings, option
from streamdens.cli.outcome import count_figure, score_figures
from streamdens.cli.reading.parser import Observation
from streamdens.cli.run import Run
from streamdens.cli.sources.base import Record
from streamdens.cli.terminal import say
from streamdens.evaluation.delay import DelayLine, Example
from streamdens.evaluation.scores import Scores, likeliest

Model = StrEnum("Model", list(CLASSIFIERS))  # type: ignore[misc]


def classify(
    reading: Reading,
    answering: Answering,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", COLUMNS, "The label. Required, unless --no-learn is given."),
    ] = None,
    model: Annotated[
        Model | None, option("--model", None, None, "By default the saved one, or adaptive.")
    ] = None,
    settings: Settings = None,
    label_delay: Annotated[
        int, option("--label-delay", "N", None, "Learn each label N events late.", min=0)
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Predict the label of each event, score the prediction, then learn the event."""
    if target is None and not answering.no_learn:
        raise UserError("pass --target COLUMN, to name the column that holds the label")
    given = parse_settings(settings or [])
    recipe = Recipe(CLASSIFIERS, model, given, defaults={"label_delay": label_delay})
    make_job = partial(Classification, delay=label_delay, delay_is_set="label_delay" in given)
    outcome = Run(reading, answering, recipe, make_job, target=target).execute()
    outcome.print(as_json)
    raise Exit(outcome.exit_code)


class Classification(Job):
    def __init__(self, setting: Setting, delay: int, delay_is_set: bool) -> None:
        super().__init__(setting)
        self._delay = delay
        self._held = setting.state.held
        self._line = DelayLine(self._held, delay, self._learn_late)
        self._scores = Scores()
        self._unlabelled = 0
        self._last_label: Hashable = None
        self._id = setting.columns.id
        self._names = [
            unused_name(name, [self._id]) for name in ("prediction", "probability", "probabilities")
        ]
        tuned_for = getattr(self.model, "label_delay", delay)
        if tuned_for != delay and setting.learning and not delay_is_set:
            say(f"the saved model is tuned for --label-delay {tuned_for}, not {delay}")

    def handle(self, event: Observation, record: Record) -> None:
        x, y, w, t, event_id = event
        setting = self.setting
        probabilities = self.model.predict_proba_one(x)
        last_label = self._last_label
        if setting.learning and (self._delay or self._held):
            mark, text, _ = record
            self._hold(None if y is None else Example(x, y, w, t, setting.source.place(mark), text))
        elif y is not None:
            if setting.learning:
                self.model.learn_one(x, y, w, t)
            self._last_label = y
        if y is None:
            self._unlabelled += 1
        else:
            self._scores.add(y, probabilities, last_label)
        if setting.output:
            is_json = setting.output.format == "jsonl"
            setting.output.write(self._answer(event_id, probabilities, is_json))

    def _hold(self, example: Example | None) -> None:
        """Learn the events whose labels are now due, and put this one behind the others."""
        self._line.release()
        if self._delay:
            self._held.append(example)
        elif example:
            self._learn(example)

    def _learn_late(self, example: Example) -> None:
        try:
            self._learn(example)
        except (ValueError, TypeError) as reason:
            self.setting.rejects.add(example.place, reason, example.text)

    def _learn(self, example: Example) -> None:
        self.model.learn_one(example.x, example.y, example.w, example.t)
        self._last_label = example.y

    def _answer(self, event_id: object, shares: dict[Any, float], in_full: bool) -> dict[str, Any]:
        prediction = likeliest(shares)
        row = {} if self._id is None else {self._id: event_id}
        row[self._names[0]] = prediction
        row[self._names[1]] = shares.get(prediction)
        if in_full:
            row[self._names[2]] = {_json_key(label): share for label, share in shares.items()}
        return row

    def output_columns(self) -> list[str]:
        return list(self._answer(None, {}, in_full=False))

    def figures(self) -> list[Figure]:
        return [*score_figures(self._scores.means()), count_figure("unlabelled", self._unlabelled)]


def _json_key(label: Hashable) -> Hashable:
    return str(label) if isinstance(label, tuple) else label
