"""What `classify` and `regress` do alike: answer each event, and learn it when its label comes."""

from abc import abstractmethod
from collections.abc import Hashable
from datetime import timedelta
from typing import Any

from streamdens import inspection
from streamdens.cli.job import Figure, Job, Setting, unused_name
from streamdens.cli.outcome import count_figure, score_figures
from streamdens.cli.terminal import say
from streamdens.cli.wrapping import Lateness
from streamdens.evaluation.scores import Scores
from streamdens.evaluation.trials import DelayedTrial, Example, JoinedTrial, Trial
from streamdens.events.spelling import id_key
from streamdens.io.errors import BadEvent, InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record


class Supervision(Job):
    """A subclass brings its scores, and says what the output shows of an answer."""

    def __init__(self, setting: Setting, scores: Scores, lateness: Lateness) -> None:
        super().__init__(setting)
        self._scores, self._lateness, self._unlabelled = scores, lateness, 0
        self._id, self._key = setting.columns.id, setting.columns.key
        self._held, learning = setting.state.held, setting.learning
        self._arguments = inspection.arguments(inspection.innermost(self.model))
        if lateness.join_labels:
            self._check_join()
            self._joined = JoinedTrial(self.model, scores)
            return
        model = self.model.model if type(self.model).__name__ == "LateLabels" else self.model
        self._prompt = Trial(model, scores, learning)
        self._delayed = DelayedTrial(model, scores, self._held, lateness.label_delay, self._refuse)
        self._is_delayed = learning and bool(lateness.label_delay)

    @abstractmethod
    def describe(self, answer: Any, note: Any, in_full: bool) -> dict[str, Any]:
        """Give the output's cells for an answer. With None for both, only the names matter."""

    def mention_delay(self) -> None:
        delay = self._lateness.label_delay
        tuned_for = self._arguments.get("label_delay", delay)
        if tuned_for != delay and self.setting.learning and not self._lateness.join_labels:
            say(f"the saved model is tuned for --label-delay {tuned_for}, not {delay}")

    def handle(self, event: Observation, record: Record) -> None:
        x, y, w, t, event_id = event
        is_label = y is not None and self._has_no_features(x)
        if self._lateness.join_labels:
            if is_label:
                self.model.label_one(id_key(event_id), y, w)
                self.other_records += 1
                return
            answer, note = self._join(id_key(event_id), x, y, w, t)
        elif is_label and self._is_surely_label(x):
            raise BadEvent(
                "it has a label and no features; if it is the label of an earlier event, pass "
                "--join-labels and --id COLUMN"
            )
        elif self._is_delayed:
            mark, text, _ = record
            place = self.setting.source.place(mark)
            example = None if y is None else Example(x, y, w, t, place, text)
            answer, note = self._delayed.take(x, example)
        else:
            if self._held and self.setting.learning:
                self._delayed.release(keep=0)
            answer, note = self._prompt.take(x, y, w, t)
        self._unlabelled += y is None
        self._write(event_id, answer, note)

    def output_columns(self) -> list[str]:
        return list(self._row(None, None, None, in_full=False))

    def figures(self) -> list[Figure]:
        figures = score_figures(self._scores.results())
        if not self._lateness.join_labels:
            return [*figures, count_figure("unlabelled", self._unlabelled)]
        counts = {"labels": self.other_records, **self.model.counts}
        figures += [(name, n, (name, f"{n:,}")) for name, n in counts.items()]
        return [*figures, count_figure("repeated", self._joined.repeated)]

    def finish(self) -> None:
        if self._lateness.join_labels and self._joined.repeated and not self.other_records:
            target = self.setting.columns.target
            say(f"IDs came again, but no record had only a label in {target!r} and no features")

    def _join(self, id: Hashable, x: dict[str, Any], y: Any, w: float, t: Any) -> tuple[Any, Any]:
        if y is None:
            return self._joined.take(id, x, t)
        self._joined.check_label(y)
        answered = self._joined.take(id, x, t)
        self.model.label_one(id, y, w)
        return answered

    def _has_no_features(self, x: dict[str, Any]) -> bool:
        for name, value in x.items():
            if value is not None and value == value and name != self._key:
                return False
        return True

    def _is_surely_label(self, x: dict[str, Any]) -> bool:
        """Without IDs, a gap in the only feature is ordinary, and so is an empty bag of words."""
        is_only_feature = len(x.keys() - {self._key}) == 1
        is_ordinary = is_only_feature or self._arguments.get("absent") == "zero"
        return self.setting.learning and (self._id is not None or not is_ordinary)

    def _write(self, event_id: object, answer: Any, note: Any) -> None:
        if output := self.setting.output:
            output.write(self._row(event_id, answer, note, output.format == "jsonl"))

    def _row(self, event_id: object, answer: Any, note: Any, in_full: bool) -> dict[str, Any]:
        cells = self.describe(answer, note, in_full)
        if self._id is None:
            return cells
        if self._id in cells:
            cells = {unused_name(name, [self._id]): cell for name, cell in cells.items()}
        return {self._id: event_id, **cells}

    def _refuse(self, example: Example, reason: Exception) -> None:
        self.setting.rejects.add(example.place, reason, example.text)

    def _check_join(self) -> None:
        has_time = self.setting.columns.time or self._arguments.get("time_feature")
        if isinstance(self.model.wait, timedelta) and not has_time:
            raise InputError("a --wait that is a duration needs the events' times: pass --time")
        if any(self._held):
            raise InputError(
                "the state holds labels for --label-delay; have them learnt by a run without it"
            )
