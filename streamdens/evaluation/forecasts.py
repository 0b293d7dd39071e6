"""Scores of the forecasts that could have been made along a stream."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable
from typing import Any, NamedTuple

from streamdens.events.calendars import Calendar


class Step(NamedTuple):
    """What was forecast for one step. Its instant is NaN if the series has no times."""

    instant: float
    mean: float
    naive: float  # the last value before the forecast
    low: float
    high: float


class ForecastScores:
    """Each series has one forecast under way, and gets the next when that has run out.

    So each value is scored once, and all leads equally often. Scoring begins with the first
    forecast that has an interval.
    """

    def __init__(self, horizon: int, coverage: float, calendar: Calendar) -> None:
        self._horizon, self._coverage, self._calendar = horizon, coverage, calendar
        self._under_way: dict[Hashable, tuple[deque[Step], float]] = {}
        self._count = self._covered = 0
        self._error = self._naive_error = 0.0

    def add(self, key: Hashable, model: Any, value: float | None, instant: float) -> None:
        """Score a value that the model has just learnt. None stands for a step without one."""
        steps, slack = self._under_way.get(key) or (deque(), 0.0)
        while steps and steps[0].instant < instant - slack:
            steps.popleft()
        if steps and not steps[0].instant > instant + slack:
            step = steps.popleft()
            if value is not None:
                self._score(step, value)
        if not steps and value is not None:
            self._begin(key, model, value)

    def forget(self, key: Hashable) -> None:
        self._under_way.pop(key, None)

    def figures(self) -> dict[str, float | None]:
        if not self._count:
            return dict.fromkeys(("mae", "coverage", "naive_mae"))
        coverage = self._covered / self._count
        return {"mae": self._error, "coverage": coverage, "naive_mae": self._naive_error}

    def _score(self, step: Step, value: float) -> None:
        self._count += 1
        self._covered += step.low <= value <= step.high
        self._error += (abs(value - step.mean) - self._error) / self._count
        self._naive_error += (abs(value - step.naive) - self._naive_error) / self._count

    def _begin(self, key: Hashable, model: Any, last: float) -> None:
        is_young = key not in self._under_way
        if is_young and math.isinf(model.forecast_proba(1)[0].interval(self._coverage)[1]):
            return
        answers, times = model.forecast_proba(self._horizon), model.forecast_times(self._horizon)
        steps = deque(
            Step(self._calendar.read(t)[0], answer.mean, last, *answer.interval(self._coverage))
            for answer, t in zip(answers, times, strict=True)
        )
        self._under_way[key] = steps, model.step.total_seconds() / 2 if model.step else 0.0
