"""The job of `streamdens regress`."""

from typing import Any

from streamdens.evaluation.errors import ErrorScores
from streamdens.io.errors import InputError
from streamdens.io.reading.columns import Columns
from streamdens.run.job import Row
from streamdens.run.jobs.supervised import Supervision


class Regression(Supervision):
    """Predicts a number for each event, with an interval, scores that, then learns the event.

    The arguments are the options of `streamdens regress`, and are as for `Classification`.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        label_delay: int = 0,
        join_labels: bool = False,
        coverage: float = 0.9,
    ) -> None:
        super().__init__(Columns(target, joins=join_labels, is_numeric=True), label_delay)
        if not 0 < coverage < 1:
            raise InputError(f"--coverage lies between 0 and 1, such as 0.9, not {coverage}")
        self._coverage = coverage

    def make_scores(self) -> ErrorScores:
        return ErrorScores(self.context.state.scores, self._coverage)

    def describe(self, answer: Any, note: Any, in_full: bool) -> Row:
        return dict(zip(("prediction", "low", "high"), note or [None] * 3, strict=False))
