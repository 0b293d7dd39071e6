"""Test-then-train on many events at once, with the scores that a `Trial` gives, to the last bit."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from streamdens.compiled.fields import Ints, Table
from streamdens.evaluation.scores import LEAST_PROBABILITY, ClassScores
from streamdens.events.frames import Column, Frame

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

    def answer(self, columns: Columns, labels: Sequence[Hashable]) -> Table:
        """Answer and learn routine events. If any is refused, nothing has changed."""
        return self._model.test_then_learn_many(Frame.of_columns(columns), labels)

    def score_each(self, answers: Table, labels: Sequence[Hashable]) -> Iterator[tuple[Any, Any]]:
        """Score the answers one by one, and yield each with its note."""
        for shares, y in zip(answers.tolist(), labels, strict=True):
            note = self._scores.note(answer := dict(zip(self._classes, shares, strict=True)))
            self._scores.score(note, y)
            self._scores.learn(y)
            yield answer, note

    def score(self, answers: Table, labels: Sequence[Hashable]) -> None:
        """Score all the answers at once. This leaves out the ranking of a positive class."""
        scores, places = self._scores, {label: k for k, label in enumerate(self._classes)}
        truths = np.fromiter(map(places.__getitem__, labels), np.int64, len(labels))
        shares = np.maximum(answers[np.arange(len(truths)), truths], LEAST_PROBABILITY)
        # NumPy's own logarithm and sum would round otherwise than a loop does.
        logs = np.fromiter(map(math.log, shares.tolist()), float, len(shares))
        scores._loss = np.subtract.accumulate(np.append(scores._loss, logs))[-1].item()
        scores._labelled += len(labels)
        scores._right += int(np.count_nonzero(answers.argmax(axis=1) == truths))
        lasts = np.append(places.get(scores._memory["last"], -1), truths[:-1])
        scores._unchanged += int(np.count_nonzero(lasts == truths))
        scores._memory["last"] = labels[-1]
        self._score_majority(truths, labels, places.get(scores._memory["majority"], -1))

    def _score_majority(self, truths: Ints, labels: Sequence[Hashable], majority: int) -> None:
        """A class becomes the majority when its count sets a record."""
        memory, counts = self._scores._memory, self._scores._counts
        reached = np.empty(len(truths) + 1)
        reached[0] = counts.get(memory["majority"], 0)
        for label in dict.fromkeys(labels):
            (rows,) = np.nonzero(truths == self._classes.index(label))
            running = np.cumsum(np.append(counts.get(label, 0), np.ones(len(rows), int)))
            reached[rows + 1], counts[label] = running[1:], running[-1].item()
        is_record = reached[1:] > np.maximum.accumulate(reached)[:-1]
        latest = np.maximum.accumulate(np.arange(1, len(reached)) * is_record)
        leaders = np.append(majority, truths)[np.append(0, latest[:-1])]
        self._scores._usual += int(np.count_nonzero(leaders == truths))
        if latest[-1]:
            memory["majority"] = labels[latest[-1] - 1]


def _gaps(column: Column) -> Any:
    return np.equal(column, np.array(None)) if column.dtype == object else np.isnan(column)
