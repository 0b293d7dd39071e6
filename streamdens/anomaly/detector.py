"""The anomaly detector."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamdens.anomaly.causes import causes, causes_table
from streamdens.anomaly.joint_ranks import JointRanks
from streamdens.anomaly.remoteness import Remoteness
from streamdens.anomaly.scorer import Scorer
from streamdens.anomaly.whitened import Whitened
from streamdens.base.arguments import with_arguments
from streamdens.base.composite import Composite
from streamdens.base.learner import Block, Learner
from streamdens.base.options import Forgetting, ManyFeatures
from streamdens.base.parallel import answer_rows, thread_limit
from streamdens.base.transactions import exclusive
from streamdens.base.unsupervised import Unsupervised
from streamdens.densities.density import Density
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.frames import Frame
from streamdens.events.reader import IN_ROW
from streamdens.summaries.clock import Clock
from streamdens.summaries.last_query import LastQuery
from streamdens.summaries.store import Store

_READING_ARGUMENTS = ("time_feature", "nominal_attributes", "absent", "feature_limit")


@with_arguments
class DensityDetector(Composite, ManyFeatures, Forgetting, Unsupervised, base.AnomalyDetector):
    """Scores an event by the share of recent events that were less unusual.

    So if it learns every event of a steady stream, about 1% score above 0.99, and one in 10,000
    above 0.9999. It needs no scaler, and takes categories and missing values.

    Parameters
    ----------
    density
        Any streamdens density, to call an event unusual where that density is low. It keeps its
        own arguments, and learns when the detector does. None measures distances to a sample of
        the stream, which ranks anomalies better on most data, and notices values that are each
        ordinary but do not go together.
    capacity
        The size of that sample.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdens import DensityDetector
    >>> detector = DensityDetector()
    >>> for volts, amps in np.random.default_rng(0).normal([230, 5], [2, 1], size=(5000, 2)):
    ...     detector.learn_one({"volts": volts, "amps": amps})
    >>> detector.score_one({"volts": 231, "amps": 5}) < 0.5
    True
    >>> detector.score_one({"volts": 231, "amps": 12}) > 0.999
    True
    >>> list(detector.causes_one({"volts": 231, "amps": 12}))
    ['amps', 'volts']
    """

    density: Density | None = dataclasses.field(default=None, kw_only=False)
    capacity: int = 1000
    _summary: Scorer = dataclasses.field(init=False)

    def _make_features(self) -> Features:
        own = super()._make_features()
        if self.density is None:
            return own
        if not isinstance(self.density, Density):
            arguments.refuse("density", self.density, "one of streamdens's densities, or None")
        for name in _READING_ARGUMENTS:  # both must read an event alike
            if getattr(self, name) not in (
                getattr(DensityDetector, name),
                getattr(self.density, name, None),
            ):
                raise ValueError(f"{name} must be given to the density, not to the detector")
        features = self.density._make_features()
        features.needs_time |= own.needs_time
        features.is_timed |= own.needs_time
        return features

    def _make_summary(self) -> Scorer:
        capacity = arguments.count("capacity", self.capacity)
        return Scorer(
            clock=Clock(self.half_life, tolerance=0.0),  # a monitor asks its pace
            skips_empty=self._skips_empty,
            store=Store(capacity, ring=0, seed=self._seed),
            remoteness=Remoteness(capacity=capacity),
            whitened=Whitened(capacity if self.density is None else 0),
            ranks=JointRanks(),
            last_query=LastQuery(),
            has_density=self.density is not None,
        )

    def score_one(self, x: Event | float, t: Any = None) -> float:
        """Return a score from 0 to 1, or 0.0 before anything is learnt. Higher is more unusual."""
        if t is not None:
            self._check_time(t)
        with self._lock:
            if self._undo is not None or self._unfinished is not None:
                self._recover()
            if not self._summary.clock.events:
                return 0.0
            event = x if type(x) is dict else self._as_event(x)
            if self.density is not None:
                self._summary.log_p = self.density._logpdf_one(event, 0)
            if math.isnan(score := self._summary.score_event(event)):
                self._write_query(event)
                return self._summary.score_event(IN_ROW)
            return score

    @exclusive
    def score_many(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """Return each row's score, in the kind of series that goes with `X`. Nothing is learnt."""
        frame = self._frame(X)
        limit, scores = thread_limit(n_jobs), np.zeros(frame.length)
        if self.n_events:
            logs = None if self.density is None else self.density._logpdf_many(frame, 0, limit)

            def given(span: slice, rows: Any) -> tuple[Any, ...]:
                return rows if logs is None else np.vstack([rows, logs[span]]), scores[span]

            answer_rows(self._summary, "score_block", self._query_rows(frame), given, limit)
        return frame.series(scores, "score")

    @exclusive
    def causes_one(self, x: Event | float, t: Any = None) -> dict[Hashable, float]:
        """Return each feature's share of what sets `x` apart from its neighbours, largest first.

        The shares add up to 1. A feature that is missing, or was never learnt, is left out.
        """
        self.score_one(x, t)
        if not self.n_events:
            return {}
        return causes(self._features, self._summary.row, self._summary.by_feature())

    @exclusive
    def debug_one(self, x: Event | float, t: Any = None) -> str:
        """Return a report of the features that set `x` apart from the events most like it."""
        score = self.score_one(x, t)
        if not self.n_events:
            return "The detector has learnt nothing yet."
        parts, medians = self._summary.by_feature(), self._summary.store.scale.median
        table = causes_table(self._features, self._as_event(x), parts, medians)
        return f"score {score:.6f}\n\n{table}"

    def _learn(self, x: Event, y: Any, w: Any, t: Any, ticket: bytes = b"") -> None:
        if self.density is None:
            Learner._learn(self, x, y, w, t)
        else:
            self._learn_with(self.density, x, w, t)

    @exclusive
    def _learn_with(self, density: Density, x: Event, w: Any, t: Any) -> None:
        self._check_age(self._features.time_of(x, t)[0])  # all else, the density refuses
        log_p, clock = density._logpdf_one(x, 0, is_query=False), self._summary.clock
        before = clock.events

        def follow() -> None:
            if clock.events == before:
                self._summary.log_p = log_p
                Learner._learn(self, x, 0, w, t)

        self._in_step_with(density, lambda: density._learn(x, 0, w, t), follow)

    @exclusive
    def _learn_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> None:
        if self.density is None:
            super()._learn_batch(frame, y, w, t)
        else:
            self._atomically(self._learn_batch_with, self.density, frame, w, t)

    def _learn_batch_with(self, density: Density, frame: Frame, w: Any, t: Any) -> None:
        batch = self._check_batch(frame, None, w, t)
        logs = density._test_then_learn(frame, w, t)

        def learn(span: slice, block: Block) -> None:
            self._learn_block(span, (np.vstack([block[0], logs[span]]), *block[1:]))

        for stage in batch.stages():
            self._learn_stage(batch, stage, learn)

    def _as_event(self, x: Any) -> Event:
        return super()._as_event(x) if self.density is None else self.density._as_event(x)

    def _frame(self, X: Any) -> Frame:
        return super()._frame(X) if self.density is None else self.density._frame(X)
