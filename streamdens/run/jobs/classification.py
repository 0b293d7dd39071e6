"""The job of `streamdens classify`."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

from streamdens import inspection
from streamdens.evaluation.batch_trials import BatchTrial
from streamdens.evaluation.positives import Positives, Riskiest
from streamdens.evaluation.scores import ClassScores, likeliest
from streamdens.events.spelling import label_key
from streamdens.exceptions import StreamdensWarning
from streamdens.io.errors import BadEvent, InputError, excerpt, log
from streamdens.io.reading.blocks import Observations
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.foreign import Foreign
from streamdens.run.job import Context, Row
from streamdens.run.jobs.supervised import Supervision


class Classification(Supervision):
    """Predicts each event's label, scores the prediction, then learns the event.

    The arguments are the options of `streamdens classify`. `join_labels` needs a `LateLabels` as
    the model. `target` may be left out if the state remembers it.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        label_delay: int = 0,
        join_labels: bool = False,
        positive: Hashable = None,
        threshold: float | None = None,
        flag_share: float | None = None,
    ) -> None:
        super().__init__(Columns(target, joins=join_labels), label_delay)
        if positive is None and (threshold, flag_share) != (None, None):
            raise InputError("--threshold and --flag-share need --positive CLASS")
        if None not in (threshold, flag_share):
            raise InputError("pass --threshold or --flag-share, not both")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold is a probability from 0 to 1, not {threshold}")
        if flag_share is not None and not 0 < flag_share < 1:
            raise InputError(f"--flag-share lies between 0 and 1, such as 0.02, not {flag_share}")
        self._positive, self._flag_share = positive, flag_share
        self._threshold = 0.5 if threshold is None else threshold

    def start(self, context: Context) -> None:
        super().start(context)
        is_prompt = context.learning and not self._delay
        is_bare = inspection.innermost(self.model) is self.model
        self.takes_blocks = is_prompt and is_bare and hasattr(self.model, "test_then_learn_many")
        self._needs_truth = isinstance(self.model, Foreign) and self.model.is_binary

    def make_scores(self) -> ClassScores:
        memory, share = self.context.state.scores, self._flag_share
        if "counts" not in memory:
            memory["counts"] = inspection.class_counts(self.model)
        self._positives = None
        if self._positive is not None:
            riskiest = Riskiest(share, memory) if share else None
            self._positives = Positives(self._positive, self._threshold, riskiest)
        self._class_scores = ClassScores(memory, self._positives)
        return self._class_scores

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        if self._needs_truth and event[1] is not None:
            event = event[0], _as_truth(event[1]), *event[2:]
        return Supervision.handle(self, event, record)

    def check(self, event: Observation, classes: Sequence[Hashable]) -> None:
        if self._needs_truth and event[1] is not None:
            _as_truth(event[1])
        super().check(event, classes)

    def preview(self, answer: Any) -> Any:
        return [self._positives and self._positives.would_flag(answer)]

    def handle_block(self, events: Observations) -> Sequence[Row] | None:
        trial = BatchTrial(self.model, self._class_scores)
        if self._held or not trial.is_routine(events.features, events.labels):
            return None
        try:
            # An event that earns a warning is taken singly, so that its place can be named.
            with warnings.catch_warnings(action="error", category=StreamdensWarning):
                answers = trial.answer(events.features, events.labels, events.times)
        except (ValueError, TypeError, StreamdensWarning):
            return None
        if not (self.context.wants_rows or self._positives):
            trial.score(answers, events.labels)
            return ()
        scored = zip(events.ids, trial.score_each(answers, events.labels), strict=True)
        return [self._row(id, *answered) for id, answered in scored if self.context.wants_rows]

    def describe(self, answer: Any, note: Any, in_full: bool) -> Row:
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

    def finish(self) -> Sequence[Row]:
        if self._positives and not self._positives.is_met and self.context.state.labels:
            classes = excerpt(self.context.state.labels)
            log.warning(f"--positive {self._positive} is none of the classes so far, {classes}")
        return super().finish()


def _as_truth(label: Hashable) -> bool:
    """river's binary classifiers take any text for True, even "0" and "no"."""
    if (key := label_key(label)) not in (0, 1):
        raise BadEvent(
            f"the model is a binary classifier, so a label is 0, 1, false or true, not "
            f"{excerpt(label)}; for other labels, wrap it in river's OneVsRestClassifier"
        )
    return key == 1


def _json_key(label: Hashable) -> Hashable:
    return label if isinstance(label, str | int | float) else str(label)
