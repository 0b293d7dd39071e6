"""The questions that every density answers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block
from streamdens.base.transactions import exclusive
from streamdens.base.unsupervised import Unsupervised
from streamdens.compiled.fields import Floats
from streamdens.events.features import Event
from streamdens.events.frames import Frame, is_many

_LARGEST_LOG = 709.0  # e^709 is about the largest float


@with_arguments
class Density(Unsupervised):
    """The base of the densities."""

    def predict_proba_one(self, x: Event | float, t: Any = None) -> float:
        """Return the density at `x`, or 0.0 before anything is learnt."""
        if t is not None:
            self._check_time(t)
        log_density = self._logpdf_one(x if type(x) is dict else self._as_event(x), 0)
        return math.exp(min(log_density, _LARGEST_LOG))

    def pdf(self, x: Any, *, n_jobs: int | None = -1) -> Any:
        """Return the density at one point or at many.

        A dict, one row of a pandas frame or a bare number gives a float. A 1-D array (values of one
        feature) or a 2-D array (rows) gives an array, and a data frame or a column gives a series
        of the same library. Features that a point lacks are marginalised out.

        Many points are shared among up to `n_jobs` threads, by default one for each core.
        """
        if not is_many(x, self._features.columns):
            return self.predict_proba_one(x)
        frame = self._frame(x)
        logs = self._logpdf_many(frame, 0, n_jobs)
        return frame.series(np.exp(np.minimum(logs, _LARGEST_LOG)), "pdf")

    def logpdf(self, x: Any, *, n_jobs: int | None = -1) -> Any:
        """Return the natural logarithm of `pdf`, which stays exact where that underflows."""
        if not is_many(x, self._features.columns):
            return self._logpdf_one(self._as_event(x), 0)
        frame = self._frame(x)
        return frame.series(self._logpdf_many(frame, 0, n_jobs), "logpdf")

    @exclusive
    def _test_then_learn(self, frame: Frame, w: Any, t: Any) -> Floats:
        """Learn a batch, and return each row's log density just before it was learnt."""
        batch, summary = self._check_batch(frame, None, w, t), self._summary
        logs = np.empty(batch.length)

        def learn(span: slice, block: Block) -> None:
            def learn_from(start: int) -> int:
                summary.catch_up()
                return summary.test_then_learn_rows(*block, start, logs[span])

            self._run_block(block, learn_from)

        for stage in batch.stages():
            # A stage's first row is asked about before its new features have columns.
            start = stage.start
            first = self._logpdf_rows(batch, 0, start, min(start + 1, stage.stop))
            self._learn_stage(batch, stage, learn)
            logs[start : start + len(first)] = first
        return logs
