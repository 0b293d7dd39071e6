"""The job of `streamdens forecast`."""

import math
from collections.abc import Sequence
from typing import Any

from streamdens import inspection
from streamdens.evaluation.forecasts import ForecastScores
from streamdens.events.features import name_order
from streamdens.events.times import NO_TIME
from streamdens.forecasters.inputs import LONGEST_HORIZON
from streamdens.io.errors import InputError
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.kinds import NUMERIC
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row, unused_name
from streamdens.run.jobs.lateness import Lateness

COLUMNS = ("step", "time", "prediction", "low", "high")


class Forecasting(Job):
    """Gives rows for the `horizon` steps after the end of one column, for each key.

    With `every`, a key also gets them after each so many of its values. Its model is an
    `AdaptiveForecaster`, and its summary has `mae`, `coverage` and `naive_mae`.
    """

    def __init__(
        self, column: str, horizon: int, *, every: int | None = None, coverage: float = 0.9
    ) -> None:
        if not 1 <= horizon <= LONGEST_HORIZON:
            raise InputError(f"--horizon lies between 1 and {LONGEST_HORIZON:,}, not {horizon}")
        if every is not None and every < 1:
            raise InputError(f"--every is at least 1, not {every}")
        if not 0 < coverage < 1:
            raise InputError(f"--coverage lies between 0 and 1, such as 0.9, not {coverage}")
        self.columns, self._column = Columns(only=column), column
        self._horizon, self._every, self._coverage = horizon, every, coverage

    def start(self, context: Context) -> None:
        super().start(context)
        if context.columns.weight is not None:
            raise InputError("forecast takes no --weight, since each value is one step")
        if context.columns.time_feature is not None:
            raise InputError("forecast reads its times from --time, not from a time_feature")
        context.state.kinds.setdefault(self._column, NUMERIC)
        self._keys, self._missing = context.columns.keys, 0
        self._names = [unused_name(name, self._keys) for name in COLUMNS]
        self._calendar, self._order = context.dates.calendar, Lateness(context.source)
        self._scores = ForecastScores(self._horizon, self._coverage, self._calendar)
        self._written: set[tuple[Any, ...]] = set()  # keys whose rows are up to date
        if self._keys:
            self.model.on_drop = self._forget

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, _, t, _ = event
        value, key = x.get(self._column), tuple(map(x.get, self._keys))
        value = None if value is None or math.isnan(value) else value
        series, learnt = self._series(key), value
        instant = NO_TIME if t is None else self._calendar.read(t)[0]
        if t is not None and value is not None and self.context.learning:
            self._order.take(key, instant)
        if value is None and series is not None and series.n_events and t is None:
            [learnt] = series.forecast(1)  # without a time, only a value can keep the step's place
        if learnt is not None and self.context.learning:
            self.model.learn_one(learnt, dict(zip(self._keys, key, strict=True)) or None, t)
        self._missing += value is None
        if learnt is None or not self.context.learning or (series := self._series(key)) is None:
            return ()
        self._scores.add(key, series, value, instant)
        self._written.discard(key)
        if self._every is None or series.n_events % self._every:
            return ()
        self._written.add(key)
        return self._rows(key, series)

    def answer(self, event: Observation, record: Record) -> Sequence[Row]:
        series = self._series(key := tuple(map(event[0].get, self._keys)))
        return self._rows(key, series) if series is not None and series.n_events else ()

    def finish(self) -> Sequence[Row]:
        self._order.finish()
        all_series = self.model.items() if self._keys else [((), self.model)]
        due = {self._parts(key): series for key, series in all_series if series.n_events}
        keys = sorted(due.keys() - self._written, key=lambda key: [*map(name_order, key)])
        return [row for key in keys for row in self._rows(key, due[key])]

    def output_columns(self) -> list[str]:
        return [*self._keys, *self._names]

    def figures(self) -> dict[str, Any]:
        return {**self._scores.figures(), "missing": self._missing}

    def _series(self, key: tuple[Any, ...]) -> Any:
        return self.model.get(inspection.key_of(self.model, key)) if key else self.model

    def _parts(self, key: Any) -> tuple[Any, ...]:
        return (key,) if self._keys and not isinstance(self.model.key, list) else key

    def _forget(self, key: Any, _: Any) -> None:
        self._scores.forget(self._parts(key))
        self._order.forget(self._parts(key))
        self._written.discard(self._parts(key))

    def _rows(self, key: tuple[Any, ...], series: Any) -> list[Row]:
        answers, times = series.forecast_proba(self._horizon), series.forecast_times(self._horizon)
        rows = []
        for step, (answer, t) in enumerate(zip(answers, times, strict=True), 1):
            ends = [end if math.isfinite(end) else None for end in answer.interval(self._coverage)]
            cells = *key, step, t and t.isoformat(), answer.mean, *ends
            rows.append(dict(zip(self.output_columns(), cells, strict=True)))
        return rows
