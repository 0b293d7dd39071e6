"""The forecaster."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
from river.time_series.base import Forecaster

from streamdens.base.arguments import with_arguments
from streamdens.base.transactions import exclusive
from streamdens.compiled.fields import Floats, Table
from streamdens.events import arguments
from streamdens.events.features import Event
from streamdens.events.frames import Frame, as_column, as_objects
from streamdens.events.looping import events_of
from streamdens.forecasters import future
from streamdens.forecasters.inputs import LONGEST_HORIZON, dates_in_index, read_future
from streamdens.forecasters.learner import SeriesLearner
from streamdens.forecasters.stream import ANSWERS, MEAN, Stream
from streamdens.regressors.distribution import TargetDistribution


@with_arguments
class AdaptiveForecaster(SeriesLearner, Forecaster):
    """Forecasts a series any number of steps ahead, with a distribution for each step.

    With times, it finds the step, and follows the day and the week, or for longer steps the week
    and the year. Without, it finds the seasons itself. It needs no settings and no refitting, and
    its memory is fixed.

    Parameters
    ----------
    time_zone
        The zone whose wall clock the series follows, such as `"Europe/Berlin"`. Without one, a time
        keeps its own offset, and a naive time or a number is in UTC.
    time_feature
        The key of `x` that holds an event's time, if that is not passed as `t`.

    Examples
    --------
    A shop is busy from 8 to 20, and closed on every seventh day.

    >>> from streamdens import AdaptiveForecaster
    >>> model = AdaptiveForecaster()
    >>> for hour in range(24 * 40 + 6):
    ...     is_open = 8 <= hour % 24 < 20 and hour // 24 % 7 != 3
    ...     model.learn_one(50 * is_open, t=3600 * hour)
    >>> [round(sales) for sales in model.forecast(4)]
    [0, 0, 50, 50]
    """

    def learn_one(self, y: float, x: Event | None = None, t: Any = None) -> None:
        """Learn the next value. `x` holds what is known ahead of each step, such as a holiday."""
        with self._lock:
            if self._is_unsettled:
                self._recover()
            self._learn(*self._read(y, x, t))

    @exclusive
    def learn_many(self, y: Any, X: Any = None, t: Any = None) -> None:
        """Learn values as a loop of `learn_one` would, or none of them if any is refused.

        Without other times, those of a pandas series are its index, if that holds dates.
        """
        values = as_objects(y) if isinstance(y, (list, tuple)) else as_column(y)
        if values.ndim != 1:
            arguments.refuse("y", y, "a series, a list or an array of one dimension")
        frame = None if X is None else Frame.of(X)
        given = frame.columns.get(self.time_feature) if frame and t is None else t
        given = dates_in_index(y) if given is None else given
        if given is None:
            instants = walls = np.full(len(values), np.nan)
        else:
            instants, walls = self._calendar.read_many(given)
        for name, length in ("t", len(instants)), ("X", frame.length if frame else len(values)):
            if length != len(values):
                raise ValueError(f"{name} must have {len(values)} rows, like y, but has {length}")
        xs = events_of(frame) if frame and frame.columns else [None] * len(values)
        self._learn_all(values.tolist(), list(xs), instants, walls, given)

    def forecast(self, horizon: int, xs: Sequence[Event] | None = None) -> list[float]:
        """Return the mean of each of the next steps. `xs` has the features of each."""
        with self._lock:
            if self._is_unsettled:
                self._recover()
            if type(horizon) is int and horizon == 1 and xs is None and self._is_plain:
                mean = self._summary.next_mean()
                if mean == mean:
                    return [mean]
            return self._answers(horizon, xs)[1][MEAN].tolist()

    @exclusive
    def forecast_proba(
        self, horizon: int, xs: Sequence[Event] | None = None
    ) -> list[TargetDistribution]:
        """Return the distribution of each of the next steps."""
        stream, answers = self._answers(horizon, xs)
        if not stream.series.guesses.levels.count:
            return future.nothing_learnt(horizon)
        return future.distributions(stream, answers)

    @exclusive
    def forecast_times(self, horizon: int) -> list[dt.datetime | None]:
        """Return the time of each of the next steps, or None for each while no step is known."""
        stream, positions = self._present(), np.empty(_checked(horizon), np.int64)
        stream.write_positions(positions)
        return future.times_at(stream, self._calendar, positions)

    @property
    @exclusive
    def step(self) -> dt.timedelta | None:
        """The time from one value to the next, once it is known. A month is a twelfth of a year."""
        seconds = self._summary.timeline.step
        return dt.timedelta(seconds=seconds) if seconds else None

    @property
    @exclusive
    def seasons(self) -> list[float]:
        """The lengths of the cycles that it follows, in steps."""
        return sorted(self._summary.series.plan.periods)

    @exclusive
    def _past(self, count: int) -> tuple[Any, Floats]:
        """Return the times and the values of up to so many of the latest steps. A gap is NaN."""
        stream = self._present()
        history = stream.series.guesses.history
        positions = history.head - np.arange(min(count, history.span, len(history.values)))[::-1]
        values = history.jump.inverse().levelled(
            positions, history.values[positions % len(history.values)]
        )
        return future.times_at(stream, self._calendar, positions, is_past=True), values

    def _answers(self, horizon: int, xs: Sequence[Event] | None) -> tuple[Stream, Table]:
        horizon = _checked(horizon)
        inputs, stream = read_future(self._features, xs, horizon), self._present()
        answers = np.zeros((ANSWERS, horizon))
        if stream.series.guesses.levels.count:
            positions = future.positions_ahead(stream, self._calendar, horizon)
            stream.write_answers(positions, inputs, answers)
        return stream, answers


def _checked(horizon: Any) -> int:
    return arguments.count("horizon", horizon, low=0, high=LONGEST_HORIZON)
