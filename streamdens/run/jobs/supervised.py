"""What `classify` and `regress` do alike: answer each event, and learn it when its label comes."""

import json
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import Any

from streamdens import inspection
from streamdens.evaluation.scores import Scores
from streamdens.evaluation.trials import DelayedTrial, Example, JoinedTrial, Trial
from streamdens.events.spelling import id_key
from streamdens.events.values import check_id
from streamdens.io.errors import BadEvent, InputError, log
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row, unused_name

_BARE_LABEL = (
    "it has a label and no features; if it is the label of an earlier event, pass "
    "--join-labels and --id COLUMN"
)


class Supervision(Job):
    """A subclass brings its scores, and says what the output shows of an answer."""

    needs_target = takes_any_model = True

    def __init__(self, columns: Columns, label_delay: int) -> None:
        if columns.joins and label_delay:
            raise InputError("--join-labels learns each label as it comes: leave out --label-delay")
        self.columns, self._delay, self.may_join = columns, label_delay, not label_delay

    def start(self, context: Context) -> None:
        super().start(context)
        self._id, self._keys = context.columns.id, context.columns.keys
        self._joins = context.columns.joins
        self._held, self._unlabelled = context.state.held, 0
        self._arguments = inspection.reading_arguments(self.model)
        late, labels = inspection.wrapper(self.model, "LateLabels"), context.state.labels
        if late and late.default is not None:
            late.default = inspection.label_speller(labels)(late.default)
            labels += [late.default] * (late.default not in labels)
        self._scores = scores = self.make_scores()
        self._predict = inspection.predictor(self.model)
        self._check_target = inspection.target_checker(self.model)
        if self._joins:
            self._check_join(late)
            self._joined = JoinedTrial(self.model, scores)
            if self.columns.joins:
                return
        model = self.model.model if late is self.model else self.model
        self._prompt = Trial(model, scores, context.learning)
        self._delayed = DelayedTrial(model, scores, self._held, self._delay, self._refuse)
        self._is_delayed = self.refuses_late = context.learning and bool(self._delay)

    @abstractmethod
    def make_scores(self) -> Scores: ...

    @abstractmethod
    def describe(self, answer: Any, note: Any, in_full: bool) -> dict[str, Any]:
        """Give the output's cells for an answer. With None for both, only the names matter."""

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, y, w, t, event_id = event
        is_label = y is not None and self._has_no_features(x)
        if self._joins and (event_id is not None or self.columns.joins):
            if is_label:
                self.model.label_one(id_key(event_id), y, w)
                self.other_records += 1
                return ()
            answer, note = self._join(id_key(event_id), x, y, w, t)
        elif is_label and self._is_surely_label(x):
            raise BadEvent(_BARE_LABEL)
        elif self._is_delayed:
            mark, text, _ = record
            place = self.context.source.place(mark)
            example = None if y is None else Example(x, y, w, t, place, text)
            answer, note = self._delayed.take(x, t, example)
        else:
            if self._held and self.context.learning:
                self._delayed.release(keep=0)
            answer, note = self._prompt.take(x, y, w, t)
        self._unlabelled += y is None
        return (self._row(event_id, answer, note),) if self.context.wants_rows else ()

    def check(self, event: Observation, classes: Sequence[Hashable]) -> None:
        x, y, _, t, event_id = event
        is_label = y is not None and self._has_no_features(x)
        if self._joins:
            check_id("the ID", id_key(event_id))
        elif is_label and self._is_surely_label(x):
            raise BadEvent(_BARE_LABEL)
        if not (self._joins and is_label):
            is_learnt = self.context.learning and (self._joins or y is not None)
            (self._check_event if is_learnt else self._predict)(x, t)
        if y is not None and self.context.learning:
            self._check_target(y, [label for label in classes if label != y])

    def answer(self, event: Observation, record: Record) -> Sequence[Row]:
        x, y, _, t, event_id = event
        if self._joins and y is not None and self._has_no_features(x):
            return ()
        answer = self._predict(x, t)
        return [self._row(event_id, answer, self.preview(answer))]

    def preview(self, answer: Any) -> Any:
        """Give the note that `describe` needs, and leave the scores as they are."""
        return self._scores.note(answer)

    def obstacle_to_reordering(self) -> str | None:
        is_matched_by_order = self.context.wants_rows and self._id is None
        return "pass --id, so that answers can come in that order" if is_matched_by_order else None

    def output_columns(self) -> list[str]:
        return list(self._with_id(None, self.describe(None, None, in_full=False)))

    def figures(self) -> dict[str, Any]:
        if not self._joins:
            return self._scores.results() | {"unlabelled": self._unlabelled}
        counts = {"labels": self.other_records, **self.model.counts}
        return self._scores.results() | counts | {"repeated": self._joined.repeated}

    def tally(self) -> dict[str, tuple[float, int]]:
        return self._scores.tally()

    def finish(self) -> Sequence[Row]:
        if self._joins and self._joined.repeated and not self.other_records:
            target = self.context.columns.target
            log.warning(
                f"IDs came again, but no record had only a label in {target!r} and no features"
            )
        return ()

    def _join(self, id: Hashable, x: dict[str, Any], y: Any, w: float, t: Any) -> tuple[Any, Any]:
        if y is None:
            return self._joined.take(id, x, t)
        self._joined.check_label(y)
        answered = self._joined.take(id, x, t)
        self.model.label_one(id, y, w)
        return answered

    def _has_no_features(self, x: dict[str, Any]) -> bool:
        for name, value in x.items():
            if value is not None and value == value and name not in self._keys:
                return False
        return True

    def _is_surely_label(self, x: dict[str, Any]) -> bool:
        """Without IDs, a gap in the only feature is ordinary, and so is an empty bag of words."""
        is_only_feature = len(x.keys() - {*self._keys}) == 1
        is_ordinary = is_only_feature or self._arguments.get("absent") == "zero"
        return self.context.learning and (self._id is not None or not is_ordinary)

    def _row(self, event_id: object, answer: Any, note: Any) -> Row:
        return self._with_id(event_id, self.describe(answer, note, not self.context.is_table))

    def _with_id(self, event_id: object, cells: Row) -> Row:
        if self._id is None:
            return cells
        if self._id in cells:
            cells = {unused_name(name, [self._id]): cell for name, cell in cells.items()}
        return {self._id: event_id, **cells}

    def _refuse(self, example: Example, reason: Exception) -> None:
        known = example.x | {str(self.context.columns.target): example.y}
        text = example.text or json.dumps(known, ensure_ascii=False, default=str)
        self.context.rejects.add(example.place, reason, text)

    def _check_join(self, late: Any) -> None:
        if self._id is None:
            raise InputError("--join-labels needs --id COLUMN, which matches a label to its event")
        if not self.context.learning:
            raise InputError("--join-labels learns each label as it comes: leave out --no-learn")
        if late is not self.model:
            raise InputError("to join labels, the model must be a LateLabels, outside any PerKey")
        has_time = self.context.columns.time or self._arguments.get("time_feature")
        if isinstance(self.model.wait, timedelta) and not has_time:
            raise InputError("a --wait that is a duration needs the events' times: pass --time")
        if any(self._held):
            raise InputError(
                "the state holds labels for --label-delay; have them learnt by a run without it"
            )
