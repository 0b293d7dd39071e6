"""Scores for the answers that were given, beside baselines that knew as much."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, Protocol

from streamdens.evaluation.positives import Positives

LEAST_PROBABILITY = 1e-6
_MOST_CLASSES = 100_000  # each key's model has a limit, but all keys together have none


class Scores(Protocol):
    """Each answer is noted when it is given, and its note is scored when its target comes."""

    def note(self, answer: Any) -> Any:
        """Return the answer and the baselines' own, as plain data that can wait in a file."""

    def score(self, note: Any, y: Any) -> None: ...

    def learn(self, y: Any) -> None:
        """Let the baselines learn a target, when the model does."""

    def results(self) -> dict[str, Any]: ...

    def tally(self) -> dict[str, tuple[float, int]]:
        """Return the sum and the count behind the main score, and behind each baseline's."""


def likeliest(probabilities: dict[Any, float]) -> Hashable:
    return max(probabilities, key=probabilities.__getitem__) if probabilities else None


class ClassScores:
    """Accuracy and log-loss over every labelled event, beside no change and the majority.

    `memory` holds what the baselines know, as plain data, for a later run to go on from.
    """

    def __init__(self, memory: dict[str, Any], positives: Positives | None = None) -> None:
        self._memory, self._positives = memory, positives
        self._counts: dict[Hashable, float] = memory.setdefault("counts", {})
        memory.setdefault("last", None)
        memory.setdefault("majority", likeliest(self._counts))
        self._labelled = self._unanswered = self._right = self._unchanged = self._usual = 0
        self._loss = 0.0

    def note(self, answer: dict[Any, float]) -> list[Any]:
        flag = self._positives and self._positives.flag(answer)
        return [answer, self._memory["last"], self._memory["majority"], flag]

    def score(self, note: list[Any], y: Hashable) -> None:
        answer, last, majority, flag = note
        share = answer.get(y, 0.0)
        self._labelled += 1
        self._loss -= math.log(share if share > LEAST_PROBABILITY else LEAST_PROBABILITY)
        if self._positives:
            self._positives.score(answer, flag, y)
        if not answer:  # then the baselines get no credit either
            self._unanswered += 1
            return
        self._right += share > 0.5 or likeliest(answer) == y
        self._unchanged += last == y
        self._usual += majority == y

    def learn(self, y: Hashable) -> None:
        memory, counts = self._memory, self._counts
        memory["last"] = y
        if y in counts or len(counts) < _MOST_CLASSES:
            count = counts[y] = counts.get(y, 0) + 1
            if count > counts.get(memory["majority"], 0):
                memory["majority"] = y

    def tally(self) -> dict[str, tuple[float, int]]:
        sums = {"": self._right, "no_change_": self._unchanged, "majority_": self._usual}
        return {f"{prefix}accuracy": (total, self._labelled) for prefix, total in sums.items()}

    def results(self) -> dict[str, Any]:
        totals = {
            "accuracy": self._right,
            "log_loss": self._loss,
            "no_change_accuracy": self._unchanged,
            "majority_accuracy": self._usual,
        }
        n = self._labelled
        means = {key: total / n if n else None for key, total in totals.items()}
        ranks = self._positives.results() if self._positives else {}
        return means | ranks | {"unanswered": self._unanswered}
