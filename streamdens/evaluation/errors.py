"""The errors of a regressor's answers, beside those of no change."""

from __future__ import annotations

import math
from typing import Any


class ErrorScores:
    """RMSE and MAE over the events that were answered, and coverage over the finite intervals.

    `memory` holds the last target learnt, as plain data, for a later run to go on from.
    """

    def __init__(self, memory: dict[str, Any], coverage: float) -> None:
        self._memory, self._coverage = memory, coverage
        self._model, self._no_change = _Errors(), _Errors()
        self._unanswered = self._bounded = self._covered = 0
        self._width = 0.0

    def note(self, answer: Any) -> list[float | None]:
        """Return the mean, the interval's ends and the last target, each None if it is unknown."""
        ends = [end if math.isfinite(end) else None for end in answer.interval(self._coverage)]
        return [answer.mean if answer else None, *ends, self._memory.get("last")]

    def score(self, note: list[Any], y: float) -> None:
        mean, low, high, last = note
        if mean is None:  # then the baseline is not scored either
            self._unanswered += 1
            return
        self._model.add(y - mean)
        if last is not None:
            self._no_change.add(y - last)
        if low is not None and high is not None:
            self._bounded += 1
            self._covered += low <= y <= high
            self._width += (high - low - self._width) / self._bounded

    def learn(self, y: float) -> None:
        self._memory["last"] = y

    def tally(self) -> dict[str, tuple[float, int]]:
        return {"mae": self._model.tally(), "no_change_mae": self._no_change.tally()}

    def results(self) -> dict[str, Any]:
        n = self._bounded
        return {
            **self._model.results(""),
            "coverage": self._covered / n if n else None,
            "interval_width": self._width if n else None,
            **self._no_change.results("no_change_"),
            "unanswered": self._unanswered,
        }


class _Errors:
    """Running means that square nothing, since a target may be as large as a float."""

    def __init__(self) -> None:
        self._count, self._rmse, self._mae = 0, 0.0, 0.0

    def add(self, error: float) -> None:
        n = self._count = self._count + 1
        self._rmse = math.hypot(self._rmse * math.sqrt(1 - 1 / n), error / math.sqrt(n))
        self._mae += (abs(error) - self._mae) / n

    def tally(self) -> tuple[float, int]:
        return self._mae * self._count, self._count

    def results(self, prefix: str) -> dict[str, float | None]:
        values = {"rmse": self._rmse, "mae": self._mae}
        return {prefix + name: value if self._count else None for name, value in values.items()}
