"""How a batch gets from the caller, through the checks, to a summary."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block, Learner
from streamdens.base.transactions import exclusive
from streamdens.events.batches import Batch, Stage
from streamdens.events.frames import Frame

_LONG_BATCH = 100_000  # rows, beside which a copy of the state costs little


class _NotAtOnce(Exception):
    """Some rows must be checked first, and learnt one by one."""


@with_arguments
class BatchLearner(Learner):
    """A learner that takes many rows as it would take them in a loop."""

    def _check_batch(self, frame: Frame, y: Any, w: Any, t: Any, is_hasty: bool = False) -> Batch:
        batch = Batch(frame, y, w, t, self._features, self._classes, is_hasty)
        self._check_room(batch.new_features)
        if (clock := self._summary.clock).timed and batch.length:
            newest = np.maximum.accumulate(batch.times)
            newest = np.maximum(newest, clock.newest) if clock.events else newest
            row = (newest - batch.times).argmax()
            self._warn_of_stale(batch.times[row], newest[row])
        return batch

    @exclusive
    def _learn_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> None:
        is_hasty = self._summary.may_learn_at_once and frame.length >= _LONG_BATCH and w is None
        batch = self._check_batch(frame, y, w, t, is_hasty)
        if batch.is_hasty:  # a pass over memory just to look for infinities would add a quarter
            with contextlib.suppress(_NotAtOnce):
                return self._atomically(self._learn_stages, batch)
            batch.check_finite()
        return self._learn_stages(batch)

    def _learn_stages(self, batch: Batch) -> None:
        for stage in batch.stages():
            start = stage.start + bool(stage.new_features or stage.new_labels)
            if batch.is_hasty and any(np.isinf(c[stage.start]) for c in batch.columns.values()):
                raise _NotAtOnce
            self._learn_stage(batch, stage._replace(stop=start), self._learn_block)
            for span in batch.spans(start, stage.stop):
                labels, weights, times = batch.details(span)
                if self._summary.learn_at_once(batch.lines(span), labels, weights):
                    continue
                if batch.is_hasty:
                    raise _NotAtOnce
                self._grow()
                self._learn_block(span, (batch.table(span), labels, weights, times))
            self._grow()

    def _grow(self) -> None:
        """Make the room that `learn_at_once` has left due."""
        if self._summary.needs_maintenance():
            self._atomically(self._summary.maintain)

    def _learn_stage(
        self, batch: Batch, stage: Stage, learn: Callable[[slice, Block], None]
    ) -> None:
        """Pass rows on in blocks. A new feature or class is kept only with its first row."""

        def learn_rows(start: int, stop: int) -> None:
            for span, rows in batch.blocks(start, stop):
                learn(span, (rows, *batch.details(span)))

        def introduce() -> None:
            coming = batch.length - stage.start if batch.is_hasty else 0  # all or none are learnt
            self._admit(stage.new_features, stage.new_labels, coming)
            learn_rows(stage.start, stage.start + 1)

        if has_news := bool(stage.new_features or stage.new_labels):
            self._atomically(introduce)
        learn_rows(stage.start + has_news, stage.stop)

    def _learn_block(self, span: slice, block: Block) -> None:
        summary, (_, labels, weights, times) = self._summary, block
        i = -1
        while (i := summary.learn_rows(*block, i + 1)) < len(labels):
            self._finish(labels[i], weights[i], times[i])
