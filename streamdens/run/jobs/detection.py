"""The job of `streamdens detect`."""

from collections.abc import Sequence
from typing import Any

from streamdens.io.errors import BadEvent, InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row, unused_name


class AnomalyDetection(Job):
    """Scores each event, gives it as a row if its score is above `threshold`, then learns it."""

    copies_columns = takes_any_model = True

    def __init__(self, threshold: float = 0.99) -> None:
        if not 0 <= threshold <= 1:
            raise InputError(f"--threshold is a score from 0 to 1, not {threshold}")
        self._threshold = threshold

    def start(self, context: Context) -> None:
        super().start(context)
        self._unusual = 0

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, w, t, _ = event
        score = self.model.score_one(x, t)
        if self.context.learning:
            self.model.learn_one(x, w, t)
        self._unusual += bool(score > self._threshold)
        return self._rows(score, record)

    def answer(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, _, t, _ = event
        return self._rows(self.model.score_one(x, t), record)

    def _rows(self, score: float, record: Record) -> Sequence[Row]:
        if not score > self._threshold:
            return ()
        _, _, fields = record
        assert not isinstance(fields, BadEvent)
        row = {
            name: cell.strip() if isinstance(cell, str) else cell
            for name, cell in zip(*fields, strict=True)
        }
        return (row | {unused_name("score", row): score},)

    def output_columns(self) -> list[str]:
        header = self.context.source.header or ()
        return [*dict.fromkeys(header), unused_name("score", header)]

    def figures(self) -> dict[str, Any]:
        return {"unusual": self._unusual}
