"""The adaptive regressor."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from river import base

from streamdens.adaptive.estimator import Adaptive
from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block
from streamdens.base.parallel import answer_rows, thread_limit
from streamdens.base.supervised import Supervised
from streamdens.base.transactions import exclusive
from streamdens.compiled.fields import Floats, Table
from streamdens.events.features import Event
from streamdens.events.frames import Frame
from streamdens.events.reader import IN_ROW
from streamdens.regressors.distribution import TargetDistribution, interval_levels, is_enough
from streamdens.regressors.examples import Examples
from streamdens.regressors.explanation import explain
from streamdens.regressors.head import NO_MEANS, RegressorHead
from streamdens.regressors.leads import LONGEST_LEAD
from streamdens.regressors.support import widest
from streamdens.regressors.tabulated import TabulatedDistribution
from streamdens.regressors.targets import TargetBatch, as_target

_NOTHING_KNOWN = TabulatedDistribution(0.0, 0.0, np.empty(0), np.empty(0))


@with_arguments
class AdaptiveRegressor(Adaptive, Supervised, base.MiniBatchRegressor):
    """Predicts a number, with its whole distribution. It needs no scaler, encoder or tuning.

    It blends what the nearest stored points say with a smooth fit to all of them, and with the
    latest targets. A Parzen window over their targets and errors gives p(y | x), whose quantiles
    correct themselves as the stream changes. It chooses its own forgetting.

    Parameters
    ----------
    recency
        False treats the events as a sample in no order: nothing is forgotten, and all count alike.
    label_delay
        How many events pass between a prediction and its target. Without it, a model whose
        targets come late gives intervals that are too narrow.
    capacity
        How many points to keep. A quarter are the latest, and the rest a sample of the past.
    time_zone
        The zone, such as "Europe/Berlin", in which a date gives its time of day and its weekday.
        None takes each date by its own clock.
    category_limit
        How many categories of a feature get a level of their own. The neighbours tell all apart.

    Examples
    --------
    >>> from river.datasets import synth
    >>> from streamdens import AdaptiveRegressor
    >>> model, inside = AdaptiveRegressor(), 0
    >>> for x, y in synth.Friedman(seed=0).take(2000):
    ...     low, high = model.predict_proba_one(x).interval(0.9)
    ...     inside += low <= y <= high
    ...     model.learn_one(x, y)
    >>> round(inside / 2000, 1)
    0.9
    """

    _summary: RegressorHead = dataclasses.field(init=False)

    def _make_summary(self) -> RegressorHead:
        return RegressorHead(
            self.category_limit, rehearsals=1, **self._head_parts(Examples, LONGEST_LEAD)
        )

    def learn_one(self, x: Event, y: float, w: float = 1.0, t: Any = None) -> None:
        """Learn one event.

        Parameters
        ----------
        x
            The features: numbers, strings, datetimes, or None or NaN where missing.
        y
            The target, a finite number.
        w
            How many events it counts for.
        t
            Its time. It is checked, but ages are counted in events.
        """
        self._learn(x, y, w, t)

    def predict_one(self, x: Event, t: Any = None) -> float:
        """Return the mean of the target, or 0.0 before anything is learnt."""
        with self._lock:
            return self._ask(x, t, False)[0]

    def predict_proba_one(self, x: Event, t: Any = None) -> TargetDistribution:
        """Return the distribution of the target, which also gives intervals."""
        with self._lock:
            summary = self._ask(x, t, False)[1]
            return summary.distribution() if self._classes.names else _NOTHING_KNOWN

    def learn_many(self, X: Any, y: Any, w: Any = None, t: Any = None) -> None:
        """Learn the rows of a data frame or a 2-D array, just as a loop of `learn_one` would.

        `w` and `t` have a value for each row, or one for all. If any row is refused, none is
        learnt. If it is interrupted, the rows up to some point are kept, and `n_events` shows how
        many.
        """
        self._learn_batch(self._frame(X), y, w, t)

    @exclusive
    def test_then_learn_many(self, X: Any, y: Any, t: Any = None) -> Any:
        """Learn the rows as `learn_many` does, and return the mean that each got just before.

        The result is that of a loop of `predict_one` and `learn_one`, in the kind of series that
        goes with `X`.
        """
        frame = self._frame(X)
        batch, means = self._target_batch(frame, y, None, t), np.full(frame.length, math.nan)
        for stage in batch.stages():
            if stage.brings_new:  # its first row is answered without the new features
                for span, rows in batch.blocks(stage.start, stage.start + 1):
                    self._summary.row[:] = rows[:, 0]
                    means[span] = self._ask(IN_ROW, None, False)[0]
            self._learn_stage(batch, stage, functools.partial(self._learn_targets, batch, means))
        return frame.series(means, "prediction")

    @exclusive
    def predict_many(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """Return the mean for each row, in the kind of series that goes with `X`."""
        frame = self._frame(X)
        return frame.series(self._answers(frame, np.empty(0), n_jobs)[:, 0], "prediction")

    @exclusive
    def predict_interval_many(
        self, X: Any, coverage: float = 0.9, *, n_jobs: int | None = -1
    ) -> Any:
        """Return a frame like `X`, with the `low` and the `high` end of each row's interval."""
        frame, levels = self._frame(X), interval_levels(coverage)
        ends = self._answers(frame, levels, n_jobs)[:, 1:]
        if not is_enough(self._summary.widths.n_errors, levels):
            ends[:] = widest(self._summary.examples().support.floor if self.n_events else -math.inf)
        return frame.table(ends, ["low", "high"])

    @exclusive
    def debug_one(self, x: Event, t: Any = None) -> str:
        """Return a report of the opinions, neighbours and features behind the answer for `x`."""
        summary = self._ask(x, t, False)[1]
        if not (self._classes.names and (answer := summary.distribution())):
            return "The model has learnt nothing yet."
        return explain(summary, x, answer)

    def _predict_under_lock(self, x: Event) -> TargetDistribution:
        summary = self._ask(x, None, True)[1]
        return summary.distribution() if self._classes.names else _NOTHING_KNOWN

    def _ask(self, x: Any, t: Any, is_next: bool) -> tuple[float, RegressorHead]:
        """Return the mean, and the summary that holds the whole answer."""
        if t is not None:
            self._check_time(t)
        if self._undo is not None:
            self._recover()
        summary = self._summary
        if not self._classes.names:
            return 0.0, summary
        mean = summary.answer_event(x, is_next)
        if not math.isnan(mean):
            return mean, summary
        if not summary.goes_back:
            self._write_query(x)
            mean = summary.answer_event(IN_ROW, is_next)
        if math.isnan(mean):
            summary = self._orderless()
            summary.row[:] = self._summary.row
            mean = summary.answer_event(IN_ROW, True)
        return mean, summary

    def _orderless(self) -> RegressorHead:
        """Return what `recency=False` makes of the stored points. It lasts until the next event."""
        summary = self._summary
        if summary.orderless is None:
            blank = self.clone({"recency": False, "seed": self._seed})._summary
            summary.teach_without_order(blank)
            summary.orderless = blank
        return summary.orderless

    def _answers(self, frame: Frame, levels: Floats, n_jobs: Any) -> Table:
        limit, result = thread_limit(n_jobs), np.full((frame.length, 1 + len(levels)), math.nan)
        if not self._classes.names:
            return np.zeros_like(result)
        rows = self._query_rows(frame)

        def answer(summary: RegressorHead) -> None:
            answer_rows(summary, "answer_block", rows, lambda at, X: (X, levels, result[at]), limit)

        answer(self._summary)
        if np.isnan(result[:, 0]).any():
            answer(self._orderless())
        return result

    def _check_target(self, y: Any, coming: Sequence[Any]) -> bool:
        as_target(y)
        return False

    def _learn(self, x: Event, y: Any, w: Any, t: Any, ticket: bytes = b"") -> None:
        target = as_target(y)
        with self._lock:
            if self._undo is not None:
                self._recover()
            self._summary.target, self._summary.orderless = target, None
            super()._learn(x, 0, w, t, ticket)

    @exclusive
    def _learn_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> None:
        batch = self._target_batch(frame, y, w, t)
        for stage in batch.stages():
            self._learn_stage(batch, stage, functools.partial(self._learn_targets, batch, NO_MEANS))

    def _target_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> TargetBatch:
        if y is None:
            raise ValueError("y must have a target for each row of X, but got None")
        batch = TargetBatch(frame, y, w, t, self._features, self._classes)
        self._check_room(batch.new_features)
        return batch

    def _learn_targets(self, batch: TargetBatch, means: Floats, span: slice, block: Block) -> None:
        summary, (rows, _, weights, _), means, i = self._summary, block, means[span], 0
        summary.orderless = None
        while (i := summary.learn_targets(rows, batch.targets[span], weights, i, means)) < len(
            weights
        ):
            if len(means) and math.isnan(means[i]):
                means[i], summary.orderless = self._ask(IN_ROW, None, False)[0], None
            else:
                self._atomically(summary.maintain)
                i += 1
