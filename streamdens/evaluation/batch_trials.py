"""Test-then-train on many events at once, with the scores that a `Trial` gives, to the last bit."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.compiled.jit import compiled
from streamdens.evaluation.scores import LEAST_PROBABILITY, ClassScores
from streamdens.events.frames import Column, Frame
from streamdens.events.times import DATES

Columns = Mapping[Hashable, Column]


class BatchTrial:
    """Answers and learns a batch with a classifier, and scores the answers."""

    def __init__(self, model: Any, scores: ClassScores) -> None:
        self._model, self._scores, self._classes = model, scores, model.classes_

    def is_routine(self, columns: Columns, labels: Sequence[Hashable]) -> bool:
        """Tell whether the model knows every label, and some feature that each event has."""
        is_empty = np.ones(len(labels), bool)
        for name in self._model.features:
            if name in columns and is_empty.any():
                is_empty &= _gaps(columns[name])
        return not is_empty.any() and set(labels).issubset(self._classes)

    def answer(self, columns: Columns, labels: Sequence[Hashable], t: Any = None) -> Table:
        """Answer and learn routine events. If any is refused, nothing has changed."""
        y = np.fromiter(labels, object, len(labels))
        return self._model.test_then_learn_many(Frame.of_columns(columns), y, t)

    def score_each(self, answers: Table, labels: Sequence[Hashable]) -> Iterator[tuple[Any, Any]]:
        """Score the answers one by one, and yield each with its note."""
        for shares, y in zip(answers.tolist(), labels, strict=True):
            note = self._scores.note(answer := dict(zip(self._classes, shares, strict=True)))
            self._scores.score(note, y)
            self._scores.learn(y)
            yield answer, note

    def score(self, answers: Table, labels: Sequence[Hashable]) -> None:
        """Score all the answers at once. This leaves out the ranking of a positive class."""
        scores, classes = self._scores, self._classes
        memory, places = scores._memory, {label: k for k, label in enumerate(classes)}
        truths = np.fromiter(map(places.__getitem__, labels), np.int64, len(labels))
        # The last place is for a majority that the model does not know.
        before = [scores._counts.get(label, 0) for label in [*classes, memory["majority"]]]
        counts = np.array(before, float)
        last, majority = (places.get(memory[key], len(classes)) for key in ("last", "majority"))
        scores._loss, right, unchanged, usual, majority = _score_rows(
            answers, truths, counts, last, majority, scores._loss
        )
        scores._labelled += len(labels)
        scores._right += right
        scores._unchanged += unchanged
        scores._usual += usual
        memory["last"], memory["majority"] = labels[-1], [*classes, memory["majority"]][majority]
        for label in dict.fromkeys(labels):
            scores._counts[label] = type(before[places[label]])(counts[places[label]])


@compiled
def _score_rows(
    answers: Table, truths: Ints, counts: Floats, last: int, majority: int, loss: float
) -> tuple[float, int, int, int, int]:
    """Return the loss, how often the model and each baseline were right, and the majority."""
    right = unchanged = usual = 0
    for i in range(len(truths)):
        truth, likeliest = truths[i], 0
        for k in range(1, answers.shape[1]):
            likeliest = k if answers[i, k] > answers[i, likeliest] else likeliest
        loss -= math.log(max(answers[i, truth], LEAST_PROBABILITY))
        right += likeliest == truth
        unchanged += last == truth
        usual += majority == truth
        counts[truth] += 1
        last, majority = truth, truth if counts[truth] > counts[majority] else majority
    return loss, right, unchanged, usual, majority


def _gaps(column: Column) -> Any:
    column = column["seconds"] if column.dtype == DATES else column
    return np.equal(column, np.array(None)) if column.dtype == object else np.isnan(column)
